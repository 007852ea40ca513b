//! Runs a commit's tests: before and after the commit, and on other work for the same task.

use std::rc::Rc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::rules::{HeldOutTests, Runs, TestsByCheck, Unfit, Use};
use crate::contract::Check;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::runner::{CheckRun, CheckRunner, RunRequest};
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::lang::{TestName, language_of};
use crate::task::{Names, TreeRole};
use crate::workspace::Repository;

/// A larger commit is a release, a merge of branches or a reformatting, and no task.
const MAX_FILES: usize = 100;
/// A case names no more of a check's proving tests. The others have to pass all the same.
const MAX_NAMED_TESTS: usize = 30;

/// The tests that the commit passes and some work does not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FailedTests {
    /// Those that the case names as held out.
    pub held_out: Names,
    pub others: Names,
}

impl FailedTests {
    pub fn is_empty(&self) -> bool {
        self.held_out.total + self.others.total == 0
    }
}

/// What rules a commit out before anything is run.
pub async fn unfit_by_its_files(
    repository: &Repository,
    base: &TreeId,
    solution: &TreeId,
    test_paths: &[String],
) -> Result<Option<Unfit>> {
    if repository.changes(base, solution).await?.len() > MAX_FILES {
        return Ok(Some(Unfit::TooLarge(MAX_FILES)));
    }
    let change = ChangeAnalysis::new(repository, base, solution, test_paths).await?;
    Ok(if change.test_files().next().is_none() {
        Some(Unfit::NoTests)
    } else if change.files.iter().all(ChangedFile::changes_only_tests) {
        Some(Unfit::OnlyTests)
    } else {
        None
    })
}

/// Observes which tests fail on the runner's base and pass on `solution`, twice each.
pub async fn find(
    runner: &mut CheckRunner<'_>,
    solution: &TreeId,
) -> Result<Result<HeldOutTests, Unfit>> {
    let base = &runner.base().tree;
    let before_tree = with_tests_of(runner, solution, base).await?;
    let before = RunRequest::new(&before_tree, TreeRole::BaseWithNewTests);
    let after = RunRequest::new(solution, TreeRole::Change);
    let checks = checks_with_tests(runner, solution).await?;
    if checks.is_empty() {
        return Ok(Err(Unfit::NothingPasses));
    }
    let on_base = runner
        .run_each(RunRequest::new(base, TreeRole::Base), &checks)
        .await?;
    let mut sides = Sides {
        base: on_base,
        before: vec![runner.run_each(before, &checks).await?],
        after: vec![runner.run_each(after, &checks).await?],
    };
    let changes = runner.repository().changes(base, solution).await?;
    let changed: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
    let test_paths = PathSet::new(&runner.standards().quality.test_paths);
    if sides
        .sort(&checks, &changed, &test_paths)
        .proving
        .is_empty()
    {
        return Ok(Err(Unfit::NothingProves));
    }
    let before_again = runner.run_each(before.again(), &checks).await?;
    sides.before.push(before_again);
    let after_again = runner.run_each(after.again(), &checks).await?;
    sides.after.push(after_again);
    let tests = sides.sort(&checks, &changed, &test_paths);
    if tests.proving.is_empty() {
        return Ok(Err(Unfit::Flaky));
    }
    Ok(Ok(tests))
}

/// A run of each check on the base, and rounds of such runs on each side of the commit.
struct Sides {
    base: Vec<Rc<CheckRun>>,
    before: Vec<Vec<Rc<CheckRun>>>,
    after: Vec<Vec<Rc<CheckRun>>>,
}

impl Sides {
    /// `changed` are the paths that the commit changes.
    fn sort(&self, checks: &[&Check], changed: &[&str], test_paths: &PathSet) -> HeldOutTests {
        let mut tests = HeldOutTests::default();
        let mut unloaded = TestsByCheck::new();
        for (index, check) in checks.iter().enumerate() {
            let runs = Runs {
                base: &self.base[index],
                before: self.before.iter().map(|round| &*round[index]).collect(),
                after: self.after.iter().map(|round| &*round[index]).collect(),
            };
            for test in runs.candidates() {
                let is_changed = changed.iter().any(|path| test.may_be_in(path));
                let list = match runs.use_of(test, is_in_source(test, changed, test_paths)) {
                    Use::Proves => &mut tests.proving,
                    Use::FailsWithOthers if is_changed => &mut unloaded,
                    Use::Flaky | Use::ComesWithSource => &mut tests.ignored,
                    Use::FailsWithOthers | Use::Guards => continue,
                };
                let names = list.entry(check.id.clone()).or_default();
                names.insert(test.to_string());
            }
        }
        // A commit may only have rewritten old tests, so that they need its new code to load.
        if tests.proving.is_empty() {
            tests.proving = unloaded;
        }
        for names in tests.proving.values_mut() {
            *names = names.iter().take(MAX_NAMED_TESTS).cloned().collect();
        }
        tests
    }
}

