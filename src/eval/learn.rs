//! The retrospective: from what happened on a task, a model proposes changes to `quality.yaml`.
//!
//! It answers with the whole file, so that comments and layout survive. What really changed, Galley works out itself.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::agents::{Agents, Desk};
use super::proposal::Proposal;
use crate::agent::Role;
use crate::contract::{Answer, Files, Quality, Standards, same_id};
use crate::forge::github::discussion::Remark;
use crate::ids::Revision;
use crate::report::markdown::{Page, code, line, text};
use crate::task::{Attempt, Outcome, Record};
use crate::workspace::Workspace;

const PROFILE: &str = ".galley/quality.yaml";
/// What a reason for any change to the behaviours is filed under, as they have no ids.
const BEHAVIORS: &str = "behaviors";

#[derive(Serialize, Deserialize, JsonSchema)]
struct Lesson {
    /// What the task taught, or why nothing should change, in a few sentences.
    summary: String,
    /// One for each standard that you add, reword or drop.
    #[serde(default)]
    reasons: Vec<Reason>,
    /// The whole new file, or null to leave it as it is.
    quality_yaml: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Reason {
    /// Of the dimension or the check, or `behaviors`.
    id: String,
    /// The findings, waivers or comments that call for it.
    evidence: String,
}

impl Answer for Lesson {}

pub struct Experience {
    /// Markdown that names what is learnt from.
    pub source: String,
    pub records: Vec<Record>,
    /// What maintainers and Galley said on the pull request.
    pub remarks: Vec<Remark>,
}

pub enum Learnt {
    /// Markdown that says why not.
    Nothing(String),
    Proposal(Proposal),
}

/// `tip` is the revision whose profile is to change.
pub async fn learn(
    agents: &Agents,
    workspace: &mut Workspace,
    tip: &Revision,
    experience: &Experience,
) -> Result<Learnt> {
    let files = workspace.repository.standards_files(&tip.tree).await?;
    let standards = Standards::read(&files)?;
    let path = files
        .text
        .keys()
        .find(|path| path.to_lowercase().starts_with(".galley/quality."))
        .map_or(PROFILE, String::as_str);
    let values = json!({
        "profile": files.text.get(path), "checks": format!("{:#}", json!(standards.quality.checks)),
        "tasks": experience.records.iter().map(|record| format!("{:#}", history(record))).collect::<Value>(),
        "remarks": experience.remarks,
    });
    let desk = Desk {
        workspace,
        base: tip,
        tree: &tip.tree,
        standards: &standards,
    };
    let rows = |lesson: &Lesson| changes(lesson, &standards.quality, &files, path);
    let evidence = agents.means.evidence.folder("learn");
    let lesson = agents
        .consult(Role::Learner, desk, &values, &evidence, |it| rows(it).err())
        .await?;
    let rows = rows(&lesson).map_err(|flaw| {
        Outcome::Failed.because(format!("The learner's proposal cannot be used: {flaw}."))
    })?;
    let summary = text(&lesson.summary, 3000);
    let Some(after) = lesson.quality_yaml.filter(|_| !rows.is_empty()) else {
        return Ok(Learnt::Nothing(format!(
            "Galley proposes no change to the standards.\n\n{summary}"
        )));
    };
    let mut page = Page::default();
    page.paragraph(&format!(
        "A model looked back on {}, and proposes these standards.",
        experience.source
    ));
    page.paragraph(&summary);
    page.table("", ["Change", "Standard", "Why"], rows.into_iter());
    page.paragraph("Nothing changes until a person merges this. Read any command in it first: Galley will run it on every task.");
    Ok(Learnt::Proposal(Proposal {
        title: "Update the quality profile from a retrospective".into(),
        body: page.finish(),
        path: path.into(),
        before: files.text.get(path).cloned(),
        after: format!("{}\n", after.trim_end()),
    }))
}

/// What went wrong on a task, and what was made of it.
fn history(record: &Record) -> Value {
    let attempt = |attempt: &Attempt| {
        let (trial, verdict) = (
            attempt.trial.as_ref(),
            attempt.review.as_ref().map(|review| &review.verdict),
        );
        json!({
            "failed_gates": attempt.failures().map(|it| format!("{}: {}", it.gate, it.message)).collect::<Value>(),
            "checks": trial.map(|it| it.checks.iter().map(|check| json!([check.id, check.status])).collect::<Value>()),
            "waivers": trial.map(|it| it.waivers.iter().map(|it| json!([it.subject, it.fact, it.reason])).collect::<Value>()),
            "disputes": attempt.claim.as_ref().map(|claim| &claim.disputes),
            "review": verdict.map(|it| json!({"findings": it.findings, "dimensions": it.dimensions, "waivers": it.waivers})),
        })
    };
    json!({
        "goal": record.contract.task.goal, "ended_because": record.halt.as_ref().map(|ending| &ending.reason),
        "maintainers_requests": record.amendments, "maintainers_replies": record.replies,
        "attempts": record.attempts.iter().map(attempt).collect::<Value>(),
    })
}

/// A table row for each standard that differs, or what is wrong with the lesson.
fn changes(
    lesson: &Lesson,
    old: &Quality,
    files: &Files,
    path: &str,
) -> Result<Vec<[String; 3]>, String> {
    let Some(text) = &lesson.quality_yaml else {
        return Ok(Vec::new());
    };
    let mut files = files.clone();
    files.text.insert(path.into(), text.clone());
    let new = Standards::read(&files)
        .map_err(|problem| problem.to_string().trim_end_matches('.').to_owned())?
        .quality;
    let rest = |it: &Quality| Quality {
        checks: Vec::new(),
        dimensions: Vec::new(),
        behaviors: Vec::new(),
        ..it.clone()
    };
    if rest(old) != rest(&new) {
        return Err(
            "it changes more than `required_checks`, `review_dimensions` and `behaviors`".into(),
        );
    }
    let (old, new) = (listed(old), listed(&new));
    let differing: BTreeSet<_> = old
        .keys()
        .chain(new.keys())
        .filter(|key| old.get(key) != new.get(key))
        .collect();
    let row = |key @ (kind, name): &(&str, String)| {
        let id = if *kind == "behaviour" {
            BEHAVIORS
        } else {
            name
        };
        let reason = lesson.reasons.iter().find(|reason| same_id(&reason.id, id));
        let reason = reason
            .ok_or_else(|| format!("`{id}` changes, and `reasons` has no entry with that id"))?;
        let change = match (old.contains_key(key), new.contains_key(key)) {
            (false, _) => "Add",
            (_, false) => "**Drop**",
            _ => "Reword",
        };
        Ok([
            change.into(),
            format!("{kind} {}", code(name)),
            line(&reason.evidence, 1000),
        ])
    };
    differing.into_iter().map(row).collect()
}

fn listed(quality: &Quality) -> BTreeMap<(&'static str, String), Value> {
    let checks = quality
        .checks
        .iter()
        .map(|it| (("check", it.id.clone()), json!(it)));
    let dimensions = quality
        .dimensions
        .iter()
        .map(|it| (("dimension", it.id.clone()), json!(it)));
    let behaviors = quality
        .behaviors
        .iter()
        .map(|it| (("behaviour", it.statement.clone()), Value::Null));
    checks.chain(dimensions).chain(behaviors).collect()
}
