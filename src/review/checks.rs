//! The rules of the `checks` gate: what a failing check is blamed on.

use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::suite::{Status, Suite, TestResult};
use super::{Failure, Gate, Waiver};
use crate::contract::Check;
use crate::text::{clip, count};

/// How many tests are named, and how many of them come with their message.
const NAMED: usize = 50;
const QUOTED: usize = 5;
const QUOTE_BYTES: usize = 1200;

/// One run of one check on one tree.
#[derive(Debug, Clone)]
pub struct CheckRun {
    pub command: String,
    pub end: End,
    /// The two ends of what it printed.
    pub output: String,
    pub took: Duration,
    pub results: Results,
}

#[derive(Debug, Clone)]
pub enum Results {
    Reported(Suite),
    /// Why the report could not be read.
    Unreadable(String),
    /// The check has no report, so it counts as one test with the check's id as its name.
    Whole(Suite),
}

impl Results {
    pub fn whole(check: &str, end: End, output: &str) -> Self {
        let (status, message) = if end == End::Exited(0) {
            (Status::Passed, None)
        } else {
            (Status::Failed, Some(output.into()))
        };
        Self::Whole(Suite::from(vec![TestResult {
            name: check.into(),
            status,
            message,
        }]))
    }
}

/// A run, and the rerun of the tests that failed in it.
#[derive(Debug, Clone)]
pub struct Confirmed {
    pub run: Rc<CheckRun>,
    pub rerun: Option<Rc<CheckRun>>,
}

impl Confirmed {
    pub fn is_flaky(&self, test: &str) -> bool {
        self.rerun.as_ref().is_some_and(|rerun| rerun.passes(test))
            && self.run.status(test).is_some_and(is_failure)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    Exited(i32),
    TimedOut,
    NotInstalled,
    /// The change touched a manifest, and set-up failed with it.
    SetupFailed,
}

impl CheckRun {
    pub fn suite(&self) -> Option<&Suite> {
        match &self.results {
            Results::Reported(suite) | Results::Whole(suite) => Some(suite),
            Results::Unreadable(_) => None,
        }
    }

    pub fn status(&self, test: &str) -> Option<Status> {
        Some(self.suite()?.get(test)?.status)
    }

    pub fn passes(&self, test: &str) -> bool {
        self.status(test) == Some(Status::Passed)
    }

    /// The names of the tests that passed.
    pub fn passed(&self) -> impl Iterator<Item = &str> {
        self.tests()
            .filter(|test| test.status == Status::Passed)
            .map(|test| test.name.as_str())
    }

    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.suite().into_iter().flat_map(Suite::iter)
    }

    fn reported(&self) -> impl Iterator<Item = &TestResult> {
        self.tests()
            .filter(|_| matches!(self.results, Results::Reported(_)))
    }

    fn failing(&self) -> impl Iterator<Item = &TestResult> {
        self.reported().filter(|test| is_failure(test.status))
    }

    pub fn is_clean(&self) -> bool {
        self.fault().is_none() && self.failing().next().is_none()
    }

    /// What is wrong with the run as a whole, beyond the failure of named tests.
    fn fault(&self) -> Option<String> {
        let any_passed = self.passed().next().is_some();
        let any_failed = self.tests().any(|test| test.status == Status::Failed);
        match (self.end, &self.results) {
            (End::TimedOut, _) => Some("ran out of time".into()),
            (End::NotInstalled, _) => Some("is not installed".into()),
            (End::SetupFailed, _) => Some("could not start, because set-up failed".into()),
            (End::Exited(code), _) if code != 0 && self.failing().next().is_none() => {
                Some(format!("exited with status {code}"))
            }
            (_, Results::Unreadable(cause)) => Some(format!("left no readable report ({cause})")),
            (_, Results::Reported(_)) if !any_passed && !any_failed => Some("ran no test".into()),
            _ => None,
        }
    }
}

pub fn is_failure(status: Status) -> bool {
    matches!(status, Status::Failed | Status::Unloaded)
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Passed,
    /// It failed, then passed on a rerun of the same tree.
    Flaky,
    Failed,
    /// It fails on the base too, and no report tells whether in the same way.
    FailsOnBase,
    /// None of its `paths` changed.
    NotNeeded,
}

/// Some test names, and how many there were in all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Names {
    pub first: Vec<String>,
    pub total: usize,
}

impl Names {
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut names = names.into_iter();
        let first: Vec<_> = names.by_ref().take(NAMED).map(String::from).collect();
        Self {
            total: first.len() + names.count(),
            first,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub id: String,
    pub command: String,
    pub required: bool,
    pub status: CheckStatus,
    pub passed_tests: usize,
    pub failing: Names,
    pub already_failing: Names,
    pub flaky: Names,
}

impl CheckResult {
    pub fn not_needed(check: &Check) -> Self {
        Self {
            id: check.id.clone(),
            command: check.commands.first().cloned().unwrap_or_default(),
            required: check.required,
            status: CheckStatus::NotNeeded,
            passed_tests: 0,
            failing: Names::default(),
            already_failing: Names::default(),
            flaky: Names::default(),
        }
    }
}

pub struct Judged {
    pub result: CheckResult,
    pub failure: Option<Failure>,
    pub waiver: Option<Waiver>,
    /// The rerun stands in for a run that broke down.
    pub is_recovered: bool,
}

/// The runs of one check that its judgement rests on. The last two are only made when the first is not clean.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub head: &'a CheckRun,
    pub base: Option<&'a CheckRun>,
    pub rerun: Option<&'a CheckRun>,
}

