//! The keys of a task that is written as YAML, in a file or in an issue's code block.
//!
//! The doc comments here are the descriptions in `galley schema task`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::criterion::WrittenCriterion;
use crate::contract::agents::WrittenChoice;
use crate::input::yaml::{self, At, Ignored, OrText, Texts};
use crate::text::compiled;

/// A change for Galley to make.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Galley task")]
pub struct WrittenTask {
    /// For a file: the title. Default: the first line of the goal.
    pub title: Option<String>,
    /// What the change is for.
    pub goal: Option<String>,
    /// How to tell that it is done. The planner drafts them when absent.
    pub acceptance_criteria: Option<Vec<At<OrText<WrittenCriterion>>>>,
    /// Anything else that the agents should know.
    pub background: Option<String>,
    /// For `galley run`: the files of the tasks that this one builds on, relative to its own.
    pub after: Option<Texts>,
    pub scope: Option<Scope>,
    pub execution_policy: Option<Policy>,
    /// The agent that writes the change.
    pub executor: Option<At<OrText<WrittenChoice>>>,
    /// The agent that reviews it.
    pub supervisor: Option<At<OrText<WrittenChoice>>>,
    pub preflight: Option<Preflight>,
    /// `required` forbids waivers of proof.
    #[schemars(with = "Option<Proof>")]
    pub proof: Option<At<String>>,
    /// For a file in `.galley/tasks/`: when to open an issue for it, as a cron expression in UTC.
    #[serde(alias = "cron")]
    pub schedule: Option<At<String>>,
    #[serde(rename = "id")]
    _id: Ignored,
    #[serde(rename = "mode")]
    _mode: Ignored,
    #[serde(rename = "status")]
    _status: Ignored,
    #[serde(rename = "files")]
    _files: Ignored,
    #[serde(rename = "worktree")]
    _worktree: Ignored,
    #[serde(rename = "decisions")]
    _decisions: Ignored,
    #[serde(rename = "risks")]
    _risks: Ignored,
    #[serde(rename = "attempts")]
    _attempts: Ignored,
    #[serde(rename = "verification")]
    _verification: Ignored,
    #[serde(rename = "pr")]
    _pr: Ignored,
    #[serde(rename = "discussion_items")]
    _discussion_items: Ignored,
    #[serde(rename = "revision_requests")]
    _revision_requests: Ignored,
    #[serde(rename = "review_progress")]
    _review_progress: Ignored,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    /// Files, folders and globs that may change. Default: all.
    pub allowed_paths: Option<Texts>,
    /// Files, folders and globs that may not.
    pub forbidden_paths: Option<Texts>,
    #[serde(rename = "cwd")]
    _cwd: Ignored,
    #[serde(rename = "permission")]
    _permission: Ignored,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// Attempts, up to the repository's limit. 0 means that limit.
    pub loop_budget: Option<u32>,
    /// How long an agent may work on one attempt. 0 means the repository's limit.
    pub timeout_ms: Option<u64>,
    #[serde(rename = "afk_decision_policy")]
    _afk_decision_policy: Ignored,
    #[serde(rename = "stop_on_destructive_operation")]
    _stop_on_destructive_operation: Ignored,
    #[serde(rename = "stop_on_missing_secret")]
    _stop_on_missing_secret: Ignored,
    #[serde(rename = "stop_on_external_service_unavailable")]
    _stop_on_external_service_unavailable: Ignored,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preflight {
    pub acceptance_skeleton: Option<Skeleton>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Skeleton {
    /// Have tests written for the criteria before the executor starts.
    pub enabled: Option<bool>,
    #[serde(rename = "required")]
    _required: Ignored,
    #[serde(rename = "allowed_paths")]
    _allowed_paths: Ignored,
    #[serde(rename = "outputs")]
    _outputs: Ignored,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Required,
    Waivable,
}

/// Whether `goal` or `acceptance_criteria` is a top-level key, even if the YAML is broken.
pub fn is_task(text: &str) -> bool {
    if let Some(keys) = yaml::top_keys(text) {
        return keys.contains("goal") || keys.contains("acceptance_criteria");
    }
    let key = compiled!(r#"(?i)^\{?\s*["']?(goal|acceptance[-_ ]criteria)["']?\s*[:：]"#);
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '-']))
        .collect();
    let top = lines.first().map_or(0, |line| indent(line));
    lines
        .iter()
        .any(|line| indent(line) <= top && key.is_match(line.trim_start()))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
