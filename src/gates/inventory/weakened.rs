//! Reads the change's test code, and asks for the waivers that weakened tests need.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::assertion_rules::{TestCode, find_weakenings};
use super::declarations::declaration_for;
use crate::contract::ChangedTest;
use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::gates::results::GateResults;
use crate::gates::runner::CheckRunner;
use crate::lang::{MAX_SOURCE_BYTES, code_regex, is_code};
use crate::task::{Fate, WaiverCause};

/// Asks for a waiver for each file whose old tests check less than they did, unless they need one already.
pub async fn ask_for_weakenings(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    declared: &[ChangedTest],
    results: &mut GateResults,
) -> Result<()> {
    let files = edited_test_code(runner, change).await?;
    let weakenings = spawn_blocking(move || find_weakenings(&files)).await?;
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for weakening in weakenings {
        // A declaration that tests do not compile says nothing of what they check.
        let mut lost = results
            .declared_losses()
            .filter(|loss| loss.fate != Fate::DoesNotLoad);
        if !lost.any(|loss| loss.subject.own().ends_with(&weakening.name)) {
            by_path
                .entry(weakening.path.clone())
                .or_default()
                .push(weakening);
        }
    }
    for (path, weakenings) in by_path {
        let old_tests = checks.iter().flat_map(|runs| &runs.base);
        let mut tests: Vec<_> = old_tests.flat_map(|base| base.passing_tests()).collect();
        tests.retain(|test| {
            test.may_be_in(&path)
                && weakenings
                    .iter()
                    .any(|weakening| weakening.name == test.own())
        });
        results.waivers.push(WaiverCause::WeakenedTests {
            declared: declaration_for(declared, std::slice::from_ref(&path), &tests),
            path,
            weakenings,
        });
    }
    Ok(())
}

/// Both sides of the changed test code. There is none if the change only adds files.
async fn edited_test_code(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
) -> Result<Vec<TestCode>> {
    // The code in such a folder is the tests' input.
    let input = code_regex!(r"(^|/)(_*fixtures?_*|testdata|_*snapshots_*)/");
    let mut files: Vec<_> = change.test_files().collect();
    files.retain(|file| is_code(file.path()) && !input.is_match(file.path()));
    if files.iter().all(|file| file.is_added()) {
        return Ok(Vec::new());
    }
    let paths = files.iter().map(|file| file.path());
    let mut old_texts = runner
        .repository()
        .read(&change.base, paths, MAX_SOURCE_BYTES)
        .await?;
    let mut code = Vec::new();
    for file in files {
        let path = file.path().to_owned();
        code.push(match &file.inline_tests {
            Some(tests) => TestCode {
                old: tests.old.test_items().collect(),
                new: tests.new.test_items().collect(),
                path,
            },
            None => TestCode {
                old: old_texts.remove(&path).unwrap_or_default(),
                new: change.test_code.get(&path).cloned().unwrap_or_default(),
                path,
            },
        });
    }
    Ok(code)
}
