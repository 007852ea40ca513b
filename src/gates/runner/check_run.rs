//! One run of one check on one tree.

use std::rc::Rc;
use std::time::Duration;

use crate::lang::{Counterparts, RandomNames, Suite, TestName, TestResult, TestStatus};
use crate::task::{RunFault, Seen};

pub(super) const NO_RUNNER: &str = "no test runner started, or none found a test";

#[derive(Debug, Clone)]
pub struct CheckRun {
    pub command: String,
    pub end: RunEnd,
    /// The two ends of what it printed.
    pub output: String,
    pub took: Duration,
    pub results: Results,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RunEnd {
    Exited(i32),
    TimedOut,
    /// It was stopped for printing too much.
    Flooded,
    NotInstalled,
    /// The tree differs in a file that set-up reads, and set-up failed with it.
    SetupFailed,
}

#[derive(Debug, Clone)]
pub enum Results {
    Reported(Suite),
    /// The report could not be read, for this reason.
    Unreadable(String),
    /// No runner reported, so the check counts as one test with its id as the name.
    Whole(Suite),
}

impl Results {
    pub fn whole(check_id: &str, end: RunEnd, output: &str) -> Self {
        let mut test = TestResult {
            name: TestName::from_flat(check_id),
            status: TestStatus::Passed,
            message: None,
        };
        if end != RunEnd::Exited(0) {
            test.status = TestStatus::Failed;
            test.message = Some(output.into());
        }
        Self::Whole(Suite::from_iter([test]))
    }
}

impl CheckRun {
    pub fn suite(&self) -> Option<&Suite> {
        match &self.results {
            Results::Reported(suite) | Results::Whole(suite) => Some(suite),
            Results::Unreadable(_) => None,
        }
    }

    /// Whether it was to give a result for each test. It is not if the check counts as one test.
    pub fn has_report(&self) -> bool {
        !matches!(self.results, Results::Whole(_))
    }

    /// This run of the base, as it compares with a change that is the first to start a runner.
    pub fn without_tests(&self) -> Self {
        let results = match self.end {
            RunEnd::Exited(0) => Results::Reported(Suite::default()),
            _ => Results::Unreadable(NO_RUNNER.into()),
        };
        Self {
            results,
            ..self.clone()
        }
    }

    /// Its tests. A check without a report is one.
    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.suite().into_iter().flat_map(Suite::iter)
    }

    /// The tests in its report. A check without a report has none.
    pub fn reported_tests(&self) -> impl Iterator<Item = &TestResult> {
        self.tests().filter(|_| self.has_tests())
    }

    pub fn reported_failures(&self) -> impl Iterator<Item = &TestResult> {
        self.reported_tests()
            .filter(|test| test.status.is_failure())
    }

    pub fn passing_tests(&self) -> impl Iterator<Item = &TestName> {
        self.tests()
            .filter(|test| test.status == TestStatus::Passed)
            .map(|test| &test.name)
    }

    /// The tests in its report that fail, are skipped or do not load.
    pub fn tests_not_passed(&self) -> Vec<TestName> {
        let tests = self.reported_tests();
        let not_passed = tests.filter(|test| test.status != TestStatus::Passed);
        not_passed.map(|test| test.name.clone()).collect()
    }

    /// Whether a runner reported its tests.
    pub fn has_tests(&self) -> bool {
        matches!(self.results, Results::Reported(_))
    }

    /// Whether a test in its report passed or failed.
    pub fn has_run_a_test(&self) -> bool {
        self.has_report() && self.suite().is_some_and(Suite::any_test_ran)
    }

    pub fn status(&self, test: &TestName) -> Option<TestStatus> {
        Some(self.suite()?.get(test)?.status)
    }

    pub fn passes(&self, test: &TestName) -> bool {
        self.status(test) == Some(TestStatus::Passed)
    }

