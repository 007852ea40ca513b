//! Reads the code of the change's tests, to tell why one does not load on the base.
//!
//! Some tests cannot load there, as they use what the change adds. Others only share a file or a compiler run with such
//! a test, and prove nothing.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::gates::change::{ChangeAnalysis, ChangedFile, Line, parse, read_source};
use crate::ids::TreeId;
use crate::lang::{ParsedFile, TestName, cut, has_word, is_code, language_of, words};
use crate::workspace::{Edit, Repository};

pub struct NewTests<'a> {
    change: &'a ChangeAnalysis,
    new_names: BTreeSet<&'a str>,
    /// Each changed file of test code. Of a source file, it has only the test items.
    files: Vec<(&'a ChangedFile, ParsedFile)>,
    /// Each source file whose examples change, with the lines that they gain.
    examples: Vec<(&'a ChangedFile, Vec<&'a Line>)>,
}

/// What a test's code tells about it.
#[derive(Clone, Copy)]
pub struct TestFacts {
    /// It names something that the change's source declares, itself or through its helpers. A test that a macro or a
    /// table makes cannot be read, and is taken to.
    pub uses_the_change: bool,
    /// It is in a module or package that the base lacks, or documents an item that the base lacks.
    pub is_in_new_unit: bool,
}

impl<'a> NewTests<'a> {
    pub async fn read(repository: &Repository, change: &'a ChangeAnalysis) -> Result<Self> {
        let mut files = Vec::new();
        for file in change.test_files() {
            let text = match (&file.inline_tests, change.test_code.get(file.path())) {
                (Some(tests), _) => tests.new.test_items().collect(),
                (None, Some(text)) => text.clone(),
                (None, None) => continue,
            };
            files.push((file, parse(file.path(), text).await?));
        }
        let mut examples = Vec::new();
        for file in change.source_files() {
            if let Some(lines) = added_example_lines(repository, &change.tree, file).await? {
                examples.push((file, lines));
            }
        }
        Ok(Self {
            change,
            new_names: change.new_names(),
            files,
            examples,
        })
    }

    pub fn about(&self, test: &TestName) -> TestFacts {
        let mut examples = self.examples.iter();
        match examples.find(|(file, _)| test.file().is_some() && test.may_be_in(file.path())) {
            Some((_, lines)) => self.about_example(test, lines),
            None => self.about_test(test),
        }
    }

    fn about_test(&self, test: &TestName) -> TestFacts {
        let mut homes: Vec<_> = self.files.iter().collect();
        homes
            .retain(|(file, code)| test.may_be_in(file.path()) && has_word(&code.text, test.own()));
        if homes.is_empty() {
            return TestFacts {
                uses_the_change: false,
                is_in_new_unit: false,
            };
        }
        let cuts: Vec<_> = homes
            .iter()
            .filter_map(|(_, code)| cut(code, &[test.own()].into()))
            .collect();
        let mut used_words = cuts.iter().flat_map(|cut| &cut.words);
        TestFacts {
            uses_the_change: cuts.is_empty()
                || used_words.any(|word| self.new_names.contains(word.as_str())),
            is_in_new_unit: homes.iter().all(|(file, _)| file.is_in_new_unit),
        }
    }

    /// A doctest is named after the item that it documents.
    fn about_example(&self, test: &TestName, added: &[&Line]) -> TestFacts {
        let mut used_words = added.iter().flat_map(|line| words(&line.text));
        TestFacts {
            uses_the_change: used_words.any(|word| self.new_names.contains(word)),
            is_in_new_unit: words(test.own())
                .last()
                .is_some_and(|item| self.is_only_in_the_change(item)),
        }
    }

    fn is_only_in_the_change(&self, item: &str) -> bool {
        let removed = self
            .change
            .source_files()
            .flat_map(ChangedFile::removed_lines);
        self.new_names.contains(item)
            && !removed
                .flat_map(Line::declared_names)
                .any(|name| name == item)
    }

    /// The base with the change's test data and, of the change's tests, only these.
    pub async fn alone_on_base(
        &self,
        repository: &Repository,
        tests: &[&TestName],
    ) -> Result<TreeId> {
        let data = self
            .change
            .files
            .iter()
            .filter(|file| file.is_test && !is_code(file.path()));
        let mut edits: Vec<Edit> = data
            .map(|file| (file.path().to_owned(), file.change.after.clone()))
            .collect();
        for (file, code) in &self.files {
            if file.is_in_new_unit || file.is_deleted() {
                continue;
            }
            let in_file = tests.iter().filter(|test| test.may_be_in(file.path()));
            let text = match (
                &file.inline_tests,
                cut(code, &in_file.map(|test| test.own()).collect()),
            ) {
                (Some(inline), Some(cut)) => {
                    inline.old_code_with(&parse(file.path(), cut.text).await?)
                }
                (Some(inline), None) => inline.old_code_with_new_examples(),
                (None, Some(cut)) => cut.text,
                (None, None) => continue,
            };
            edits.push(repository.edit(file.path(), &text).await?);
        }
        repository.splice(&self.change.base, &edits).await
    }
}

/// The lines that a source file's examples gain, if its added lines open or hold an example by themselves.
async fn added_example_lines<'a>(
    repository: &Repository,
    tree: &TreeId,
    file: &'a ChangedFile,
) -> Result<Option<Vec<&'a Line>>> {
    let Some(language) = language_of(file.path()) else {
        return Ok(None);
    };
    if file
        .added_lines()
        .all(|line| language.example_lines(&line.text).is_empty())
    {
        return Ok(None);
    }
    let numbers = language.example_lines(&read_source(repository, tree, file.path()).await?);
    Ok(Some(
        file.added_lines()
            .filter(|line| numbers.contains(&line.number))
            .collect(),
    ))
}
