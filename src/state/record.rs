//! Everything that is known about a task. It holds no transcript and no secret.

use serde::{Deserialize, Serialize};

use super::{CommitId, Ending, Revision, TreeId};
use crate::contract::Contract;
use crate::review::{Claim, Failure, Ledger, Outline, Review, Screening, SkeletonTest, Trial, acceptance};
use crate::trace::Usage;

/// The version of the record and of the evidence folder around it.
pub const FORMAT_VERSION: u32 = 1;

/// Where the work starts and where it goes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The issue's number, or a local task's name.
    pub name: String,
    pub issue: Option<u64>,
    /// Tells this record's reviews from those of earlier ones on the same pull request.
    pub nonce: String,
    pub base: Revision,
    pub base_branch: String,
    pub branch: String,
    /// The tip of the branch, if it held work already.
    pub inherited: Option<Revision>,
}

impl Origin {
    pub fn start(&self) -> &Revision {
        self.inherited.as_ref().unwrap_or(&self.base)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub origin: Origin,
    pub contract: Contract,
    /// What the planner and the skeleton spent.
    pub planning: Usage,
    pub skeleton: Option<Skeleton>,
    pub attempts: Vec<Attempt>,
    /// An ending that came from outside the loop's own rules: a question, a fault, a signal.
    pub halt: Option<Ending>,
}

/// The acceptance tests that were laid down before the first attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skeleton {
    pub tree: TreeId,
    pub outline: Outline,
}

/// One turn of the executor, and what became of it. The fields are filled in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub tree: TreeId,
    /// `None` if the executor was cut off.
    pub claim: Option<Claim>,
    pub screening: Option<Screening>,
    pub trial: Option<Trial>,
    pub commit: Option<CommitId>,
    pub review: Option<Review>,
    pub usage: Usage,
}

impl Attempt {
    pub fn new(tree: TreeId, claim: Option<Claim>, usage: Usage) -> Self {
        Self { tree, claim, screening: None, trial: None, commit: None, review: None, usage }
    }

    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        let screening = self.screening.iter().flat_map(|it| &it.failures);
        screening.chain(self.trial.iter().flat_map(|it| &it.failures))
    }

    pub fn may_be_pushed(&self) -> bool {
        self.screening.as_ref().is_some_and(|it| it.failures.is_empty())
    }

    pub fn passed_gates(&self) -> bool {
        self.may_be_pushed() && self.trial.as_ref().is_some_and(|it| it.failures.is_empty())
    }
}

impl Record {
    pub fn new(origin: Origin, contract: Contract) -> Self {
        Self {
            version: FORMAT_VERSION,
            origin,
            contract,
            planning: Usage::default(),
            skeleton: None,
            attempts: Vec::new(),
            halt: None,
        }
    }

    pub fn usage(&self) -> Usage {
        let mut total = self.planning;
        self.attempts.iter().for_each(|attempt| total += attempt.usage);
        total
    }

    /// The findings as they stood after the first `attempts` attempts.
    pub fn ledger(&self, attempts: usize) -> Ledger<'_> {
        Ledger::of(self.attempts.iter().take(attempts).filter_map(|attempt| attempt.review.as_ref()))
    }

    /// The files that the executor's next attempt starts from.
    pub fn working_tree(&self) -> &TreeId {
        let latest =
            self.attempts.last().map(|last| &last.tree).or(self.skeleton.as_ref().map(|it| &it.tree));
        latest.unwrap_or(&self.origin.start().tree)
    }

    pub fn skeleton_tests(&self) -> &[SkeletonTest] {
        self.skeleton.as_ref().map_or(&[], |skeleton| &skeleton.outline.tests)
    }

    /// The index of the attempt that the branch holds.
    pub fn published(&self) -> Option<usize> {
        self.attempts.iter().rposition(|attempt| attempt.commit.is_some())
    }

    /// The branch's tip, on which the next commit is made.
    pub fn head(&self) -> Revision {
        let committed = |it: &Attempt| Some(Revision { commit: it.commit.clone()?, tree: it.tree.clone() });
        self.attempts.iter().rev().find_map(committed).unwrap_or_else(|| self.origin.start().clone())
    }

    /// What kept the attempt at `index` from acceptance, as far as it got.
    pub fn shortfalls(&self, index: usize) -> Vec<String> {
        let attempt = &self.attempts[index];
        match (&attempt.trial, &attempt.review) {
            (Some(trial), Some(review)) => {
                acceptance::shortfalls(&self.contract, trial, &review.verdict, &self.ledger(index + 1).open)
            }
            _ => attempt.failures().map(|failure| failure.message.clone()).collect(),
        }
    }

    pub fn is_accepted(&self, index: usize) -> bool {
        let attempt = &self.attempts[index];
        attempt.passed_gates() && attempt.review.is_some() && self.shortfalls(index).is_empty()
    }
}
