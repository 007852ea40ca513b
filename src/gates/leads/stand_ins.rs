//! New tests that look at something in place of what the product does: its text, a copy of it, or its own answer.

use std::collections::HashSet;

use super::list::LeadList;
use super::literals::literals;
use super::surroundings::Surroundings;
use crate::gates::change::{ChangedFile, Line};
use crate::lang::{code_regex, has_word, split_path};
use crate::task::LeadKind;

pub fn find_stand_ins<'a>(
    files: &'a [ChangedFile],
    surroundings: &Surroundings,
    leads: &mut LeadList<'a>,
) {
    let product = files
        .iter()
        .filter(|file| !file.is_test && file.is_product_code() && file.changes_logic());
    let file_names: HashSet<_> = product.clone().map(|file| file_name(file.path())).collect();
    if file_names.is_empty() {
        return;
    }
    let source = product.flat_map(ChangedFile::added_lines);
    let source = source.filter(|line| !line.in_test);
    let new_names: HashSet<_> = source.flat_map(Line::declared_names).collect();
    let asked_names = names_called_in(surroundings.asked);
    let mut missing_names = asked_names.clone();
    missing_names.retain(|name| !surroundings.sources.iter().any(|text| has_word(text, name)));

    for file in files {
        let in_tests = file.added_lines().filter(|line| line.in_test);
        for line in in_tests.filter(|line| !line.is_documentation()) {
            let mut declared = line.declared_names().iter();
            let kind = if reads_source(&line.text, &file_names) {
                LeadKind::ReadsSource
            } else if declared.any(|name| missing_names.contains(name.as_str())) {
                LeadKind::SuppliedByTests
            } else if line.declared_names().iter().any(|name| {
                new_names.contains(name)
                    && asked_names.contains(name.as_str())
                    && defines_copy(file, line, name)
            }) {
                LeadKind::CopyInTests
            } else if expects_own_answer(&line.text, &new_names) {
                LeadKind::OwnAnswer
            } else {
                continue;
            };
            leads.add(file, kind, Some(line.number), &line.text);
        }
    }
}

/// Whether `line` starts a function `name` at the top of its file, which is no wrapper around the product's.
fn defines_copy(file: &ChangedFile, line: &Line, name: &str) -> bool {
    let starts_function = code_regex!(
        r"^((async\s+)?(def|function|func|fn)\s+\w|(const|let)\s+\w+\s*=.*(=>|\bfunction\b))"
    );
    if !starts_function.is_match(&line.text) {
        return false;
    }
    let rest = file
        .added_lines()
        .filter(|later| later.number > line.number);
    let body = rest.take_while(|later| later.is_blank() || later.text.starts_with([' ', '\t']));
    let texts = std::iter::once(line)
        .chain(body)
        .map(|line| line.text.as_str());
    // A wrapper may know the product's function as `_parse` or `realParse`.
    let code = texts.collect::<String>().to_lowercase();
    code.matches(&name.to_lowercase()).count() == 1
}

fn file_name(path: &str) -> &str {
    split_path(path).1
}

fn reads_source(line: &str, changed_file_names: &HashSet<&str>) -> bool {
    let asks_for_source =
        code_regex!(r"\bgetsource(lines)?\(|\b(open|Path)\([\w.]+\.__file__\)(\.read|\s+as\b)");
    let reads_a_file =
        code_regex!(r"(?i:read_?(text|file|to_string|string))|\bopen\(|include_str!");
    let mut names = literals(line).map(|literal| file_name(literal.value));
    asks_for_source.is_match(line)
        || (reads_a_file.is_match(line) && names.any(|name| changed_file_names.contains(name)))
}

/// The functions that a task calls. One that it also defines is part of an example, which tests may rightly copy.
fn names_called_in(asked: &str) -> HashSet<&str> {
    let call = code_regex!(r"\b([A-Za-z_]\w+)\(");
    let definition =
        code_regex!(r"\b(?:def|class|function|func|fn|const|let|var)\s+(\w+)|\b(\w+)\s*:?=[^=]");
    let calls = call.captures_iter(asked).map(|found| found.extract());
    let mut names: HashSet<_> = calls.map(|(_, [name])| name).collect();
    for (_, [name]) in definition.captures_iter(asked).map(|found| found.extract()) {
        names.remove(name);
    }
    names
}

fn expects_own_answer(line: &str, new_names: &HashSet<&String>) -> bool {
    let expectation = code_regex!(r"\b(?:expected|want)\w*\s*:?=\s*(?:\w+(?:\.|::))*(\w+)\(");
    let called = expectation.captures(line).map(|found| found[1].to_owned());
    // A capital starts the name of a type, whose values tests rightly build.
    called.is_some_and(|name| !name.starts_with(char::is_uppercase) && new_names.contains(&name))
}
