//! Makes the runs that the `inventory` gate needs: the base's own tests, against the change.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::declarations::{Declarations, OldFile};
use super::dependencies::edits_for_dropped_dependency;
use super::reach::affects_only_its_own_tests;
use super::rules::{self, Observations};
use super::weakened::ask_for_weakenings;
use crate::contract::ChangedTest;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::checks::CheckRuns;
use crate::gates::results::GateResults;
use crate::gates::runner::{CheckRun, CheckRunner, ConfirmedRun, Reference, RunRequest, TestQuery};
use crate::lang::{MAX_SOURCE_BYTES, RandomNames, Suite, TestName, is_code, written_in};
use crate::task::{FailureCause, Fate, Loss, TreeRole, WaiverCause};

pub async fn run(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    declared: &[ChangedTest],
    results: &mut GateResults,
) -> Result<()> {
    if !checks.iter().any(CheckRuns::has_report) {
        run_without_reports(runner, change, checks, declared, results).await?;
        if declared.is_empty() {
            ask_for_weakenings(runner, change, checks, declared, results).await?;
        }
        return Ok(());
    }
    let mut declarations = Declarations::new(declared, old_files(runner, change, declared).await?);
    let mut undeclared = Vec::new();
    for runs in checks.iter().filter(|runs| runs.check.required) {
        undeclared.extend(undeclared_losses(runner, change, runs, &mut declarations).await?);
    }
    declarations.finish(undeclared, results);
    ask_for_weakenings(runner, change, checks, declared, results).await
}

/// The changed files of tests and their data, which matter only where something is declared.
async fn old_files<'a>(
    runner: &CheckRunner<'_>,
    change: &'a ChangeAnalysis,
    declared: &[ChangedTest],
) -> Result<Vec<OldFile<'a>>> {
    if declared.is_empty() {
        return Ok(Vec::new());
    }
    let code = change.test_files().filter(|file| is_code(file.path()));
    let mut texts = read_on_base(runner, change, code).await?;
    let mut files = Vec::new();
    for file in change.test_files() {
        let removed: Vec<_> = file.removed_lines().map(|line| &*line.text).collect();
        files.push(OldFile {
            path: file.path(),
            text: texts.remove(file.path()).unwrap_or_default(),
            removed: removed.join("\n"),
        });
    }
    Ok(files)
}

/// All that can be seen without a report is whether each check passes with the base's tests.
async fn run_without_reports(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    declared: &[ChangedTest],
    results: &mut GateResults,
) -> Result<()> {
    if !declared.is_empty() {
        results.waivers.extend(
            declared
                .iter()
                .cloned()
                .map(WaiverCause::ChangedTestsUnseen),
        );
        return Ok(());
    }
    let no_files = BTreeSet::new();
    if change
        .test_files()
        .all(|file| file.is_added() && affects_only_its_own_tests(file, &no_files))
    {
        return Ok(());
    }
    for runs in checks
        .iter()
        .filter(|runs| runs.check.required && runs.change.run.is_clean())
    {
        let query = TestQuery {
            check: &runs.check,
            tree: &change.change_with_old_tests,
            role: TreeRole::ChangeWithOldTests,
            tests: &[],
            files: &[],
            reference: runs.change_as_reference(change),
        };
        let old_form = run_with_their_dependencies(runner, change, query, |_| true).await?;
        let whole_check = TestName::from_flat(&runs.check.id);
        if !old_form.run.passes(&whole_check) && !old_form.is_flaky(&whole_check) {
            let check = runs.check.id.clone();
            results.failures.push(FailureCause::OldTestsFail {
                check,
                output: old_form.run.output.clone(),
            });
        }
    }
    Ok(())
}

