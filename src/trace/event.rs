//! The events of a trace, which are the same for every backend.

use serde::{Deserialize, Serialize};

use crate::text::one_line;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum TraceEvent {
    Call(ToolCall),
    Message { text: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub tool: Tool,
    /// What the agent's program calls the tool, such as `Write` or `mcp__docs__search`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The command, the path, the pattern, or another tool's name and arguments.
    pub input: String,
    pub output: String,
    pub succeeded: bool,
    /// The files that it changed, if the turn was watched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
}

impl TraceEvent {
    /// An edit that stands for the changes that no call accounts for, if there are any.
    pub fn unreported_edit(changed: Vec<String>) -> Option<Self> {
        if changed.is_empty() {
            return None;
        }
        Some(Self::Call(ToolCall {
            tool: Tool::Edit,
            name: None,
            input: "outside any reported call".into(),
            output: String::new(),
            succeeded: true,
            changed,
        }))
    }
}

impl ToolCall {
    /// The tool's name. A trace that gives none has it at the start of another tool's input.
    pub fn tool_name(&self) -> Option<&str> {
        match (&self.name, self.tool) {
            (Some(name), _) => Some(name),
            (None, Tool::Other) => self.input.split_whitespace().next(),
            (None, _) => None,
        }
    }

    /// The call on one line, without its output.
    pub fn describe(&self) -> String {
        let verb = match self.tool {
            Tool::Shell => "$",
            Tool::Read => "read",
            Tool::Search => "search",
            Tool::Edit => "edit",
            Tool::Other => "call",
        };
        let mut text = verb.to_owned();
        // The real programs' other tools have their name in the input too.
        if let (Tool::Other, Some(name)) = (self.tool, &self.name)
            && !self.input.starts_with(name)
        {
            text += &format!(" {}", one_line(name, 100));
        }
        text += &format!(" {}", one_line(&self.input, 100));
        if !self.changed.is_empty() && self.changed != [self.input.as_str()] {
            text += &format!(" (changed {})", one_line(&self.changed.join(", "), 70));
        }
        if !self.succeeded {
            text += " (failed)";
        }
        text
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Shell,
    Read,
    Search,
    Edit,
    Other,
}