pub fn judge(check: &Check, Runs { head, base, rerun }: Runs) -> Judged {
    // A run that broke down says nothing about single tests, so a sound rerun stands in for it.
    let is_whole_again =
        |rerun: &CheckRun| rerun.command == head.command && head.failing().next().is_none();
    let recovered = rerun
        .filter(|rerun| head.fault().is_some() && is_whole_again(rerun) && rerun.fault().is_none());
    let run = recovered.unwrap_or(head);
    let on = |run: Option<&CheckRun>, test: &TestResult| run.and_then(|run| run.status(&test.name));
    let (already, new): (Vec<_>, Vec<_>) = run
        .failing()
        .partition(|test| on(base, test).is_some_and(is_failure));
    let (flaky, blamed): (Vec<_>, Vec<_>) = new
        .into_iter()
        .partition(|test| on(rerun, test) == Some(Status::Passed));

    let fault = run.fault();
    let status = match &fault {
        _ if !blamed.is_empty() => CheckStatus::Failed,
        Some(_) if base.is_some_and(|base| base.fault() == fault) => CheckStatus::FailsOnBase,
        Some(_) => CheckStatus::Failed,
        None if recovered.is_some() || !flaky.is_empty() => CheckStatus::Flaky,
        None => CheckStatus::Passed,
    };
    let names = |tests: &[&TestResult]| Names::of(tests.iter().map(|test| test.name.as_str()));
    let result = CheckResult {
        command: run.command.clone(),
        status,
        passed_tests: run
            .reported()
            .filter(|test| test.status == Status::Passed)
            .count(),
        failing: names(&blamed),
        already_failing: names(&already),
        flaky: names(&flaky),
        ..CheckResult::not_needed(check)
    };
    let subject = format!("The check `{}` (`{}`)", check.id, run.command);
    let fault = fault.unwrap_or_default();
    let failure = (check.required && status == CheckStatus::Failed).then(|| Failure {
        gate: Gate::Checks,
        message: match blamed.len() {
            0 => format!("{subject} {fault}. It has to pass."),
            failed => format!(
                "{subject} has {}. Each has to pass.",
                count(failed, "failing test")
            ),
        },
        output: Some(explain(&blamed, &run.output)),
    });
    let waiver = (check.required && status == CheckStatus::FailsOnBase).then(|| Waiver {
        subject: check.id.clone(),
        fact: format!("{subject} {fault}, both on the base and with the change."),
        reason: None,
        output: base.map(|base| {
            format!(
                "On the base:\n{}\n\nWith the change:\n{}",
                base.output, run.output
            )
        }),
    });
    Judged {
        result,
        failure,
        waiver,
        is_recovered: recovered.is_some(),
    }
}

/// The output that matters: the failing tests' own messages, or the whole run's if they have none.
pub fn explain(tests: &[&TestResult], output: &str) -> String {
    let mut text = String::new();
    for (index, test) in tests.iter().take(NAMED).enumerate() {
        text += &format!("FAILED {}\n", test.name);
        if let Some(message) = test.message.as_ref().filter(|_| index < QUOTED) {
            text += &format!("{}\n\n", clip(message.trim(), QUOTE_BYTES));
        }
    }
    if tests.is_empty()
        || tests
            .iter()
            .any(|test| test.message.is_none() || test.status == Status::Unloaded)
    {
        text += output;
    }
    text.trim_end().to_owned()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// "+passed -failed ~skipped !unloaded", exiting as a runner would.
    pub fn run(tests: &str) -> CheckRun {
        let read = |word: &str| {
            let status = [
                Status::Passed,
                Status::Failed,
                Status::Skipped,
                Status::Unloaded,
            ]["+-~!".find(&word[..1]).unwrap()];
            TestResult {
                name: word[1..].into(),
                status,
                message: None,
            }
        };
        let suite: Suite = tests.split_whitespace().map(read).collect();
        let end = End::Exited(suite.iter().any(|test| is_failure(test.status)).into());
        CheckRun {
            command: "test".into(),
            end,
            output: String::new(),
            took: Duration::ZERO,
            results: Results::Reported(suite),
        }
    }

    fn status(head: &CheckRun, base: &CheckRun, rerun: Option<&CheckRun>) -> CheckStatus {
        let check = Check {
            id: "tests".into(),
            commands: vec![],
            required: true,
            report: None,
            paths: vec![],
            select: None,
        };
        judge(
            &check,
            Runs {
                head,
                base: Some(base),
                rerun,
            },
        )
        .result
        .status
    }

    #[test]
    fn a_failure_is_blamed_unless_the_base_has_it_or_a_rerun_does_not() {
        assert_eq!(
            status(&run("+a -b"), &run("+a +b"), Some(&run("-b"))),
            CheckStatus::Failed
        );
        assert_eq!(
            status(&run("+a -b"), &run("+a -b"), None),
            CheckStatus::Passed
        );
        assert_eq!(
            status(&run("+a -b"), &run("+a +b"), Some(&run("+b"))),
            CheckStatus::Flaky
        );
        assert_eq!(
            status(&run("-a -b"), &run("+a -b"), None),
            CheckStatus::Failed
        );
    }

    #[test]
    fn neither_the_exit_status_nor_the_report_is_believed_alone() {
        let base = run("+a");
        assert_eq!(status(&run(""), &base, None), CheckStatus::Failed);
        assert_eq!(
            status(
                &CheckRun {
                    end: End::Exited(0),
                    ..run("-a")
                },
                &base,
                None
            ),
            CheckStatus::Failed
        );
        assert_eq!(
            status(
                &CheckRun {
                    end: End::Exited(1),
                    ..run("+a")
                },
                &base,
                None
            ),
            CheckStatus::Failed
        );
    }

    #[test]
    fn a_suite_that_runs_nothing_on_either_side_needs_a_waiver() {
        assert_eq!(
            status(&run("!a.py"), &run("!a.py"), None),
            CheckStatus::FailsOnBase
        );
    }
}
