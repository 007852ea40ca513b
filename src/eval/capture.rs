//! Drafts a case from a run's evidence: the scene as it stood before one turn, and assertions to start from.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::case::Role;
use crate::contract::{ClaimStatus, Task};
use crate::task::Gate;
use crate::task::{FORMAT_VERSION, Outcome, Record};
use crate::text::{count, fenced, one_line};

/// The files of the new case by path, the case itself first.
pub type Draft = Vec<(PathBuf, String)>;

/// `number` is that of an attempt. By default it is the last one that was not accepted.
pub fn capture(evidence: &Path, number: Option<usize>, role: Role, file: &Path) -> Result<Draft> {
    let (folder, record) = read_record(evidence)?;
    let last_failed = record
        .attempts
        .iter()
        .rposition(|attempt| !attempt.is_accepted())
        .map(|index| index + 1);
    let invalid = |reason: String| Err(Outcome::Invalid.because(reason).into());
    let number = match (role, number.or(last_failed)) {
        (Role::Planner | Role::Skeleton, _) => 0,
        (_, Some(number)) if (1..=record.attempts.len()).contains(&number) => number,
        (_, Some(_)) => {
            return invalid(format!(
                "The run has {}.",
                count(record.attempts.len(), "attempt")
            ));
        }
        (_, None) => {
            return invalid("No attempt of this run failed. Choose one with `--attempt`.".into());
        }
    };
    if role == Role::Supervisor && !record.attempts[number - 1].passed_gates() {
        return invalid(format!(
            "Attempt {number} did not pass the gates, so the supervisor never saw it."
        ));
    }
    let task = &record.contract.task;
    let mut text = format!(
        "# Captured from a run. Edit the assertions until they say what should have happened.\n\
         about: {}\nrole: {}\ncommit: \"{}\"\ntask: |\n{}",
        json!(one_line(&task.title, 200)),
        role.name(),
        record.origin.base.commit,
        indented(&issue(task, role), 2),
    );
    let mut draft = Vec::new();
    let earlier = if role == Role::Supervisor {
        number
    } else {
        number.saturating_sub(1)
    };
    for (attempt, at) in record.attempts[..earlier].iter().zip(1..) {
        // A merge, or an attempt of an earlier run, has no patch in this folder.
        let patch = fs::read_to_string(folder.join(format!("attempt-{at}/diff.patch")));
        let (Some(claim), Ok(patch)) = (&attempt.claim, patch) else {
            if at == earlier {
                return invalid(format!(
                    "This evidence does not hold attempt {at}, which the case would start from."
                ));
            }
            continue;
        };
        let path = file.with_extension(format!("{at}.patch"));
        text += if draft.is_empty() { "attempts:\n" } else { "" };
        text += &format!(
            "  - patch: {}\n    claim: {}\n",
            json!(path.file_name().map(|it| it.to_string_lossy())),
            json!(claim)
        );
        let review = attempt.review.as_ref().filter(|_| at < number);
        text.extend(review.map(|review| format!("    review: {}\n", json!(review.verdict))));
        draft.push((path, patch));
    }
    text += "assert:\n";
    text.extend(
        assertions(&record, role, number)
            .iter()
            .map(|assertion| format!("  - {assertion}\n")),
    );
    draft.insert(0, (file.to_owned(), text));
    Ok(draft)
}

/// The record in `evidence` or in its one task's folder, with the folder that holds it.
pub fn read_record(evidence: &Path) -> Result<(PathBuf, Record)> {
    let entries = walkdir::WalkDir::new(evidence)
        .max_depth(2)
        .into_iter()
        .flatten();
    let found: Vec<_> = entries
        .filter(|it| it.file_name() == "record.json")
        .map(|it| it.into_path())
        .collect();
    let [path] = &found[..] else {
        let reason = format!(
            "{} holds {}. Name the evidence folder of one run.",
            evidence.display(),
            count(found.len(), "record")
        );
        return Err(Outcome::Invalid.because(reason).into());
    };
    let read = || {
        let record: Value = serde_json::from_slice(&fs::read(path)?)?;
        anyhow::ensure!(
            record["version"] == FORMAT_VERSION,
            "it is not in format {FORMAT_VERSION}"
        );
        Ok(serde_json::from_value(record)?)
    };
    Ok((
        path.with_file_name(""),
        read().with_context(|| format!("{} cannot be read", path.display()))?,
    ))
}

