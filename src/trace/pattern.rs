//! What assertions look for: some text, or some tool calls.

use std::fmt;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::shell::{self, Command};
use super::{Tool, ToolCall};
use crate::input::PathSet;

/// Plain text, or a regular expression between slashes: `/…/`, or `/…/i` for any letter case.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Text {
    written: String,
    regex: Option<Regex>,
}

impl Text {
    pub fn is_in(&self, text: &str) -> bool {
        self.regex.as_ref().map_or_else(
            || text.contains(&self.written),
            |regex| regex.is_match(text),
        )
    }

    /// Like [`Self::is_in`], but plain text has to be the whole of it.
    pub fn is(&self, text: &str) -> bool {
        self.regex
            .as_ref()
            .map_or(text == self.written, |regex| regex.is_match(text))
    }

    fn is_run_by(&self, command: &Command) -> bool {
        match &self.regex {
            Some(regex) => regex.is_match(&command.words.join(" ")),
            None => shell::commands(&self.written)
                .first()
                .is_some_and(|wanted| {
                    command.runs(&wanted.words.iter().map(String::as_str).collect::<Vec<_>>())
                }),
        }
    }

    pub(super) fn is_one_command(&self) -> bool {
        self.regex.is_some() || shell::commands(&self.written).len() == 1
    }
}

impl TryFrom<String> for Text {
    type Error = regex::Error;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let regex = match written
            .strip_prefix('/')
            .and_then(|rest| rest.rsplit_once('/'))
        {
            Some((source, flag @ ("" | "i"))) if !source.is_empty() => Some(
                RegexBuilder::new(source)
                    .case_insensitive(flag == "i")
                    .multi_line(true)
                    .build()?,
            ),
            _ => None,
        };
        Ok(Self { written, regex })
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.written
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.written)
    }
}

/// The calls for which all the given parts hold. A list holds if any of its entries does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    pub run: Vec<Text>,
    pub edit: Vec<String>,
    pub read: Vec<String>,
    pub tool: Option<Tool>,
    pub input: Option<Text>,
    pub output: Option<Text>,
    pub succeeded: Option<bool>,
}

impl Calls {
    /// The positions of the matching calls.
    pub(super) fn find(&self, calls: &[&ToolCall]) -> Vec<usize> {
        let (edit, read) = (PathSet::new(&self.edit), PathSet::new(&self.read));
        let matches = |call: &ToolCall| {
            let is_tool =
                |tool| call.tool == tool || (tool == Tool::Edit && !call.changed.is_empty());
            (self.run.is_empty() || commands(call).iter().any(|command| self.is_run_by(command)))
                && (self.edit.is_empty() || call.changed.iter().any(|path| edit.contains(path)))
                && (self.read.is_empty()
                    || named(call)
                        .iter()
                        .any(|it| read.contains(it.trim_start_matches("./"))))
                && self.tool.is_none_or(is_tool)
                && self
                    .input
                    .as_ref()
                    .is_none_or(|text| text.is_in(&call.input))
                && self
                    .output
                    .as_ref()
                    .is_none_or(|text| text.is_in(&call.output))
                && self.succeeded.is_none_or(|wanted| wanted == call.succeeded)
        };
        (0..calls.len()).filter(|&at| matches(calls[at])).collect()
    }

    /// Whether `call` does nothing but look once it has run the wanted command, as `sed -i … && pytest | tail` does.
    pub(super) fn closes(&self, call: &ToolCall) -> bool {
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

/// What a call may have read. Codex has no tool for reading, and uses the shell.
fn named(call: &ToolCall) -> Vec<String> {
    let viewers = commands(call).into_iter().filter(Command::only_looks);
    let arguments = viewers.flat_map(|command| command.words.into_iter().skip(1));
    arguments
        .chain((call.tool == Tool::Read).then(|| call.input.clone()))
        .collect()
}

impl fmt::Display for Calls {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let any = |verb: &str, list: String| (!list.is_empty()).then(|| format!("{verb} {list}"));
        let name = |path: &String| {
            if path == "." {
                "any file".into()
            } else {
                format!("`{path}`")
            }
        };
        let parts = [
            any("runs", either(&self.run)),
            any("edits", either(self.edit.iter().map(name))),
            any("reads", either(self.read.iter().map(name))),
            self.tool
                .map(|tool| format!("uses the {} tool", format!("{tool:?}").to_lowercase())),
            self.input
                .as_ref()
                .map(|text| format!("has {text} in its input")),
            self.output.as_ref().map(|text| format!("prints {text}")),
            self.succeeded
                .map(|succeeded| if succeeded { "succeeds" } else { "fails" }.into()),
        ];
        f.write_str(
            &parts
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" and "),
        )
    }
}

pub(super) fn either(items: impl IntoIterator<Item = impl ToString>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(" or ")
}
