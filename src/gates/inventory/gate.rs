//! Makes the runs that the `inventory` gate needs: the base's own tests, against the change.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::reach::affects_only_its_own_tests;
use super::rules::{self, Observations};
use crate::contract::ChangedTest;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::checks::CheckRuns;
use crate::gates::results::GateResults;
use crate::gates::runner::{CheckRun, CheckRunner, ConfirmedRun, Reference, TestQuery};
use crate::lang::{MAX_SOURCE_BYTES, TestName, is_code, written_in};
use crate::task::{FailureCause, Loss, TreeRole, WaiverCause};

pub async fn run(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    declared: &[ChangedTest],
    results: &mut GateResults,
) -> Result<()> {
    if !checks.iter().any(CheckRuns::has_report) {
        return run_without_reports(runner, change, checks, declared, results).await;
    }
    let mut losses = Vec::new();
    for runs in checks.iter().filter(|runs| runs.check.required) {
        losses.extend(losses_of_check(runner, change, runs).await?);
    }
    if !losses.is_empty() {
        let test_code = change.test_files().filter(|file| is_code(file.path()));
        let old_texts = read_on_base(runner, change, test_code).await?;
        rules::judge(losses, declared, &old_texts, results);
    }
    Ok(())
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
        let old_form = query.run_and_confirm(runner, |_| true).await?;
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

async fn losses_of_check(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    runs: &CheckRuns,
) -> Result<Vec<Loss>> {
    let Some(base) = runs
        .base
        .as_deref()
        .filter(|base| base.passing_tests().next().is_some())
    else {
        return Ok(Vec::new());
    };
    let old_form = run_old_form(runner, change, runs, base).await?;
    if let Some(old_form) = &old_form
        && old_form.run.tests().next().is_none()
    {
        return Ok(vec![rules::loss_of_all(
            &runs.check.id,
            base,
            &old_form.run,
        )]);
    }
    Ok(rules::losses(&Observations {
        base,
        change: &runs.change.run,
        old_form: old_form.as_ref(),
        rewritten: &rewritten_inline_tests(change),
    }))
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
        check: &runs.check,
        tree: &change.change_with_old_tests,
        role: TreeRole::ChangeWithOldTests,
        tests: &tests,
        files: &files,
        reference: Reference {
            tree: &change.base,
            role: TreeRole::Base,
            run: base,
        },
    };
    // A test that is gone or skipped is lost whether or not it is flaky, so it is not worth a rerun.
    let kept: HashSet<_> = runs.passing_tests().map(TestName::without_place).collect();
    let old_form = query.run_and_confirm(runner, |test| kept.contains(&test.without_place()));
    Ok(Some(old_form.await?))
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
