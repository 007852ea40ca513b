//! The retrospective: from what happened on a task, a model proposes changes to `quality.yaml`.
//!
//! It answers with the whole file, so that comments and layout survive. Galley works out what really changed.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::agents::{Agents, Consultation};
use super::lesson::{ChangeKind, Lesson, Standard, StandardChange};
use super::proposal::Proposal;
use crate::agent::Role;
use crate::contract::{Files, Standards};
use crate::forge::github::discussion::Remark;
use crate::ids::Revision;
use crate::report::markdown::{Page, code, line, text};
use crate::task::{Attempt, GateReport, Record};
use crate::workspace::Workspace;

const USUAL_PROFILE_PATH: &str = ".galley/quality.yaml";

/// What there is to learn from.
pub struct Experience {
    /// A name for it, in Markdown.
    pub source: String,
    pub records: Vec<Record>,
    /// What maintainers and Galley said on the pull request.
    pub remarks: Vec<Remark>,
}

pub enum Learnt {
    /// Nothing is to change, for this reason in Markdown.
    Nothing(String),
    Proposal(Proposal),
}

/// Asks the learner for changes to the quality profile of `tip`.
pub async fn learn(
    agents: &Agents,
    workspace: &mut Workspace,
    tip: &Revision,
    experience: &Experience,
) -> Result<Learnt> {
    let files = workspace.repository.standards_files(&tip.tree).await?;
    let standards = Standards::read(&files)?;
    let path = profile_path(&files);
    let profile = files.text.get(path);
    let tasks: Vec<String> = experience
        .records
        .iter()
        .map(|record| format!("{:#}", task_history(record)))
        .collect();
    let consultation = Consultation {
        role: Role::Learner,
        standards: &standards,
        values: json!({
            "profile": profile,
            "checks": format!("{:#}", json!(standards.quality.checks)),
            "tasks": tasks,
            "remarks": experience.remarks,
        }),
        base: tip,
        tree: &tip.tree,
        evidence: agents.context.evidence.folder("learn"),
    };
    let lesson = agents
        .consult(consultation, workspace, |lesson: &Lesson| {
            lesson.changes(&standards.quality, &files, path).err()
        })
        .await?;
    let changes = match lesson.changes(&standards.quality, &files, path) {
        Ok(changes) => changes,
        Err(flaw) => bail!("The learner's proposal cannot be used: {flaw}."),
    };
    let summary = text(&lesson.summary, 3000);
    let Some(new_profile) = lesson.quality_yaml.filter(|_| !changes.is_empty()) else {
        return Ok(Learnt::Nothing(format!(
            "Galley proposes no change to the standards.\n\n{summary}"
        )));
    };
    Ok(Learnt::Proposal(Proposal {
        title: "Update the quality profile from a retrospective".into(),
        body: description(&experience.source, &summary, &changes),
        path: path.into(),
        before: profile.cloned(),
        after: format!("{}\n", new_profile.trim_end()),
    }))
}

/// The path of the quality profile, however the repository spells it.
fn profile_path(files: &Files) -> &str {
    let found = files
        .text
        .keys()
        .find(|path| path.to_lowercase().starts_with(".galley/quality."));
    found.map_or(USUAL_PROFILE_PATH, String::as_str)
}

/// What went wrong on a task, and what was made of it.
fn task_history(record: &Record) -> Value {
    json!({
        "goal": record.contract.task.goal,
        "ended_because": record.halt.as_ref().map(|ending| &ending.reason),
        "maintainers_requests": record.amendments,
        "maintainers_replies": record.replies,
        "attempts": record.attempts.iter().map(attempt_history).collect::<Value>(),
    })
}

fn attempt_history(attempt: &Attempt) -> Value {
    let failed_gates: Vec<String> = attempt
        .failures()
        .map(|failure| format!("{}: {}", failure.gate, failure.message))
        .collect();
    let review = attempt.review.as_ref().map(|review| {
        let verdict = &review.verdict;
        json!({"findings": verdict.findings, "dimensions": verdict.dimensions, "waivers": verdict.waivers})
    });
    let gates = attempt.gate_report.as_ref();
    json!({
        "failed_gates": failed_gates,
        "checks": gates.map(checks_in),
        "waivers": gates.map(waivers_in),
        "disputes": attempt.claim.as_ref().map(|claim| &claim.disputes),
        "review": review,
    })
}

fn checks_in(gates: &GateReport) -> Value {
    gates
        .checks
        .iter()
        .map(|check| json!([check.id, check.status]))
        .collect()
}

fn waivers_in(gates: &GateReport) -> Value {
    gates
        .waivers
        .iter()
        .map(|waiver| json!([waiver.subject, waiver.fact, waiver.reason]))
        .collect()
}

/// The pull request's description. `source` and `summary` are Markdown.
fn description(source: &str, summary: &str, changes: &[StandardChange]) -> String {
    let mut page = Page::default();
    page.paragraph(&format!(
        "A model looked back on {source}, and proposes these standards."
    ));
    page.paragraph(summary);
    page.table("", ["Change", "Standard", "Why"], changes.iter().map(row));
    page.paragraph("Nothing changes until a person merges this. Read any command in it first: Galley will run it on every task.");
    page.finish()
}

fn row(change: &StandardChange) -> [String; 3] {
    let verb = match change.kind {
        ChangeKind::Add => "Add",
        ChangeKind::Drop => "**Drop**",
        ChangeKind::Reword => "Reword",
    };
    let standard = match &change.standard {
        Standard::Behavior(statement) => format!("behaviour {}", code(statement)),
        Standard::Check(id) => format!("check {}", code(id)),
        Standard::Dimension(id) => format!("dimension {}", code(id)),
    };
    [verb.into(), standard, line(&change.evidence, 1000)]
}