    /// Those of its tests that a `rerun` of the same tree has under other names.
    pub fn random_names(&self, rerun: Option<&Self>) -> RandomNames {
        match (self.suite(), rerun.and_then(Self::suite)) {
            (Some(suite), Some(rerun)) => RandomNames::observe(suite, rerun),
            _ => RandomNames::default(),
        }
    }

    /// The results that its tests have in the run of another tree.
    pub fn counterparts<'a>(
        &self,
        other: &'a Self,
        random: &RandomNames,
    ) -> Option<Counterparts<'a>> {
        Some(Counterparts::new(self.suite()?, other.suite()?, random))
    }

    /// What a test did in this run alone. Without a readable report, nothing has loaded.
    pub fn seen(&self, test: &TestName) -> Seen {
        let Some(suite) = self.suite() else {
            return Seen::DoesNotLoad;
        };
        let Some(result) = suite.get(test) else {
            // The check failed before it came to a runner.
            let broke_early = !self.has_report() && self.end != RunEnd::Exited(0);
            return if broke_early {
                Seen::DoesNotLoad
            } else {
                Seen::NotRun
            };
        };
        match result.status {
            // A pass has a message only if it took the runner's own retry.
            TestStatus::Passed if result.message.is_some() => Seen::Flaky,
            TestStatus::Passed => Seen::Passes,
            TestStatus::Skipped => Seen::Skipped,
            TestStatus::Failed => Seen::Fails,
            TestStatus::Unloaded => Seen::DoesNotLoad,
        }
    }

    pub fn is_clean(&self) -> bool {
        self.fault().is_none() && self.reported_failures().next().is_none()
    }

    /// What is wrong with the run as a whole. Neither its exit status nor its report is believed alone.
    pub fn fault(&self) -> Option<RunFault> {
        match self.end {
            RunEnd::TimedOut => return Some(RunFault::TimedOut),
            RunEnd::Flooded => return Some(RunFault::Flooded),
            RunEnd::NotInstalled => return Some(RunFault::NotInstalled),
            RunEnd::SetupFailed => return Some(RunFault::SetupFailed),
            RunEnd::Exited(status) if status != 0 && self.reported_failures().next().is_none() => {
                return Some(RunFault::Exited(status));
            }
            RunEnd::Exited(_) => {}
        }
        match &self.results {
            Results::Unreadable(cause) => Some(RunFault::NoReport(cause.clone())),
            Results::Reported(suite) if !suite.any_test_ran() => Some(RunFault::NoTests),
            Results::Reported(_) | Results::Whole(_) => None,
        }
    }

    /// A run with the tests in "+passed -failed ~skipped !unloaded", which exits as a runner would.
    #[cfg(test)]
    pub fn of(tests: &str) -> Self {
        let results = tests.split_whitespace().map(|word| TestResult {
            name: TestName::from_flat(&word[1..]),
            status: match &word[..1] {
                "+" => TestStatus::Passed,
                "-" => TestStatus::Failed,
                "~" => TestStatus::Skipped,
                _ => TestStatus::Unloaded,
            },
            message: None,
        });
        let suite: Suite = results.collect();
        let any_failed = suite.iter().any(|test| test.status.is_failure());
        Self {
            command: "test".into(),
            end: RunEnd::Exited(any_failed.into()),
            output: String::new(),
            took: Duration::ZERO,
            results: Results::Reported(suite),
        }
    }
}

/// A run, and the rerun that tells its failures from flakes.
#[derive(Debug, Clone)]
pub struct ConfirmedRun {
    pub run: Rc<CheckRun>,
    pub rerun: Option<Rc<CheckRun>>,
}

impl ConfirmedRun {
    pub fn is_flaky(&self, test: &TestName) -> bool {
        self.run.status(test).is_some_and(TestStatus::is_failure)
            && self.rerun.as_ref().is_some_and(|rerun| rerun.passes(test))
    }

    pub fn seen(&self, test: &TestName) -> Seen {
        if self.is_flaky(test) {
            Seen::Flaky
        } else {
            self.run.seen(test)
        }
    }
}
