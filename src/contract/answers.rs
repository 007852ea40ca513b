//! What agents answer. Each type is at once the JSON Schema, the parser and, through its field comments, part of
//! the prompt.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::severity::Severity;

pub trait Answer: JsonSchema + Serialize + DeserializeOwned {
    /// What makes this answer unusable although it fits the schema.
    fn flaw(&self) -> Option<&'static str> {
        None
    }
}

pub(super) const NO_QUESTIONS: &str = "the status is needs_input, but questions is empty";

// The executor's account of an attempt. Nothing in it is taken on trust.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub status: ClaimStatus,
    /// Of the pull request: what the whole change does, not the bug. Imperative, under 70 characters.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The same, for only what you changed in this attempt.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub commit_title: String,
    /// The pull request template, filled in. Empty if you were given none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub filled_template: String,
    /// What the whole change does, for the pull request. If blocked: what blocks you and what you tried.
    pub summary: String,
    /// Only with needs_input.
    #[serde(default)]
    pub questions: Vec<String>,
    #[serde(default)]
    pub criteria: Vec<CriterionClaim>,
    /// Existing tests whose expectations you changed, or that you removed or skipped.
    #[serde(default)]
    pub changed_tests: Vec<ChangedTest>,
    #[serde(default)]
    pub disputes: Vec<Dispute>,
    /// One for each review thread and open finding that you dealt with, except for those that you dispute.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<ThreadAnswer>,
    /// Choices that the task left open.
    #[serde(default)]
    pub decisions: Vec<String>,
    #[serde(default)]
    pub risks: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClaimStatus {
    #[default]
    Completed,
    NeedsInput,
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CriterionClaim {
    pub id: String,
    /// The tests that show it, named as the runner names them.
    #[serde(default)]
    pub tests: Vec<String>,
    pub untested_because: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedTest {
    /// A name or a glob.
    pub test: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dispute {
    /// Its id, such as F1.
    pub finding: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadAnswer {
    /// Its number, or the finding's id.
    pub thread: String,
    /// What you did about it, or why nothing.
    pub text: String,
}

impl Claim {
    pub fn disputes_finding(&self, id: &str) -> bool {
        let mut disputes = self.disputes.iter();
        disputes.any(|dispute| same_id(&dispute.finding, id))
    }

    /// What the claim asks of the gates and the supervisor, without the wording, which differs every time.
    pub fn substance(&self) -> BTreeSet<(&str, &str)> {
        let mut substance = BTreeSet::new();
        for criterion in &self.criteria {
            for test in &criterion.tests {
                substance.insert((criterion.id.as_str(), test.as_str()));
            }
            if criterion.untested_because.is_some() {
                substance.insert((criterion.id.as_str(), ""));
            }
        }
        for changed in &self.changed_tests {
            substance.insert(("changed", changed.test.as_str()));
        }
        for dispute in &self.disputes {
            substance.insert(("disputed", dispute.finding.as_str()));
        }
        substance
    }
}

impl Answer for Claim {
    fn flaw(&self) -> Option<&'static str> {
        (self.status == ClaimStatus::NeedsInput && self.questions.is_empty())
            .then_some(NO_QUESTIONS)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub status: VerdictStatus,
    pub summary: String,
    #[serde(default)]
    pub criteria: Vec<Judgement>,
    #[serde(default)]
    pub dimensions: Vec<Judgement>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The ids of open findings that are fixed, or that you withdraw.
    #[serde(default)]
    pub resolved: Vec<String>,
    #[serde(default)]
    pub waivers: Vec<Ruling>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum VerdictStatus {
    Accepted,
    NeedsRevision,
    NeedsHuman,
    HardStop,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub id: String,
    pub passed: bool,
    /// What you saw, and where: path:line or a test's name.
    pub evidence: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The id of an open finding that still stands; null for a new one.
    pub id: Option<String>,
    pub severity: Severity,
    pub path: Option<String>,
    /// In the new version of the file.
    pub line: Option<u32>,
    pub title: String,
    /// What fails, what should happen instead, and how to show that it is fixed.
    pub detail: String,
    /// Code that replaces exactly that one line, if that is the whole fix.
    pub suggestion: Option<String>,
    /// For a fault in behaviour: a test that fails now, and will pass once the fault is mended. Galley runs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<FindingTest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindingTest {
    /// A new file that the checks will collect, relative to the repository's root.
    pub path: String,
    /// The test's name, as the runner gives it.
    pub name: String,
    /// The whole file.
    pub content: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub subject: String,
    pub granted: bool,
    pub reason: String,
}

impl Verdict {
    pub fn criterion(&self, id: &str) -> Option<&Judgement> {
        harshest(&self.criteria, id)
    }

    pub fn dimension(&self, id: &str) -> Option<&Judgement> {
        harshest(&self.dimensions, id)
    }

    pub fn resolves(&self, id: &str) -> bool {
        self.resolved.iter().any(|given| same_id(given, id))
    }

    pub fn ruling(&self, subject: &str) -> Option<&Ruling> {
        self.waivers
            .iter()
            .filter(|ruling| same_id(&ruling.subject, subject))
            .min_by_key(|ruling| ruling.granted)
    }
}

impl Answer for Verdict {}

// The answer to `/galley ask`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    /// In Markdown.
    pub reply: String,
}

impl Answer for Explanation {
    fn flaw(&self) -> Option<&'static str> {
        self.reply.trim().is_empty().then_some("reply is empty")
    }
}

/// The judgement of `id`. If it is judged twice, the failure counts.
fn harshest<'a>(judgements: &'a [Judgement], id: &str) -> Option<&'a Judgement> {
    judgements
        .iter()
        .filter(|judgement| same_id(&judgement.id, id))
        .min_by_key(|judgement| judgement.passed)
}

pub fn same_id(given: &str, id: &str) -> bool {
    given.trim().eq_ignore_ascii_case(id.trim())
}
