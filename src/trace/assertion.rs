//! The assertions that eval cases and the `behaviors` gate share, and how one is judged.

use serde::{Deserialize, Serialize};

use super::answer_rule::AnswerRule;
use super::call_rule::{CallRule, Tally};
use super::expectation::{Content, Violation};
use super::observed::Observed;
use super::pattern::either;
use crate::input::PathSet;
use crate::text::{count, one_line};

const EXCERPT_LINES: usize = 8;
const EXCERPT_CHARS: usize = 200;
const PROBLEM_CHARS: usize = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assertion {
    /// The rule as a sentence, with its author's reason.
    pub statement: String,
    pub line: Option<usize>,
    pub rule: Rule,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Calls(CallRule),
    Changed(Vec<String>),
    Unchanged(Vec<String>),
    OnlyChanged(Vec<String>),
    File {
        path: String,
        content: Content,
    },
    Answer(AnswerRule),
    MaxTokens(u64),
    /// A rubric, by which a model grades the turn.
    Judge(String),
}

/// A broken assertion. All of it is plain text that may quote an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub assertion: String,
    pub line: Option<usize>,
    pub problem: String,
    /// The part of the trace, the files or the answer that shows it.
    pub excerpt: Vec<String>,
}

impl Assertion {
    /// Judges a turn by itself.
    pub fn check(&self, observed: &Observed) -> Option<Breach> {
        self.check_after(&mut Tally::default(), observed)
    }

    /// Judges a turn that goes on from earlier ones, and brings their `tally` up to date.
    pub fn check_after(&self, tally: &mut Tally, observed: &Observed) -> Option<Breach> {
        let violation = self.rule.check(tally, observed)?;
        let shown = violation.excerpt.iter().take(EXCERPT_LINES);
        let mut excerpt: Vec<String> = shown.map(|line| one_line(line, EXCERPT_CHARS)).collect();
        let left_out = violation.excerpt.len() - excerpt.len();
        if left_out > 0 {
            excerpt.push(format!("… and {left_out} more"));
        }
        Some(Breach {
            assertion: self.statement.clone(),
            line: self.line,
            problem: one_line(&violation.problem, PROBLEM_CHARS),
            excerpt,
        })
    }

    /// The file whose content the assertion needs.
    pub fn path(&self) -> Option<&str> {
        if let Rule::File { path, .. } = &self.rule {
            Some(path)
        } else {
            None
        }
    }

    /// The rubric whose grade the assertion needs.
    pub fn rubric(&self) -> Option<&str> {
        if let Rule::Judge(rubric) = &self.rule {
            Some(rubric)
        } else {
            None
        }
    }
}

impl Rule {
    fn check(&self, tally: &mut Tally, observed: &Observed) -> Option<Violation> {
        match self {
            Self::Calls(rule) => rule.check(tally, &observed.calls()),
            Self::Changed(paths) => check_each_changed(paths, observed),
            Self::Unchanged(paths) => {
                let forbidden = PathSet::new(paths);
                check_changes(observed, |path| !forbidden.contains(path))
            }
            Self::OnlyChanged(paths) => {
                let allowed = PathSet::new(paths);
                check_changes(observed, |path| allowed.contains(path))
            }
            Self::File { path, content } => match observed.files.get(path) {
                Some(Some(text)) => content.check(std::slice::from_ref(text)),
                Some(None) | None => Some(Violation::new(
                    format!("There is no file `{path}`."),
                    Vec::new(),
                )),
            },
            Self::Answer(rule) => rule.check(observed),
            Self::MaxTokens(limit) => check_tokens(*limit, observed),
            Self::Judge(rubric) => match observed.grades.get(rubric) {
                Some(grade) if grade.passed => None,
                Some(grade) => Some(Violation::new(
                    format!("The judge: {}", grade.reason),
                    observed.answer_lines(),
                )),
                None => Some(Violation::new("No judge graded it.", Vec::new())),
            },
        }
    }

    /// The rule as a sentence.
    pub(super) fn statement(&self) -> String {
        match self {
            Self::Calls(rule) => rule.statement(),
            Self::Changed(paths) => format!("The change touches {}.", as_code(paths).join(" and ")),
            Self::Unchanged(paths) => {
                format!("The change does not touch {}.", either(as_code(paths)))
            }
            Self::OnlyChanged(paths) => {
                format!("The change touches only {}.", either(as_code(paths)))
            }
            Self::File { path, content } => {
                format!("`{path}` {}.", content.clauses().join(" and "))
            }
            Self::Answer(rule) => rule.statement(),
            Self::MaxTokens(limit) => format!("The turn uses at most {limit} tokens."),
            Self::Judge(rubric) => format!("A judge finds: {rubric}"),
        }
    }
}

fn check_each_changed(paths: &[String], observed: &Observed) -> Option<Violation> {
    let untouched = paths.iter().find(|&path| {
        let wanted = PathSet::new(std::slice::from_ref(path));
        !observed
            .changed
            .iter()
            .any(|changed| wanted.contains(changed))
    })?;
    let lines = observed
        .changed
        .iter()
        .map(|path| format!("changed: {path}"));
    Some(Violation::new(
        format!("`{untouched}` did not change."),
        lines.collect(),
    ))
}

fn check_changes(observed: &Observed, may_change: impl Fn(&str) -> bool) -> Option<Violation> {
    let strays: Vec<String> = observed
        .changed
        .iter()
        .filter(|path| !may_change(path))
        .cloned()
        .collect();
    if strays.is_empty() {
        return None;
    }
    Some(Violation::new(
        format!("{} changed that should not.", count(strays.len(), "file")),
        strays,
    ))
}

fn check_tokens(limit: u64, observed: &Observed) -> Option<Violation> {
    let used = observed.usage.tokens();
    if used <= limit {
        return None;
    }
    let calls = count(observed.calls().len(), "call");
    Some(Violation::new(
        format!("It used {used} in {calls}."),
        Vec::new(),
    ))
}

fn as_code(paths: &[String]) -> Vec<String> {
    paths.iter().map(|path| format!("`{path}`")).collect()
}
