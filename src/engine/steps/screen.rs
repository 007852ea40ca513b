//! Screens the last attempt, and finds what can be saved of one that fails.

use std::collections::HashSet;

use anyhow::Result;

use super::tools::last_attempt;
use crate::engine::context::RunContext;
use crate::gates::{self, ScreeningRules};
use crate::ids::TreeId;
use crate::report::Audience;
use crate::secrets::Secrets;
use crate::task::{Attempt, Event, Record};
use crate::workspace::Repository;

pub async fn screen(
    record: &Record,
    repository: &Repository,
    context: &RunContext,
) -> Result<Event> {
    let secrets = context.evidence.secrets();
    let tree = &last_attempt(record).tree;
    let rules = ScreeningRules {
        conflicts: record.conflicts(),
        merged: &record.parents,
        ..rules_for_saving(record)
    };
    let mut screening = gates::screen(repository, tree, &rules, secrets, Audience::Agent).await?;
    let at_fault = std::mem::take(&mut screening.at_fault);

    let salvage = if screening.failures.is_empty() {
        None
    } else {
        Some(salvage(record, repository, at_fault, secrets).await?)
    };
    Ok(Event::Screened { screening, salvage })
}

/// Work may be saved with conflict markers in it, although it may not be pushed.
fn rules_for_saving(record: &Record) -> ScreeningRules<'_> {
    ScreeningRules {
        skeleton: record.skeleton.as_ref().map(|skeleton| &skeleton.tree),
        ..ScreeningRules::new(&record.contract, &record.origin)
    }
}

/// The last attempt's tree with the files at fault put back, so that the rest of the work can be saved.
async fn salvage(
    record: &Record,
    repository: &Repository,
    mut at_fault: Vec<String>,
    secrets: &Secrets,
) -> Result<TreeId> {
    let start = &record.origin.start().tree;
    let rules = rules_for_saving(record);
    let mut tree = last_attempt(record).tree.clone();
    // Once for `scope` and once for `secrets`, which is only measured after it.
    for _ in 0..2 {
        let paths: HashSet<_> = at_fault.into_iter().collect();
        let changes = repository.changes(start, &tree).await?;
        let faulty = changes
            .into_iter()
            .filter(|change| paths.contains(&change.path));
        let reverts: Vec<_> = faulty.map(|change| (change.path, change.before)).collect();
        tree = repository.splice(&tree, &reverts).await?;

        let screening = gates::screen(repository, &tree, &rules, secrets, Audience::Agent).await?;
        if screening.failures.is_empty() {
            return Ok(tree);
        }
        at_fault = screening.at_fault;
    }
    Ok(last_safe_tree(record).clone())
}

fn last_safe_tree(record: &Record) -> &TreeId {
    let since_merge = record.attempts.iter().skip(record.merged_at);
    let of_attempt = since_merge.rev().find_map(Attempt::safe_tree);
    let of_skeleton = record.skeleton.as_ref().map(|skeleton| &skeleton.tree);
    of_attempt
        .or(of_skeleton)
        .unwrap_or(&record.origin.start().tree)
}
