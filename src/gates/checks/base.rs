//! What the checks do on the base, before any agent is paid for.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::contract::Check;
use crate::gates::runner::{CheckRun, CheckRunner, Results, RunEnd, RunRequest};
use crate::input::PathSet;
use crate::lang::{TestName, TestStatus, is_code, split_path};
use crate::report;
use crate::task::{BaseCheck, CheckFault, Names, RunFault, TreeRole};
use crate::text::clip;

/// The most files or folders that are named as the home of a check's tests.
const MAX_PLACES: usize = 6;
const OUTPUT_BYTES: usize = 800;

pub struct BaseSurvey {
    pub checks: Vec<BaseCheck>,
    /// A required check that is at fault, if no test can load at all.
    pub breakdown: Option<CheckFault>,
}

/// Runs on the base the checks that every change needs, unless an earlier run of Galley has kept their results. The
/// gates use the same runs later.
pub async fn survey_base(runner: &mut CheckRunner<'_>) -> Result<BaseSurvey> {
    runner.set_up().await?;
    let due = checks_to_run(runner);
    let request = RunRequest::new(&runner.base().tree, TreeRole::Base);
    runner.run_each(request, &due).await?;
    keep_runs(runner)?;

    let mut summaries = Vec::new();
    let mut any_test_ran = false;
    let mut breakdown = None;
    for check in checks_for_every_change(runner) {
        if let Some(run) = runner.run_on_base(check) {
            any_test_ran |= run.has_run_a_test();
            summaries.push(describe(runner, check, run));
            if check.required && breakdown.is_none() {
                breakdown = hidden_tests(runner, check, run).await?;
            }
        } else if let Some(summary) = runner.kept_summary(check) {
            any_test_ran |= summary.tests > 0;
            summaries.push(summary.clone());
        }
    }
    Ok(BaseSurvey {
        checks: summaries,
        breakdown: breakdown.filter(|_| !any_test_ran),
    })
}

/// Whether [`survey_base`] would have to run a check that may have tests. The base has to be set up.
pub fn has_base_to_test(runner: &CheckRunner) -> bool {
    let checks = checks_to_run(runner);
    checks.iter().any(|check| check.report.is_some())
}

/// Makes the runs for [`survey_base`], and awaits `reading` from when their first test has run. That gives `None` if
/// they end first.
pub async fn run_base_beside<T>(
    runner: &mut CheckRunner<'_>,
    reading: impl Future<Output = T>,
) -> (Option<T>, Result<()>) {
    let checks = checks_to_run(runner);
    let (read, ran) = runner.run_base_beside(&checks, reading).await;
    (read, ran.and_then(|()| keep_runs(runner)))
}

fn checks_for_every_change<'a>(runner: &CheckRunner<'a>) -> Vec<&'a Check> {
    let checks = runner.standards().quality.checks.iter();
    checks.filter(|check| check.paths.is_empty()).collect()
}

fn checks_to_run<'a>(runner: &CheckRunner<'a>) -> Vec<&'a Check> {
    let mut checks = checks_for_every_change(runner);
    checks.retain(|check| runner.run_on_base(check).is_none() && !runner.spares(check));
    checks
}

/// Keeps the base's runs for a later run of Galley.
pub(super) fn keep_runs(runner: &mut CheckRunner) -> Result<()> {
    for check in &runner.standards().quality.checks {
        if let Some(run) = runner.run_on_base(check).cloned() {
            let summary = describe(runner, check, &run);
            runner.keep(check, &run, summary)?;
        }
    }
    Ok(())
}

/// The fault of a `run` on the base that keeps its tests from being seen. A repository with no tests yet has none.
pub(super) async fn hidden_tests(
    runner: &CheckRunner<'_>,
    check: &Check,
    run: &CheckRun,
) -> Result<Option<CheckFault>> {
    let is_at_fault = match visibility(run) {
        Visibility::Seen => false,
        Visibility::Hidden => true,
        Visibility::HiddenIfAny => has_test_code(runner).await?,
    };
    Ok(is_at_fault.then(|| CheckFault {
        id: check.id.clone(),
        command: run.command.clone(),
        fault: run.fault().unwrap_or(RunFault::NoTests),
        output: cause_of_breakdown(run),
    }))
}

