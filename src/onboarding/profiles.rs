//! The first draft of the two profiles.

use anyhow::Result;
use serde_json::{Value, json};

use super::yaml::yaml;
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

/// With the key left out, checks are derived anew on each run, so the project's first manifest brings them.
const NO_CHECKS_YET: &str = "\
# required_checks:
#   - id: tests
#     preferred_commands: [make test]
";
const AGENTS: &str = "\
# By default the agents follow from the credentials. With both vendors', one reviews the other.
# executor: {default_cli: claude, model: opus}
# supervisor: {default_cli: codex}
";

/// The text of `.galley/quality.yaml`.
pub fn quality(checks: &[Check]) -> Result<String> {
    let mut text = String::from("# yaml-language-server: $schema=schemas/quality.json\n\n");
    text += "# Galley runs these on every attempt. A later command is tried only if the one before is not installed.\n";
    if checks.is_empty() {
        text += NO_CHECKS_YET;
    } else {
        let checks: Vec<_> = checks.iter().map(written_check).collect();
        text += &yaml(&json!({"required_checks": checks}), "")?;
    }
    Ok(text + "\n" + DIMENSIONS)
}

/// The text of `.galley/environment.yaml`.
pub fn environment(setup: &[SetupCommand], pass_env: &[String]) -> Result<String> {
    let mut text = String::from("# yaml-language-server: $schema=schemas/environment.json\n\n");
    // Even an empty list is written, or a run would derive a set-up that does not go with these checks.
    let commands: Vec<_> = setup.iter().map(written_command).collect();
    text += "# Agents and checks can reach only the hosts that these commands use, and those in `network.allow`.\n";
    text += &yaml(&json!({"setup": {"commands": commands}}), "")?;
    text += "\n";
    if !pass_env.is_empty() {
        text += "# Variables of the workflow that agents and checks may see.\n";
        text += &yaml(&json!({"pass_env": pass_env}), "")?;
        text += "\n";
    }
    let limits = Limits::default();
    text += "# For one task.\nlimits:\n";
    text += &format!("  loop_budget: {}\n", limits.loop_budget);
    text += &format!("  max_cost_usd: {}\n", limits.max_cost_usd);
    Ok(text + "\n" + AGENTS)
}

fn written_check(check: &Check) -> Value {
    let mut written = json!({"id": check.id, "preferred_commands": check.commands});
    match &check.report {
        None => written["report"] = json!("none"),
        Some(report) if report.is_auto() => written["report"] = json!(report.format),
        Some(report) => {
            written["report"] = json!({"format": report.format});
            if let Some(path) = &report.path {
                written["report"]["path"] = json!(path);
            }
        }
    }
    if !check.required {
        written["required"] = json!(false);
    }
    if !check.env.is_empty() {
        written["env"] = json!(check.env);
    }
    written
}

fn written_command(command: &SetupCommand) -> Value {
    let mut written = json!({"run": command.run});
    if let Some(why) = &command.why {
        written["why"] = json!(why);
    }
    if !command.env.is_empty() {
        written["env"] = json!(command.env);
    }
    written
}