/// Whether `test` lies in a `changed` file whose tests cannot be put into other work.
fn is_in_source(test: &TestName, changed: &[&str], test_paths: &PathSet) -> bool {
    test.file().is_some_and(|file| {
        let can_be_grafted = language_of(file).is_some_and(|language| language.has_inline_tests());
        changed.contains(&file) && !test_paths.contains(file) && !can_be_grafted
    })
}

/// Fails unless `solution` still passes the held-out tests here. Without that, no work could be judged.
pub async fn confirm(
    runner: &mut CheckRunner<'_>,
    solution: &TreeId,
    tests: &HeldOutTests,
) -> Result<()> {
    let checks = checks_with_tests(runner, solution).await?;
    let request = RunRequest::new(solution, TreeRole::Change);
    for (id, names) in &tests.proving {
        let Some(check) = checks.iter().find(|check| check.id == *id) else {
            bail!("No check `{id}` passes a test on the case's own solution. {STALE}");
        };
        let run = runner.run(request, check).await?;
        let mut missing = names.clone();
        for test in run.passing_tests() {
            missing.remove(test.as_str());
        }
        if let Some(name) = missing.first() {
            bail!("`{name}` does not pass on the case's own solution. {STALE}");
        }
    }
    Ok(())
}

const STALE: &str = "Mend set-up or the checks, or make the case again with `galley eval history`";

/// Runs the tests of `solution`, new and old, on `work`. Whatever the work did to tests is undone first.
pub async fn grade(
    runner: &mut CheckRunner<'_>,
    solution: &TreeId,
    tests: &HeldOutTests,
    work: &TreeId,
) -> Result<FailedTests> {
    let tree = with_tests_of(runner, solution, work).await?;
    let on_solution = RunRequest::new(solution, TreeRole::Change);
    let on_work = RunRequest::new(&tree, TreeRole::Change);
    let mut held_out = Vec::new();
    let mut others = Vec::new();
    for check in checks_with_tests(runner, solution).await? {
        let reference = runner.run(on_solution, check).await?;
        let run = runner.run(on_work, check).await?;
        let (proving, mut rest): (Vec<_>, Vec<_>) = reference
            .passing_tests()
            .filter(|test| !run.passes(test) && !is_among(&tests.ignored, check, test))
            .cloned()
            .partition(|test| is_among(&tests.proving, check, test));
        held_out.extend(proving);
        // Two runs may have missed a flake, and one must not make the only difference.
        if held_out.is_empty() && !rest.is_empty() {
            let rerun = runner.run(on_work.again(), check).await?;
            rest.retain(|test| !rerun.passes(test));
        }
        if held_out.is_empty() && !rest.is_empty() {
            let control = runner.run(on_solution.again(), check).await?;
            rest.retain(|test| control.passes(test));
        }
        others.extend(rest);
    }
    Ok(FailedTests {
        held_out: Names::among(held_out.iter()),
        others: Names::among(others.iter()),
    })
}

fn is_among(tests: &TestsByCheck, check: &Check, test: &TestName) -> bool {
    let names = tests.get(&check.id);
    names.is_some_and(|names| names.contains(test.as_str()))
}

/// The checks that report a passing test on `solution`. A linter's word is no part of being right.
async fn checks_with_tests<'a>(
    runner: &mut CheckRunner<'a>,
    solution: &TreeId,
) -> Result<Vec<&'a Check>> {
    let all: Vec<_> = runner.standards().quality.checks.iter().collect();
    // The base's runs warm the caches, and set the time limits for every other tree.
    runner.run_all_on_base().await?;
    let request = RunRequest::new(solution, TreeRole::Change);
    let runs = runner.run_each(request, &all).await?;
    let with_tests = all
        .into_iter()
        .zip(runs)
        .filter(|(_, run)| run.has_report() && run.passing_tests().next().is_some());
    Ok(with_tests.map(|(check, _)| check).collect())
}

/// `tree` with the tests, their data and the runners' settings exactly as `solution` has them.
async fn with_tests_of(
    runner: &CheckRunner<'_>,
    solution: &TreeId,
    tree: &TreeId,
) -> Result<TreeId> {
    let test_paths = &runner.standards().quality.test_paths;
    let change = ChangeAnalysis::new(runner.repository(), solution, tree, test_paths).await?;
    Ok(change.change_with_old_tests)
}