/// What a run shows of the tests that a check has.
#[derive(Debug, PartialEq)]
enum Visibility {
    Seen,
    Hidden,
    /// Runners fail in this way too when they find no test.
    HiddenIfAny,
}

fn visibility(run: &CheckRun) -> Visibility {
    let was_stopped = matches!(run.end, RunEnd::TimedOut | RunEnd::Flooded);
    let has_unloaded = run.tests().any(|test| test.status == TestStatus::Unloaded);
    match run.results {
        Results::Whole(_) => Visibility::Seen,
        _ if was_stopped => Visibility::Hidden,
        _ if run.has_run_a_test() => Visibility::Seen,
        _ if has_unloaded => Visibility::Hidden,
        Results::Unreadable(_) => Visibility::HiddenIfAny,
        Results::Reported(_) => Visibility::Seen,
    }
}

async fn has_test_code(runner: &CheckRunner<'_>) -> Result<bool> {
    let test_paths = PathSet::new(&runner.standards().quality.test_paths);
    let paths = runner.repository().paths(&runner.base().tree).await?;
    Ok(paths
        .iter()
        .any(|path| is_code(path) && test_paths.contains(path)))
}

/// What the run printed, after what the first file that did not load has to say.
fn cause_of_breakdown(run: &CheckRun) -> String {
    let message = run
        .reported_failures()
        .find_map(|test| test.message.as_ref());
    match message.filter(|message| !run.output.contains(message.trim())) {
        Some(message) => format!("{}\n\n{}", clip(message.trim(), OUTPUT_BYTES), run.output),
        None => run.output.clone(),
    }
}

fn describe(runner: &CheckRunner, check: &Check, run: &CheckRun) -> BaseCheck {
    let failing: Vec<_> = run.reported_failures().collect();
    let names = || run.reported_tests().map(|test| &test.name);
    let has_broken_down = !matches!(run.fault(), None | Some(RunFault::NoTests));
    BaseCheck {
        id: check.id.clone(),
        seconds: run.took.as_secs().max(1),
        tests: names().count(),
        places: places_of(names().filter_map(TestName::file).collect()),
        example: run
            .passing_tests()
            .next()
            .filter(|_| run.has_report())
            .map(ToString::to_string),
        failing: Names::of(&failing),
        sandbox_faults: runner
            .sandbox_faults(check)
            .iter()
            .map(report::sandbox_fault)
            .collect(),
        breakdown: has_broken_down.then(|| clip(&run.output, OUTPUT_BYTES).into()),
    }
}

/// `files`, or as few levels of their folders as it takes to name them briefly.
fn places_of(files: BTreeSet<&str>) -> Vec<String> {
    let mut places = files;
    while places.len() > MAX_PLACES {
        let depth = |place: &str| place.trim_end_matches('/').matches('/').count();
        let deepest = places.iter().map(|place| depth(place)).max().unwrap_or(0);
        let shortened = places.iter().map(|place| {
            if depth(place) == deepest {
                split_path(place.trim_end_matches('/')).0
            } else {
                place
            }
        });
        places = shortened.collect();
    }
    let named = places.into_iter().map(|place| match place {
        "" => "./".to_owned(),
        _ => place.to_owned(),
    });
    named.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_hidden_if_none_loads_and_not_if_there_are_none() {
        let of = |tests| visibility(&CheckRun::of(tests));
        assert_eq!(of("!a.py !b.py"), Visibility::Hidden);
        assert_eq!(of("!a.py -b"), Visibility::Seen);
        assert_eq!(of(""), Visibility::Seen);
        let cut_short = CheckRun {
            end: RunEnd::TimedOut,
            ..CheckRun::of("+a")
        };
        assert_eq!(visibility(&cut_short), Visibility::Hidden);
    }

    #[test]
    fn many_files_are_named_by_their_folders() {
        assert_eq!(places_of(["t/a", "t/b"].into()), ["t/a", "t/b"]);
        let many = ["t/u/a", "t/u/b", "t/u/c", "t/v/a", "t/v/b", "t/w", "x"];
        assert_eq!(places_of(many.into()), ["t/u/", "t/v/", "t/w", "x"]);
        assert_eq!(
            places_of(["a", "b", "c", "d", "e", "f", "g"].into()),
            ["./"]
        );
    }
}
