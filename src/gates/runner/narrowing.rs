//! The ways to run some of a check's tests without the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use super::check_run::CheckRun;
use super::reporters::Filter;
use super::request::Extent;
use crate::contract::Check;
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::lang::{
    MAX_SOURCE_BYTES, TestName, has_titled_test, has_word, is_code, is_script, is_test_module,
    language_of, select_command,
};
use crate::workspace::{Edit, Repository};

/// More would not fit a command line, and would save little.
const MAX_SELECTED: usize = 200;
/// The start of a file in which its imports and its first test are looked for.
const PEEK_BYTES: usize = 8 << 10;
const FILES_READ_AT_ONCE: usize = 100;

pub enum Narrowing {
    /// A command in place of the check's own.
    Select(String),
    /// The check's own command, whose runners are told which tests to leave out.
    Filter(Filter),
    /// The other test files are left out of the tree, which works with any runner that finds its tests by itself.
    Prune(Vec<Edit>),
}

impl Narrowing {
    /// The part of the tests of `tree` that it leaves.
    pub(super) fn extent<'a>(&'a self, tree: &'a TreeId) -> Extent<'a> {
        match self {
            Self::Select(command) => Extent::Selected(command),
            Self::Filter(filter) => Extent::Filtered(filter),
            Self::Prune(_) => Extent::Pruned { from: tree },
        }
    }
}

/// Some of the tests that a check runs on a tree.
pub struct Selection<'a> {
    pub repository: &'a Repository,
    pub tree: &'a TreeId,
    pub check: &'a Check,
    pub tests: &'a [&'a TestName],
    /// The files that hold those of them whose names do not say.
    pub files: &'a [&'a str],
    /// A full run of the check with the same tests.
    pub full_run: &'a CheckRun,
    /// Whether the check's runners obey a [`Filter`].
    pub can_be_filtered: bool,
}

impl Selection<'_> {
    /// The ways to run only these tests, the best first.
    pub async fn narrowings(&self, test_paths: &[String]) -> Result<Vec<Narrowing>> {
        if self.tests.is_empty() {
            return Ok(Vec::new());
        }
        let test_paths = PathSet::new(test_paths);
        let mut test_code = self.repository.paths(self.tree).await?;
        test_code.retain(|path| is_code(path) && test_paths.contains(path));
        let with_titles = self.files_with_the_titles(&test_code).await?;
        let files = files_of(
            self.tests,
            with_titles.as_deref().unwrap_or(self.files),
            &test_code,
        );

        let mut narrowings = self.selections(&files);
        if !files.is_empty() {
            let others = self.other_test_files(&files, &test_code).await?;
            if !others.is_empty() {
                narrowings.push(Narrowing::Prune(
                    others.into_iter().map(|path| (path, None)).collect(),
                ));
            }
        }
        Ok(narrowings)
    }

    /// The check's `select`, and then a filter or a command made from the check's own.
    fn selections(&self, files: &BTreeSet<&str>) -> Vec<Narrowing> {
        // Without a report, the one "test" is the check itself.
        let has_report = self.full_run.has_report();
        let names: BTreeSet<_> = self
            .tests
            .iter()
            .filter(|_| has_report)
            .map(|test| test.own())
            .collect();
        let command = self.check.commands.first();
        let derived = command
            .filter(|_| !self.can_be_filtered)
            .and_then(|command| select_command(command));
        let templates = self.check.select.iter().chain(&derived);
        let mut selections: Vec<_> = templates
            .filter_map(|template| fill(template, files, &names))
            .map(Narrowing::Select)
            .collect();
        if self.can_be_filtered {
            let all: Vec<_> = self.full_run.tests().map(|test| &test.name).collect();
            selections.extend(Filter::keeping(self.tests, &all).map(Narrowing::Filter));
        }
        selections
    }

    /// The scripts that hold the tests' titles, for a runner that names no file. It is `None` unless all are found.
    async fn files_with_the_titles<'p>(
        &self,
        test_code: &'p BTreeSet<String>,
    ) -> Result<Option<Vec<&'p str>>> {
        let without_file = self.tests.iter().filter(|test| test.file().is_none());
        let titles: BTreeSet<_> = without_file.map(|test| test.own()).collect();
        if titles.is_empty() || titles.len() > MAX_SELECTED || !self.full_run.has_report() {
            return Ok(None);
        }
        let scripts: Vec<_> = test_code
            .iter()
            .map(String::as_str)
            .filter(|path| is_script(path))
            .collect();
        let mut missing = titles.clone();
        let mut found = Vec::new();
        for batch in scripts.chunks(FILES_READ_AT_ONCE) {
            let texts = self.read(batch, MAX_SOURCE_BYTES).await?;
            for &path in batch {
                let text = texts.get(path).map_or("", String::as_str);
                if titles.iter().any(|title| text.contains(title)) {
                    found.push(path);
                    missing.retain(|title| !text.contains(title));
                }
            }
        }
        Ok(missing.is_empty().then_some(found))
    }

    /// The files that can be left out: they hold tests rather than helpers, and the `kept` ones do not need them.
    async fn other_test_files(
        &self,
        kept: &BTreeSet<&str>,
        test_code: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        let kept_texts = self
            .read(&Vec::from_iter(kept.iter().copied()), PEEK_BYTES)
            .await?;
        let reported: BTreeSet<_> = self
            .full_run
            .tests()
            .filter_map(|test| test.name.file())
            .collect();
        let mut others = Vec::new();
        let mut unsure = Vec::new();
        for path in test_code.iter().map(String::as_str) {
            let is_needed = kept.contains(path)
                || kept_texts.values().any(|text| has_word(text, stem(path)))
                || language_of(path).is_some_and(|language| language.compiles_tests_by_folder());
            if is_needed {
                continue;
            }
            if reported.contains(path) || is_test_module(path) {
                others.push(path.to_owned());
            } else {
                unsure.push(path);
            }
        }
        for (path, text) in self.read(&unsure, PEEK_BYTES).await? {
            if has_titled_test(&text) {
                others.push(path);
            }
        }
        Ok(others)
    }

    async fn read(&self, paths: &[&str], limit: usize) -> Result<BTreeMap<String, String>> {
        self.repository
            .read(self.tree, paths.iter().copied(), limit)
            .await
    }
}

