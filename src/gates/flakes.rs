//! Tells a flake that the change brings from one that the base has too, by running the test over and over on both.

use std::time::Duration;

use anyhow::Result;

use super::change::ChangeAnalysis;
use super::checks::CheckRuns;
use super::results::GateResults;
use super::runner::{CheckRunner, Reference, RunRequest, TestQuery};
use crate::lang::TestName;
use crate::task::{FailureCause, Seen, TreeRole};

/// An old test is blamed if it fails again within this many runs of the change, and in none of the base's. A test that
/// is as flaky on both is then blamed at most 1 time in 12, however flaky it is.
const RUNS_ON_CHANGE: usize = 5;
const RUNS_ON_BASE: usize = 20;
/// Each side's runs end after this long, or after the time of one full run if that is more.
const MIN_BUDGET: Duration = Duration::from_secs(60);
/// More flakes than this in one run have a cause outside the tests.
const MAX_TESTS: usize = 20;

pub async fn run(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    results: &mut GateResults,
) -> Result<()> {
    for runs in checks.iter().filter(|runs| runs.check.required) {
        let mut flaky: Vec<_> = runs.change.run.tests().map(|test| &test.name).collect();
        flaky.retain(|test| {
            runs.change.seen(test) == Seen::Flaky && runs.seen_on_base(test) != Seen::Flaky
        });
        flaky.truncate(MAX_TESTS);
        let Some(base) = runs.base.as_deref().filter(|_| !flaky.is_empty()) else {
            continue;
        };
        let on_change = TestQuery {
            check: &runs.check,
            tree: &change.tree,
            role: TreeRole::Change,
            tests: &flaky,
            files: &change.test_code_paths(),
            reference: runs.change_as_reference(change),
        };
        let again = repeat(runner, on_change, RUNS_ON_CHANGE).await?;
        let (old, mut blamed): (Vec<_>, Vec<_>) =
            again.failed.iter().partition(|test| base.passes(test));
        if !old.is_empty() {
            let on_base = TestQuery {
                tree: &change.base,
                role: TreeRole::Base,
                tests: &old,
                reference: Reference {
                    tree: &change.base,
                    role: TreeRole::Base,
                    run: base,
                },
                ..on_change
            };
            let before = repeat(runner, on_base, RUNS_ON_BASE).await?;
            // A base that had few runs has had no chance to show its own flakes.
            if before.runs >= RUNS_ON_CHANGE.max(2 * again.runs) {
                blamed.extend(old.iter().filter(|test| !before.failed.contains(test)));
            }
        }
        if !blamed.is_empty() {
            let results_of = blamed
                .iter()
                .filter_map(|test| runs.change.run.suite()?.get(test));
            results.failures.push(FailureCause::MadeFlaky {
                check: runs.check.id.clone(),
                tests: results_of.cloned().collect(),
            });
        }
    }
    Ok(())
}

struct Repeats<'a> {
    runs: usize,
    /// The tests that failed in any of them.
    failed: Vec<&'a TestName>,
}

/// Runs the tests until each has failed, `most` times at most.
async fn repeat<'a>(
    runner: &mut CheckRunner<'_>,
    query: TestQuery<'a>,
    most: usize,
) -> Result<Repeats<'a>> {
    let budget = query.reference.run.took.max(MIN_BUDGET);
    let request = RunRequest::new(query.tree, query.role)
        .within(2 * budget)
        .again();
    let mut narrowing = query.narrowings(runner).await?.into_iter().next();
    let mut spent = Duration::ZERO;
    let mut repeats = Repeats {
        runs: 0,
        failed: Vec::new(),
    };
    while repeats.runs < most && spent < budget && repeats.failed.len() < query.tests.len() {
        let run = match &narrowing {
            Some(narrowing) => runner.run_narrow(request, query.check, narrowing).await?,
            None => runner.run(request, query.check).await?,
        };
        spent += run.took;
        let misses_tests = query.tests.iter().any(|test| run.status(test).is_none());
        if misses_tests && narrowing.take().is_some() {
            continue;
        }
        repeats.runs += 1;
        for &test in query.tests {
            let has_failed = matches!(run.seen(test), Seen::Fails | Seen::Flaky);
            if has_failed && !repeats.failed.contains(&test) {
                repeats.failed.push(test);
            }
        }
    }
    Ok(repeats)
}
