//! The example workflows, fitted to one repository.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::ci::Job;
use super::yaml;
use crate::text::pattern;

pub const DEFAULT_ACTION: &str = "OWNER/galley@main";
const TOOLCHAINS_GO_HERE: &str = "# Set up the project's toolchains here";

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flavour {
    Container,
    Native,
}

/// Whether a workflow runs Galley, under whatever name the action goes.
pub fn is_galleys(workflow: &str) -> bool {
    ["/galley@", "/galley/native@", "id: galley"]
        .iter()
        .any(|sign| workflow.contains(sign))
}

pub fn write(
    flavour: Flavour,
    action: &str,
    toolchains: &[Value],
    job: &Job,
    to_mend: &[&str],
) -> Result<String> {
    let example = match flavour {
        Flavour::Container => include_str!("../../examples/workflow.yml"),
        Flavour::Native => include_str!("../../examples/workflow-native.yml"),
    };
    let mut text = String::new();
    for line in example
        .lines()
        .filter(|line| !line.starts_with("# Save it as"))
    {
        let (indent, content) = line.split_at(line.len() - line.trim_start().len());
        if content.starts_with(TOOLCHAINS_GO_HERE) && !toolchains.is_empty() {
            text += &yaml(&json!(toolchains), indent)?;
            continue;
        }
        if content == "steps:" {
            for (key, map) in [("services", &job.services), ("env", &job.env)] {
                if !map.is_empty() {
                    text += &yaml(&json!({key: map}), indent)?;
                }
            }
        }
        text.extend([line, "\n"]);
    }
    if !to_mend.is_empty() {
        // GitHub reads each name as a pattern, and refuses the whole workflow over one such as `C++`.
        let special = pattern(r"[*?+!\[\]\\]");
        let names: Value = to_mend
            .iter()
            .map(|name| special.replace_all(name, r"\$0"))
            .collect();
        text = text.replace("workflows: [CI]", &format!("workflows: {names}"));
    }
    let native = |action: &str| action.replacen('@', "/native@", 1);
    Ok(text
        .replace(&native(DEFAULT_ACTION), &native(action))
        .replace(DEFAULT_ACTION, action))
}
