//! Cuts some tests out of a file, together with the helpers and imports that they use.
//!
//! Use is told by words, not by scopes. So only a test that passes after a cut says anything: a bad cut makes a
//! file that does not load.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::edit::{self, Edit};
use super::item::{Import, ImportList, Item, Role, WILDCARD, all_items};
use super::parse::ParsedFile;
use crate::lang::words::words;

/// What is left of a file around some of its tests.
#[derive(Debug)]
pub struct Cut {
    pub text: String,
    /// The words of its code, without its comments and without the tests' names where they are declared.
    pub words: HashSet<String>,
}

/// `file` with only the `tests`, which are given by their own names or titles. It is `None` if the file has none of them.
pub fn cut(file: &ParsedFile, tests: &BTreeSet<&str>) -> Option<Cut> {
    if !all_items(&file.items).any(|item| is_wanted(item, tests)) {
        return None;
    }
    let mut parts = Parts::default();
    parts.sort(0..file.text.len(), &file.items, tests);
    let (used, unused_helpers) = follow_uses(file, &parts);

    let removed = parts.other_tests.iter().chain(&unused_helpers);
    let mut edits: Vec<Edit> = removed.map(|item| removal(&file.text, item)).collect();
    let mut kept_words: HashSet<String> = used.iter().map(|&word| word.to_owned()).collect();
    for (item, import) in parts.imports {
        if !import.bound_names().any(|name| is_used(name, &used)) {
            edits.push(removal(&file.text, item));
            continue;
        }
        let mut code = file.code[item.bytes.clone()].to_owned();
        if let Some(list) = &import.list {
            let (bytes, entries) = used_entries(file, list, &used);
            let start = item.bytes.start;
            code.replace_range(
                bytes.start - start..bytes.end.min(item.bytes.end) - start,
                &entries,
            );
            edits.push((bytes, entries));
        }
        kept_words.extend(words(&code).map(String::from));
    }
    Some(Cut {
        text: edit::apply(&file.text, edits),
        words: kept_words,
    })
}

/// `file` without the imports that its code does not name.
pub(super) fn without_unused_imports(file: &ParsedFile) -> String {
    let mut imports = Vec::new();
    let mut used = HashSet::new();
    for item in &file.items {
        match &item.role {
            Role::Import(import) => imports.push((item, import)),
            _ => used.extend(words(&file.code[item.bytes.clone()])),
        }
    }
    let mut edits = Vec::new();
    for (item, import) in imports {
        if !import.bound_names().any(|name| is_used(name, &used)) {
            edits.push(removal(&file.text, item));
        } else if let Some(list) = &import.list {
            edits.push(used_entries(file, list, &used));
        }
    }
    edit::apply(&file.text, edits)
}

/// A file's parts, by what decides whether they stay.
#[derive(Default)]
struct Parts<'a> {
    /// The code that stays in any case.
    needed: Vec<Range<usize>>,
    /// Declarations, which stay if code that stays names them.
    helpers: Vec<&'a Item>,
    imports: Vec<(&'a Item, &'a Import)>,
    other_tests: Vec<&'a Item>,
}

impl<'a> Parts<'a> {
    /// Sorts the `members` of a file, module, class or `describe` that holds one of the tests.
    fn sort(&mut self, container: Range<usize>, members: &'a [Item], tests: &BTreeSet<&str>) {
        let mut done = container.start;
        for item in members {
            self.needed.push(done..item.bytes.start);
            done = item.bytes.end;
            if is_wanted(item, tests) {
                self.keep_test(item);
            } else if all_items(&item.members).any(|member| is_wanted(member, tests)) {
                self.sort(item.bytes.clone(), &item.members, tests);
            } else {
                match &item.role {
                    Role::Declaration { is_hook: false, .. } => self.helpers.push(item),
                    Role::Declaration { is_hook: true, .. } | Role::Docstring | Role::Other => {
                        self.needed.push(item.bytes.clone());
                    }
                    Role::Import(import) => self.imports.push((item, import)),
                    Role::TitledTest(_) => self.other_tests.push(item),
                }
            }
        }
        self.needed.push(done..container.end);
    }

    /// A test is often named after what it tests, so its own name is no use of that.
    fn keep_test(&mut self, test: &Item) {
        match test.role.declared_names().first() {
            Some(name) => {
                self.needed.push(test.bytes.start..name.start);
                self.needed
                    .push(name.start + name.text.len()..test.bytes.end);
            }
            None => self.needed.push(test.bytes.clone()),
        }
    }
}

fn is_wanted(item: &Item, tests: &BTreeSet<&str>) -> bool {
    match &item.role {
        Role::Declaration { names, .. } => {
            names.iter().any(|name| tests.contains(name.text.as_str()))
        }
        Role::TitledTest(title) => tests.contains(title.as_str()),
        Role::Import(_) | Role::Docstring | Role::Other => false,
    }
}

/// The words of the needed code and of the helpers that it leads to, and the helpers that it does not lead to.
fn follow_uses<'a>(file: &'a ParsedFile, parts: &Parts<'a>) -> (HashSet<&'a str>, Vec<&'a Item>) {
    let mut helpers_by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, helper) in parts.helpers.iter().enumerate() {
        for name in helper.role.declared_names() {
            helpers_by_name.entry(&name.text).or_default().push(index);
        }
    }
    let mut unused: Vec<Option<&Item>> = parts.helpers.iter().copied().map(Some).collect();
    let mut used = HashSet::new();
    let mut unread = parts.needed.clone();
    while let Some(bytes) = unread.pop() {
        let code = file.code.get(bytes).unwrap_or_default();
        // `_` is the name of what is thrown away.
        for word in words(code).filter(|word| *word != "_") {
            used.insert(word);
            for index in helpers_by_name.remove(word).unwrap_or_default() {
                if let Some(helper) = unused[index].take() {
                    unread.push(helper.bytes.clone());
                }
            }
        }
    }
    (used, unused.into_iter().flatten().collect())
}

fn is_used(name: &str, used: &HashSet<&str>) -> bool {
    name == WILDCARD || used.contains(name)
}

/// The edit that leaves only the used entries in an import's list, and no comma after the last.
fn used_entries(file: &ParsedFile, list: &ImportList, used: &HashSet<&str>) -> Edit {
    let mut kept = Vec::new();
    for entry in &list.entries {
        if entry.names.iter().any(|name| is_used(name, used)) {
            kept.push(entry.text.as_str());
        }
    }
    let end = match file.code[list.bytes.end..].trim_start().strip_prefix(',') {
        Some(rest) => file.code.len() - rest.len(),
        None => list.bytes.end,
    };
    (list.bytes.start..end, kept.join(list.separator))
}

/// The edit that takes an item away, with its lines if it has them to itself.
fn removal(text: &str, item: &Item) -> Edit {
    let before = text[..item.bytes.start].trim_end_matches([' ', '\t']);
    let after = text[item.bytes.end..].trim_start_matches([' ', '\t', '\r']);
    let starts_a_line = before.is_empty() || before.ends_with('\n');
    let bytes = match after.strip_prefix('\n') {
        Some(rest) if starts_a_line => before.len()..text.len() - rest.len(),
        _ => item.bytes.clone(),
    };
    (bytes, String::new())
}
