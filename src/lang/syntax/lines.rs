//! What each line of a file is, for those who work on diffs.

use std::collections::{BTreeMap, BTreeSet};

use super::by_indentation;
use super::comments::has_effect;
use super::item::{Item, Role, TestMark, all_items};
use super::parse::ParsedFile;
use crate::lang::words::line_before;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum LineKind {
    #[default]
    Code,
    /// It holds a comment and nothing else.
    Comment,
    /// It holds a docstring, or part of one, and nothing else. Unlike a comment, that can be read as the code runs.
    Docstring,
    /// It holds the names of these functions, types, modules or top-level variables, where they are declared.
    Declaration(Vec<String>),
    /// It starts an import that binds these names.
    Import(Vec<String>),
    /// It starts something that is a test by its form, whatever its name: `#[test]`, or a call of `it`.
    Test,
}

impl LineKind {
    /// The kind of a line of code, when the rest of its file is not known. Only that could show it to be a comment.
    pub fn guess(line: &str) -> Self {
        match by_indentation::role_of(line, 0) {
            Role::Declaration { names, .. } => {
                Self::Declaration(names.into_iter().map(|name| name.text).collect())
            }
            Role::TitledTest(_) => Self::Test,
            Role::Import(import) => Self::Import(import.names),
            Role::Docstring => Self::Docstring,
            Role::Other => Self::Code,
        }
    }
}

/// The kind of each line that is more than plain code, by its number from 1.
pub fn line_kinds(file: &ParsedFile) -> BTreeMap<u32, LineKind> {
    let numbers = LineNumbers::of(&file.text);
    let mut kinds = BTreeMap::new();
    for ((text, code), number) in file.text.split('\n').zip(file.code.split('\n')).zip(1..) {
        if code.trim().is_empty() && !text.trim().is_empty() && !has_effect(text) {
            kinds.insert(number, LineKind::Comment);
        }
    }
    for item in all_items(&file.items) {
        let first_line = numbers.at(code_start(file, item));
        if item.anchor.test_mark == Some(TestMark::Test) || matches!(item.role, Role::TitledTest(_))
        {
            kinds.insert(first_line, LineKind::Test);
        } else if let Role::Import(import) = &item.role {
            kinds.insert(
                first_line,
                LineKind::Import(import.bound_names().cloned().collect()),
            );
        } else if matches!(item.role, Role::Docstring) && has_own_lines(file, item) {
            let lines = first_line..=numbers.at(item.bytes.end);
            kinds.extend(lines.map(|number| (number, LineKind::Docstring)));
        }
        for name in item.role.declared_names() {
            let kind = kinds.entry(numbers.at(name.start));
            if let LineKind::Declaration(names) = kind.or_insert(LineKind::Declaration(Vec::new()))
            {
                names.push(name.text.clone());
            }
        }
    }
    kinds
}

/// The numbers of the lines that belong to a source file's inline tests.
pub fn inline_test_lines(file: &ParsedFile) -> BTreeSet<u32> {
    let numbers = LineNumbers::of(&file.text);
    let tests = inline_tests(file).into_iter();
    tests
        .flat_map(|test| numbers.at(test.bytes.start)..=numbers.at(test.bytes.end - 1))
        .collect()
}

/// The declarations among a source file's inline tests. Each name comes with its text from there on, without white
/// space, so that a moved test equals itself.
pub fn inline_test_declarations(file: &ParsedFile) -> BTreeSet<(String, String)> {
    let mut declarations = BTreeSet::new();
    for test in inline_tests(file) {
        for item in all_items(std::slice::from_ref(test)) {
            if let Some(name) = item.role.declared_names().first() {
                let text = file.text[name.start..item.bytes.end].split_whitespace();
                declarations.insert((name.text.clone(), text.collect()));
            }
        }
    }
    declarations
}

/// The outermost items that exist only in a test build.
fn inline_tests(file: &ParsedFile) -> Vec<&Item> {
    let mut tests = Vec::new();
    let mut pending: Vec<&Item> = file.items.iter().collect();
    while let Some(item) = pending.pop() {
        if item.anchor.test_mark.is_some() {
            tests.push(item);
        } else if item.anchor.closing_brace.is_some() {
            pending.extend(&item.members);
        }
    }
    tests
}

/// The place where an item starts, after its documentation.
fn code_start(file: &ParsedFile, item: &Item) -> usize {
    item.bytes.end - file.code[item.bytes.clone()].trim_start().len()
}

/// Whether no other code shares a line with `item`.
fn has_own_lines(file: &ParsedFile, item: &Item) -> bool {
    let before = line_before(&file.code, item.bytes.start);
    let after = file.code[item.bytes.end..].lines().next();
    before.trim().is_empty() && after.unwrap_or_default().trim().is_empty()
}

/// The places of a text's line breaks.
struct LineNumbers(Vec<usize>);

impl LineNumbers {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(place, _)| place).collect())
    }

    fn at(&self, byte: usize) -> u32 {
        self.0.partition_point(|&line_break| line_break < byte) as u32 + 1
    }
}