/// Gives `declarations` the losses of one check that they cover, and returns the rest.
async fn undeclared_losses(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    runs: &CheckRuns,
    declarations: &mut Declarations<'_>,
) -> Result<Vec<Loss>> {
    let base = runs.base.as_deref();
    let Some(base) = base.filter(|base| base.passing_tests().next().is_some()) else {
        return Ok(Vec::new());
    };
    let no_tests = Suite::default();
    let base_suite = base.suite().unwrap_or(&no_tests);
    let old_form = run_old_form(runner, change, runs, base).await?;
    if let Some(old_form) = &old_form
        && old_form.run.tests().next().is_none()
    {
        let loss = rules::loss_of_all(&runs.check.id, base, &old_form.run);
        return Ok(declarations.cover_by_name(vec![loss], base_suite));
    }

    let seen = Observations {
        base: base_suite,
        change: runs.change.run.suite().unwrap_or(&no_tests),
        old_form: old_form.as_ref(),
        rewritten: &rewritten_inline_tests(change),
        random: &RandomNames::default(),
    };
    let mut losses = rules::losses(&seen);
    let mut missing = tests_with_fate(&losses, Fate::Missing);
    if let Some(old_form) = &old_form {
        // A name that two runs have had is not random.
        missing.retain(|test| old_form.run.status(test).is_none());
    }
    let has_new_names = runs.passing_tests().any(|test| base.status(test).is_none());
    if has_new_names && !declarations.name_all(&missing) {
        let random = &random_names(runner, old_tests(change, runs, base, &missing)).await?;
        losses = rules::losses(&Observations { random, ..seen });
    }
    let undeclared = declarations.cover_by_name(losses, base_suite);
    cover_by_files(runner, change, runs, base, undeclared, declarations).await
}

fn tests_with_fate(losses: &[Loss], fate: Fate) -> Vec<&TestName> {
    let with_fate = losses.iter().filter(|loss| loss.fate == fate);
    with_fate.flat_map(|loss| &loss.tests).collect()
}

/// A query about some of the base's tests, on the base.
fn old_tests<'a>(
    change: &'a ChangeAnalysis,
    runs: &'a CheckRuns,
    base: &'a CheckRun,
    tests: &'a [&'a TestName],
) -> TestQuery<'a> {
    TestQuery {
        check: &runs.check,
        tree: &change.base,
        role: TreeRole::Base,
        tests,
        files: &[],
        reference: Reference {
            tree: &change.base,
            role: TreeRole::Base,
            run: base,
        },
    }
}

/// Runs the tests on the base again, to see which of them have another name in every run.
async fn random_names(runner: &mut CheckRunner<'_>, query: TestQuery<'_>) -> Result<RandomNames> {
    let request = RunRequest::new(query.tree, query.role);
    let first_run = query.reference.run;
    if let Some(narrowing) = query.narrowings(runner).await?.first() {
        let rerun = runner.run_narrow(request, query.check, narrowing).await?;
        let random = first_run.random_names(Some(&rerun));
        let mut tests = query.tests.iter();
        if tests.all(|test| rerun.status(test).is_some() || random.contains(test)) {
            return Ok(random);
        }
    }
    let rerun = runner.run(request.again(), query.check).await?;
    Ok(first_run.random_names(Some(&rerun)))
}

/// Finds out which failures the declared files account for, where names do not say: those that are gone once these
/// files are as the change has them. That is how a snapshot, a fixture or a helper covers its tests.
async fn cover_by_files(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    runs: &CheckRuns,
    base: &CheckRun,
    mut losses: Vec<Loss>,
    declarations: &mut Declarations<'_>,
) -> Result<Vec<Loss>> {
    let mut tests = tests_with_fate(&losses, Fate::Fails);
    tests.extend(tests_with_fate(&losses, Fate::DoesNotLoad));
    let declared = change
        .test_files()
        .filter(|file| declarations.names_file(file.path()));
    let edits: Vec<_> = declared.map(ChangedFile::as_changed).collect();
    if tests.is_empty() || edits.is_empty() {
        return Ok(losses);
    }
    let repository = runner.repository();
    let query = TestQuery {
        tree: &repository
            .splice(&change.change_with_old_tests, &edits)
            .await?,
        role: TreeRole::ChangeWithOldTests,
        ..old_tests(change, runs, base, &tests)
    };
    let run = query.run(runner).await?;
    let is_mended = |loss: &mut Loss| {
        matches!(loss.fate, Fate::Fails | Fate::DoesNotLoad)
            && loss.tests.iter().all(|test| run.passes(test))
    };
    for loss in losses.extract_if(.., is_mended) {
        declarations.cover_by_files(&loss);
    }
    Ok(losses)
}

