//! What assertions can see of one turn of an agent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::event::{ToolCall, TraceEvent};
use super::usage::Usage;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub events: Vec<TraceEvent>,
    /// The paths that differ at the end.
    pub changed: Vec<String>,
    /// What some files hold at the end. `None` is a file that is not there.
    pub files: BTreeMap<String, Option<String>>,
    pub answer: Value,
    pub usage: Usage,
    /// The judges' grades, by rubric.
    pub grades: BTreeMap<String, Grade>,
}

// A judge's answer. This is no doc comment, since that would be sent to the judge as part of the schema.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grade {
    /// What in the trace decides it, in a sentence or two.
    pub reason: String,
    pub passed: bool,
}

impl Observed {
    pub fn calls(&self) -> Vec<&ToolCall> {
        let mut calls = Vec::new();
        for event in &self.events {
            if let TraceEvent::Call(call) = event {
                calls.push(call);
            }
        }
        calls
    }

    /// A line for each field of the answer, except for empty lists.
    pub(super) fn answer_lines(&self) -> Vec<String> {
        let fields = self.answer.as_object().into_iter().flatten();
        let filled =
            fields.filter(|(_, value)| value.as_array().is_none_or(|list| !list.is_empty()));
        filled
            .map(|(name, value)| format!("{name}: {}", plain_text(value)))
            .collect()
    }
}

/// A string without its quotes, and any other value as JSON.
pub(super) fn plain_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}
