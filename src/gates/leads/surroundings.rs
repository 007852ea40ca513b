//! What leads need to know beyond the changed lines.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::canned::may_have_canned_answers;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::input::PathSet;
use crate::lang::{MAX_SOURCE_BYTES, Parameter, has_grammar, idle_checks, is_code, parameters};
use crate::workspace::Repository;

/// The most changed files that are parsed again, and the most old files of tests that are read.
const MAX_FILES: usize = 200;
const MAX_OLD_TEST_BYTES: usize = 200_000;

#[derive(Default)]
pub struct Surroundings<'a> {
    /// The words in which the change was asked for.
    pub asked: &'a str,
    /// The changed files of the product that a grammar reads, each with all of its parameters.
    pub parameters: Vec<(&'a ChangedFile, Vec<Parameter>)>,
    /// The whole text of each of those files.
    pub sources: Vec<String>,
    /// The changed files of tests, each with the lines of its checks that cannot fail.
    pub idle_checks: Vec<(&'a ChangedFile, Vec<u32>)>,
    /// Every path under `test_paths`.
    pub test_files: BTreeSet<String>,
    /// The base's test code. It is read only if source has a special case to look for there.
    pub old_tests: Vec<String>,
}

impl<'a> Surroundings<'a> {
    pub async fn read(
        repository: &Repository,
        change: &'a ChangeAnalysis,
        test_paths: &PathSet,
        asked: &'a str,
    ) -> Result<Self> {
        let mut found = Self {
            asked,
            ..Self::default()
        };
        if !change.changes_source() {
            return Ok(found);
        }
        let parsable = change.files.iter().filter(|file| has_grammar(file.path()));
        for file in parsable.take(MAX_FILES) {
            found.parse(repository, change, file).await?;
        }
        found.test_files = repository.paths(&change.tree).await?;
        found.test_files.retain(|path| test_paths.contains(path));
        if may_have_canned_answers(&change.files) {
            found.read_old_tests(repository, change).await?;
        }
        Ok(found)
    }

    async fn parse(
        &mut self,
        repository: &Repository,
        change: &ChangeAnalysis,
        file: &'a ChangedFile,
    ) -> Result<()> {
        let path = std::iter::once(file.path());
        let mut texts = repository
            .read(&change.tree, path, MAX_SOURCE_BYTES)
            .await?;
        let Some((path, text)) = texts.pop_first() else {
            return Ok(());
        };
        let is_product = !file.is_test && file.is_product_code();
        self.sources.extend(is_product.then(|| text.clone()));
        let has_tests = file.changes_tests();
        let parsing = spawn_blocking(move || {
            (
                is_product.then(|| parameters(&path, &text)),
                has_tests.then(|| idle_checks(&path, &text)),
            )
        });
        let (parameters, idle) = parsing.await?;
        self.parameters.extend(parameters.map(|all| (file, all)));
        self.idle_checks.extend(idle.map(|lines| (file, lines)));
        Ok(())
    }

    async fn read_old_tests(
        &mut self,
        repository: &Repository,
        change: &ChangeAnalysis,
    ) -> Result<()> {
        let paths = self.test_files.iter().map(String::as_str);
        let paths = paths.filter(|path| is_code(path));
        let texts = repository.read(&change.base, paths.take(MAX_FILES), MAX_OLD_TEST_BYTES);
        self.old_tests.extend(texts.await?.into_values());
        let inline = change.files.iter().flat_map(|file| &file.inline_tests);
        self.old_tests
            .extend(inline.map(|tests| tests.old.test_items().collect()));
        Ok(())
    }
}
