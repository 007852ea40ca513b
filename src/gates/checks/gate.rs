//! Makes the runs that the `checks` gate needs.

use std::rc::Rc;

use anyhow::{Result, bail};

use super::base::{hidden_tests, keep_runs};
use super::rules::{Runs, judge, may_be_a_flake};
use super::runs::CheckRuns;
use crate::contract::Check;
use crate::gates::change::ChangeAnalysis;
use crate::gates::results::GateResults;
use crate::gates::runner::{
    CheckRun, CheckRunner, ConfirmedRun, Reference, RunEnd, RunRequest, TestQuery,
};
use crate::input::PathSet;
use crate::lang::{TestResult, goes_on_after_tests, is_code};
use crate::task::{
    BlindSpot, CheckResult, CheckStatus, FailureCause, RunFault, TreeRole, WaiverCause,
};

/// With more failing tests than this, the whole check is run again.
const MAX_TESTS_RERUN_ALONE: usize = 50;

/// Judges each check, and returns the runs of those that give evidence about tests.
pub async fn run(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    results: &mut GateResults,
) -> Result<Vec<CheckRuns>> {
    let all_checks = &runner.standards().quality.checks;
    let (needed, not_needed): (Vec<_>, Vec<_>) = all_checks
        .iter()
        .partition(|check| is_needed(check, change));
    if needed.is_empty() && (not_needed.is_empty() || changes_code(change)) {
        results
            .waivers
            .push(WaiverCause::BlindSpot(BlindSpot::NoCheckRan));
    }

    // The base goes first, since only its build output is safe to keep warm. Any check may build for those after it.
    let last_with_report = needed.iter().rposition(|check| check.report.is_some());
    let mut on_base = needed[..last_with_report.map_or(0, |last| last + 1)].to_vec();
    if !on_base.is_empty() {
        runner.set_up().await?;
        on_base.retain(|check| !runner.spares(check));
    }
    runner
        .run_each(RunRequest::new(&change.base, TreeRole::Base), &on_base)
        .await?;
    let on_change = runner
        .run_each(RunRequest::new(&change.tree, TreeRole::Change), &needed)
        .await?;

    let mut all_runs = Vec::new();
    for (check, run) in needed.into_iter().zip(on_change) {
        runner.recall(check, &run).await?;
        all_runs.push(settle(runner, change, check, run, results).await?);
    }
    keep_runs(runner)?;
    // Set-up that fails, fails every check in the same words.
    results
        .failures
        .dedup_by(|later, earlier| is_failed_setup(earlier) && is_failed_setup(later));
    results
        .checks
        .extend(not_needed.into_iter().map(CheckResult::not_needed));

    // Only where no check reports its tests does each whole check stand in as one test.
    if all_runs.iter().any(CheckRuns::has_report) {
        all_runs.retain(CheckRuns::has_report);
    }
    Ok(all_runs)
}

fn is_needed(check: &Check, change: &ChangeAnalysis) -> bool {
    let paths = PathSet::new(&check.paths);
    check.paths.is_empty() || change.files.iter().any(|file| paths.contains(file.path()))
}

fn changes_code(change: &ChangeAnalysis) -> bool {
    change.files.iter().any(|file| is_code(file.path()))
}

fn is_failed_setup(cause: &FailureCause) -> bool {
    matches!(cause, FailureCause::CheckBroke(check) if check.fault == RunFault::SetupFailed)
}

/// Judges a check's run on the change, after a run on the base and a rerun where those could excuse it.
async fn settle(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    check: &Check,
    on_change: Rc<CheckRun>,
    results: &mut GateResults,
) -> Result<CheckRuns> {
    let mut base = None;
    if check.report.is_some() || !on_change.is_clean() {
        base = Some(
            runner
                .run(RunRequest::new(&change.base, TreeRole::Base), check)
                .await?,
        );
    }
    if let Some(base) = base.as_mut().filter(|base| !base.has_report())
        && on_change.has_report()
    {
        *base = Rc::new(base.without_tests());
    }
    let runs = Runs {
        change: &on_change,
        base: base.as_deref(),
        rerun: None,
    };
    let first = judge(check, runs);
    if check.required
        && first.result.status == CheckStatus::FailsOnBase
        && on_change.end == RunEnd::NotInstalled
    {
        bail!(
            "The check `{}` cannot run here: {}\n\n\
             Install it before Galley's step and use the native action, or add it to `setup`.",
            check.id,
            on_change.output
        );
    }
    let mut rerun = None;
    if check.required && first.result.status == CheckStatus::Failed && may_be_a_flake(runs) {
        rerun = Some(run_again(runner, change, check, &on_change, &first.blamed).await?);
    }

    let judgement = judge(
        check,
        Runs {
            rerun: rerun.as_deref(),
            ..runs
        },
    );
    if let Some(failure) = judgement.failure() {
        results.failures.push(failure);
    }
    if let Some(waiver) = judgement.waiver() {
        results.waivers.push(waiver);
    } else if let Some(base) = base.as_ref().filter(|_| check.required)
        && let Some(fault) = hidden_tests(runner, check, base).await?
    {
        let unseen = BlindSpot::BaseUnseen(fault);
        results.waivers.push(WaiverCause::BlindSpot(unseen));
    }
    if may_be_cut_short(runner, &judgement.result, &on_change).await? {
        let unseen = BlindSpot::CutShort {
            check: check.id.clone(),
        };
        results.waivers.push(WaiverCause::BlindSpot(unseen));
    }
    for fault in runner.sandbox_faults(check) {
        let unseen = BlindSpot::Sandbox(fault);
        results.waivers.push(WaiverCause::BlindSpot(unseen));
    }
    let mut setbacks = runner.setbacks(check).to_vec();
    setbacks.retain(|test| !on_change.passes(test));
    if check.required && !setbacks.is_empty() {
        let unseen = BlindSpot::BaseGotWorse {
            check: check.id.clone(),
            tests: setbacks,
        };
        results.waivers.push(WaiverCause::BlindSpot(unseen));
    }
    // A whole check that passed only the second time stays a flake, and so is no proof.
    let run = match &rerun {
        Some(rerun) if judgement.rests_on_rerun && rerun.has_report() => rerun.clone(),
        _ => on_change.clone(),
    };
    results.checks.push(judgement.result);
    Ok(CheckRuns {
        check: check.clone(),
        base,
        change: ConfirmedRun { run, rerun },
    })
}

/// Whether a failure that the base excuses may have stopped a command such as `unit && integration` halfway.
async fn may_be_cut_short(
    runner: &CheckRunner<'_>,
    result: &CheckResult,
    run: &CheckRun,
) -> Result<bool> {
    let is_excused = result.status == CheckStatus::Passed && run.end != RunEnd::Exited(0);
    if !result.required || !is_excused {
        return Ok(false);
    }
    let files = runner
        .repository()
        .standards_files(&runner.base().tree)
        .await?;
    Ok(goes_on_after_tests(&run.command, &files))
}

async fn run_again(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    check: &Check,
    first_run: &CheckRun,
    blamed: &[&TestResult],
) -> Result<Rc<CheckRun>> {
    let mut tests = Vec::new();
    if blamed.len() <= MAX_TESTS_RERUN_ALONE {
        tests.extend(blamed.iter().map(|test| &test.name));
    }
    let query = TestQuery {
        check,
        tree: &change.tree,
        role: TreeRole::Change,
        tests: &tests,
        files: &[],
        reference: Reference {
            tree: &change.tree,
            role: TreeRole::Change,
            run: first_run,
        },
    };
    query.rerun(runner).await
}
