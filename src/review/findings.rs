//! The ledger of findings across reviews: numbering them, and knowing which are open.

use serde::{Deserialize, Serialize};

use crate::contract::{Finding, Verdict, same_id};

/// A verdict as Galley keeps it: every finding in it has its id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    /// The findings whose line lies in the pull request's diff, so that they can be posted inline.
    pub anchored: Vec<String>,
    /// What stood between it and acceptance, under the contract of that time.
    pub shortfalls: Vec<String>,
}

impl Finding {
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }
}

#[derive(Debug, Default)]
pub struct Ledger<'a> {
    /// In their latest wording.
    pub open: Vec<&'a Finding>,
    pub resolved: Vec<&'a Finding>,
}

impl<'a> Ledger<'a> {
    pub fn of(reviews: impl IntoIterator<Item = &'a Review>) -> Self {
        let mut ledger = Self::default();
        for Review { verdict, .. } in reviews {
            for finding in &verdict.findings {
                match ledger.open.iter_mut().find(|open| open.id == finding.id) {
                    Some(open) => *open = finding,
                    None => ledger.open.push(finding),
                }
            }
            let is_resolved = |finding: &mut &Finding| {
                let is_repeated = verdict.findings.iter().any(|it| it.id == finding.id);
                !is_repeated && verdict.resolved.iter().any(|id| same_id(id, finding.id()))
            };
            ledger
                .resolved
                .extend(ledger.open.extract_if(.., is_resolved));
        }
        ledger
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open.iter().any(|finding| finding.id() == id)
    }

    /// Gives each finding of a new verdict the id of the open finding that it repeats, or else the next free one.
    pub fn number(&self, findings: &mut [Finding]) {
        let mut issued = self.open.len() + self.resolved.len();
        let mut unclaimed = self.open.clone();
        for finding in findings {
            let repeats = |open: &&Finding| match &finding.id {
                Some(id) => same_id(id, open.id()),
                None => open.path == finding.path && same_id(&open.title, &finding.title),
            };
            finding.id = match unclaimed.iter().position(repeats) {
                Some(at) => unclaimed.remove(at).id.clone(),
                None => {
                    issued += 1;
                    Some(format!("F{issued}"))
                }
            };
        }
    }
}
