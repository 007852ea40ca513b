//! A task written as YAML, in a file or in an issue's code block.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Task, WrittenCriterion, criteria};
use crate::contract::agents::WrittenChoice;
use crate::input::Problem;
use crate::input::yaml::{self, At, Ignored, OrText, Texts, given};
use crate::text::{compiled, without_invisible};

/// A change for Galley to make.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Galley task")]
pub struct WrittenTask {
    /// What the change is for.
    goal: Option<String>,
    /// How to tell that it is done. The planner drafts them when absent.
    acceptance_criteria: Option<Vec<At<OrText<WrittenCriterion>>>>,
    scope: Option<Scope>,
    execution_policy: Option<Policy>,
    /// The agent that writes the change.
    executor: Option<At<OrText<WrittenChoice>>>,
    /// The agent that reviews it.
    supervisor: Option<At<OrText<WrittenChoice>>>,
    preflight: Option<Preflight>,
    /// `required` forbids waivers of proof.
    #[schemars(with = "Option<Proof>")]
    proof: Option<At<String>>,
    /// For a file in `.galley/tasks/`: when to open an issue for it, as a cron expression in UTC.
    #[serde(alias = "cron")]
    schedule: Option<At<String>>,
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
struct Scope {
    /// Files, folders and globs that may change. Default: all.
    allowed_paths: Option<Texts>,
    /// Files, folders and globs that may not.
    forbidden_paths: Option<Texts>,
    #[serde(rename = "cwd")]
    _cwd: Ignored,
    #[serde(rename = "permission")]
    _permission: Ignored,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Policy {
    /// Attempts, up to the repository's limit. 0 means that limit.
    loop_budget: Option<u32>,
    /// How long an agent may work on one attempt. 0 means the repository's limit.
    timeout_ms: Option<u64>,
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
struct Preflight {
    acceptance_skeleton: Option<Skeleton>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Skeleton {
    /// Have tests written for the criteria before the executor starts.
    enabled: Option<bool>,
    #[serde(rename = "required")]
    _required: Ignored,
    #[serde(rename = "allowed_paths")]
    _allowed_paths: Ignored,
    #[serde(rename = "outputs")]
    _outputs: Ignored,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Proof {
    Required,
    Waivable,
}

/// Whether `goal` or `acceptance_criteria` is a top-level key, even if the YAML is broken.
pub fn is_task(text: &str) -> bool {
    if let Some(keys) = yaml::top_keys(text) {
        return keys.contains("goal") || keys.contains("acceptance_criteria");
    }
    let key = compiled!(r#"(?i)^\{?\s*["']?(goal|acceptance[-_ ]criteria)["']?\s*[:：]"#);
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = text
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '-']));
    let top = lines.clone().next().map_or(0, indent);
    lines
        .filter(|line| indent(line) <= top)
        .any(|line| key.is_match(line.trim_start()))
}

/// A task in `.galley/tasks/`, for which an issue is opened on a schedule.
pub struct Recurring {
    pub title: String,
    pub schedule: croner::Cron,
}

impl Recurring {
    pub fn read(path: &str, text: &str) -> Result<Self, Problem> {
        let title = Task::from_file(path, text)?.title;
        let fix = "Give it one of five fields, such as `schedule: \"0 6 * * 1\"`.";
        let read = || {
            let written = yaml::read::<WrittenTask>(text)?
                .schedule
                .ok_or_else(|| Problem::new("it has no `schedule`", fix))?;
            written.value.parse().map_err(|error| {
                written.problem(format!("`schedule` is no cron expression: {error}"), fix)
            })
        };
        Ok(Self {
            title,
            schedule: read().map_err(|problem: Problem| problem.in_file(path))?,
        })
    }
}

/// The task without its title.
pub fn read(text: &str) -> Result<Task, Problem> {
    let written: WrittenTask = yaml::read(text)?;
    let scope = written.scope.unwrap_or_default();
    let policy = written.execution_policy.unwrap_or_default();
    let skeleton = written
        .preflight
        .and_then(|preflight| preflight.acceptance_skeleton?.enabled);
    let listed = written.acceptance_criteria.into_iter().flatten();
    let listed = listed.map(|one| {
        one.expand(|text| WrittenCriterion {
            text,
            ..Default::default()
        })
    });
    Ok(Task {
        goal: without_invisible(&written.goal.unwrap_or_default())
            .trim()
            .to_owned(),
        criteria: criteria(listed.collect())?,
        allowed_paths: scope.allowed_paths.map_or(Ok(Vec::new()), Texts::paths)?,
        forbidden_paths: scope.forbidden_paths.map_or(Ok(Vec::new()), Texts::paths)?,
        loop_budget: policy.loop_budget.filter(|&attempts| attempts > 0),
        timeout_ms: policy.timeout_ms.filter(|&ms| ms > 0),
        executor: WrittenChoice::read(written.executor)?,
        supervisor: WrittenChoice::read(written.supervisor)?,
        skeleton: skeleton.unwrap_or(false),
        proof_required: given(written.proof)
            .map(|word| word.choice("proof"))
            .transpose()?
            == Some(Proof::Required),
        ..Task::default()
    })
}
