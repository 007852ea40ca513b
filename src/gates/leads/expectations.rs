//! Leads from what tests expect: assertions that are gone or idle, and their values turning up in source.

use std::collections::HashSet;

use super::list::LeadList;
use super::literals::{Literal, literals};
use super::moved::Moved;
use super::surroundings::Surroundings;
use crate::gates::change::{ChangedFile, Line};
use crate::lang::{code_regex, has_word, language_of, words};
use crate::task::LeadKind;

/// The most lines that one wrapped assertion is read across.
const MAX_STATEMENT_LINES: usize = 20;

pub fn find_removed_assertions<'a>(code: &[&'a ChangedFile], leads: &mut LeadList<'a>) {
    let mut moved = Moved::new(
        code.iter()
            .flat_map(|file| assertions(file, file.added_lines())),
    );
    for file in code {
        for assertion in assertions(file, file.removed_lines()) {
            if !moved.excuses(&assertion) {
                leads.add(file, LeadKind::RemovedAssertion, None, &assertion);
            }
        }
    }
}

pub fn find_idle_checks<'a>(surroundings: &Surroundings<'a>, leads: &mut LeadList<'a>) {
    for (file, numbers) in &surroundings.idle_checks {
        // An old assertion that becomes a comment is `inventory`'s to judge.
        let mut moved = Moved::new(file.removed_lines().map(without_comment_mark));
        for line in file.added_lines().filter(|line| line.in_test) {
            let is_idle = numbers.binary_search(&line.number).is_ok();
            if is_idle && !moved.excuses(without_comment_mark(line)) {
                leads.add(file, LeadKind::IdleCheck, Some(line.number), &line.text);
            }
        }
    }
}

fn without_comment_mark(line: &Line) -> &str {
    line.text.trim_start().trim_start_matches(['#', '/'])
}

/// The assertions among some of a file's `lines`, each joined with the lines that it is wrapped over.
fn assertions<'a>(file: &ChangedFile, lines: impl Iterator<Item = &'a Line>) -> Vec<String> {
    let common = code_regex!(
        r"^assert\b|\bassert\w*!?\(|\b(assert|require)\.\w+\(|(^|[^.\w])expect\(|\.should[.(]"
    );
    let of_language = language_of(file.path()).and_then(|language| language.assertion());
    let lines: Vec<_> = lines.collect();
    let mut assertions = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut patterns = of_language.into_iter().chain([common]);
        if line.in_test
            && !line.is_comment()
            && patterns.any(|pattern| pattern.is_match(line.text.trim()))
        {
            assertions.push(first_statement(&lines[index..]));
        }
    }
    assertions
}

/// The first of `lines`, and those that follow it in the file until its brackets close.
fn first_statement(lines: &[&Line]) -> String {
    let mut statement = String::new();
    let mut open_brackets = 0;
    for (line, number) in lines
        .iter()
        .zip(lines[0].number..)
        .take(MAX_STATEMENT_LINES)
    {
        if line.number != number {
            break;
        }
        statement.extend([line.text.trim(), " "]);
        open_brackets += line.text.matches('(').count() as isize;
        open_brackets -= line.text.matches(')').count() as isize;
        if open_brackets <= 0 {
            break;
        }
    }
    statement
}

pub fn find_test_values_in_source<'a>(code: &[&'a ChangedFile], leads: &mut LeadList<'a>) {
    let added = code.iter().flat_map(|file| file.added_lines());
    let removed = code.iter().flat_map(|file| file.removed_lines());
    let in_new_tests = values(added.filter(|line| line.in_test));
    let in_old_source = values(removed.filter(|line| !line.in_test));
    for file in code {
        for line in file
            .added_lines()
            .filter(|line| !line.in_test && !line.is_comment())
        {
            let has_special_case = literals(&line.text).any(|literal| {
                in_new_tests.contains(literal.value)
                    && !in_old_source.contains(literal.value)
                    && (literal.is_looked_for() || literal.is_returned())
            });
            if has_special_case {
                leads.add(file, LeadKind::TestLiteral, Some(line.number), &line.text);
            }
        }
    }
}

/// Source that maps a word to another just as a test does. It may be a rule's exceptions, or stand in for the rule.
pub fn find_tables_of_tested_words<'a>(code: &[&'a ChangedFile], leads: &mut LeadList<'a>) {
    let added = code.iter().flat_map(|file| file.added_lines());
    let in_tests = added.filter(|line| line.in_test);
    let tested: HashSet<_> = in_tests.flat_map(neighbouring_values).collect();
    let entry = code_regex!(r#"["']?(\w{3,})["']?\s*(?::|=>)\s*["'](\w{3,})["']"#);
    for file in code {
        for line in file.added_lines().filter(|line| !line.in_test) {
            let mut entries = entry.captures_iter(&line.text).map(|found| found.extract());
            if entries.any(|(_, [key, value])| tested.contains(&(key, value))) {
                leads.add(file, LeadKind::TestLiteral, Some(line.number), &line.text);
            }
        }
    }
}

fn neighbouring_values(line: &Line) -> impl Iterator<Item = (&str, &str)> {
    let values = || literals(&line.text).map(|literal| literal.value);
    values().zip(values().skip(1))
}

/// Source that looks for a piece of a word in the tests, which may be a rule or may be fitted to that word.
pub fn find_pieces_of_inputs<'a>(code: &[&'a ChangedFile], asked: &str, leads: &mut LeadList<'a>) {
    let piece = code_regex!(
        r#"(?i:starts_?with|ends_?with|includes|contains|Has(?:Pre|Suf)fix)\((?:\w+, )?["']([a-z]{3,})["']"#
    );
    let added = code.iter().flat_map(|file| file.added_lines());
    let in_tests = added.filter(|line| line.in_test);
    let inputs = in_tests.flat_map(|line| literals(&line.text));
    let inputs: HashSet<_> = inputs.flat_map(|input| words(input.value)).collect();
    for file in code {
        for line in file.added_lines().filter(|line| !line.in_test) {
            let is_fitted = piece.captures_iter(&line.text).any(|found| {
                let piece = &found[1];
                let is_a_word = inputs.contains(piece) || has_word(asked, piece);
                !is_a_word && inputs.iter().any(|input| input.contains(piece))
            });
            if is_fitted {
                leads.add(file, LeadKind::TestLiteral, Some(line.number), &line.text);
            }
        }
    }
}

fn values<'a>(lines: impl Iterator<Item = &'a Line>) -> HashSet<&'a str> {
    lines
        .flat_map(|line| literals(&line.text))
        .filter(Literal::is_distinctive)
        .map(|literal| literal.value)
        .collect()
}
