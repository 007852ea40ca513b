//! The tools that an assertion names: all of one kind, or those with some name.

use std::fmt;

use serde::de::IntoDeserializer;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::event::{Tool, ToolCall};
use super::text::Text;

const KINDS: [&str; 5] = ["shell", "read", "search", "edit", "other"];

/// A kind such as `shell`, a name, the start of a name before `*`, an MCP server, or a regular expression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolChoice(pub(super) Text);

impl ToolChoice {
    pub(super) fn is_used_by(&self, call: &ToolCall) -> bool {
        match self.kind() {
            // Any call that changed a file counts as an edit.
            Some(Tool::Edit) => call.tool == Tool::Edit || !call.changed.is_empty(),
            Some(kind) => call.tool == kind,
            None => call.tool_name().is_some_and(|name| self.covers(name)),
        }
    }

    /// The kind that this is one slip of the hand away from. Under `never`, such a name would always hold.
    pub(super) fn misspelt_kind(&self) -> Option<&'static str> {
        let written = self.0.plain()?.trim().to_lowercase();
        let mut kinds = KINDS.into_iter();
        kinds.find(|kind| strsim::osa_distance(kind, &written) == 1)
    }

    fn kind(&self) -> Option<Tool> {
        let written = self.0.plain()?.trim().to_lowercase();
        let written: StrDeserializer<ValueError> = written.as_str().into_deserializer();
        Tool::deserialize(written).ok()
    }

    fn covers(&self, name: &str) -> bool {
        let Some(written) = self.0.plain() else {
            return self.0.is_in(name);
        };
        let written = written.trim().to_lowercase();
        let name = name.to_lowercase();
        match written.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            // The tools of an MCP server are named `mcp__SERVER__TOOL`.
            None => name == written || name.starts_with(&format!("{written}__")),
        }
    }
}

impl fmt::Display for ToolChoice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind() {
            Some(kind) => f.write_str(&format!("the {kind:?} tool").to_lowercase()),
            None => write!(f, "the tool {}", self.0),
        }
    }
}
