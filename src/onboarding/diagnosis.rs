//! The result of looking at one part of a set-up, with its fix.

use std::fmt;

use serde::Serialize;

use crate::task::Outcome;

/// How much a diagnosis matters.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// Galley works, but less well, or the thing could not be looked at.
    Warning,
    Problem,
}

/// One line of `galley doctor`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Diagnosis {
    pub level: Level,
    pub subject: String,
    pub fact: String,
    pub fix: Option<String>,
}

impl Diagnosis {
    pub fn ok(subject: &str, fact: impl Into<String>) -> Self {
        Self {
            level: Level::Ok,
            subject: subject.into(),
            fact: fact.into(),
            fix: None,
        }
    }

    pub fn warning(subject: &str, fact: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            level: Level::Warning,
            fix: Some(fix.into()),
            ..Self::ok(subject, fact)
        }
    }

    pub fn problem(subject: &str, fact: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            level: Level::Problem,
            ..Self::warning(subject, fact, fix)
        }
    }

    /// The outcome of a command that has found `all` of these.
    pub fn outcome(all: &[Self]) -> Outcome {
        if all
            .iter()
            .any(|diagnosis| diagnosis.level == Level::Problem)
        {
            Outcome::NeedsHuman
        } else {
            Outcome::Accepted
        }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mark = match self.level {
            Level::Ok => '✓',
            Level::Warning => '!',
            Level::Problem => '✗',
        };
        // A fact may quote a check's output, colours included.
        let fact = anstream::adapter::strip_str(&self.fact).to_string();
        let fact = fact.trim_end().replace('\n', "\n    ");
        writeln!(formatter, "{mark} {}: {fact}", self.subject)?;
        if let Some(fix) = &self.fix {
            writeln!(formatter, "    → {fix}")?;
        }
        Ok(())
    }
}
