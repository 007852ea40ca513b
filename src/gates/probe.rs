//! The mutation probe: undoes each source hunk in turn, and reports those that the change's tests do not notice.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::change::{ChangeAnalysis, ChangedFile, Hunk, read_source, undo};
use super::checks::CheckRuns;
use super::proof::TestId;
use super::results::GateResults;
use super::runner::{CheckRunner, RunRequest, TestQuery};
use crate::change::Blob;
use crate::ids::TreeId;
use crate::lang::{TestName, written_in};
use crate::secrets::Secrets;
use crate::task::{Lead, LeadKind, TreeRole};
use crate::text::one_line;
use crate::workspace::Repository;

const MAX_HUNKS: usize = 20;
const MAX_LEAD_CHARS: usize = 200;

/// Probes with the first check that gave proof, within `limits.probe_seconds`.
pub async fn run(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    proving_tests: &[TestId],
    results: &mut GateResults,
) -> Result<()> {
    let hunks = source_hunks(change);
    // With one hunk, the proof was this very experiment.
    let Some(first_proof) = proving_tests.first().filter(|_| hunks.len() > 1) else {
        return Ok(());
    };
    let runs = &checks[first_proof.check];
    let proving = proving_tests
        .iter()
        .filter(|test| test.check == first_proof.check);
    let tests = tests_of_the_change(change, runs, proving);
    let query = TestQuery {
        check: &runs.check,
        tree: &change.tree,
        role: TreeRole::ChangeWithoutHunk,
        tests: &tests,
        files: &change.test_code_paths(),
        reference: runs.change_as_reference(change),
    };
    let narrowing = query.narrowings(runner).await?.into_iter().next();

    results.unprobed = hunks.len();
    // To run the other tests too, for each hunk, would cost more than all the gates together.
    let has_other_tests = !runs.has_report() || tests.len() < runs.passing_tests().count();
    if narrowing.is_none() && has_other_tests {
        return Ok(());
    }
    let deadline =
        Instant::now() + Duration::from_secs(runner.standards().environment.limits.probe_seconds);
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

/// The tests in the changed files, and those that gave proof.
fn tests_of_the_change<'a>(
    change: &ChangeAnalysis,
    runs: &'a CheckRuns,
    proving: impl Iterator<Item = &'a TestId>,
) -> Vec<&'a TestName> {
    let mut tests = BTreeSet::from_iter(written_in(runs.passing_tests(), &change.test_code));
    tests.extend(proving.map(|test| &test.name));
    tests.into_iter().collect()
}

async fn without_hunk(
    repository: &Repository,
    tree: &TreeId,
    file: &ChangedFile,
    hunk: &Hunk,
) -> Result<TreeId> {
    let text = read_source(repository, tree, file.path()).await?;
    let undone = repository.store(&undo(&text, [hunk])).await?;
    let with_its_mode = file.change.after.clone().map(|blob| Blob {
        id: undone.id,
        ..blob
    });
    repository
        .splice(tree, &[(file.path().into(), with_its_mode)])
        .await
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
