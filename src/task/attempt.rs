//! One state of the work, and what became of it.

use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::findings::Review;
use super::gate_report::{GateReport, Screening};
use super::left_out::LeftOut;
use crate::contract::Claim;
use crate::ids::{CommitId, Revision, TreeId};
use crate::trace::Usage;

/// A tree on its way to acceptance. The optional fields are filled in order, a step at a time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub tree: TreeId,
    /// What the executor says it did. `None` if the work is unfinished.
    pub claim: Option<Claim>,
    /// Whether it is a finished turn of the executor, which counts against the budget. A merge is not.
    pub is_turn: bool,
    /// How many of the record's amendments it answers.
    #[serde(rename = "heard")]
    pub amendments_heard: usize,
    /// What the executor left in the checkout that is not in `tree`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    pub screening: Option<Screening>,
    /// The same work without the files that failed the screening, which is safe to save.
    pub salvage: Option<TreeId>,
    #[serde(rename = "trial")]
    pub gate_report: Option<GateReport>,
    pub commit: Option<CommitId>,
    pub parents: Vec<CommitId>,
    pub review: Option<Review>,
    /// For somebody else's commit, the commit at which it leaves its base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contributed_on: Option<Revision>,
    /// Why such a commit's review has only the gates' part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsupervised: Option<String>,
    pub usage: Usage,
}

impl Attempt {
    pub fn new(tree: TreeId, claim: Option<Claim>, amendments_heard: usize, usage: Usage) -> Self {
        Self {
            tree,
            is_turn: claim.is_some(),
            claim,
            amendments_heard,
            left_out: Vec::new(),
            screening: None,
            salvage: None,
            gate_report: None,
            commit: None,
            parents: Vec::new(),
            review: None,
            contributed_on: None,
            unsupervised: None,
            usage,
        }
    }

    /// Whether it is somebody else's commit, and no work of Galley's.
    pub fn is_contributed(&self) -> bool {
        self.contributed_on.is_some()
    }

    /// Whether it has a commit of its own. One that changes no file has its parent for a commit.
    pub fn made_a_commit(&self) -> bool {
        let commit = self.commit.as_ref();
        commit.is_some_and(|commit| !self.parents.contains(commit))
    }

    pub fn is_reviewed(&self) -> bool {
        self.review.is_some() || self.unsupervised.is_some()
    }

    pub fn is_accepted(&self) -> bool {
        let review = self.review.as_ref();
        self.passed_gates() && review.is_some_and(|review| review.shortfalls.is_empty())
    }

    /// What kept the attempt from acceptance, as far as it got.
    pub fn shortfalls(&self) -> Vec<String> {
        match &self.review {
            Some(review) => review.shortfalls.clone(),
            None => self
                .failures()
                .map(|failure| failure.message.clone())
                .collect(),
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        let screening = self
            .screening
            .iter()
            .flat_map(|screening| &screening.failures);
        screening.chain(self.gate_report.iter().flat_map(|report| &report.failures))
    }

    pub fn may_be_pushed(&self) -> bool {
        let screening = self.screening.as_ref();
        screening.is_some_and(|screening| screening.failures.is_empty())
    }

    pub fn passed_gates(&self) -> bool {
        let report = self.gate_report.as_ref();
        self.may_be_pushed() && report.is_some_and(|report| report.failures.is_empty())
    }

    pub fn has_blind_spots(&self) -> bool {
        let report = self.gate_report.as_ref();
        report.is_some_and(GateReport::has_blind_spots)
    }

    /// The part of the attempt that may leave the runner, if there is any.
    pub fn safe_tree(&self) -> Option<&TreeId> {
        if self.may_be_pushed() {
            Some(&self.tree)
        } else {
            self.salvage.as_ref()
        }
    }
}
