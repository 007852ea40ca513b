//! The tools that an assertion names: all of one kind, or those with some name.

use std::fmt;

use globset::Glob;
use serde::de::IntoDeserializer;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::event::{Tool, ToolCall};
use super::text::Text;

const KINDS: [&str; 5] = ["shell", "read", "search", "edit", "other"];
/// How the tools of an MCP server are named: `mcp__SERVER__TOOL`.
pub(super) const MCP_PREFIX: &str = "mcp__";

/// Some tools, of which any will do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ToolChoice {
    One(ToolName),
    Any(Vec<ToolName>),
}

/// A kind such as `shell`, a name in which `*` stands for anything, an MCP server, or a regular expression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolName(pub(super) Text);

impl ToolChoice {
    pub(super) fn names(&self) -> &[ToolName] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Any(names) => names,
        }
    }

    pub(super) fn is_used_by(&self, call: &ToolCall) -> bool {
        self.names().iter().any(|name| name.is_used_by(call))
    }
}

impl ToolName {
    /// The kind that this is one slip of the hand away from. Under `never`, such a name would always hold.
    pub(super) fn misspelt_kind(&self) -> Option<&'static str> {
        let written = self.plain()?;
        let mut kinds = KINDS.into_iter();
        kinds.find(|kind| strsim::osa_distance(kind, &written) == 1)
    }

    /// A sign that no model's tool has in its name, such as the `|` of a pattern without its slashes.
    pub(super) fn impossible_sign(&self) -> Option<char> {
        let written = self.plain()?;
        let mut signs = written.chars();
        signs.find(|sign| !sign.is_ascii_alphanumeric() && !"_-*".contains(*sign))
    }

    fn is_used_by(&self, call: &ToolCall) -> bool {
        match self.kind() {
            // Any call that changed a file counts as an edit.
            Some(Tool::Edit) => call.tool == Tool::Edit || !call.changed.is_empty(),
            Some(kind) => call.tool == kind,
            None => call.tool_name().is_some_and(|name| self.covers(name)),
        }
    }

    fn plain(&self) -> Option<String> {
        Some(self.0.plain()?.trim().to_lowercase())
    }

    fn kind(&self) -> Option<Tool> {
        let written = self.plain()?;
        let written: StrDeserializer<ValueError> = written.as_str().into_deserializer();
        Tool::deserialize(written).ok()
    }

    fn covers(&self, name: &str) -> bool {
        let Some(written) = self.plain() else {
            return self.0.is_in(name);
        };
        let name = name.to_lowercase();
        if written.contains('*') {
            return Glob::new(&written).is_ok_and(|glob| glob.compile_matcher().is_match(name));
        }
        name == written || name.starts_with(&format!("{written}__"))
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind() {
            Some(kind) => f.write_str(&format!("the {kind:?} tool").to_lowercase()),
            None => write!(f, "the tool {}", self.0),
        }
    }
}
