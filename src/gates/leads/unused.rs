//! New declarations that tests name and the product does not: a new part of its interface, or a helper never wired in.

use std::collections::{HashMap, HashSet};

use regex::Regex;

use super::list::LeadList;
use super::surroundings::Surroundings;
use crate::gates::change::ChangedFile;
use crate::lang::{code_regex, words};
use crate::task::LeadKind;

/// Only an added line can name what is new, so the change alone tells who does.
pub fn find_names_only_in_tests<'a>(
    files: &'a [ChangedFile],
    surroundings: &Surroundings,
    leads: &mut LeadList<'a>,
) {
    let removed = files.iter().flat_map(ChangedFile::removed_lines);
    let old_words: HashSet<_> = removed.flat_map(|line| words(&line.text)).collect();
    let mut in_tests = HashSet::new();
    let mut times_in_product: HashMap<&str, usize> = HashMap::new();
    for file in files {
        let tests = file.added_lines().filter(|line| line.in_test);
        in_tests.extend(tests.flat_map(|line| words(&line.text)));
        for word in added_code(file).flat_map(names_in) {
            *times_in_product.entry(word).or_default() += 1;
        }
    }
    for file in files {
        for line in file.added_lines().filter(|line| !line.in_test) {
            let only_for_tests = line.declared_names().iter().find(|name| {
                let name = name.as_str();
                times_in_product.get(name) == Some(&1)
                    && in_tests.contains(name)
                    && !old_words.contains(name)
            });
            let Some(name) = only_for_tests else {
                continue;
            };
            let kind = if is_unwired(name, file, &times_in_product, surroundings) {
                LeadKind::Unwired
            } else {
                LeadKind::OnlyTestsUse
            };
            leads.add(file, kind, Some(line.number), &line.text);
        }
    }
}

/// The added source of a file, without comments and docstrings, which may name what nothing uses.
fn added_code(file: &ChangedFile) -> impl Iterator<Item = &str> {
    let source = file.added_lines().filter(|line| !line.in_test);
    let code = source.filter(|line| !line.is_documentation());
    code.map(|line| line.text.as_str())
}

/// The words of `text`, but for those of a command's options: `--unique` is no use of a function `unique`.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    option_pattern().split(text).flat_map(words)
}

fn option_pattern() -> &'static Regex {
    code_regex!(r"\B--[a-z][\w-]+")
}

/// Whether `name` can hardly be a new part of the interface. The task does not name it, and it is private, or the task
/// is about an option that its file adds, or about a function that the change leaves alone.
fn is_unwired(
    name: &str,
    file: &ChangedFile,
    in_change: &HashMap<&str, usize>,
    surroundings: &Surroundings,
) -> bool {
    let parameters = surroundings.parameters.iter().flat_map(|(_, all)| all);
    let functions: HashSet<_> = parameters.map(|one| one.function.as_str()).collect();
    let asked: HashSet<_> = names_in(surroundings.asked).collect();
    if asked.contains(name) {
        return false;
    }
    let is_private = name.starts_with('_') && !name.ends_with("__");
    let mut subjects = functions.intersection(&asked).peekable();
    is_private
        || adds_asked_option(file, surroundings.asked)
        || (subjects.peek().is_some() && subjects.all(|old| !in_change.contains_key(old)))
}

fn adds_asked_option(file: &ChangedFile, asked: &str) -> bool {
    let mut options = option_pattern().find_iter(asked);
    options.any(|option| added_code(file).any(|line| line.contains(option.as_str())))
}
