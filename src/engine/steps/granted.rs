//! Finds the waivers that an earlier review has granted, and whose subject is still as it was then.

use anyhow::Result;

use super::tools::last_attempt;
use crate::contract::Ruling;
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::lang::{MAX_SOURCE_BYTES, TestName};
use crate::task::{Amendment, Attempt, Record, Waiver};
use crate::text::compiled;
use crate::workspace::Repository;

/// The rulings that hold for the last attempt without being made again.
pub async fn standing_grants(record: &Record, repository: &Repository) -> Result<Vec<Ruling>> {
    let report = last_attempt(record).gate_report.iter();
    let waivers: Vec<_> = report.flat_map(|report| &report.waivers).collect();
    let mut grants = Vec::new();
    for waiver in waivers {
        let Some((granted_on, ruling)) = earlier_grant(record, waiver) else {
            continue;
        };
        // After a force-push, what was reviewed may be gone.
        let has_changed = subject_has_changed(waiver, granted_on, record, repository).await;
        if !has_changed.unwrap_or(true) {
            grants.push(Ruling {
                subject: waiver.subject.clone(),
                ..ruling.clone()
            });
        }
    }
    grants.dedup();
    Ok(grants)
}

/// The latest ruling on the subject of `waiver`, with the tree that it was made on, if it granted the same thing.
fn earlier_grant<'a>(record: &'a Record, waiver: &Waiver) -> Option<(&'a TreeId, &'a Ruling)> {
    let (last, earlier) = record.attempts.split_last()?;
    let (attempt, ruling) = earlier.iter().rev().find_map(|attempt| {
        let ruling = attempt.review.as_ref()?.verdict.ruling(&waiver.subject)?;
        Some((attempt, ruling))
    })?;
    // One ruling covers all the waivers of a subject.
    let is_same = facts(attempt, &waiver.subject) == facts(last, &waiver.subject);
    let mut news = record.amendments.iter().skip(attempt.amendments_heard);
    let is_task_edited = news.any(|amendment| matches!(amendment, Amendment::TaskEdited));
    (ruling.granted && is_same && !is_task_edited).then_some((&attempt.tree, ruling))
}

/// What the gates saw of `subject` in `attempt`, without the times that differ in every run.
fn facts(attempt: &Attempt, subject: &str) -> Vec<String> {
    let waivers = attempt
        .gate_report
        .iter()
        .flat_map(|report| &report.waivers);
    let mut facts = Vec::new();
    for waiver in waivers.filter(|waiver| waiver.subject == subject) {
        let output = waiver.output.as_deref().unwrap_or_default();
        let steady = compiled!(r"[0-9][0-9.]* ?m?s\b").replace_all(output, "");
        facts.push(format!("{}{steady}", waiver.fact));
    }
    facts
}

/// Whether a file that `waiver` may be about differs from that in the tree `granted_on`. In doubt it has.
async fn subject_has_changed(
    waiver: &Waiver,
    granted_on: &TreeId,
    record: &Record,
    repository: &Repository,
) -> Result<bool> {
    let tree = &last_attempt(record).tree;
    let changes = repository.changes(granted_on, tree).await?;
    let changed = || changes.iter().map(|change| change.path.as_str());
    let as_pattern = PathSet::new(std::slice::from_ref(&waiver.subject));
    let is_named = |path: &str| {
        as_pattern.contains(path) || waiver.subject.contains(path) || waiver.fact.contains(path)
    };
    if changed().any(is_named) {
        return Ok(true);
    }
    if repository.paths(tree).await?.contains(&waiver.subject) {
        return Ok(false);
    }
    // A blind spot that is no one file may hide any change.
    if waiver.is_blind_spot {
        return Ok(!changes.is_empty());
    }
    // The waiver's own words say all that there is to say of a criterion or a check.
    let contract = &record.contract;
    let criteria = contract.task.criteria.iter().map(|criterion| &criterion.id);
    let checks = contract
        .standards
        .quality
        .checks
        .iter()
        .map(|check| &check.id);
    if criteria.chain(checks).any(|id| *id == waiver.subject) {
        return Ok(false);
    }

    // What is left may be old tests. They lie in the base's test files, or beside the code that they test.
    let base = &record.origin.base.tree;
    let old_texts = repository.read(base, changed(), MAX_SOURCE_BYTES).await?;
    let test_paths = PathSet::new(&contract.standards.quality.test_paths);
    let name = TestName::from_flat(&waiver.subject);
    let is_pattern = waiver.subject.contains(['*', '?']);
    Ok(old_texts
        .iter()
        .any(|(path, text)| is_pattern || test_paths.contains(path) || name.is_mentioned_in(text)))
}
