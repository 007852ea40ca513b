//! Where there are no mutants, undoes each source hunk in turn, and reports those that the change's tests do not notice.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::change::{ChangeAnalysis, ChangedFile, Hunk, read_source, undo};
use super::proof::Proved;
use super::results::GateResults;
use super::runner::{CheckRunner, RunRequest};
use crate::ids::TreeId;
use crate::secrets::Secrets;
use crate::task::{Lead, LeadKind, TreeRole};
use crate::text::one_line;
use crate::workspace::Repository;

const MAX_HUNKS: usize = 20;
const MAX_LEAD_CHARS: usize = 200;

/// Probes the files that are not `mutated`, with the first check that gave proof.
pub async fn run(
    runner: &mut CheckRunner<'_>,
    proved: Proved<'_>,
    mutated: &BTreeSet<String>,
    deadline: Instant,
    results: &mut GateResults,
) -> Result<()> {
    let change = proved.change;
    let mut hunks = source_hunks(change);
    // With one hunk, the proof was this very experiment.
    let is_proved_whole = hunks.len() == 1;
    hunks.retain(|(file, _)| !mutated.contains(file.path()));
    let Some(first_proof) = proved.proving_tests.first() else {
        return Ok(());
    };
    if is_proved_whole || hunks.is_empty() {
        return Ok(());
    }
    let runs = &proved.checks[first_proof.check];
    let tests = proved.own_tests(first_proof.check);
    let narrowing = proved
        .narrowing_to_own_tests(runner, first_proof.check)
        .await?;

    results.unprobed += hunks.len();
    // To run the other tests too, for each hunk, would cost more than all the gates together.
    let has_other_tests = !runs.has_report() || tests.len() < runs.passing_tests().count();
    if narrowing.is_none() && has_other_tests {
        return Ok(());
    }
    let mut slowest_run = Duration::ZERO;
    for (file, hunk) in hunks.into_iter().take(MAX_HUNKS) {
        let time_left = deadline.saturating_duration_since(Instant::now());
        if time_left <= slowest_run {
            break;
        }
        let mutant = without_hunk(runner.repository(), &change.tree, file, hunk).await?;
        let request = RunRequest::new(&mutant, TreeRole::ChangeWithoutHunk)
            .within(time_left)
            .until_first_failure();
        let run = match &narrowing {
            Some(narrowing) => runner.run_narrow(request, &runs.check, narrowing).await?,
            None => runner.run(request, &runs.check).await?,
        };
        slowest_run = slowest_run.max(run.took);
        if run.took < time_left {
            results.unprobed -= 1;
        }
        if tests.iter().all(|test| run.passes(test)) {
            results.leads.push(unnoticed(file, hunk, runner.secrets()));
        }
    }
    Ok(())
}

/// The hunks that change logic. The largest come first, as they hide the most.
fn source_hunks(change: &ChangeAnalysis) -> Vec<(&ChangedFile, &Hunk)> {
    let mut hunks = Vec::new();
    for file in change.source_files().filter(|file| !file.is_deleted()) {
        hunks.extend(
            file.hunks
                .iter()
                .filter(|hunk| hunk.is_logic())
                .map(|hunk| (file, hunk)),
        );
    }
    hunks.sort_by_key(|(_, hunk)| Reverse(hunk.lines().count()));
    hunks
}

async fn without_hunk(
    repository: &Repository,
    tree: &TreeId,
    file: &ChangedFile,
    hunk: &Hunk,
) -> Result<TreeId> {
    let text = read_source(repository, tree, file.path()).await?;
    let edit = file.rewritten(repository, &undo(&text, [hunk])).await?;
    repository.splice(tree, &[edit]).await
}

fn unnoticed(file: &ChangedFile, hunk: &Hunk, secrets: &Secrets) -> Lead {
    let first_line = hunk
        .lines()
        .find(|line| !line.is_blank())
        .map_or("", |line| &line.text);
    Lead {
        path: file.path().into(),
        line: Some(hunk.start.max(1)),
        kind: LeadKind::Unnoticed,
        text: one_line(&secrets.redact(first_line), MAX_LEAD_CHARS),
    }
}
