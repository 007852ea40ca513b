//! A mistake in something that a user wrote: where it is, what it is, and how to mend it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::one_line;

/// The largest task, profile or manifest that is read. The longest issue that GitHub stores fits.
pub const MAX_FILE_BYTES: usize = 256 * 1024;

/// A mistake in a file or an issue.
///
/// All fields are plain text and may quote the user, so escape them before they go into Markdown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Problem {
    /// A path, or "the issue".
    pub file: String,
    pub line: Option<usize>,
    /// A sentence without its full stop.
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            file: String::new(),
            line: None,
            cause: cause.into(),
            fix: fix.into(),
        }
    }

    pub fn in_file(self, file: &str) -> Self {
        Self {
            file: file.to_owned(),
            ..self
        }
    }

    /// Sets the line, unless a more exact one is known.
    pub fn on_line(self, line: Option<usize>) -> Self {
        Self {
            line: self.line.or(line),
            ..self
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}. {}", self.file, self.cause, self.fix)
    }
}

/// Refuses what is too large, or is not text at all.
pub fn check_readable(text: &str) -> Result<(), Problem> {
    if text.len() > MAX_FILE_BYTES {
        let cause = format!("it is larger than {} KiB", MAX_FILE_BYTES / 1024);
        return Err(Problem::new(cause, "Shorten it."));
    }
    if text.contains('\0') {
        return Err(Problem::new(
            "it is UTF-16 or binary, not UTF-8 text",
            "Save it as UTF-8.",
        ));
    }
    Ok(())
}

/// Refuses a file that was saved in another encoding, which shows as replacement characters once it is read.
pub fn check_decoded(text: &str) -> Result<(), Problem> {
    check_readable(text)?;
    let Some(index) = text
        .lines()
        .position(|line| line.contains(char::REPLACEMENT_CHARACTER))
    else {
        return Ok(());
    };
    let problem = Problem::new("this line is not UTF-8 text", "Save the file as UTF-8.");
    Err(problem.on_line(Some(index + 1)))
}

/// The user's words for a message: on one short line, in backticks.
pub fn quoted(text: &str) -> String {
    format!("`{}`", headline(&text.replace('`', "'"), 80))
}

/// `text` on one line of at most `limit` characters, cut between words if that loses little.
pub fn headline(text: &str, limit: usize) -> String {
    let line = one_line(text, limit);
    if line.chars().count() == limit
        && let Some(start) = line.strip_suffix('…')
        && let Some((words, half_word)) = start.rsplit_once(' ')
        && words.len() > half_word.len()
    {
        return format!("{words}…");
    }
    line
}

/// A user's mistake that has no place in a file, such as a wrong argument. The message names the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidInput(pub String);
