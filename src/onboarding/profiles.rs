//! The first draft of the two profiles.

use anyhow::Result;
use serde_json::{Value, json};

use super::yaml;
use crate::contract::{Check, Limits, SetupCommand};

const DIMENSIONS: &str = "\
# What the supervisor judges in every change, besides the task's criteria. Add what you keep saying in reviews.
review_dimensions:
  - id: regression
    pass: Behaviour that the task does not mention stays as it was.
  - id: tests
    pass: New tests assert behaviour that a caller can see, and would fail if the change were wrong.
  - id: fit
    pass: The change follows the conventions of the code around it, and holds nothing unrelated.
";

pub fn quality(checks: &[Check]) -> Result<String> {
    let check = |check: &Check| {
        let report = check
            .report
            .as_ref()
            .map(|it| given(json!({"format": it.format, "path": it.path})));
        given(json!({"id": check.id, "preferred_commands": check.commands, "report": report}))
    };
    // Left out, the key is derived anew on each run, so the first manifest brings checks with it.
    let checks = if checks.is_empty() {
        "# required_checks:\n#   - id: tests\n#     preferred_commands: [make test]\n".into()
    } else {
        yaml(
            &json!({"required_checks": checks.iter().map(check).collect::<Value>()}),
            "",
        )?
    };
    Ok(format!(
        "# yaml-language-server: $schema=schemas/quality.json\n\n\
         # Galley runs these on every attempt. A later command is tried only if the one before is not installed.\n\
         {checks}\n{DIMENSIONS}"
    ))
}

pub fn environment(setup: &[SetupCommand], pass_env: &[&String]) -> Result<String> {
    let mut text = String::from("# yaml-language-server: $schema=schemas/environment.json\n\n");
    if !setup.is_empty() {
        let commands = setup
            .iter()
            .map(|it| given(json!({"run": it.run, "why": it.why})));
        text += "# Agents and checks can reach only the hosts that these commands use, and those in `network.allow`.\n";
        text += &(yaml(
            &json!({"setup": {"commands": commands.collect::<Value>()}}),
            "",
        )? + "\n");
    }
    if !pass_env.is_empty() {
        text += "# Variables of the workflow that agents and checks may see.\n";
        text += &(yaml(&json!({"pass_env": pass_env}), "")? + "\n");
    }
    let Limits {
        loop_budget,
        max_cost_usd,
        ..
    } = Limits::default();
    Ok(format!(
        "{text}# For one task.\nlimits:\n  loop_budget: {loop_budget}\n  max_cost_usd: {max_cost_usd}\n\n\
         # By default the agents follow from the credentials. With both vendors', one reviews the other.\n\
         # executor: {{default_cli: claude, model: opus}}\n# supervisor: {{default_cli: codex}}\n"
    ))
}

/// `object` without its nulls.
fn given(mut object: Value) -> Value {
    object
        .as_object_mut()
        .into_iter()
        .for_each(|map| map.retain(|_, value| !value.is_null()));
    object
}
