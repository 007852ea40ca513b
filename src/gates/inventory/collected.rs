//! Learns from the reports which changed files hold tests, whatever they are called.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::gates::change::{ChangeAnalysis, ChangedFile, Mention, Purpose, find_users, parse};
use crate::gates::checks::CheckRuns;
use crate::gates::runner::CheckRunner;
use crate::input::PathSet;
use crate::lang::{
    MAX_SOURCE_BYTES, NamedCode, TestName, has_titled_test, has_word, is_code, language_of,
    named_code,
};

/// The changed files outside `test_paths` that a runner collects, and that hold no part of the product.
///
/// Only the base's report speaks for a file that the base has, or a change could pass source off as tests.
pub async fn collected_files(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
) -> Result<BTreeSet<String>> {
    let repository = runner.repository();
    let files = change.files.iter();
    let (added, old): (Vec<_>, Vec<_>) = files
        .filter(|file| !file.is_test && is_code(file.path()) && file.inline_tests.is_none())
        .partition(|file| file.is_added());
    let old_tests = checks.iter().flat_map(|runs| &runs.base);
    let old_tests = old_tests.flat_map(|run| run.reported_tests());
    let new_tests = checks
        .iter()
        .flat_map(|runs| runs.change.run.reported_tests());
    let sides: [(_, _, Vec<_>); 2] = [
        (
            &change.base,
            old,
            old_tests.map(|test| &test.name).collect(),
        ),
        (
            &change.tree,
            added,
            new_tests.map(|test| &test.name).collect(),
        ),
    ];

    let mut collected = BTreeSet::new();
    for (tree, files, tests) in sides {
        let tests = ReportedTests::new(tests);
        let paths = files.into_iter().map(ChangedFile::path);
        let paths = paths.filter(|path| tests.may_be_in(path));
        for (path, text) in repository.read(tree, paths, MAX_SOURCE_BYTES).await? {
            let candidates = tests.candidates_in(&path, &text);
            if !candidates.is_empty() && !has_examples(&path, &text) {
                let parts = named_code(&parse(&path, text).await?);
                if candidates.iter().any(|test| declares(&parts, test)) {
                    collected.insert(path);
                }
            }
        }
    }
    without_product(runner, change, collected).await
}

/// Source that the product imports stays source, although it has tests in it.
async fn without_product(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
    collected: BTreeSet<String>,
) -> Result<BTreeSet<String>> {
    let test_paths = PathSet::new(&runner.standards().quality.test_paths);
    let mentions: Vec<_> = collected
        .iter()
        .map(|path| (Mention::module(path), path.as_str()))
        .collect();
    let users = find_users(runner.repository(), &change.tree, &mentions, |path| {
        if test_paths.contains(path) || collected.contains(path) {
            Purpose::Tests
        } else {
            Purpose::Product
        }
    });
    let users = users.await?;
    let unused = mentions
        .iter()
        .filter(|(mention, _)| !users[mention].has_product);
    Ok(unused.map(|(_, path)| path.to_string()).collect())
}

/// The tests of one side, by the name of their file if they have one.
struct ReportedTests<'a>(BTreeMap<Option<&'a str>, Vec<&'a TestName>>);

impl<'a> ReportedTests<'a> {
    fn new(tests: Vec<&'a TestName>) -> Self {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for test in tests {
            by_file.entry(test.file()).or_default().push(test);
        }
        Self(by_file)
    }

    fn may_be_in(&self, path: &str) -> bool {
        self.0.values().any(|tests| tests[0].may_be_in(path))
    }

    /// The tests that a file may hold. One whose runner names no file has a title, or a class that is named like it.
    fn candidates_in(&self, path: &str, text: &str) -> Vec<&'a TestName> {
        let has_titles = has_titled_test(text) || text.contains("node:test");
        let class = Mention::module(path).text();
        let in_file = self.0.values().filter(|tests| tests[0].may_be_in(path));
        let mut tests: Vec<_> = in_file.flatten().copied().collect();
        tests.retain(|test| {
            let is_in_class = test
                .suites()
                .last()
                .is_some_and(|suite| suite.rsplit('.').next() == Some(class));
            test.file().is_some() || has_titles || is_in_class
        });
        tests
    }
}

/// A runner also reports the source whose examples it runs.
fn has_examples(path: &str, text: &str) -> bool {
    language_of(path).is_some_and(|language| !language.example_lines(text).is_empty())
        || text.contains("import.meta.vitest")
}

fn declares(parts: &[NamedCode], test: &TestName) -> bool {
    parts.iter().any(|part| {
        // A test that no grammar takes for one is still a call with its title.
        let is_titled =
            part.is_titled && (test.file().is_some() || test.own().ends_with(&part.name));
        let quoted = ['\'', '"'].map(|quote| format!("({quote}{}{quote},", test.own()));
        is_titled
            || (part.name == test.own() && has_word(&part.code, test.own()))
            || quoted.iter().any(|call| part.code.contains(call))
    })
}
