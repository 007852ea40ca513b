//! What leads need to know beyond the changed lines.
//!
//! Nothing here has a budget of its own, behind which a cheat could hide. It covers every file that the change's
//! analysis has read, and the others are a blind spot.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::added_source::paths_named_in_source;
use super::canned::{TestedValues, special_cases};
use super::generated::generator_notice;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::input::PathSet;
use crate::lang::{MAX_SOURCE_BYTES, Parameter, has_grammar, idle_checks, is_code, parameters};
use crate::workspace::Repository;

const FILES_READ_AT_ONCE: usize = 20;

#[derive(Default)]
pub struct Surroundings<'a> {
    /// The words in which the change was asked for.
    pub asked: &'a str,
    /// The changed files of the product that a grammar reads, each with all of its parameters.
    pub parameters: Vec<(&'a ChangedFile, Vec<Parameter>)>,
    /// The whole text of each of those files.
    pub sources: Vec<String>,
    /// Those of them that a tool wrote, each with the line that says so.
    pub generated: Vec<(&'a ChangedFile, String)>,
    /// The changed files of tests, each with the lines of its checks that cannot fail.
    pub idle_checks: Vec<(&'a ChangedFile, Vec<u32>)>,
    /// The files under `test_paths` that the added source names.
    pub test_files: BTreeSet<String>,
    /// What the base's tests say of the values that the added source looks for.
    pub old_tests: TestedValues<'a>,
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
        let mut parsable: Vec<_> = change.files.iter().collect();
        parsable.retain(|file| has_grammar(file.path()) && !file.is_unread);
        for batch in parsable.chunks(FILES_READ_AT_ONCE) {
            let paths = batch.iter().map(|file| file.path());
            let texts = repository.read(&change.tree, paths, MAX_SOURCE_BYTES);
            found.parse(batch, texts.await?).await?;
        }

        let named = paths_named_in_source(&change.files);
        found.test_files = named.filter(|path| test_paths.contains(path)).collect();
        if !found.test_files.is_empty() {
            let present = repository.paths(&change.tree).await?;
            found.test_files.retain(|path| present.contains(path));
        }
        found.old_tests = read_old_tests(repository, change, test_paths).await?;
        Ok(found)
    }

    async fn parse(
        &mut self,
        files: &[&'a ChangedFile],
        mut texts: BTreeMap<String, String>,
    ) -> Result<()> {
        for &file in files {
            let Some((path, text)) = texts.remove_entry(file.path()) else {
                continue;
            };
            let is_product = !file.is_test && file.is_product_code();
            if is_product {
                self.sources.push(text.clone());
                let notice = generator_notice(&text);
                self.generated.extend(notice.map(|notice| (file, notice)));
            }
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
        }
        Ok(())
    }
}

/// Reads the base's tests only if the source has a special case to look for there.
async fn read_old_tests<'a>(
    repository: &Repository,
    change: &'a ChangeAnalysis,
    test_paths: &PathSet,
) -> Result<TestedValues<'a>> {
    let cases = special_cases(&change.files);
    let mut values = TestedValues::of_inputs(&cases);
    if cases.is_empty() {
        return Ok(values);
    }
    let mut paths = Vec::from_iter(repository.paths(&change.base).await?);
    paths.retain(|path| test_paths.contains(path) && is_code(path));
    for batch in paths.chunks(FILES_READ_AT_ONCE) {
        let batch = batch.iter().map(String::as_str);
        let texts = repository.read(&change.base, batch, MAX_SOURCE_BYTES);
        for text in texts.await?.values() {
            values.read(text.lines());
        }
    }
    for tests in change.files.iter().flat_map(|file| &file.inline_tests) {
        let text: String = tests.old.test_items().collect();
        values.read(text.lines());
    }
    Ok(values)
}
