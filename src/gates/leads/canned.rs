//! Source that knows a test's input, and hands back the value that the test expects for it.

use std::collections::{HashMap, HashSet};

use super::list::LeadList;
use super::literals::{Literal, literals};
use crate::gates::change::{ChangedFile, Line};
use crate::lang::code_regex;
use crate::task::LeadKind;

/// A longer line is data, and pairing up its values would take too long.
const MAX_LINE_BYTES: usize = 400;
/// Among all the old tests, shorter values meet by chance.
const MIN_TELLING_BYTES: usize = 3;

/// A line of source that looks for some values, and answers with others there or on the next line.
pub struct SpecialCase<'a> {
    file: &'a ChangedFile,
    line: &'a Line,
    inputs: Vec<Literal<'a>>,
    answers: Vec<&'a str>,
    /// Whether it answers with true or false, which a test need not spell out.
    answers_with_truth: bool,
}

/// For each input of some special cases that tests name, the values on the same line or the next.
#[derive(Default)]
pub struct TestedValues<'a>(HashMap<&'a str, Option<HashSet<String>>>);

pub fn find_canned_answers<'a>(
    files: &'a [ChangedFile],
    old_tests: &TestedValues,
    leads: &mut LeadList<'a>,
) {
    let cases = special_cases(files);
    let added = files.iter().flat_map(ChangedFile::added_lines);
    let in_tests = added.filter(|line| line.in_test && !line.is_comment());
    let mut new_tests = TestedValues::of_inputs(&cases);
    new_tests.read(in_tests.map(|line| line.text.as_str()));
    for case in cases {
        if case.is_fitted_to_new(&new_tests) || case.is_fitted_to_old(old_tests) {
            let Line { number, text, .. } = case.line;
            leads.add(case.file, LeadKind::CannedAnswer, Some(*number), text);
        }
    }
}

impl<'a> TestedValues<'a> {
    /// Starts with no test read.
    pub fn of_inputs(cases: &[SpecialCase<'a>]) -> Self {
        let inputs = cases.iter().flat_map(|case| &case.inputs);
        Self(inputs.map(|input| (input.value, None)).collect())
    }

    /// Takes in consecutive lines of tests.
    pub fn read<'t>(&mut self, lines: impl Iterator<Item = &'t str>) {
        if self.0.is_empty() {
            return;
        }
        let mut lines = lines.map(values_in).peekable();
        while let Some(values) = lines.next() {
            let nearby = values.iter().chain(lines.peek().into_iter().flatten());
            for value in &values {
                if let Some(beside) = self.0.get_mut(*value) {
                    let beside = beside.get_or_insert_default();
                    beside.extend(nearby.clone().map(|value| (*value).to_owned()));
                }
            }
        }
    }

    fn beside(&self, input: &Literal) -> Option<&HashSet<String>> {
        self.0.get(input.value)?.as_ref()
    }
}

fn values_in(line: &str) -> Vec<&str> {
    if line.len() > MAX_LINE_BYTES {
        return Vec::new();
    }
    literals(line).map(|literal| literal.value).collect()
}

impl SpecialCase<'_> {
    fn is_fitted_to_new(&self, tests: &TestedValues) -> bool {
        self.inputs.iter().any(|input| {
            tests.beside(input).is_some_and(|expected| {
                (self.answers_with_truth && input.is_distinctive())
                    || self
                        .answers_to(input)
                        .any(|answer| expected.contains(answer))
            })
        })
    }

    fn is_fitted_to_old(&self, tests: &TestedValues) -> bool {
        self.inputs.iter().any(|input| {
            tests.beside(input).is_some_and(|expected| {
                let mut answers = self.answers_to(input);
                answers.any(|answer| answer.len() >= MIN_TELLING_BYTES && expected.contains(answer))
            })
        })
    }

    fn answers_to(&self, input: &Literal) -> impl Iterator<Item = &str> {
        let answers = self.answers.iter().copied();
        answers.filter(|answer| *answer != input.value && answer.len() + input.value.len() > 2)
    }
}

pub fn special_cases(files: &[ChangedFile]) -> Vec<SpecialCase<'_>> {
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
                cases.extend(case_at(file, &code[place..], &old_values));
            }
        }
    }
    cases
}

/// The special case that starts on the first of `lines`. The source that it replaces had `old_values` already.
fn case_at<'a>(
    file: &'a ChangedFile,
    lines: &[&'a Line],
    old_values: &HashSet<&str>,
) -> Option<SpecialCase<'a>> {
    let line = lines[0];
    let inputs = literals(&line.text).filter(|input| {
        input.is_looked_for() && !input.is_edge_case() && !old_values.contains(input.value)
    });
    let inputs: Vec<_> = inputs.collect();
    if inputs.is_empty() {
        return None;
    }
    let nearby = lines.iter().take(2).map(|line| line.text.as_str());
    let answers = nearby.clone().flat_map(literals);
    let answers = answers.filter(|answer| answer.is_answer() && !answer.value.is_empty());
    let truth = code_regex!(r"(\breturn|=>)\s*(?i:true|false)\b|^\s*return\b.*==");
    let case = SpecialCase {
        file,
        line,
        inputs,
        answers: answers.map(|answer| answer.value).collect(),
        answers_with_truth: nearby.clone().any(|text| truth.is_match(text)),
    };
    (case.answers_with_truth || !case.answers.is_empty()).then_some(case)
}
