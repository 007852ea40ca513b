//! The rules of the `checks` gate: what a failing check is blamed on.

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
    /// `None` if the check has no report; otherwise its tests, or why they could not be read.
    pub report: Option<Result<Suite, String>>,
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
        self.report.as_ref()?.as_ref().ok()
    }

    pub fn status(&self, test: &str) -> Option<Status> {
        Some(self.suite()?.get(test)?.status)
    }

    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.suite().into_iter().flat_map(Suite::iter)
    }

    fn failing(&self) -> impl Iterator<Item = &TestResult> {
        self.tests().filter(|test| is_failure(test.status))
    }

    pub fn is_clean(&self) -> bool {
        self.fault().is_none() && self.failing().next().is_none()
    }

    /// What is wrong with the run as a whole, beyond the failure of named tests.
    fn fault(&self) -> Option<String> {
        let any_passed = self.tests().any(|test| test.status == Status::Passed);
        let any_failed = self.tests().any(|test| test.status == Status::Failed);
        match (self.end, &self.report) {
            (End::TimedOut, _) => Some("ran out of time".into()),
            (End::NotInstalled, _) => Some("is not installed".into()),
            (End::SetupFailed, _) => Some("could not start, because set-up failed".into()),
            (End::Exited(code), _) if code != 0 && self.failing().next().is_none() => {
                Some(format!("exited with status {code}"))
            }
            (_, Some(Err(cause))) => Some(format!("left no readable report ({cause})")),
            (_, Some(Ok(_))) if !any_passed && !any_failed => Some("ran no test".into()),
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
        Self { total: first.len() + names.count(), first }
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
    let recovered = rerun.filter(|rerun| head.fault().is_some() && rerun.fault().is_none());
    let run = recovered.unwrap_or(head);
    let on = |run: Option<&CheckRun>, test: &TestResult| run.and_then(|run| run.status(&test.name));
    let (already, new): (Vec<_>, Vec<_>) =
        run.failing().partition(|test| on(base, test).is_some_and(is_failure));
    let (flaky, blamed): (Vec<_>, Vec<_>) =
        new.into_iter().partition(|test| on(rerun, test) == Some(Status::Passed));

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
        passed_tests: run.tests().filter(|test| test.status == Status::Passed).count(),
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
            failed => format!("{subject} has {}. Each has to pass.", count(failed, "failing test")),
        },
        output: Some(explain(&blamed, &run.output)),
    });
    let waiver = (check.required && status == CheckStatus::FailsOnBase).then(|| Waiver {
        subject: check.id.clone(),
        fact: format!("{subject} {fault}, both on the base and with the change."),
        reason: None,
        output: base.map(|base| format!("On the base:\n{}\n\nWith the change:\n{}", base.output, run.output)),
    });
    Judged { result, failure, waiver }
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
    if tests.is_empty() || tests.iter().any(|test| test.message.is_none() || test.status == Status::Unloaded)
    {
        text += output;
    }
    text.trim_end().to_owned()
}
