//! The rules of the `checks` gate: what a failing check is blamed on.

use crate::contract::Check;
use crate::gates::runner::{CheckRun, RunEnd};
use crate::lang::{TestResult, TestStatus};
use crate::task::{CheckFault, CheckResult, CheckStatus, FailureCause, Names, WaiverCause};

/// The runs of one check that its judgement rests on.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub change: &'a CheckRun,
    pub base: Option<&'a CheckRun>,
    /// A second run on the change, of the tests that failed or of all.
    pub rerun: Option<&'a CheckRun>,
}

pub struct Judgement<'a> {
    pub result: CheckResult,
    /// The failing tests that neither the base nor the rerun excuses.
    pub blamed: Vec<&'a TestResult>,
    /// Whether the rerun stands in for a first run that broke down.
    pub rests_on_rerun: bool,
    run: &'a CheckRun,
    base: Option<&'a CheckRun>,
}

pub fn judge<'a>(check: &Check, runs: Runs<'a>) -> Judgement<'a> {
    let stand_in = runs.rerun.filter(|rerun| can_stand_in(rerun, runs.change));
    let run = stand_in.unwrap_or(runs.change);

    let mut already_failing = Vec::new();
    let mut flaky = Vec::new();
    let mut blamed = Vec::new();
    let random = run.random_names(runs.rerun);
    let on_base = runs.base.and_then(|base| run.counterparts(base, &random));
    for test in run.reported_failures() {
        let before = on_base.as_ref().and_then(|base| base.of(&test.name));
        if before.is_some_and(|before| before.status.is_failure()) {
            already_failing.push(test);
        } else if runs.rerun.is_some_and(|rerun| rerun.passes(&test.name)) {
            flaky.push(test);
        } else {
            blamed.push(test);
        }
    }

    let fault = run.fault();
    let status = match fault {
        _ if !blamed.is_empty() => CheckStatus::Failed,
        Some(_) if runs.base.is_some_and(|base| base.fault() == fault) => CheckStatus::FailsOnBase,
        Some(_) => CheckStatus::Failed,
        None if stand_in.is_some() || !flaky.is_empty() => CheckStatus::Flaky,
        None => CheckStatus::Passed,
    };
    let result = CheckResult {
        id: check.id.clone(),
        command: run.command.clone(),
        required: check.required,
        status,
        passed_tests: count_tests(run, TestStatus::Passed),
        skipped_tests: count_tests(run, TestStatus::Skipped),
        failing: Names::of(&blamed),
        already_failing: Names::of(&already_failing),
        flaky: Names::of(&flaky),
    };
    Judgement {
        result,
        blamed,
        rests_on_rerun: stand_in.is_some(),
        run,
        base: runs.base,
    }
}

fn count_tests(run: &CheckRun, status: TestStatus) -> usize {
    let tests = run.reported_tests();
    tests.filter(|test| test.status == status).count()
}

/// A run that broke down says nothing about single tests, so a sound rerun of the whole check takes its place.
fn can_stand_in(rerun: &CheckRun, first: &CheckRun) -> bool {
    let broke_down = first.fault().is_some() && first.reported_failures().next().is_none();
    broke_down && rerun.command == first.command && rerun.fault().is_none()
}

/// What does not compile will not compile the next time either, and a hang is too costly to try twice.
pub fn may_be_a_flake(runs: Runs) -> bool {
    let mut unloaded = runs
        .change
        .tests()
        .filter(|test| test.status == TestStatus::Unloaded);
    matches!(runs.change.end, RunEnd::Exited(_))
        && unloaded.all(|test| {
            runs.base
                .is_some_and(|base| base.status(&test.name).is_some())
        })
}

impl Judgement<'_> {
    pub fn failure(&self) -> Option<FailureCause> {
        if !self.result.required || self.result.status != CheckStatus::Failed {
            return None;
        }
        if self.blamed.is_empty() {
            return self.fault().map(FailureCause::CheckBroke);
        }
        Some(FailureCause::TestsFail {
            check: self.result.id.clone(),
            command: self.run.command.clone(),
            tests: self.blamed.iter().copied().cloned().collect(),
            output: self.run.output.clone(),
        })
    }

    pub fn waiver(&self) -> Option<WaiverCause> {
        if !self.result.required || self.result.status != CheckStatus::FailsOnBase {
            return None;
        }
        Some(WaiverCause::FailsOnBase {
            check: self.fault()?,
            base_output: self.base?.output.clone(),
        })
    }

    fn fault(&self) -> Option<CheckFault> {
        Some(CheckFault {
            id: self.result.id.clone(),
            command: self.run.command.clone(),
            fault: self.run.fault()?,
            output: self.run.output.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status_of(base: &CheckRun, change: &CheckRun, rerun: Option<&CheckRun>) -> CheckStatus {
        let runs = Runs {
            change,
            base: Some(base),
            rerun,
        };
        let judgement = judge(&Check::new("tests", Vec::new(), None), runs);
        let status = judgement.result.status;
        assert_eq!(judgement.failure().is_some(), status == CheckStatus::Failed);
        assert_eq!(
            judgement.waiver().is_some(),
            status == CheckStatus::FailsOnBase
        );
        status
    }

    fn status(base: &str, change: &str, rerun: Option<&str>) -> CheckStatus {
        status_of(
            &CheckRun::of(base),
            &CheckRun::of(change),
            rerun.map(CheckRun::of).as_ref(),
        )
    }

    fn exiting(status: i32, tests: &str) -> CheckRun {
        CheckRun {
            end: RunEnd::Exited(status),
            ..CheckRun::of(tests)
        }
    }

    #[test]
    fn a_failure_is_blamed_unless_the_base_has_it_or_a_rerun_does_not() {
        assert_eq!(status("+a +b", "+a -b", Some("-b")), CheckStatus::Failed);
        assert_eq!(status("+a -b", "+a -b", None), CheckStatus::Passed);
        assert_eq!(status("+a +b", "+a -b", Some("+b")), CheckStatus::Flaky);
        assert_eq!(status("+a -b", "-a -b", None), CheckStatus::Failed);
    }

    #[test]
    fn neither_the_exit_status_nor_the_report_is_believed_alone() {
        let base = CheckRun::of("+a");
        for change in [CheckRun::of(""), exiting(0, "-a"), exiting(1, "+a")] {
            assert_eq!(status_of(&base, &change, None), CheckStatus::Failed);
        }
    }

    #[test]
    fn a_sound_rerun_stands_in_for_a_run_that_broke_down() {
        let sound = CheckRun::of("+a");
        assert_eq!(
            status_of(&sound, &exiting(139, ""), Some(&sound)),
            CheckStatus::Flaky
        );
    }

    #[test]
    fn a_suite_that_runs_nothing_on_either_side_needs_a_waiver() {
        assert_eq!(status("!a.py", "!a.py", None), CheckStatus::FailsOnBase);
    }
}
