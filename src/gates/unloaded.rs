//! Tests that do not load on the base. Some cannot, as they use what the change adds. Others only share a file or
//! a compiler run with such a test, and prove nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::inline::example_lines;
use super::survey::{File, Survey, source};
use crate::ids::TreeId;
use crate::review::ChangeKind;
use crate::review::excerpt::{alone, defined};
use crate::review::names::{bare, file_of, has_word, is_code, words};
use crate::workspace::Repository;

/// The code of the change's tests.
pub struct NewTests<'a> {
    survey: &'a Survey,
    new_names: BTreeSet<&'a str>,
    /// Of a source file, only the test items.
    texts: Vec<(&'a File, String)>,
    /// By path, the lines that the change adds to doctests.
    examples: BTreeMap<&'a str, String>,
}

/// What a test's code tells about it.
#[derive(Clone, Copy)]
pub struct Reading {
    /// It names something that the change's source defines, itself or through its helpers. A test that a macro or
    /// a table makes cannot be read, and is taken to.
    pub needs_the_change: bool,
    /// It is in a module or package that the base lacks, or documents an item that the base lacks.
    pub is_in_new_unit: bool,
}

impl<'a> NewTests<'a> {
    /// `whole` holds the text of each changed file of test code.
    pub async fn read(
        repository: &Repository,
        survey: &'a Survey,
        mut whole: BTreeMap<String, String>,
    ) -> Result<Self> {
        let text = |file: &'a File| match &file.inline {
            Some(sides) => Some((file, sides.new.test_items().collect())),
            None => Some((file, whole.remove(file.path())?)),
        };
        let texts = survey.test_files().filter_map(text).collect();
        let mut examples = BTreeMap::new();
        for file in survey.source_files() {
            let added = || file.hunks.iter().flat_map(|hunk| &hunk.added);
            if added().any(|line| line.text.contains("```") || line.text.contains(">>>")) {
                let numbers = example_lines(&source(repository, &survey.tree, file.path()).await?);
                let lines = added().filter(|line| numbers.contains(&line.number));
                examples.insert(
                    file.path(),
                    lines.flat_map(|line| [&line.text, "\n"]).collect(),
                );
            }
        }
        Ok(Self {
            survey,
            new_names: survey.new_names(),
            texts,
            examples,
        })
    }

    pub fn about(&self, test: &str) -> Reading {
        let uses_new_name = |code: &str| words(code).any(|word| self.new_names.contains(word));
        let example = file_of(test)
            .and_then(|its| self.examples.iter().find(|(path, _)| path.ends_with(its)));
        if let Some((_, code)) = example {
            return Reading {
                needs_the_change: uses_new_name(code),
                is_in_new_unit: self.is_new_item(test),
            };
        }
        let name = bare(test);
        let places: Vec<_> = self
            .texts
            .iter()
            .filter(|(file, text)| may_hold(file, test) && has_word(text, name))
            .collect();
        let cuts: Vec<_> = places
            .iter()
            .filter_map(|(_, text)| alone(text, &[name].into()))
            .collect();
        // A test is often named after what it tests.
        let is_needy = |code: &String| uses_new_name(&code.replacen(&format!("fn {name}("), "", 1));
        Reading {
            needs_the_change: !places.is_empty() && (cuts.is_empty() || cuts.iter().any(is_needy)),
            is_in_new_unit: !places.is_empty()
                && places.iter().all(|(file, _)| file.is_in_new_unit),
        }
    }

    /// Whether the item that a doctest is named after is defined by the change alone.
    fn is_new_item(&self, test: &str) -> bool {
        let Some(item) = words(bare(test)).last() else {
            return false;
        };
        let mut removed = self
            .survey
            .source_files()
            .flat_map(|file| &file.hunks)
            .flat_map(|hunk| &hunk.removed);
        self.new_names.contains(item) && !removed.any(|line| defined(&line.text) == Some(item))
    }

    /// The base with the change's test data and, of its tests, only these.
    pub async fn alone_on_base(&self, repository: &Repository, tests: &[&str]) -> Result<TreeId> {
        let data = self
            .survey
            .files
            .iter()
            .filter(|file| file.is_test && !is_code(file.path()));
        let mut edits: Vec<_> = data
            .map(|file| (file.path().to_owned(), file.change.after.clone()))
            .collect();
        for (file, text) in self.texts.iter().filter(|(file, _)| !file.is_in_new_unit) {
            let names = tests
                .iter()
                .filter(|test| may_hold(file, test))
                .map(|test| bare(test))
                .collect();
            let text = match (&file.inline, alone(text, &names)) {
                (Some(_), _) if file.change.kind == ChangeKind::Deleted => continue,
                (Some(sides), cut) => sides.old_with(cut.as_ref().unwrap_or(&sides.old.text)),
                (None, Some(cut)) => cut,
                (None, None) => continue,
            };
            edits.push(repository.edit(file.path(), &text).await?);
        }
        repository.splice(&self.survey.base, &edits).await
    }
}

fn may_hold(file: &File, test: &str) -> bool {
    file_of(test).is_none_or(|its| file.path().ends_with(its))
}
