//! What an agent did and spent, in one vocabulary for every backend, and the assertions on it.

mod assertion;
mod pattern;
mod shell;
#[cfg(test)]
mod tests;
mod usage;
mod written;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use assertion::{Assertion, Breach, Grade, Observed, Rule, Tally};
pub use usage::{Allowance, Price, Usage};
pub use written::{WrittenAssertion, read_assertions};

use crate::text::one_line;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Call(ToolCall),
    Message { text: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: Tool,
    /// The command, the path, the pattern, or another tool's name and arguments.
    pub input: String,
    pub output: String,
    pub succeeded: bool,
    /// The files that it changed, if the turn was watched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
}

impl Event {
    /// Stands for changes that no call accounts for.
    pub fn unreported_edit(changed: Vec<String>) -> Option<Self> {
        let (input, output) = ("outside any reported call".into(), String::new());
        (!changed.is_empty()).then_some(Self::Call(ToolCall {
            tool: Tool::Edit,
            input,
            output,
            succeeded: true,
            changed,
        }))
    }
}

impl ToolCall {
    pub fn describe(&self) -> String {
        let verb = match self.tool {
            Tool::Shell => "$",
            Tool::Read => "read",
            Tool::Search => "search",
            Tool::Edit => "edit",
            Tool::Other => "call",
        };
        let mut text = format!("{verb} {}", one_line(&self.input, 100));
        if !self.changed.is_empty() && self.changed != [self.input.as_str()] {
            text += &format!(" (changed {})", one_line(&self.changed.join(", "), 70));
        }
        text + if self.succeeded { "" } else { " (failed)" }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Shell,
    Read,
    Search,
    Edit,
    Other,
}
