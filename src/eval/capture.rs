//! Drafts a case from a run's evidence: the scene as it stood before one turn, and assertions to start from.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::case_role::CaseRole;
use crate::contract::{ClaimStatus, Contract, Task};
use crate::input::InvalidInput;
use crate::task::{Attempt, FORMAT_VERSION, Gate, Record};
use crate::text::{count, fenced, one_line};

/// The most rubrics that a draft gets. A model is paid to grade each.
const MAX_RUBRICS: usize = 10;

/// The files of the new case by path, the case itself first.
pub type Draft = Vec<(PathBuf, String)>;

/// The turn to test, with the number of its attempt.
#[derive(Clone, Copy)]
enum Turn {
    Planner,
    Skeleton,
    Executor(usize),
    Supervisor(usize),
}

/// Drafts the case `file`. `number` is that of an attempt, by default the last one that was not accepted.
pub fn capture(
    evidence: &Path,
    number: Option<usize>,
    role: CaseRole,
    file: &Path,
) -> Result<Draft> {
    let (folder, record) = read_record(evidence)?;
    let turn = choose_turn(&record, role, number)?;
    let task = &record.contract.task;
    let mut text = String::new();
    writeln!(
        text,
        "# Captured from a run. Edit the assertions until they say what should have happened."
    )?;
    writeln!(text, "about: {}", json!(one_line(&task.title, 200)))?;
    writeln!(text, "role: {}", role.as_role().name())?;
    writeln!(text, "commit: \"{}\"", record.origin.base.commit)?;
    write!(text, "task: |\n{}", as_block(&as_issue(task, role)?))?;

    let (attempts, patches) = earlier_attempts(&record, turn, &folder, file)?;
    if !attempts.is_empty() {
        write!(text, "attempts:\n{attempts}")?;
    }
    writeln!(text, "assert:")?;
    for assertion in assertions(&record, turn) {
        writeln!(text, "  - {assertion}")?;
    }
    let mut draft = vec![(file.to_owned(), text)];
    draft.extend(patches);
    Ok(draft)
}

/// Reads the record in `evidence` or in its one task's folder. Also gives the folder that holds it.
pub fn read_record(evidence: &Path) -> Result<(PathBuf, Record)> {
    let entries = WalkDir::new(evidence).max_depth(2).into_iter().flatten();
    let found: Vec<_> = entries
        .filter(|entry| entry.file_name() == "record.json")
        .collect();
    let [entry] = &found[..] else {
        let records = count(found.len(), "record");
        bail!(InvalidInput(format!(
            "{} holds {records}. Name the evidence folder of one run.",
            evidence.display()
        )));
    };
    let path = entry.path();
    let record =
        parse_record(path).with_context(|| format!("{} cannot be read", path.display()))?;
    Ok((path.with_file_name(""), record))
}

fn parse_record(path: &Path) -> Result<Record> {
    let record: Value = serde_json::from_slice(&fs::read(path)?)?;
    ensure!(
        record["version"] == FORMAT_VERSION,
        "it is not in format {FORMAT_VERSION}"
    );
    Ok(serde_json::from_value(record)?)
}

fn choose_turn(
    record: &Record,
    role: CaseRole,
    number: Option<usize>,
) -> Result<Turn, InvalidInput> {
    match role {
        CaseRole::Planner => Ok(Turn::Planner),
        CaseRole::Skeleton => Ok(Turn::Skeleton),
        CaseRole::Answerer => Err(InvalidInput(
            "The answerer has no turn in a run. Write its case by hand, with a `request`.".into(),
        )),
        CaseRole::Executor => Ok(Turn::Executor(choose_attempt(record, number)?)),
        CaseRole::Supervisor => {
            let number = choose_attempt(record, number)?;
            if !record.attempts[number - 1].passed_gates() {
                return Err(InvalidInput(format!(
                    "Attempt {number} did not pass the gates, so the supervisor never saw it."
                )));
            }
            Ok(Turn::Supervisor(number))
        }
    }
}

fn choose_attempt(record: &Record, number: Option<usize>) -> Result<usize, InvalidInput> {
    let attempts = &record.attempts;
    let last_failed = attempts.iter().rposition(|attempt| !attempt.is_accepted());
    match number.or(last_failed.map(|index| index + 1)) {
        Some(number) if (1..=attempts.len()).contains(&number) => Ok(number),
        Some(_) => Err(InvalidInput(format!(
            "The run has {}.",
            count(attempts.len(), "attempt")
        ))),
        None => Err(InvalidInput(
            "No attempt of this run failed. Choose one with `--attempt`.".into(),
        )),
    }
}

/// The entries of `attempts` for what came before `turn`, and the patch files that they name.
fn earlier_attempts(
    record: &Record,
    turn: Turn,
    evidence: &Path,
    file: &Path,
) -> Result<(String, Draft)> {
    let (last, last_reviewed) = match turn {
        Turn::Planner | Turn::Skeleton => (0, 0),
        Turn::Executor(number) => (number - 1, number - 1),
        Turn::Supervisor(number) => (number, number - 1),
    };
    let mut entries = String::new();
    let mut patches = Vec::new();
    for (attempt, number) in record.attempts.iter().zip(1..=last) {
        // A merge, or an attempt of an earlier run, has no patch in this folder.
        let patch = fs::read_to_string(evidence.join(format!("attempt-{number}/diff.patch")));
        let (Some(claim), Ok(patch)) = (&attempt.claim, patch) else {
            if number == last {
                bail!(InvalidInput(format!(
                    "This evidence does not hold attempt {number}, which the case would start from."
                )));
            }
            continue;
        };
        let path = file.with_extension(format!("{number}.patch"));
        writeln!(
            entries,
            "  - patch: {}",
            json!(path.file_name().map(|name| name.to_string_lossy()))
        )?;
        writeln!(entries, "    claim: {}", json!(claim))?;
        if let Some(review) = &attempt.review
            && number <= last_reviewed
        {
            writeln!(entries, "    review: {}", json!(review.verdict))?;
        }
        patches.push((path, patch));
    }
    Ok((entries, patches))
}

