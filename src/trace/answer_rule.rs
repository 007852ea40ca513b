//! Rules on a field of an agent's answer, such as "no finding has the severity `high`".

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::expectation::{Content, Times, Violation};
use super::observed::{Observed, plain_text};
use super::pattern::either;
use super::text::Text;
use crate::text::{count, one_line};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnswerRule {
    /// A dotted path, such as `findings.path`.
    pub field: String,
    /// The entries that count: each of these keys must have one of its values.
    pub filter: BTreeMap<String, Vec<Text>>,
    /// The values that an entry may have. An empty list allows any.
    pub is: Vec<Text>,
    pub content: Content,
    pub times: Times,
}

impl AnswerRule {
    pub fn check(&self, observed: &Observed) -> Option<Violation> {
        let entries = select(&observed.answer, &self.field);
        let kept = entries.iter().filter(|entry| self.keeps(entry));
        let values: Vec<String> = kept.map(|entry| plain_text(entry)).collect();
        if values.len() < self.times.min || self.times.is_exceeded_by(values.len()) {
            let problem = format!("The answer has {}.", count(values.len(), "such value"));
            let lines = entries
                .iter()
                .map(|entry| format!("{}: {}", self.field, plain_text(entry)));
            return Some(Violation::new(problem, lines.collect()));
        }
        if !self.is.is_empty()
            && let Some(wrong) = values.iter().find(|value| !is_one_of(&self.is, value))
        {
            return Some(Violation::new(
                format!("It is `{}`.", one_line(wrong, 100)),
                observed.answer_lines(),
            ));
        }
        self.content.check(&values)
    }

    fn keeps(&self, entry: &Value) -> bool {
        self.filter.iter().all(|(key, choices)| {
            select(entry, key)
                .iter()
                .any(|value| is_one_of(choices, &plain_text(value)))
        })
    }

    pub fn statement(&self) -> String {
        let mut subject = format!("The answer's `{}`", self.field);
        if !self.filter.is_empty() {
            let conditions: Vec<String> = self
                .filter
                .iter()
                .map(|(key, choices)| format!("{key} {}", either(choices)))
                .collect();
            subject += &format!(", with {},", conditions.join(" and "));
        }
        let mut clauses = self.content.clauses();
        if !self.is.is_empty() {
            clauses.push(format!("is {}", either(&self.is)));
        }
        if clauses.is_empty() || self.times.min > 1 || self.times.max.is_some() {
            clauses.push(format!("has {}", self.times));
        }
        format!("{subject} {}.", clauses.join(" and "))
    }
}

/// The values at a dotted path. A list stands for its entries, and null for nothing.
fn select<'a>(root: &'a Value, path: &str) -> Vec<&'a Value> {
    let mut values = vec![root];
    for key in path.split('.') {
        let children = values.into_iter().flat_map(|value| entries_of(&value[key]));
        values = children.filter(|value| !value.is_null()).collect();
    }
    values
}

fn entries_of(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn is_one_of(choices: &[Text], value: &str) -> bool {
    choices.iter().any(|choice| choice.is(value))
}
