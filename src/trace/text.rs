//! The text that an assertion looks for.

use std::fmt;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::shell::{self, Command};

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

    /// The text, unless it is a regular expression.
    pub(super) fn plain(&self) -> Option<&str> {
        self.regex.is_none().then_some(&self.written)
    }

    pub(super) fn is_run_by(&self, command: &Command) -> bool {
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
