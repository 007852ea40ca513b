//! What has to be shown for a criterion, and what its author offers.

use crate::contract::{Claim, Criterion, EvidenceKind, same_id};
use crate::ids::TreeId;
use crate::task::{Amendment, Attempt, Record};

/// The most tests that count as named for one criterion.
pub const MAX_NAMED_TESTS: usize = 50;
/// What stands in for a criterion where there is none.
pub const WHOLE_CHANGE: &str = "The change";

#[derive(Debug, Clone)]
pub struct ProofRequirement {
    pub criterion: String,
    pub evidence: EvidenceKind,
    pub tests: TestChoice,
    /// The skeleton's tests for the criterion. Each has to pass.
    pub skeleton: Vec<String>,
    pub untested_because: Option<String>,
    pub may_be_waived: bool,
    /// For a writer's later request, the work as it was before. The request needs a test only if source has changed
    /// since, and that test has to fail there.
    pub since: Option<EarlierWork>,
}

/// The work as it was before a request.
#[derive(Debug, Clone, PartialEq)]
pub struct EarlierWork {
    pub tree: TreeId,
    /// The base with what people have pushed to the branch. A file that is still as they have it answers no request.
    pub of_others: TreeId,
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
    pub fn for_task(record: &Record, claim: &Claim) -> Vec<Self> {
        let criteria = record.contract.task.criteria.iter();
        let of_criteria = criteria.map(|criterion| Self::for_criterion(criterion, record, claim));
        let of_contribution = record
            .contribution
            .as_ref()
            .map(|_| Self::for_whole_change());
        of_contribution.into_iter().chain(of_criteria).collect()
    }

    /// With no criteria to go by, the whole change is the one thing to prove.
    pub fn for_whole_change() -> Self {
        Self {
            criterion: WHOLE_CHANGE.into(),
            evidence: EvidenceKind::NewTest,
            tests: TestChoice::AnyIfAdded,
            skeleton: Vec::new(),
            untested_because: None,
            may_be_waived: true,
            since: None,
        }
    }

    fn for_criterion(criterion: &Criterion, record: &Record, claim: &Claim) -> Self {
        let mut claims: Vec<_> = claim.criteria.iter().collect();
        claims.retain(|claimed| same_id(&claimed.id, &criterion.id));
        let names = claims.iter().flat_map(|claimed| claimed.tests.clone());
        let excuse = claims
            .iter()
            .find_map(|claimed| claimed.untested_because.clone());
        let since = work_before_request(record, criterion);
        let skeleton = record
            .skeleton_tests()
            .iter()
            .filter(|test| same_id(&test.criterion, &criterion.id));
        Self {
            criterion: criterion.id.clone(),
            evidence: match since {
                Some(_) => EvidenceKind::NewTest,
                None => criterion.evidence,
            },
            tests: TestChoice::Named(names.take(MAX_NAMED_TESTS).collect()),
            skeleton: skeleton.map(|test| test.test.clone()).collect(),
            untested_because: excuse.filter(|reason| !reason.trim().is_empty()),
            may_be_waived: !record.contract.task.proof_required || since.is_some(),
            since,
        }
    }

    /// Whether the author named this test.
    pub(super) fn names(&self, written: &String) -> bool {
        matches!(&self.tests, TestChoice::Named(names) if names.contains(written))
    }

    pub(super) fn has_named_tests(&self) -> bool {
        matches!(self.tests, TestChoice::Named(_))
    }
}

/// The last work that passed the gates before a writer asked for `criterion`, unless an accepted attempt has met it.
fn work_before_request(record: &Record, criterion: &Criterion) -> Option<EarlierWork> {
    // An answer to Galley's question only says what the other criteria mean.
    if criterion.is_answer() {
        return None;
    }
    let place = record.amendments.iter().position(
        |amendment| matches!(amendment, Amendment::Request { id, .. } if *id == criterion.id),
    )?;
    let attempts = &record.attempts;
    let answering = attempts.partition_point(|attempt| attempt.amendments_heard <= place);
    if attempts[answering..].iter().any(Attempt::is_accepted) {
        return None;
    }
    let mut earlier = attempts[..answering].iter();
    Some(EarlierWork {
        tree: earlier
            .rfind(|attempt| attempt.passed_gates())?
            .tree
            .clone(),
        of_others: record.origin.start().tree.clone(),
    })
}
