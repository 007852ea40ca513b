//! What has to be shown for a criterion, and what its author offers.

use crate::contract::{Claim, Criterion, EvidenceKind, Task, same_id};
use crate::task::SkeletonTest;

/// The most tests that count as named for one criterion.
pub const MAX_NAMED_TESTS: usize = 50;

#[derive(Debug, Clone)]
pub struct ProofRequirement {
    pub criterion: String,
    pub evidence: EvidenceKind,
    pub tests: TestChoice,
    /// The skeleton's tests for the criterion. Each has to pass.
    pub skeleton: Vec<String>,
    pub untested_because: Option<String>,
    pub may_be_waived: bool,
}

/// The tests that may serve as proof.
#[derive(Debug, Clone, PartialEq)]
pub enum TestChoice {
    /// These, in whatever spelling their author used.
    Named(Vec<String>),
    /// Nobody has named any, so any test that the change adds or edits may serve.
    Any,
    /// The same, but proof is required only of a change that alters source and adds a test.
    AnyIfAdded,
}

impl ProofRequirement {
    /// The requirement for each of the task's criteria, with what the executor claims for it.
    pub fn for_task(task: &Task, claim: &Claim, skeleton: &[SkeletonTest]) -> Vec<Self> {
        let criteria = task.criteria.iter();
        criteria
            .map(|criterion| Self::for_criterion(criterion, task, claim, skeleton))
            .collect()
    }

    fn for_criterion(
        criterion: &Criterion,
        task: &Task,
        claim: &Claim,
        skeleton: &[SkeletonTest],
    ) -> Self {
        let mut claims: Vec<_> = claim.criteria.iter().collect();
        claims.retain(|claimed| same_id(&claimed.id, &criterion.id));
        let names = claims.iter().flat_map(|claimed| claimed.tests.clone());
        let excuse = claims
            .iter()
            .find_map(|claimed| claimed.untested_because.clone());
        let skeleton = skeleton
            .iter()
            .filter(|test| same_id(&test.criterion, &criterion.id));
        Self {
            criterion: criterion.id.clone(),
            evidence: criterion.evidence,
            tests: TestChoice::Named(names.take(MAX_NAMED_TESTS).collect()),
            skeleton: skeleton.map(|test| test.test.clone()).collect(),
            untested_because: excuse.filter(|reason| !reason.trim().is_empty()),
            may_be_waived: !task.proof_required,
        }
    }

    pub(super) fn has_named_tests(&self) -> bool {
        matches!(self.tests, TestChoice::Named(_))
    }
}
