//! How the gates differ for somebody else's change, whose author declares nothing and has published it already.

use anyhow::Result;

use super::change::{ChangeAnalysis, ChangedFile};
use super::checks::CheckRuns;
use super::proof::WHOLE_CHANGE;
use super::results::GateResults;
use super::runner::CheckRunner;
use super::screening::{cut_short, exposed_secrets};
use crate::change::Change;
use crate::contract::ChangedTest;
use crate::ids::TreeId;
use crate::lang::is_code;
use crate::task::{BlindSpot, CheckStatus, FailureCause, LostTests, WaiverCause};

/// With more losses of one kind than this, the supervisor rules on them together.
const MAX_SEPARATE_LOSSES: usize = 5;
const SUBMODULE_MODE: &str = "160000";

/// Adds what only somebody else's change can bring. `tree` is `contributed`, with any fix of Galley's on top.
pub async fn run(
    runner: &CheckRunner<'_>,
    contributed: &TreeId,
    tree: &TreeId,
    results: &mut GateResults,
) -> Result<()> {
    let changes = runner
        .repository()
        .changes(&runner.base().tree, tree)
        .await?;
    results.changes_no_code = !changes.iter().any(|change| is_code(&change.path));
    let secrets = added_secrets(runner, tree, &changes).await?;
    results.failures.splice(..0, secrets);
    results
        .waivers
        .extend(changes.iter().filter_map(moved_submodule));
    if contributed != tree {
        let edited = edited_tests_of_author(runner, contributed, tree).await?;
        results.waivers.extend(edited);
    }
    Ok(())
}

/// The checks run with each submodule as it was checked out.
fn moved_submodule(change: &Change) -> Option<WaiverCause> {
    let is_submodule = change.after.as_ref()?.mode == SUBMODULE_MODE;
    let path = change.path.clone();
    is_submodule.then_some(WaiverCause::BlindSpot(BlindSpot::NotLoaded { path }))
}

/// The files in which a fix rewrites or removes the author's tests. `inventory` guards only those of the base.
async fn edited_tests_of_author(
    runner: &CheckRunner<'_>,
    contributed: &TreeId,
    tree: &TreeId,
) -> Result<Vec<WaiverCause>> {
    let repository = runner.repository();
    let by_author = repository.changes(&runner.base().tree, contributed).await?;
    let test_paths = &runner.standards().quality.test_paths;
    let fix = ChangeAnalysis::new(repository, contributed, tree, test_paths).await?;
    let mut waivers = Vec::new();
    for file in fix.test_files().filter(|file| loses_tests(file)) {
        if by_author.iter().any(|change| change.path == file.path()) {
            let path = file.path().to_owned();
            waivers.push(WaiverCause::AuthorsTestsEdited { path });
        }
    }
    Ok(waivers)
}

fn loses_tests(file: &ChangedFile) -> bool {
    let Some(inline) = &file.inline_tests else {
        return file.is_deleted() || file.removed_lines().next().is_some();
    };
    let old = inline.old.test_declarations();
    !old.is_subset(&inline.new.test_declarations())
}

/// The secrets that `changes` add to the base. They fail the change, but stop no other gate.
async fn added_secrets(
    runner: &CheckRunner<'_>,
    tree: &TreeId,
    changes: &[Change],
) -> Result<Vec<FailureCause>> {
    let repository = runner.repository();
    let base = &runner.base().tree;
    let allowed = &runner.standards().quality.allowed_secrets;
    let found = exposed_secrets(repository, base, tree, changes, runner.secrets(), allowed);
    let mut causes: Vec<_> = found.await?.into_iter().map(|(_, cause)| cause).collect();
    // The author's git ran its filters, even those that Galley does not run.
    causes.retain(|cause| matches!(cause, FailureCause::Secret { .. }));
    cut_short(&mut causes);
    Ok(causes)
}

/// Whether the tests can still be measured: only checks that hold none, such as a linter, have failed.
pub fn are_tests_sound(runs: &[CheckRuns], results: &GateResults) -> bool {
    let mut failed = results.checks.iter();
    !failed.any(|result| {
        result.status == CheckStatus::Failed && runs.iter().any(|runs| runs.check.id == result.id)
    })
}

/// Turns what an executor would have had to declare into waivers for the supervisor to rule on.
///
/// Tests that prove nothing fail nothing either, since a refactoring has no others. The table of proofs shows them.
pub fn leave_to_supervisor(results: &mut GateResults) {
    for cause in std::mem::take(&mut results.failures) {
        match cause {
            FailureCause::TestsLost(lost) => results.waivers.extend(waivers_for(lost)),
            FailureCause::OldTestsFail { check, output } => {
                let waiver = WaiverCause::OldTestsFail { check, output };
                results.waivers.push(waiver);
            }
            FailureCause::Unproved(missing) if missing.criterion == WHOLE_CHANGE => {}
            other => results.failures.push(other),
        }
    }
}

fn waivers_for(lost: LostTests) -> Vec<WaiverCause> {
    let size = if lost.losses.len() <= MAX_SEPARATE_LOSSES {
        1
    } else {
        lost.losses.len()
    };
    let mut waivers = Vec::new();
    for losses in lost.losses.chunks(size) {
        let first = &losses[0].subject;
        let test = match losses.len() {
            1 => first.to_string(),
            all => format!("{first} and {} more", all - 1),
        };
        waivers.push(WaiverCause::ChangedTests {
            declared: ChangedTest {
                test,
                reason: String::new(),
            },
            losses: vec![LostTests {
                fate: lost.fate,
                losses: losses.to_vec(),
            }],
        });
    }
    waivers
}
