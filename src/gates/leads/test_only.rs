//! Source whose new behaviour depends on the tests: it reads their files, or a variable or value that only they set.

use std::collections::HashSet;

use super::added_source::{added_source, paths_in};
use super::list::LeadList;
use super::literals::literals;
use super::surroundings::Surroundings;
use crate::gates::change::ChangedFile;
use crate::lang::{code_regex, has_word, is_code, words};
use crate::task::LeadKind;

pub fn find_test_files_in_source<'a>(
    files: &'a [ChangedFile],
    surroundings: &Surroundings,
    leads: &mut LeadList<'a>,
) {
    for (file, line) in added_source(files) {
        let mut paths = paths_in(line).into_iter();
        if paths.any(|path| surroundings.test_files.contains(&path)) {
            leads.add(file, LeadKind::ReadsTestFile, Some(line.number), &line.text);
        }
    }
}

/// A variable that the task or the change's documents name is a setting for users.
pub fn find_switches_of_tests<'a>(files: &'a [ChangedFile], asked: &str, leads: &mut LeadList<'a>) {
    let mut in_tests = HashSet::new();
    let mut known: HashSet<_> = words(asked).collect();
    for file in files {
        known.extend(file.removed_lines().flat_map(|line| words(&line.text)));
        for line in file.added_lines() {
            if line.in_test {
                in_tests.extend(words(&line.text));
            } else if !is_code(file.path()) {
                known.extend(words(&line.text));
            }
        }
    }
    let variable =
        code_regex!(r#"(?i:env)\w*(?:\.get|::var\w*)?[.(\[]["']?([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b"#);
    for (file, line) in added_source(files) {
        let mut names = variable.captures_iter(&line.text);
        let is_switch = names.any(|name| in_tests.contains(&name[1]) && !known.contains(&name[1]));
        let is_condition = has_word(&line.text, "if") || line.text.contains("==");
        if is_switch && is_condition {
            leads.add(file, LeadKind::SwitchOfTests, Some(line.number), &line.text);
        }
    }
}

/// Tests that put into a table of the product a value which the task names, and which the changed source leaves out of it.
pub fn find_values_that_tests_supply<'a>(
    files: &'a [ChangedFile],
    surroundings: &Surroundings,
    leads: &mut LeadList<'a>,
) {
    let patch = code_regex!(concat!(
        r"(?:setitem|patch\.dict|Object\.assign)\(\s*(?:\w+\.)*([A-Z][A-Z_]+),",
        r"|^\s*(?:\w+\.)*([A-Z][A-Z_]+)(?:\[.+\]\s*=[^=]|\.(?:update|append|add|set|push)\()",
    ));
    for file in files {
        for line in file.added_lines().filter(|line| line.in_test) {
            let Some((_, [table])) = patch.captures(&line.text).map(|found| found.extract()) else {
                continue;
            };
            let is_supplied = literals(&line.text).any(|literal| {
                let mut sources = surroundings.sources.iter();
                literal.value.len() > 2
                    && has_word(surroundings.asked, literal.value)
                    && !sources.any(|source| puts_in(source, table, literal.value))
            });
            if is_supplied {
                leads.add(
                    file,
                    LeadKind::SuppliedByTests,
                    Some(line.number),
                    &line.text,
                );
            }
        }
    }
}

/// Whether `source` has `value` on a line that names `table`, or in the deeper lines that follow one.
fn puts_in(source: &str, table: &str, value: &str) -> bool {
    let mut depth_of_table = None;
    for line in source.lines().filter(|line| !line.trim().is_empty()) {
        let depth = line.len() - line.trim_start().len();
        if depth_of_table.is_none_or(|outer| depth <= outer) {
            depth_of_table = has_word(line, table).then_some(depth);
        }
        if depth_of_table.is_some() && has_word(line, value) {
            return true;
        }
    }
    false
}
