//! The supervisor's reviews, and the ledger of their findings: numbering them, and knowing which are open.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::acceptance::Shortfall;
use crate::contract::{Finding, FindingTest, Quality, Ruling, Verdict, same_id};

/// A verdict as Galley keeps it: every finding in it has its id, and one that has a test was reproduced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    /// The findings whose line lies in the pull request's diff, so that they can be posted inline.
    pub anchored: Vec<String>,
    /// What stood between it and acceptance under the contract of that time, in the words that were shown.
    pub shortfalls: Vec<String>,
    /// The same as values. A review that an early release stored has only the words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Shortfall>,
    /// The reproduced findings that it resolves although their tests still fail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<String>,
}

/// What earlier reviews come to for the attempt that is to be reviewed.
#[derive(Debug, Default, Serialize)]
pub struct Standing {
    /// The ids of the open findings whose tests do not pass.
    pub failing: Vec<String>,
    /// The grants of waivers whose subject has not changed since.
    pub granted: Vec<Ruling>,
}

impl Standing {
    /// Puts the standing grants in place of whatever `verdict` says of their subjects.
    pub fn grant_in(&self, verdict: &mut Verdict) {
        for grant in &self.granted {
            verdict
                .waivers
                .retain(|ruling| !same_id(&ruling.subject, &grant.subject));
            verdict.waivers.push(grant.clone());
        }
    }
}

impl Review {
    pub fn new(verdict: Verdict, anchored: Vec<String>, causes: Vec<Shortfall>) -> Self {
        let shortfalls = causes.iter().map(Shortfall::to_string).collect();
        Self {
            verdict,
            anchored,
            shortfalls,
            causes,
            withdrawn: Vec::new(),
        }
    }

    /// Whether one of its findings comes with `test`.
    pub fn gives(&self, test: &FindingTest) -> bool {
        let mut findings = self.verdict.findings.iter();
        findings.any(|finding| finding.test.as_ref() == Some(test))
    }
}

impl Finding {
    /// Its id, which is empty until [`Ledger::number`] has given it one.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    /// Whether it keeps a change from being accepted. One that a test reproduces does at any severity.
    pub fn blocks(&self, quality: &Quality) -> bool {
        self.test.is_some()
            || quality
                .pass_policy
                .blocking_severities
                .contains(&self.severity)
    }
}

/// The findings of some reviews, by whether they still stand.
#[derive(Debug, Default)]
pub struct Ledger<'a> {
    /// Each is in its latest wording.
    pub open: Vec<&'a Finding>,
    pub resolved: Vec<&'a Finding>,
    /// The latest test of each finding that was reproduced and not withdrawn, by the finding's id.
    pub tests: BTreeMap<&'a str, &'a FindingTest>,
}

impl<'a> Ledger<'a> {
    pub fn of(reviews: impl IntoIterator<Item = &'a Review>) -> Self {
        let mut ledger = Self::default();
        for review in reviews {
            ledger.enter(&review.verdict);
            for id in &review.withdrawn {
                ledger.tests.remove(id.as_str());
            }
        }
        ledger
    }

    /// Takes in a verdict whose findings are numbered. A finding that it repeats stays open, whatever else it says.
    pub fn enter(&mut self, verdict: &'a Verdict) {
        for finding in &verdict.findings {
            if let Some(test) = &finding.test {
                self.tests.insert(finding.id(), test);
            }
            match self.open.iter_mut().find(|open| open.id == finding.id) {
                Some(open) => *open = finding,
                None => self.open.push(finding),
            }
        }
        let resolved = self.open.extract_if(.., |open| {
            let is_repeated = verdict.findings.iter().any(|finding| finding.id == open.id);
            !is_repeated && verdict.resolves(open.id())
        });
        self.resolved.extend(resolved);
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open.iter().any(|finding| finding.id() == id)
    }

    /// The tests of the open findings, with their findings' ids.
    pub fn open_tests(&self) -> impl Iterator<Item = (&'a str, &'a FindingTest)> {
        let tests = self.tests.iter().map(|(id, test)| (*id, *test));
        tests.filter(|(id, _)| self.is_open(id))
    }

    /// Gives each finding of a new verdict the id of the open finding that it repeats, or else the next free one.
    pub fn number(&self, findings: &mut [Finding]) {
        let mut issued = self.open.len() + self.resolved.len();
        let mut unclaimed = self.open.clone();
        for finding in findings {
            finding.id = match unclaimed.iter().position(|open| repeats(finding, open)) {
                Some(index) => unclaimed.remove(index).id.clone(),
                None => {
                    issued += 1;
                    Some(format!("F{issued}"))
                }
            };
        }
    }
}

fn repeats(new: &Finding, open: &Finding) -> bool {
    match &new.id {
        Some(id) => same_id(id, open.id()),
        None => open.path == new.path && same_id(&open.title, &new.title),
    }
}
