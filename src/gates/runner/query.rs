//! Finds out what some tests do on some tree, with as little of the suite as will do.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use tracing::info;

use super::check_run::{CheckRun, ConfirmedRun};
use super::check_runner::CheckRunner;
use super::narrowing::{Narrowing, Selection};
use super::request::RunRequest;
use crate::contract::Check;
use crate::ids::TreeId;
use crate::lang::{TestName, TestStatus};
use crate::task::TreeRole;

/// The test of a fix for an endless loop hangs on the base. So a run gets this many times the reference's time, plus
/// the grace.
const TIME_FACTOR: u32 = 10;
const GRACE: Duration = Duration::from_secs(120);

/// A narrow run that is quicker than this is never traded for a full one. Such times are mostly noise.
const QUICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct TestQuery<'a> {
    pub check: &'a Check,
    pub tree: &'a TreeId,
    pub role: TreeRole,
    /// The tests that are asked about. With none, the whole check runs.
    pub tests: &'a [&'a TestName],
    /// The files that hold those of them whose names do not say.
    pub files: &'a [&'a str],
    pub reference: Reference<'a>,
}

/// A tree that has the same tests as the one in question, and the check's full run on it.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub tree: &'a TreeId,
    pub role: TreeRole,
    pub run: &'a CheckRun,
}

/// A run that answers a query, and the way in which it was narrowed.
struct Answer {
    run: Rc<CheckRun>,
    narrowing: Option<Narrowing>,
}

/// Whether the tests that fail will have to fail a second time.
#[derive(Clone, Copy, PartialEq)]
enum Failures {
    AreTaken,
    AreConfirmed,
}

impl<'a> TestQuery<'a> {
    /// Runs the tests once.
    pub async fn run(&self, runner: &mut CheckRunner<'_>) -> Result<Rc<CheckRun>> {
        Ok(self.answer(runner, Failures::AreTaken).await?.run)
    }

    /// Runs the tests, and runs once more those that fail and for which `matters` holds, to tell a failure from a flake.
    pub async fn run_and_confirm(
        &self,
        runner: &mut CheckRunner<'_>,
        matters: impl Fn(&TestName) -> bool,
    ) -> Result<ConfirmedRun> {
        let Answer { run, narrowing } = self.answer(runner, Failures::AreConfirmed).await?;
        let mut failed = self.tests.to_vec();
        if failed.is_empty() {
            failed.extend(self.reference.run.passing_tests());
        }
        failed.retain(|test| run.status(test) == Some(TestStatus::Failed) && matters(test));
        if failed.is_empty() {
            return Ok(ConfirmedRun { run, rerun: None });
        }
        let key = self.request().key(self.check);
        if let Some(second) = runner.cache.second_runs.get(&key)
            && !Rc::ptr_eq(second, &run)
            && all_fail(&failed, second)
        {
            let rerun = Some(second.clone());
            return Ok(ConfirmedRun { run, rerun });
        }
        let rerun = match narrowing {
            Some(narrowing) => {
                runner
                    .run_narrow(self.request().again(), self.check, &narrowing)
                    .await?
            }
            None => {
                TestQuery {
                    tests: &failed,
                    ..*self
                }
                .rerun(runner)
                .await?
            }
        };
        runner.cache.second_runs.insert(key, rerun.clone());
        Ok(ConfirmedRun {
            run,
            rerun: Some(rerun),
        })
    }

    /// Runs again the tests, which failed in a full run. A narrow run can show that they fail again, but not that
    /// they are flaky: a test that another one breaks passes on its own, every time.
    pub async fn rerun(&self, runner: &mut CheckRunner<'_>) -> Result<Rc<CheckRun>> {
        let request = self.request().again();
        if let Some(narrowing) = self.narrowings(runner).await?.first() {
            let run = runner.run_narrow(request, self.check, narrowing).await?;
            if all_fail(self.tests, &run) {
                return Ok(run);
            }
        }
        runner.run(request, self.check).await
    }

    /// The ways to run the tests without the rest, the best first.
    pub async fn narrowings(&self, runner: &CheckRunner<'_>) -> Result<Vec<Narrowing>> {
        let selection = Selection {
            repository: runner.repository(),
            tree: self.tree,
            check: self.check,
            tests: self.tests,
            files: self.files,
            full_run: self.reference.run,
            can_be_filtered: runner.can_filter(self.check),
        };
        selection
            .narrowings(&runner.standards().quality.test_paths)
            .await
    }

    /// Tries each narrowing in turn, and last the whole check. A full run that is known already costs least of all.
    async fn answer(&self, runner: &mut CheckRunner<'_>, failures: Failures) -> Result<Answer> {
        if !runner.knows(self.request(), self.check) {
            for narrowing in self.narrowings(runner).await? {
                let run = runner
                    .run_narrow(self.request(), self.check, &narrowing)
                    .await?;
                if failures == Failures::AreConfirmed && self.is_quicker_in_full(&run) {
                    info!("  one full run is quicker than two more narrow ones");
                    let key = self.request().key(self.check);
                    runner.cache.second_runs.insert(key, run);
                    break;
                }
                if self.can_believe(runner, &run, &narrowing).await? {
                    return Ok(Answer {
                        run,
                        narrowing: Some(narrowing),
                    });
                }
            }
        }
        let run = runner.run(self.request(), self.check).await?;
        Ok(Answer {
            run,
            narrowing: None,
        })
    }

    /// Failures in a narrow `run` call for a control and a rerun. A full run does the job of both, and takes less time
    /// where most of the check's goes into starting it.
    fn is_quicker_in_full(&self, run: &CheckRun) -> bool {
        let mut statuses = self.tests.iter().map(|test| run.status(test));
        run.took >= QUICK
            && self.reference.run.took < run.took * 3 / 2
            && statuses.any(|status| status == Some(TestStatus::Failed))
    }

    /// A test may fail only because it runs apart from the others, or because `select` is wrong. So a test that does
    /// not pass in a narrow `run` has to pass in a control: the same narrow run of the reference.
    async fn can_believe(
        &self,
        runner: &mut CheckRunner<'_>,
        run: &CheckRun,
        narrowing: &Narrowing,
    ) -> Result<bool> {
        let doubted: Vec<_> = self.tests.iter().filter(|test| !run.passes(test)).collect();
        if doubted.is_empty() {
            return Ok(true);
        }
        let request =
            RunRequest::new(self.reference.tree, self.reference.role).within(self.time_limit());
        let control = runner.run_narrow(request, self.check, narrowing).await?;
        Ok(doubted.iter().all(|test| control.passes(test)))
    }

    /// The request for a run of the tree in question.
    pub fn request(&self) -> RunRequest<'a> {
        RunRequest::new(self.tree, self.role).within(self.time_limit())
    }

    fn time_limit(&self) -> Duration {
        self.reference.run.took * TIME_FACTOR + GRACE
    }
}

fn all_fail(tests: &[&TestName], run: &CheckRun) -> bool {
    let mut statuses = tests.iter().map(|test| run.status(test));
    statuses.all(|status| status == Some(TestStatus::Failed))
}
