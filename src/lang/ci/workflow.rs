//! The repository's workflows, and the jobs that they start for a change to a branch.

use serde_json::Value;

use crate::lang::project::Files;
use crate::lang::words::split_path;

/// A workflow's reasons to run that concern Galley, the best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    PullRequest,
    Push,
}

fn is_workflow(path: &str) -> bool {
    let (folder, name) = split_path(path);
    folder == ".github/workflows/" && (name.ends_with(".yml") || name.ends_with(".yaml"))
}

pub fn is_workflow_or_action(path: &str) -> bool {
    let (folder, name) = split_path(path);
    is_workflow(path)
        || (folder.starts_with(".github/") && matches!(name, "action.yml" | "action.yaml"))
}

/// Whether a workflow runs Galley, under whatever name the action goes.
pub fn is_galleys(workflow: &str) -> bool {
    let signs = ["/galley@", "/galley/native@", "id: galley"];
    signs.iter().any(|sign| workflow.contains(sign))
}

/// A workflow or an action. `None` if it is absent, too large or not YAML.
pub fn read_yaml(files: &Files, path: &str) -> Option<Value> {
    // Otherwise the key `on` would be read as `true`.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let text = files.get(path).ok()?.replace("\r\n", "\n");
    let content: Value = serde_saphyr::from_str_with_options(&text, options).ok()?;
    content.is_object().then_some(content)
}

pub struct Workflow {
    pub path: String,
    pub content: Value,
    pub trigger: Trigger,
}

/// The workflows that a change to a branch starts, other than Galley's own. Those that cannot be read are noted.
pub fn workflows(files: &Files, notes: &mut Vec<String>) -> Vec<Workflow> {
    let mut workflows = Vec::new();
    for (path, text) in &files.text {
        if !is_workflow(path) || is_galleys(text) {
            continue;
        }
        let Some(content) = read_yaml(files, path) else {
            notes.push(format!(
                "{path} is not valid YAML, so nothing is taken from it."
            ));
            continue;
        };
        if let Some(trigger) = trigger(&content["on"]) {
            let path = path.clone();
            workflows.push(Workflow {
                path,
                content,
                trigger,
            });
        }
    }
    workflows
}

/// `on` may be one event, a list or a mapping.
fn trigger(on: &Value) -> Option<Trigger> {
    let lists = |event: &str| match on {
        Value::Array(events) => events.iter().any(|listed| listed == event),
        Value::Object(events) => events.contains_key(event),
        single => single == event,
    };
    let types = on["pull_request"]["types"].as_array();
    let is_for_commits = types.is_none_or(|types| {
        types
            .iter()
            .any(|kind| kind == "synchronize" || kind == "opened")
    });
    let push = &on["push"];
    let is_for_tags =
        !push["tags"].is_null() && push["branches"].is_null() && push["branches-ignore"].is_null();
    if (lists("pull_request") && is_for_commits) || lists("merge_group") {
        Some(Trigger::PullRequest)
    } else {
        (lists("push") && !is_for_tags).then_some(Trigger::Push)
    }
}

impl Workflow {
    /// Whether a new branch or its pull request starts it.
    pub fn runs_for_any_branch(&self) -> bool {
        let branches = self.content["on"]["push"]["branches"].as_array();
        self.trigger == Trigger::PullRequest
            || branches.is_none_or(|names| names.iter().any(|name| name == "**"))
    }

    /// The name that GitHub knows it by, which is its path if it has none.
    pub fn name(&self) -> &str {
        self.content["name"].as_str().unwrap_or(&self.path)
    }
}
