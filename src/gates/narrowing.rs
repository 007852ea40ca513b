//! The ways to run some of a check's tests without the rest.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use super::bench::{Bench, Question};
use super::results::is_script;
use super::survey::MAX_SOURCE_BYTES;
use crate::input::PathSet;
use crate::review::excerpt::has_titles;
use crate::review::names::{bare, file_of, has_word, is_code, is_test_module};
use crate::workspace::Edit;

/// More would not fit a command line, and would save little.
const MAX_SELECTED: usize = 200;
/// How far into a file its imports and its first test are looked for.
const PEEK_BYTES: usize = 8 << 10;
const FILES_READ_AT_ONCE: usize = 100;

pub(super) enum Narrowing {
    /// A command in place of the check's own.
    Select(String),
    /// The other test files are left out of the tree, which works with any runner that finds its tests by itself.
    Prune(Vec<Edit>),
}

impl Bench<'_> {
    /// The best first.
    pub(super) async fn narrowings(&self, question: Question<'_>) -> Result<Vec<Narrowing>> {
        let Question { check, tests, .. } = question;
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let test_paths = PathSet::new(&self.lab.standards.quality.test_paths);
        let mut candidates = self.repository().paths(question.tree).await?;
        candidates.retain(|path| is_code(path) && test_paths.contains(path));
        let titled = self.titled_in(question, &candidates).await?;
        let unnamed = titled.as_deref().unwrap_or(question.files);
        let files = homes(tests, unnamed, &candidates);
        let names: BTreeSet<_> = tests
            .iter()
            .filter(|_| check.report.is_some())
            .map(|it| bare(it))
            .collect();

        let selections = check
            .select
            .clone()
            .into_iter()
            .chain(
                check
                    .commands
                    .first()
                    .and_then(|command| crate::lang::select_command(command)),
            )
            .filter_map(|select| fill(&select, &files, &names));
        let mut narrowings: Vec<_> = selections.map(Narrowing::Select).collect();
        if !files.is_empty() {
            let others = candidates
                .iter()
                .map(String::as_str)
                .filter(|path| !files.contains(path));
            let texts = self
                .repository()
                .read(question.tree, files.iter().copied(), PEEK_BYTES)
                .await?;
            let is_imported = |path: &&str| texts.values().any(|text| has_word(text, stem(path)));
            let removals = self
                .removals(question, others.filter(|path| !is_imported(path)))
                .await?;
            narrowings.extend((!removals.is_empty()).then_some(Narrowing::Prune(removals)));
        }
        Ok(narrowings)
    }

    /// The files that hold the tests' titles, for a runner that names no file. None unless all are found.
    async fn titled_in<'a>(
        &self,
        question: Question<'_>,
        paths: &'a BTreeSet<String>,
    ) -> Result<Option<Vec<&'a str>>> {
        let mut missing: BTreeSet<_> = question
            .tests
            .iter()
            .filter(|it| file_of(it).is_none())
            .map(|it| bare(it))
            .collect();
        if missing.is_empty() || missing.len() > MAX_SELECTED || question.check.report.is_none() {
            return Ok(None);
        }
        let (titles, mut found) = (missing.clone(), Vec::new());
        let scripts: Vec<_> = paths
            .iter()
            .map(String::as_str)
            .filter(|path| is_script(path))
            .collect();
        for batch in scripts.chunks(FILES_READ_AT_ONCE) {
            let texts = self
                .repository()
                .read(question.tree, batch.iter().copied(), MAX_SOURCE_BYTES)
                .await?;
            let holds =
                |path: &str, title: &str| texts.get(path).is_some_and(|text| text.contains(title));
            found.extend(
                batch
                    .iter()
                    .filter(|path| titles.iter().any(|title| holds(path, title))),
            );
            missing.retain(|title| !batch.iter().any(|path| holds(path, title)));
        }
        Ok(missing.is_empty().then_some(found))
    }

    /// Those of `paths` that hold tests, rather than helpers. Go compiles a folder's tests together, so they stay.
    async fn removals<'a>(
        &self,
        question: Question<'_>,
        paths: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Edit>> {
        let listed: BTreeSet<_> = question
            .known
            .1
            .tests()
            .filter_map(|test| file_of(&test.name))
            .collect();
        let (mut modules, unsure): (Vec<_>, Vec<_>) = paths
            .filter(|path| !path.ends_with(".go"))
            .partition(|path| listed.contains(path) || is_test_module(path));
        let texts = self
            .repository()
            .read(question.tree, unsure.into_iter(), PEEK_BYTES)
            .await?;
        modules.extend(
            texts
                .iter()
                .filter(|(_, text)| has_titles(text))
                .map(|(path, _)| path.as_str()),
        );
        Ok(modules
            .into_iter()
            .map(|path| (path.to_owned(), None))
            .collect())
    }
}

/// A file's name without its folder and extension.
fn stem(path: &str) -> &str {
    Path::new(path)
        .file_stem()
        .and_then(OsStr::to_str)
        .unwrap_or(path)
}

/// The test files that hold `tests`, or none if one of them may be elsewhere. `unnamed` holds those whose names
/// give no file.
fn homes<'a>(
    tests: &[&'a str],
    unnamed: &[&'a str],
    test_files: &'a BTreeSet<String>,
) -> BTreeSet<&'a str> {
    let mut homes: BTreeSet<_> = tests.iter().filter_map(|test| file_of(test)).collect();
    match unnamed {
        _ if tests.iter().all(|test| file_of(test).is_some()) => {}
        [] => homes.clear(),
        files => homes.extend(files),
    }
    // A runner that works in a folder below the checkout gives the end of the path.
    let find = |home: &'a str| match test_files.get(home) {
        Some(path) => vec![path.as_str()],
        None => test_files
            .iter()
            .map(String::as_str)
            .filter(|path| path.ends_with(home))
            .collect(),
    };
    let found: Vec<_> = homes.into_iter().map(find).collect();
    if found.iter().any(Vec::is_empty) {
        BTreeSet::new()
    } else {
        found.into_iter().flatten().collect()
    }
}

/// Puts quoted words in place of `{files}` and `{tests}`, in one pass, so that no name is read as a placeholder.
/// None if there are no words for one of them, or too many.
fn fill(select: &str, files: &BTreeSet<&str>, tests: &BTreeSet<&str>) -> Option<String> {
    let fits = |mark, words: &BTreeSet<_>| {
        !select.contains(mark) || (1..=MAX_SELECTED).contains(&words.len())
    };
    if !fits("{files}", files) || !fits("{tests}", tests) {
        return None;
    }
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let path = |path: &&str| {
        if path.starts_with('-') {
            quote(&format!("./{path}"))
        } else {
            quote(path)
        }
    };
    let files = files.iter().map(path).collect::<Vec<_>>().join(" ");
    let tests = tests
        .iter()
        .map(|name| quote(name.trim_start_matches('-')))
        .collect::<Vec<_>>()
        .join(" ");
    Some(
        select
            .split("{files}")
            .map(|part| part.replace("{tests}", &tests))
            .collect::<Vec<_>>()
            .join(&files),
    )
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
}