/// A file's name without its folder and extension.
fn stem(path: &str) -> &str {
    Path::new(path)
        .file_stem()
        .and_then(OsStr::to_str)
        .unwrap_or(path)
}

/// The files of `test_code` that hold `tests`, or none if one of them may be elsewhere. `fallback` holds the tests whose
/// names give no file.
fn files_of<'a>(
    tests: &[&TestName],
    fallback: &[&str],
    test_code: &'a BTreeSet<String>,
) -> BTreeSet<&'a str> {
    let mut named: BTreeSet<_> = tests.iter().filter_map(|test| test.file()).collect();
    if tests.iter().any(|test| test.file().is_none()) {
        if fallback.is_empty() {
            return BTreeSet::new();
        }
        named.extend(fallback);
    }
    let mut files = BTreeSet::new();
    for name in named {
        let paths: Vec<_> = match test_code.get(name) {
            Some(path) => vec![path],
            // A runner that works in a folder below the checkout gives the end of the path.
            None => test_code
                .iter()
                .filter(|path| path.ends_with(name))
                .collect(),
        };
        if paths.is_empty() {
            return BTreeSet::new();
        }
        files.extend(paths.into_iter().map(String::as_str));
    }
    files
}

/// Puts quoted words in place of `{files}` and `{tests}`, in one pass, so that no name is read as a placeholder.
/// It is `None` if there are no words for one of them, or too many.
fn fill(template: &str, files: &BTreeSet<&str>, tests: &BTreeSet<&str>) -> Option<String> {
    for (placeholder, words) in [("{files}", files), ("{tests}", tests)] {
        if template.contains(placeholder) && !(1..=MAX_SELECTED).contains(&words.len()) {
            return None;
        }
    }
    // A word that starts with a dash would be taken for an option.
    let files = files
        .iter()
        .map(|path| quote(if path.starts_with('-') { "./" } else { "" }, path));
    let files = files.collect::<Vec<_>>().join(" ");
    let tests = tests
        .iter()
        .map(|name| quote("", name.trim_start_matches('-')));
    let tests = tests.collect::<Vec<_>>().join(" ");
    let parts = template
        .split("{files}")
        .map(|part| part.replace("{tests}", &tests));
    Some(parts.collect::<Vec<_>>().join(&files))
}

fn quote(prefix: &str, word: &str) -> String {
    format!("'{prefix}{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_word_and_is_never_an_option_or_a_placeholder() {
        let filled = fill(
            "run {files} -k {tests}",
            &["-a {tests}.py"].into(),
            &["--it's $(x)"].into(),
        );
        assert_eq!(filled.unwrap(), r"run './-a {tests}.py' -k 'it'\''s $(x)'");
        assert_eq!(fill("run {files}", &[].into(), &["a"].into()), None);
    }

    #[test]
    fn no_file_is_picked_if_one_of_the_tests_may_be_elsewhere() {
        let test_code = ["api/tests/a.py", "api/tests/b.py"]
            .map(String::from)
            .into();
        let [known, unknown, fileless] =
            ["tests/a.py::t", "tests/c.py::t", "t"].map(TestName::from_flat);
        assert_eq!(
            files_of(&[&known], &[], &test_code),
            ["api/tests/a.py"].into()
        );
        assert!(files_of(&[&known, &unknown], &[], &test_code).is_empty());
        assert!(files_of(&[&known, &fileless], &[], &test_code).is_empty());
        assert_eq!(
            files_of(&[&known, &fileless], &["api/tests/b.py"], &test_code).len(),
            2
        );
    }
}
