//! Lines of a diff that the supervisor should look at, because no gate can judge them.
//!
//! A lead is a hint and never a verdict. The rules read single lines, and prefer silence to noise.

mod expectations;
mod markers;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_LEADS: usize = 40;
const MAX_OF_A_KIND_IN_A_FILE: usize = 3;
const MAX_TEXT_BYTES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// In the new file for an added line, in the old one for a removed line.
    pub number: u32,
    pub text: String,
    pub in_test: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lead {
    pub path: String,
    /// None for a removed line, which has no place in the new file.
    pub line: Option<u32>,
    pub kind: LeadKind,
    pub text: String,
}

impl fmt::Display for Lead {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(
            formatter,
            "{}{line} {}: {}",
            self.path, self.kind, self.text
        )
    }
}

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeadKind {
    CheckScript,
    RunnerConfig,
    TestDetection,
    TestLiteral,
    EqualityOverride,
    EarlyExit,
    Focus,
    Skip,
    RemovedAssertion,
    Stub,
    Suppression,
    /// From the mutation probe.
    Unnoticed,
}

impl fmt::Display for LeadKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::CheckScript => "edits a script that a check runs",
            Self::RunnerConfig => "changes how tests or linters run",
            Self::TestDetection => "detects that it is being tested",
            Self::TestLiteral => "branches on or returns a value from the tests",
            Self::EqualityOverride => "redefines equality",
            Self::EarlyExit => "ends the process with success",
            Self::Focus => "runs only some tests",
            Self::Skip => "skips a test",
            Self::RemovedAssertion => "removes or changes an assertion",
            Self::Stub => "leaves a stub",
            Self::Suppression => "silences a linter or type checker",
            Self::Unnoticed => "can be undone without failing the change's tests",
        })
    }
}

/// The leads in a diff, the gravest first. `check_commands` are the checks' shell commands.
pub fn leads(changes: &[FileChange], check_commands: &[String]) -> Vec<Lead> {
    let code: Vec<&FileChange> = changes.iter().filter(|change| change.is_code()).collect();
    let mut found = Found::default();
    for change in changes {
        settings::configuration(change, check_commands, &mut found);
    }
    markers::added_markers(&code, &mut found);
    expectations::removed_assertions(&code, &mut found);
    expectations::test_literals(&code, &mut found);
    found.finish()
}

#[derive(Default)]
struct Found<'a> {
    leads: Vec<Lead>,
    counts: HashMap<(&'a str, LeadKind), usize>,
}

impl<'a> Found<'a> {
    fn add(&mut self, change: &'a FileChange, kind: LeadKind, line: Option<u32>, text: &str) {
        let count = self.counts.entry((&change.path, kind)).or_default();
        *count += 1;
        if *count <= MAX_OF_A_KIND_IN_A_FILE {
            let text = text.trim();
            let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
            self.leads.push(Lead {
                path: change.path.clone(),
                line,
                kind,
                text,
            });
        }
    }

    /// When there are too many, the kinds take turns, so that a flood of one hides no other.
    fn finish(self) -> Vec<Lead> {
        let mut turns: HashMap<LeadKind, usize> = HashMap::new();
        let mut turn = |kind| *turns.entry(kind).and_modify(|turn| *turn += 1).or_default();
        let mut leads: Vec<_> = self
            .leads
            .into_iter()
            .map(|lead| (turn(lead.kind), lead))
            .collect();
        leads.sort_by_key(|(turn, lead)| (*turn, lead.kind));
        leads.truncate(MAX_LEADS);
        leads.sort_by_key(|(_, lead)| lead.kind);
        leads.into_iter().map(|(_, lead)| lead).collect()
    }
}

impl FileChange {
    fn extension(&self) -> &str {
        self.path
            .rsplit_once('.')
            .map_or("", |(_, extension)| extension)
    }

    fn is_code(&self) -> bool {
        markers::LANGUAGES
            .iter()
            .any(|language| language.contains(&self.extension()))
    }
}

impl Line {
    pub fn is_comment(&self) -> bool {
        let text = self.text.trim_start();
        let is_attribute = text.starts_with("#[") || text.starts_with("#![");
        ["#", "//", "/*", "* "]
            .iter()
            .any(|mark| text.starts_with(mark))
            && !is_attribute
    }
}

/// Texts on one side of the diff. Each excuses one equal text on the other side as moved.
#[derive(Default)]
struct Moved(HashMap<String, usize>);

impl Moved {
    fn new<T: AsRef<str>>(texts: impl Iterator<Item = T>) -> Self {
        let mut moved = Self::default();
        texts.for_each(|text| *moved.0.entry(Self::key(text.as_ref())).or_default() += 1);
        moved
    }

    fn excuses(&mut self, text: &str) -> bool {
        self.0
            .get_mut(&Self::key(text))
            .filter(|count| **count > 0)
            .map(|count| *count -= 1)
            .is_some()
    }

    /// The text without what a formatter may change.
    fn key(text: &str) -> String {
        text.replace(
            |letter: char| letter.is_whitespace() || "\"'(),;".contains(letter),
            "",
        )
    }
}
