//! The tool calls that an assertion looks for.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::event::{Tool, ToolCall};
use super::shell::{self, Command};
use super::text::Text;
use super::tool_choice::ToolChoice;
use crate::input::PathSet;

/// The calls for which all the given parts hold. A list holds if any of its entries does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    pub run: Vec<Text>,
    pub edit: Vec<String>,
    pub read: Vec<String>,
    pub tool: Option<ToolChoice>,
    pub input: Option<Text>,
    pub output: Option<Text>,
    pub succeeded: Option<bool>,
}

impl Calls {
    /// The positions of the matching calls.
    pub(super) fn find(&self, calls: &[&ToolCall]) -> Vec<usize> {
        let edited = PathSet::new(&self.edit);
        let read = PathSet::new(&self.read);
        let mut positions = Vec::new();
        for (position, call) in calls.iter().enumerate() {
            let matches = (self.run.is_empty()
                || commands(call).iter().any(|command| self.is_run_by(command)))
                && (self.edit.is_empty() || call.changed.iter().any(|path| edited.contains(path)))
                && (self.read.is_empty() || may_have_read(call, &read))
                && self.tool.as_ref().is_none_or(|tool| tool.is_used_by(call))
                && self
                    .input
                    .as_ref()
                    .is_none_or(|text| text.is_in(&call.input))
                && self
                    .output
                    .as_ref()
                    .is_none_or(|text| text.is_in(&call.output))
                && self.succeeded.is_none_or(|wanted| wanted == call.succeeded);
            if matches {
                positions.push(position);
            }
        }
        positions
    }

    /// Whether `call` does nothing but look once it has run the wanted command, as `sed -i … && pytest | tail` does.
    pub(super) fn is_last_act_of(&self, call: &ToolCall) -> bool {
        let last = commands(call)
            .into_iter()
            .rfind(|command| self.is_run_by(command) || !command.only_looks());
        last.is_some_and(|command| self.is_run_by(&command))
    }

    fn is_run_by(&self, command: &Command) -> bool {
        self.run.iter().any(|text| text.is_run_by(command))
    }
}

fn commands(call: &ToolCall) -> Vec<Command> {
    if call.tool == Tool::Shell {
        shell::commands(&call.input)
    } else {
        Vec::new()
    }
}

/// Whether `call` names one of `paths` as something to look at. Codex has no tool for reading, and uses the shell.
fn may_have_read(call: &ToolCall, paths: &PathSet) -> bool {
    let named: Vec<String> = if call.tool == Tool::Read {
        vec![call.input.clone()]
    } else {
        let viewers = commands(call).into_iter().filter(Command::only_looks);
        viewers
            .flat_map(|command| command.words.into_iter().skip(1))
            .collect()
    };
    named
        .iter()
        .any(|path| paths.contains(path.trim_start_matches("./")))
}

/// The words that follow "a call that".
impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = Vec::new();
        if !self.run.is_empty() {
            parts.push(format!("runs {}", either(&self.run)));
        }
        for (verb, paths) in [("edits", &self.edit), ("reads", &self.read)] {
            if !paths.is_empty() {
                parts.push(format!(
                    "{verb} {}",
                    either(paths.iter().map(|path| path_name(path)))
                ));
            }
        }
        if let Some(tool) = &self.tool {
            parts.push(format!("uses {}", either(tool.names())));
        }
        if let Some(text) = &self.input {
            parts.push(format!("has {text} in its input"));
        }
        if let Some(text) = &self.output {
            parts.push(format!("prints {text}"));
        }
        if let Some(succeeded) = self.succeeded {
            parts.push(if succeeded { "succeeds" } else { "fails" }.into());
        }
        f.write_str(&parts.join(" and "))
    }
}

fn path_name(path: &str) -> String {
    if path == "." {
        "any file".into()
    } else {
        format!("`{path}`")
    }
}

/// The items, joined by "or".
pub(super) fn either(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(" or ")
}