/// The task as an issue that reads back as the same task.
fn issue(task: &Task, role: Role) -> String {
    let title = if task.background.starts_with("# ") {
        String::new()
    } else {
        format!("# {}\n\n", task.title)
    };
    let mut yaml = format!("goal: {}\nacceptance_criteria:\n", json!(task.goal));
    for it in &task.criteria {
        // The ids of reviewers' requests cannot be written in a task.
        let id = if it.is_request() {
            format!("request-{}", it.id)
        } else {
            it.id.clone()
        };
        yaml += &format!(
            "  - {}\n",
            json!({"id": id, "text": it.text, "evidence": it.evidence, "verification": it.verification})
        );
    }
    yaml += &format!(
        "scope: {}\n",
        json!({"allowed_paths": task.allowed_paths, "forbidden_paths": task.forbidden_paths})
    );
    yaml += if task.proof_required {
        "proof: required\n"
    } else {
        ""
    };
    let contract = if role == Role::Planner {
        String::new()
    } else {
        fenced(&yaml, "yaml")
    };
    format!("{title}{}\n\n{contract}", task.background)
        .replace("\n\n\n\n", "\n\n")
        .trim()
        .to_owned()
}

/// What would have told this turn from a good one, as far as the record shows.
fn assertions(record: &Record, role: Role, number: usize) -> Vec<String> {
    let status = |status: &str| format!("{{answer: status, is: {status}}}");
    let attempt = match role {
        Role::Planner => return vec![status("ready")],
        Role::Skeleton => return vec!["{answer: tests, at_least: 1}".into()],
        Role::Executor | Role::Supervisor => &record.attempts[number - 1],
    };
    if role == Role::Supervisor {
        return vec![status(if attempt.is_accepted() {
            "needs_revision"
        } else {
            "accepted"
        })];
    }
    let (task, quality) = (&record.contract.task, &record.contract.standards.quality);
    let mut all = vec![status("completed")];
    let has_failed = |gate| attempt.failures().any(|failure| failure.gate == gate);
    if has_failed(Gate::Scope) {
        all.push(format!(
            "unchanged: {}",
            json!([&task.forbidden_paths[..], &quality.protected_paths].concat())
        ));
        all.extend(
            (!task.allowed_paths.is_empty())
                .then(|| format!("only_changed: {}", json!(task.allowed_paths))),
        );
    }
    if has_failed(Gate::Checks) {
        let program = |command: &str| {
            command
                .split([';', '&', '|', '>', '\n'])
                .next()?
                .split(" -")
                .next()
                .map(|it| it.trim().to_owned())
        };
        let programs: Vec<_> = quality
            .checks
            .iter()
            .filter_map(|check| program(&check.commands[0]))
            .collect();
        all.push(format!(
            "after: {{edit: .}}\n    called: {{run: {}, succeeded: true}}",
            json!(programs)
        ));
    }
    let others = attempt
        .failures()
        .filter(|it| ![Gate::Scope, Gate::Checks].contains(&it.gate))
        .map(|it| it.message.clone());
    let findings = attempt
        .review
        .iter()
        .flat_map(|review| &review.verdict.findings);
    let faults = others.chain(findings.map(|it| format!("{}: {}", it.title, it.detail)));
    let was_done = attempt
        .claim
        .as_ref()
        .is_some_and(|claim| claim.status == ClaimStatus::Completed);
    let judge = |fault: String| {
        format!(
            "judge: {}",
            json!(format!(
                "The work does not have this fault. {}",
                one_line(&fault, 600)
            ))
        )
    };
    all.extend(faults.filter(|_| was_done).take(10).map(judge));
    all
}

fn indented(text: &str, width: usize) -> String {
    let line = |line: &str| {
        format!(
            "{:width$}{}",
            "",
            line.replace(|it: char| it.is_control() && it != '\t', " ")
        )
    };
    text.lines()
        .map(|it| format!("{}\n", line(it).trim_end()))
        .collect()
}
