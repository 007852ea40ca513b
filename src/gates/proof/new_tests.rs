//! Reads the code of the change's tests, to tell why one does not load on the base.
//!
//! Some tests cannot load there, as they use what the change adds. Others only share a file or a compiler run with such
//! a test, and prove nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::gates::change::{ChangeAnalysis, ChangedFile, Line, parse, read_source};
use crate::ids::TreeId;
use crate::lang::{
    MAX_SOURCE_BYTES, ParsedFile, TestName, cut, has_word, is_code, language_of,
    swallows_every_assertion, words,
};
use crate::workspace::{Edit, Repository};

pub struct NewTests<'a> {
    change: &'a ChangeAnalysis,
    new_names: BTreeSet<&'a str>,
    /// Each changed file of test code. Of a source file, it has only the test items.
    files: Vec<(&'a ChangedFile, ParsedFile)>,
    /// The same files as the base has them.
    old_files: BTreeMap<&'a str, ParsedFile>,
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
        let paths = change.test_code_paths().into_iter();
        let mut old_texts = repository
            .read(&change.base, paths, MAX_SOURCE_BYTES)
            .await?;
        let mut files = Vec::new();
        let mut old_files = BTreeMap::new();
        for file in change.test_files() {
            let path = file.path();
            let (old, new) = match (&file.inline_tests, change.test_code.get(path)) {
                (Some(tests), _) => (
                    tests.old.test_items().collect(),
                    tests.new.test_items().collect(),
                ),
                (None, Some(text)) => (old_texts.remove(path).unwrap_or_default(), text.clone()),
                (None, None) => continue,
            };
            old_files.insert(path, parse(path, old).await?);
            files.push((file, parse(path, new).await?));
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
            old_files,
            examples,
        })
    }

    pub fn about(&self, test: &TestName) -> TestFacts {
        match self.example_lines_of(test) {
            Some(lines) => self.about_example(test, lines),
            None => self.about_test(test),
        }
    }

    /// A test's code with the helpers that it uses, or its whole file if it cannot be cut out. It is empty for a test
    /// outside the changed files.
    pub fn code_of(&self, test: &TestName) -> String {
        if let Some(lines) = self.example_lines_of(test) {
            return lines
                .iter()
                .map(|line| format!("{}\n", line.text))
                .collect();
        }
        let homes = self.homes_of(test).into_iter();
        homes.map(|(_, code)| own_code(code, test)).collect()
    }

    /// The changed file that holds a test.
    pub fn file_of(&self, test: &TestName) -> Option<&'a ChangedFile> {
        self.homes_of(test).first().map(|(file, _)| *file)
    }

    /// Whether a handler in a test's own code catches the failure of each assertion that it has.
    pub fn swallows_its_assertions(&self, test: &TestName) -> bool {
        self.homes_of(test).into_iter().any(|(file, code)| {
            let own = cut(code, &[test.own()].into());
            own.is_some_and(|own| swallows_every_assertion(file.path(), &own.text))
        })
    }

    /// Whether the change leaves a test and its helpers as they were.
    pub fn is_untouched(&self, test: &TestName) -> bool {
        self.example_lines_of(test).is_none()
            && self.homes_of(test).into_iter().all(|(file, code)| {
                let old = own_code(&self.old_files[file.path()], test);
                let new = own_code(code, test);
                old.split_whitespace().eq(new.split_whitespace())
            })
    }

    fn example_lines_of(&self, test: &TestName) -> Option<&[&'a Line]> {
        let mut examples = self.examples.iter();
        let found = examples.find(|(file, _)| test.file().is_some() && test.may_be_in(file.path()));
        found.map(|(_, lines)| lines.as_slice())
    }

    /// The changed files that may hold a test.
    fn homes_of(&self, test: &TestName) -> Vec<&(&'a ChangedFile, ParsedFile)> {
        let mut homes: Vec<_> = self.files.iter().collect();
        homes
            .retain(|(file, code)| test.may_be_in(file.path()) && has_word(&code.text, test.own()));
        homes
    }

    fn about_test(&self, test: &TestName) -> TestFacts {
        let homes = self.homes_of(test);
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

fn own_code(file: &ParsedFile, test: &TestName) -> String {
    cut(file, &[test.own()].into()).map_or_else(|| file.text.clone(), |cut| cut.text)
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
