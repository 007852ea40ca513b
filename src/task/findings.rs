//! The supervisor's reviews, and the ledger of their findings: numbering them, and knowing which are open.

use serde::{Deserialize, Serialize};

use super::acceptance::Shortfall;
use crate::contract::{Finding, Verdict, same_id};

/// A verdict as Galley keeps it: every finding in it has its id.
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
}

impl Review {
    pub fn new(verdict: Verdict, anchored: Vec<String>, causes: Vec<Shortfall>) -> Self {
        let shortfalls = causes.iter().map(Shortfall::to_string).collect();
        Self {
            verdict,
            anchored,
            shortfalls,
            causes,
        }
    }
}

impl Finding {
    /// Its id, which is empty until [`Ledger::number`] has given it one.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }
}

/// The findings of some reviews, by whether they still stand.
#[derive(Debug, Default)]
pub struct Ledger<'a> {
    /// Each is in its latest wording.
    pub open: Vec<&'a Finding>,
    pub resolved: Vec<&'a Finding>,
}

impl<'a> Ledger<'a> {
    pub fn of(reviews: impl IntoIterator<Item = &'a Review>) -> Self {
        let mut ledger = Self::default();
        for review in reviews {
            ledger.enter(&review.verdict);
        }
        ledger
    }

    /// Takes in a verdict whose findings are numbered. A finding that it repeats stays open, whatever else it says.
    pub fn enter(&mut self, verdict: &'a Verdict) {
        for finding in &verdict.findings {
            match self.open.iter_mut().find(|open| open.id == finding.id) {
                Some(open) => *open = finding,
                None => self.open.push(finding),
            }
        }
        let resolved = self.open.extract_if(.., |open| {
            let is_repeated = verdict.findings.iter().any(|finding| finding.id == open.id);
            !is_repeated && verdict.resolved.iter().any(|id| same_id(id, open.id()))
        });
        self.resolved.extend(resolved);
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open.iter().any(|finding| finding.id() == id)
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
