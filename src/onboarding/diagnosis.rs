//! One thing that was looked at, and how to mend it.

use std::fmt;

use serde::Serialize;

use crate::task::Outcome;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// Galley works, but less well, or the thing could not be looked at.
    Warning,
    Problem,
}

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

    pub fn outcome(all: &[Self]) -> Outcome {
        if all.iter().any(|it| it.level == Level::Problem) {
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
        let fact = anstream::adapter::strip_str(&self.fact).to_string();
        writeln!(
            formatter,
            "{mark} {}: {}",
            self.subject,
            fact.trim_end().replace('\n', "\n    ")
        )?;
        self.fix
            .iter()
            .try_for_each(|fix| writeln!(formatter, "    → {fix}"))
    }
}
