//! The example workflows, fitted to one repository.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::ci::Job;
use super::yaml::yaml;
use crate::text::pattern;

/// The action as the examples name it, at the tag that follows `main`.
const EXAMPLE_ACTION: &str = concat!("OWNER/galley@v", env!("CARGO_PKG_VERSION_MAJOR"));
/// The first line of the job that does the work. The job that only plans needs no services.
const WORKING_JOB: &str = "  galley:";
const TOOLCHAINS_GO_HERE: &str = "# Set up the project's toolchains here";

/// Which of the two actions a workflow uses.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flavour {
    Container,
    Native,
}

/// The action of the repository that published this binary. A build from source has only the examples' placeholder.
pub fn default_action() -> String {
    match option_env!("GALLEY_REPOSITORY").filter(|name| !name.is_empty()) {
        Some(repository) => EXAMPLE_ACTION.replace("OWNER/galley", repository),
        None => EXAMPLE_ACTION.to_owned(),
    }
}

/// The example workflow, with the `toolchains` steps, the services of `job`, and the names of the workflows whose
/// failures Galley is to mend. It is edited as text, so that its comments stay.
pub fn write(
    flavour: Flavour,
    action: &str,
    toolchains: &[Value],
    job: &Job,
    to_mend: &[String],
) -> Result<String> {
    let example = match flavour {
        Flavour::Container => include_str!("../../examples/workflow.yml"),
        Flavour::Native => include_str!("../../examples/workflow-native.yml"),
    };
    let mut text = fit(example, action, toolchains, job)?;
    if !to_mend.is_empty() {
        let names: Value = to_mend.iter().map(|name| as_pattern(name)).collect();
        text = text.replace("workflows: [CI]", &format!("workflows: {names}"));
    }
    Ok(text)
}

/// The example workflow that reviews writers' pull requests, with the same action, toolchains and services.
pub fn write_review(
    flavour: Flavour,
    action: &str,
    toolchains: &[Value],
    job: &Job,
) -> Result<String> {
    let example =
        include_str!("../../examples/workflow-review.yml").replace(" workflow.yml", " galley.yml");
    match flavour {
        Flavour::Container => fit(&example, action, &[], job),
        Flavour::Native => fit(&example, &native_form(action), toolchains, job),
    }
}

fn fit(example: &str, action: &str, toolchains: &[Value], job: &Job) -> Result<String> {
    let mut text = String::new();
    let mut is_in_working_job = false;
    for line in example.lines() {
        is_in_working_job |= line == WORKING_JOB;
        if is_in_working_job {
            text += &fit_line(line, toolchains, job)?;
        } else if !line.starts_with("# Save it as") {
            text += &format!("{line}\n");
        }
    }
    Ok(text
        .replace(&native_form(EXAMPLE_ACTION), &native_form(action))
        .replace(EXAMPLE_ACTION, action))
}

/// The lines that take the place of one line of the working job.
fn fit_line(line: &str, toolchains: &[Value], job: &Job) -> Result<String> {
    let content = line.trim_start();
    let indent = &line[..line.len() - content.len()];
    if content.starts_with(TOOLCHAINS_GO_HERE) && !toolchains.is_empty() {
        return yaml(&json!(toolchains), indent);
    }
    let mut lines = String::new();
    if content == "steps:" {
        for (key, map) in [("services", &job.services), ("env", &job.env)] {
            if !map.is_empty() {
                lines += &yaml(&json!({key: map}), indent)?;
            }
        }
    }
    Ok(format!("{lines}{line}\n"))
}

/// GitHub reads a workflow's name as a pattern, and refuses the whole file over one such as `C++`.
fn as_pattern(name: &str) -> String {
    let special = pattern(r"[*?+!\[\]\\]");
    special.replace_all(name, r"\$0").into_owned()
}

/// `owner/name/native@ref` for `owner/name@ref`.
fn native_form(action: &str) -> String {
    action.replacen('@', "/native@", 1)
}
