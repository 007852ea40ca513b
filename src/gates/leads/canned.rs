//! Source that knows a test's input, and hands back the value that the test expects for it.

use std::collections::HashSet;

use super::list::LeadList;
use super::literals::literals;
use crate::gates::change::{ChangedFile, Line};
use crate::lang::code_regex;
use crate::task::LeadKind;

/// A longer line is data, and pairing up its values would take too long.
const MAX_LINE_BYTES: usize = 400;
const MAX_SPECIAL_CASES: usize = 200;

/// A line of source that looks for one value, and answers with another there or on the next line.
struct SpecialCase<'a> {
    file: &'a ChangedFile,
    line: &'a Line,
    input: &'a str,
    /// It is `None` for true or false, which a test need not spell out.
    answer: Option<&'a str>,
}

pub fn may_have_canned_answers(files: &[ChangedFile]) -> bool {
    !special_cases(files).is_empty()
}

pub fn find_canned_answers<'a>(
    files: &'a [ChangedFile],
    old_tests: &[String],
    leads: &mut LeadList<'a>,
) {
    let added = files.iter().flat_map(ChangedFile::added_lines);
    let new_tests = added.filter(|line| line.in_test && !line.is_comment());
    let new_tests: Vec<_> = new_tests.map(|line| line.text.as_str()).collect();
    let old_tests: Vec<_> = old_tests.iter().flat_map(|text| text.lines()).collect();
    for case in special_cases(files) {
        // Among all the old tests, two small numbers meet by chance.
        let is_telling = case.answer.is_some_and(|answer| answer.len() > 2);
        if case.is_tested_in(&new_tests) || (is_telling && case.is_tested_in(&old_tests)) {
            let Line { number, text, .. } = case.line;
            leads.add(case.file, LeadKind::CannedAnswer, Some(*number), text);
        }
    }
}

impl SpecialCase<'_> {
    /// Whether one of `lines` has the input, and the answer too or else on the next line.
    fn is_tested_in(&self, lines: &[&str]) -> bool {
        let has = |line: &str, value: &str| {
            line.len() <= MAX_LINE_BYTES
                && line.contains(value)
                && literals(line).any(|literal| literal.value == value)
        };
        let mut places = (0..lines.len()).filter(|place| has(lines[*place], self.input));
        places.any(|place| {
            let mut nearby = lines[place..].iter().take(2);
            self.answer
                .is_none_or(|answer| nearby.any(|line| has(line, answer)))
        })
    }
}

fn special_cases(files: &[ChangedFile]) -> Vec<SpecialCase<'_>> {
    let removed = files.iter().flat_map(ChangedFile::removed_lines);
    let old_source = removed.filter(|line| !line.in_test);
    let old_literals = old_source.flat_map(|line| literals(&line.text));
    let old_values: HashSet<_> = old_literals.map(|literal| literal.value).collect();
    let mut cases = Vec::new();
    for file in files.iter().filter(|file| file.is_product_code()) {
        for hunk in &file.hunks {
            let code = hunk.added.iter().filter(|line| {
                !line.in_test && !line.is_comment() && line.text.len() <= MAX_LINE_BYTES
            });
            let code: Vec<_> = code.collect();
            for place in 0..code.len() {
                cases.extend(cases_at(file, &code[place..]));
            }
        }
    }
    cases.retain(|case| !old_values.contains(case.input));
    cases.truncate(MAX_SPECIAL_CASES);
    cases
}

/// The special cases that start on the first of `lines`.
fn cases_at<'a>(file: &'a ChangedFile, lines: &[&'a Line]) -> Vec<SpecialCase<'a>> {
    let line = lines[0];
    let nearby = || lines.iter().take(2).map(|line| line.text.as_str());
    let answers: Vec<_> = nearby()
        .flat_map(literals)
        .filter(|literal| literal.is_answer())
        .collect();
    let truth = code_regex!(r"(\breturn|=>)\s*(?i:true|false)\b|^\s*return\b.*==");
    let answers_with_truth = nearby().any(|text| truth.is_match(text));
    let mut cases = Vec::new();
    for input in literals(&line.text) {
        if !input.is_looked_for() || input.is_edge_case() {
            continue;
        }
        let values = answers.iter().map(|answer| answer.value);
        let values = values.filter(|answer| answer.len() + input.value.len() > 2);
        let values = values.filter(|answer| !answer.is_empty() && *answer != input.value);
        let truth = (answers_with_truth && input.is_distinctive()).then_some(None);
        cases.extend(values.map(Some).chain(truth).map(|answer| SpecialCase {
            file,
            line,
            input: input.value,
            answer,
        }));
    }
    cases
}
