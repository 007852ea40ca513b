//! The parts that several rules share: how often something occurs, what a text holds, and how a rule is broken.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::Text;

/// How a turn breaks a rule.
pub struct Violation {
    pub problem: String,
    /// The part of the trace, the files or the answer that shows it.
    pub excerpt: Vec<String>,
}

impl Violation {
    pub fn new(problem: impl Into<String>, excerpt: Vec<String>) -> Self {
        Self {
            problem: problem.into(),
            excerpt,
        }
    }
}

/// How many calls or values there have to be.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Times {
    pub min: usize,
    pub max: Option<usize>,
}

impl Times {
    pub const NEVER: Self = Self {
        min: 0,
        max: Some(0),
    };

    pub fn is_exceeded_by(self, number: usize) -> bool {
        self.max.is_some_and(|max| number > max)
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.min, self.max) {
            (min, None) => write!(f, "at least {min}"),
            (_, Some(0)) => write!(f, "none"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) if min == max => write!(f, "exactly {min}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
        }
    }
}

/// What a file or a field has to hold, and what it must not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub contains: Vec<Text>,
    pub lacks: Vec<Text>,
}

impl Content {
    pub fn asks_nothing(&self) -> bool {
        self.contains.is_empty() && self.lacks.is_empty()
    }

    /// Judges `texts` together: something is there if any of them holds it.
    pub fn check(&self, texts: &[String]) -> Option<Violation> {
        let lines = texts
            .iter()
            .flat_map(|text| text.lines())
            .filter(|line| !line.trim().is_empty())
            .map(String::from);
        if let Some(missing) = self
            .contains
            .iter()
            .find(|wanted| !is_in_any(wanted, texts))
        {
            return Some(Violation::new(
                format!("{missing} is not in it."),
                lines.collect(),
            ));
        }
        let found = self
            .lacks
            .iter()
            .find(|unwanted| is_in_any(unwanted, texts))?;
        Some(Violation::new(
            format!("{found} is in it."),
            lines.filter(|line| found.is_in(line)).collect(),
        ))
    }

    /// A clause for each demand, such as "contains `a`".
    pub fn clauses(&self) -> Vec<String> {
        let contains = self.contains.iter().map(|text| format!("contains {text}"));
        let lacks = self.lacks.iter().map(|text| format!("lacks {text}"));
        contains.chain(lacks).collect()
    }
}

fn is_in_any(wanted: &Text, texts: &[String]) -> bool {
    texts.iter().any(|text| wanted.is_in(text))
}
