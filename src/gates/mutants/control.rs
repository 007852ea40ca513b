//! The first run of a set of tests. It builds the switches, shows which mutants are reached, and lets runners try them.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use tokio::time::Instant;

use super::rules::drop_unbuildable;
use super::subjects::switched_tree;
use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::gates::runner::{CheckRun, CheckRunner, InnerTrials, Narrowing, RunEnd, RunRequest};
use crate::ids::TreeId;
use crate::lang::{MutableFile, TestStatus};
use crate::task::TreeRole;

/// After this many runs that trials have disturbed, a set is run without any.
const MAX_DISTURBED_RUNS: usize = 3;

/// Tests that are run together against each mutant.
pub struct TestSet<'a> {
    pub runs: &'a CheckRuns,
    /// Without one, the set is the whole check.
    pub narrowing: Option<Narrowing>,
}

/// What came of a set.
#[derive(PartialEq)]
pub enum SetEnd {
    Finished,
    OutOfTime,
    /// Its tests do not run with the switches in the code.
    Broken,
}

/// A set's run, whose results are those with no mutant on.
pub struct Control {
    pub tree: TreeId,
    /// The files, less the mutants that did not build.
    pub files: Vec<MutableFile>,
    pub run: Rc<CheckRun>,
    pub reached: BTreeSet<usize>,
    pub inner: InnerTrials,
}

impl TestSet<'_> {
    /// Runs the set, and has its runners try the mutants in `to_try`. If that disturbs the tests, or the code does not
    /// build, it does so again without the likely culprits.
    pub async fn control(
        &self,
        runner: &mut CheckRunner<'_>,
        change: &ChangeAnalysis,
        mut files: Vec<MutableFile>,
        mut to_try: Vec<usize>,
        deadline: Instant,
    ) -> Result<Result<Control, SetEnd>> {
        let on_change = &self.runs.change.run;
        let mut failed_builds = 0;
        let mut disturbed = Vec::new();
        loop {
            let time_left = deadline.saturating_duration_since(Instant::now());
            if time_left.is_zero() {
                return Ok(Err(SetEnd::OutOfTime));
            }
            let tree = switched_tree(runner.repository(), change, &files).await?;
            let request = RunRequest::new(&tree, TreeRole::Mutants).within(time_left);
            let (run, inner) = runner
                .run_to_stay(request, &self.runs.check, self.narrowing.as_ref(), &to_try)
                .await?;
            if run.end == RunEnd::TimedOut {
                return Ok(Err(SetEnd::OutOfTime));
            }
            match inner {
                Some(inner) if !to_try.is_empty() && !is_undisturbed(&run, on_change) => {
                    to_try.retain(|number| !inner.suspects.contains(number));
                    if inner.suspects.is_empty() || disturbed.len() + 1 == MAX_DISTURBED_RUNS {
                        to_try.clear();
                    }
                    disturbed.push((run, inner));
                }
                inner if is_sound(&run, on_change) => {
                    let inner = inner.or_else(|| wrongly_blamed(disturbed, &run));
                    return Ok(Ok(Control {
                        tree,
                        files,
                        run,
                        reached: runner.reached_mutants(),
                        inner: inner.unwrap_or_default(),
                    }));
                }
                _ => {
                    failed_builds += 1;
                    if !drop_unbuildable(&mut files, &complaints(&run), failed_builds) {
                        return Ok(Err(SetEnd::Broken));
                    }
                }
            }
        }
    }
}

/// Whether tests ran, and none failed that does not on the change.
fn is_undisturbed(run: &CheckRun, on_change: &CheckRun) -> bool {
    let mut failures = run.tests().filter(|test| test.status.is_failure());
    run.passing_tests().next().is_some()
        && failures.all(|test| {
            on_change
                .status(&test.name)
                .is_some_and(TestStatus::is_failure)
        })
}

/// The trials of a run whose failures were not their doing, since the `plain` run without any has them too.
fn wrongly_blamed(
    mut disturbed: Vec<(Rc<CheckRun>, InnerTrials)>,
    plain: &CheckRun,
) -> Option<InnerTrials> {
    let (run, inner) = disturbed.pop()?;
    let mut passing = plain.passing_tests();
    passing.all(|test| run.passes(test)).then_some(inner)
}

/// Whether tests ran, and all loaded that do without the switches.
fn is_sound(control: &CheckRun, on_change: &CheckRun) -> bool {
    let mut unloaded = control
        .tests()
        .filter(|test| test.status == TestStatus::Unloaded);
    control.passing_tests().next().is_some()
        && unloaded.all(|test| on_change.status(&test.name) == Some(TestStatus::Unloaded))
}

/// All that a compiler may have said in a run.
fn complaints(run: &CheckRun) -> String {
    let messages = run.tests().filter_map(|test| test.message.as_deref());
    let texts: Vec<_> = messages.chain([run.output.as_str()]).collect();
    texts.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trials_count_only_if_they_failed_no_test_that_passes_without_them() {
        let on_change = CheckRun::of("+a +b -c");
        assert!(is_undisturbed(&CheckRun::of("+a -c"), &on_change));
        assert!(!is_undisturbed(&CheckRun::of("+a -b"), &on_change));

        let disturbed = || vec![(Rc::new(CheckRun::of("+a -b")), InnerTrials::default())];
        assert!(wrongly_blamed(disturbed(), &CheckRun::of("+a -b")).is_some());
        assert!(wrongly_blamed(disturbed(), &CheckRun::of("+a +b")).is_none());
    }
}
