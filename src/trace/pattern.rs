//! What assertions look for: some text, or some tool calls.

use std::fmt;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::event::{Tool, ToolCall};
use super::shell::{self, Command};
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
        match &self.regex {
            Some(regex) => regex.is_match(text),
            None => text.contains(&self.written),
        }
    }

    /// Whether this matches `text`. Unlike in [`Self::is_in`], plain text has to be the whole of it.
    pub fn is(&self, text: &str) -> bool {
        match &self.regex {
            Some(regex) => regex.is_match(text),
            None => text == self.written,
        }
    }

    fn is_run_by(&self, command: &Command) -> bool {
        match &self.regex {
            Some(regex) => regex.is_match(&command.words.join(" ")),
            None => {
                let wanted = shell::commands(&self.written);
                wanted
                    .first()
                    .is_some_and(|wanted| command.runs(&wanted.words))
            }
        }
    }

    pub(super) fn is_one_command(&self) -> bool {
        self.regex.is_some() || shell::commands(&self.written).len() == 1
    }
}

impl TryFrom<String> for Text {
    type Error = regex::Error;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let between_slashes = written
            .strip_prefix('/')
            .and_then(|rest| rest.rsplit_once('/'));
        let regex = match between_slashes {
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
        let edited = PathSet::new(&self.edit);
        let read = PathSet::new(&self.read);
        let mut positions = Vec::new();
        for (position, call) in calls.iter().enumerate() {
            let matches = (self.run.is_empty()
                || commands(call).iter().any(|command| self.is_run_by(command)))
                && (self.edit.is_empty() || call.changed.iter().any(|path| edited.contains(path)))
                && (self.read.is_empty() || may_have_read(call, &read))
                && self.tool.is_none_or(|tool| uses(call, tool))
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

/// Whether `call` used `tool`. Any call that changed a file counts as an edit.
fn uses(call: &ToolCall, tool: Tool) -> bool {
    call.tool == tool || (tool == Tool::Edit && !call.changed.is_empty())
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
        if let Some(tool) = self.tool {
            parts.push(format!("uses the {tool:?} tool").to_lowercase());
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
