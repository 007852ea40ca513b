//! One task of a plan, written as the YAML that Galley reads from an issue or a file.

use serde_json::{Value, json};

use crate::contract::{AgentChoice, Contract, PlannedTask};

/// The keys of `task`. It keeps the scope, the agents and the demands of the task that it was split from.
pub fn keys(task: &PlannedTask, parent: &Contract) -> Value {
    let whole = &parent.task;
    let mut checks = parent.standards.quality.checks.iter();
    let has_skeleton =
        (task.skeleton || whole.skeleton) && checks.any(|check| check.report.is_some());
    let mut keys = json!({
        "goal": task.goal,
        "acceptance_criteria": task.criteria,
        "scope": {"allowed_paths": whole.allowed_paths, "forbidden_paths": whole.forbidden_paths},
        "execution_policy": {"loop_budget": whole.loop_budget, "timeout_ms": whole.timeout_ms},
        "executor": agent(&whole.executor),
        "supervisor": agent(&whole.supervisor),
        "preflight": {"acceptance_skeleton": {"enabled": has_skeleton.then_some(true)}},
        "proof": whole.proof_required.then_some("required"),
    });
    drop_defaults(&mut keys);
    keys
}

pub fn yaml(keys: &Value) -> String {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    serde_saphyr::to_string_with_options(keys, options).expect("any JSON can be written as YAML")
}

fn agent(choice: &AgentChoice) -> Value {
    let cli = choice.cli.map(|cli| cli.to_string());
    json!({"cli": cli, "model": choice.model, "effort": choice.effort})
}

/// Drops the keys that say nothing, at any depth.
fn drop_defaults(value: &mut Value) {
    if let Value::Object(keys) = value {
        keys.retain(|_, value| {
            drop_defaults(value);
            ![Value::Null, json!([]), json!({})].contains(value)
        });
    }
}