/// Runs the change with those of the base's tests that its edits to tests could bear on, if there are any.
async fn run_old_form(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    runs: &CheckRuns,
    base: &CheckRun,
) -> Result<Option<ConfirmedRun>> {
    let reported_files: BTreeSet<_> = runs
        .change
        .run
        .tests()
        .filter_map(|test| test.name.file())
        .collect();
    let edited: Vec<_> = change
        .test_files()
        .filter(|file| !file.is_added())
        .collect();
    // With no test named, all of them run.
    let mut tests = Vec::new();
    if change
        .test_files()
        .all(|file| affects_only_its_own_tests(file, &reported_files))
    {
        // If the change only adds files of tests, the old ones have run in their old form already.
        if !edited.iter().any(|file| has_old_tests(file)) {
            return Ok(None);
        }
        let old_texts = read_on_base(runner, change, edited.iter().copied()).await?;
        tests = written_in(base.passing_tests(), &old_texts);
    }
    let files: Vec<_> = edited.iter().map(|file| file.path()).collect();
    let query = TestQuery {
        tree: &change.change_with_old_tests,
        role: TreeRole::ChangeWithOldTests,
        files: &files,
        ..old_tests(change, runs, base, &tests)
    };
    // A test that is gone or skipped is lost whether or not it is flaky, so it is not worth a rerun.
    let kept: HashSet<_> = runs.passing_tests().map(TestName::without_place).collect();
    let is_kept = |test: &TestName| kept.contains(&test.without_place());
    let old_form = run_with_their_dependencies(runner, change, query, is_kept);
    Ok(Some(old_form.await?))
}

/// Runs old tests. If they lack a dependency that the change drops, they get the base's manifests and run again.
async fn run_with_their_dependencies(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    query: TestQuery<'_>,
    matters: impl Fn(&TestName) -> bool,
) -> Result<ConfirmedRun> {
    let first = query.run_and_confirm(runner, &matters).await?;
    let Some(edits) = edits_for_dropped_dependency(change, &first.run) else {
        return Ok(first);
    };
    let tree = &runner.repository().splice(query.tree, &edits).await?;
    let query = TestQuery { tree, ..query };
    let second = query.run_and_confirm(runner, &matters).await?;
    let is_better = second.run.passing_tests().count() > first.run.passing_tests().count();
    Ok(if is_better { second } else { first })
}

/// A source file that gets its first inline tests has none.
fn has_old_tests(edited: &ChangedFile) -> bool {
    edited
        .inline_tests
        .as_ref()
        .is_none_or(|tests| tests.old.has_tests())
}

/// The names of the inline tests that the change has nowhere as the base has them.
fn rewritten_inline_tests(change: &ChangeAnalysis) -> HashSet<String> {
    let mut old = BTreeSet::new();
    let mut new = BTreeSet::new();
    for tests in change
        .test_files()
        .filter_map(|file| file.inline_tests.as_ref())
    {
        old.extend(tests.old.test_declarations());
        new.extend(tests.new.test_declarations());
    }
    old.difference(&new).map(|(name, _)| name.clone()).collect()
}

async fn read_on_base<'a>(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
    files: impl Iterator<Item = &'a ChangedFile>,
) -> Result<BTreeMap<String, String>> {
    runner
        .repository()
        .read(&change.base, files.map(ChangedFile::path), MAX_SOURCE_BYTES)
        .await
}