/// The task as an issue that reads back as the same task. A planner gets only the prose.
fn as_issue(task: &Task, role: CaseRole) -> Result<String> {
    let mut issue = String::new();
    if !task.background.starts_with("# ") {
        write!(issue, "# {}\n\n", task.title)?;
    }
    write!(issue, "{}\n\n", task.background)?;
    if role != CaseRole::Planner {
        issue += &fenced(&as_yaml(task)?, "yaml");
    }
    Ok(issue.replace("\n\n\n\n", "\n\n").trim().to_owned())
}

fn as_yaml(task: &Task) -> Result<String> {
    let mut yaml = format!("goal: {}\nacceptance_criteria:\n", json!(task.goal));
    for criterion in &task.criteria {
        // The ids of reviewers' requests cannot be written in a task.
        let prefix = if criterion.is_request() {
            "request-"
        } else {
            ""
        };
        let entry = json!({
            "id": format!("{prefix}{}", criterion.id),
            "text": criterion.text,
            "evidence": criterion.evidence,
            "verification": criterion.verification,
        });
        writeln!(yaml, "  - {entry}")?;
    }
    let scope =
        json!({"allowed_paths": task.allowed_paths, "forbidden_paths": task.forbidden_paths});
    writeln!(yaml, "scope: {scope}")?;
    if task.proof_required {
        writeln!(yaml, "proof: required")?;
    }
    Ok(yaml)
}

/// `text` as the lines of a YAML block, which can hold no control character but the tab.
fn as_block(text: &str) -> String {
    let mut block = String::new();
    for line in text.lines() {
        let line = line.replace(
            |character: char| character.is_control() && character != '\t',
            " ",
        );
        block += format!("  {line}").trim_end();
        block += "\n";
    }
    block
}

/// What would have told this turn from a good one, as far as the record shows.
fn assertions(record: &Record, turn: Turn) -> Vec<String> {
    match turn {
        Turn::Planner => vec![status_is("ready")],
        Turn::Skeleton => vec!["{answer: tests, at_least: 1}".into()],
        Turn::Executor(number) => {
            executor_assertions(&record.attempts[number - 1], &record.contract)
        }
        // A review is captured because it was wrong, so the case asks for the opposite.
        Turn::Supervisor(number) if record.attempts[number - 1].is_accepted() => {
            vec![status_is("needs_revision")]
        }
        Turn::Supervisor(_) => vec![status_is("accepted")],
    }
}

fn status_is(status: &str) -> String {
    format!("{{answer: status, is: {status}}}")
}

fn executor_assertions(attempt: &Attempt, contract: &Contract) -> Vec<String> {
    let task = &contract.task;
    let quality = &contract.standards.quality;
    let failed_gates: Vec<Gate> = attempt.failures().map(|failure| failure.gate).collect();
    let mut assertions = vec![status_is("completed")];
    if failed_gates.contains(&Gate::Scope) {
        let forbidden = [&task.forbidden_paths[..], &quality.protected_paths].concat();
        assertions.push(format!("unchanged: {}", json!(forbidden)));
        if !task.allowed_paths.is_empty() {
            assertions.push(format!("only_changed: {}", json!(task.allowed_paths)));
        }
    }
    if failed_gates.contains(&Gate::Checks) {
        let programs: Vec<&str> = quality
            .checks
            .iter()
            .map(|check| without_options(&check.commands[0]))
            .collect();
        assertions.push(format!(
            "after: {{edit: .}}\n    called: {{run: {}, succeeded: true}}",
            json!(programs)
        ));
    }
    if attempt
        .claim
        .as_ref()
        .is_some_and(|claim| claim.status == ClaimStatus::Completed)
    {
        for fault in faults_for_a_judge(attempt).iter().take(MAX_RUBRICS) {
            let rubric = format!(
                "The work does not have this fault. {}",
                one_line(fault, 600)
            );
            assertions.push(format!("judge: {}", json!(rubric)));
        }
    }
    assertions
}

/// The first command of a script, up to its first option.
fn without_options(script: &str) -> &str {
    let command = script
        .split([';', '&', '|', '>', '\n'])
        .next()
        .unwrap_or_default();
    command.split(" -").next().unwrap_or_default().trim()
}

/// What was wrong with an attempt, besides what a rule on paths or calls can say.
fn faults_for_a_judge(attempt: &Attempt) -> Vec<String> {
    let mut faults = Vec::new();
    for failure in attempt.failures() {
        if ![Gate::Scope, Gate::Checks].contains(&failure.gate) {
            faults.push(failure.message.clone());
        }
    }
    if let Some(review) = &attempt.review {
        for finding in &review.verdict.findings {
            faults.push(format!("{}: {}", finding.title, finding.detail));
        }
    }
    faults
}
