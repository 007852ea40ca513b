//! Everything that is known about a task. It holds no transcript and no secret.

use serde::{Deserialize, Serialize};

use super::{Amendment, Ending, Reply};
use crate::contract::{Attachments, Claim, Contract, Verdict};
use crate::ids::{CommitId, IssueNumber, PullNumber, Revision, TreeId};
use crate::review::{
    Behaviors, Failure, GateReport, Ledger, Outline, Review, Screening, SkeletonTest, acceptance,
};
use crate::trace::{Allowance, Usage};

/// The version of the state, of the record in it, and of the evidence folder.
pub const FORMAT_VERSION: u32 = 1;

/// Where the work starts and where it goes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The issue's number, or a local task's name.
    pub name: String,
    pub issue: Option<IssueNumber>,
    /// Tells this record's reviews from those of earlier ones on the same pull request.
    pub nonce: String,
    pub base: Revision,
    pub base_branch: String,
    pub branch: String,
    /// The branch's tip when it was last read, with the files that are exempt from `scope`: its own, merged with
    /// the base.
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
    /// `None` until they have been looked for.
    pub attachments: Option<Attachments>,
    /// What was spent outside any attempt: by the planner, on the skeleton, or on turns that left nothing.
    pub planning: Usage,
    pub skeleton: Option<Skeleton>,
    pub attempts: Vec<Attempt>,
    pub conduct: Behaviors,
    pub amendments: Vec<Amendment>,
    pub replies: Vec<Reply>,
    pub round: Round,
    /// The parents of the next commit, if that is not just the last one.
    pub parents: Vec<CommitId>,
    /// Attempts before this index lack what was merged since, so committing one would undo that.
    pub merged_at: usize,
    /// The branch's tip at a restart. It stays as history, but nothing of it is built on.
    pub disowned: Option<CommitId>,
    /// Whether the forge has to make the commits, so that they are signed.
    pub signs: bool,
    pub shown: Shown,
    /// Which hosts the sandbox refused in the latest run, and how to allow them.
    pub blocked_hosts: Option<String>,
    /// An ending that came from outside the loop's own rules: a question, a fault, a signal.
    pub halt: Option<Ending>,
}

/// What has reached the forge.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub pull: Option<PullNumber>,
    /// The last commit that Galley put on the branch.
    pub pushed: Option<CommitId>,
}

/// Where things stood when a writer last renewed the limits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub attempts: usize,
    pub amendments: usize,
    pub usage: Usage,
}

/// The acceptance tests that were laid down before the first attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skeleton {
    pub tree: TreeId,
    pub outline: Outline,
}

/// One state of the work, and what became of it. The optional fields are filled in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub tree: TreeId,
    /// `None` if the work is unfinished.
    pub claim: Option<Claim>,
    /// Whether it is a finished turn of the executor, which counts against the budget. A merge is not.
    pub is_turn: bool,
    /// How many of the record's amendments it answers.
    pub heard: usize,
    pub screening: Option<Screening>,
    /// If it failed that: the same work without the files at fault, which is safe to save.
    pub salvage: Option<TreeId>,
    pub trial: Option<GateReport>,
    pub commit: Option<CommitId>,
    pub parents: Vec<CommitId>,
    pub review: Option<Review>,
    pub usage: Usage,
}

impl Attempt {
    pub fn new(tree: TreeId, claim: Option<Claim>, heard: usize, usage: Usage) -> Self {
        let is_turn = claim.is_some();
        Self {
            tree,
            claim,
            is_turn,
            heard,
            screening: None,
            salvage: None,
            trial: None,
            commit: None,
            parents: Vec::new(),
            review: None,
            usage,
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.passed_gates()
            && self
                .review
                .as_ref()
                .is_some_and(|review| review.shortfalls.is_empty())
    }

    /// What kept it from acceptance, as far as it got.
    pub fn shortfalls(&self) -> Vec<String> {
        let failures = || {
            self.failures()
                .map(|failure| failure.message.clone())
                .collect()
        };
        self.review
            .as_ref()
            .map_or_else(failures, |review| review.shortfalls.clone())
    }

    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        let screening = self.screening.iter().flat_map(|it| &it.failures);
        screening.chain(self.trial.iter().flat_map(|it| &it.failures))
    }

    pub fn may_be_pushed(&self) -> bool {
        self.screening
            .as_ref()
            .is_some_and(|it| it.failures.is_empty())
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
            attachments: None,
            planning: Usage::default(),
            skeleton: None,
            attempts: Vec::new(),
            conduct: Behaviors::default(),
            amendments: Vec::new(),
            replies: Vec::new(),
            round: Round::default(),
            parents: Vec::new(),
            merged_at: 0,
            disowned: None,
            signs: false,
            shown: Shown::default(),
            blocked_hosts: None,
            halt: None,
        }
    }

    pub fn usage(&self) -> Usage {
        let mut total = self.planning;
        self.attempts
            .iter()
            .for_each(|attempt| total += attempt.usage);
        total
    }

    /// The findings as they stood after the first `attempts` attempts.
    pub fn ledger(&self, attempts: usize) -> Ledger<'_> {
        Ledger::of(
            self.attempts
                .iter()
                .take(attempts)
                .filter_map(|attempt| attempt.review.as_ref()),
        )
    }

    /// The files that the executor's next attempt starts from.
    pub fn working_tree(&self) -> &TreeId {
        let latest = self
            .attempts
            .last()
            .map(|last| &last.tree)
            .or(self.skeleton.as_ref().map(|it| &it.tree));
        latest.unwrap_or(&self.origin.start().tree)
    }

    /// What a verdict on the last attempt should still say.
    pub fn gaps_in(&self, verdict: &Verdict) -> Option<String> {
        let omitted = acceptance::omissions(
            &self.contract,
            self.attempts.last()?.trial.as_ref()?,
            verdict,
        );
        (!omitted.is_empty())
            .then(|| format!("it accepts without ruling on {}", omitted.join(", ")))
    }

    pub fn skeleton_tests(&self) -> &[SkeletonTest] {
        self.skeleton
            .as_ref()
            .map_or(&[], |skeleton| &skeleton.outline.tests)
    }

    /// The index of the attempt that the branch holds.
    pub fn published(&self) -> Option<usize> {
        self.attempts
            .iter()
            .rposition(|attempt| attempt.commit.is_some())
    }

    /// The branch's tip, on which the next commit is made.
    pub fn head(&self) -> Revision {
        let committed = |it: &Attempt| {
            Some(Revision {
                commit: it.commit.clone()?,
                tree: it.tree.clone(),
            })
        };
        self.attempts
            .iter()
            .rev()
            .find_map(committed)
            .unwrap_or_else(|| self.origin.start().clone())
    }

    pub fn next_parents(&self) -> Vec<CommitId> {
        if self.parents.is_empty() {
            vec![self.head().commit]
        } else {
            self.parents.clone()
        }
    }

    /// Whether the record accounts for `commit`. A branch that stands anywhere else has other people's work.
    pub fn knows_commit(&self, commit: &CommitId) -> bool {
        let own = self
            .attempts
            .iter()
            .filter_map(|attempt| attempt.commit.as_ref());
        let start = [&self.origin.start().commit];
        own.chain(start)
            .chain(&self.parents)
            .chain(&self.disowned)
            .any(|known| known == commit)
    }

    /// Keeps what is known when the forge knows less, as it does once a pull request is closed.
    pub fn note(&mut self, shown: Shown) {
        self.shown = Shown {
            pull: shown.pull.or(self.shown.pull),
            pushed: shown.pushed.or(self.shown.pushed.take()),
        };
    }

    pub fn has_threads(&self) -> bool {
        self.attempts
            .iter()
            .filter_map(|attempt| attempt.review.as_ref())
            .any(|review| !review.anchored.is_empty())
    }

    /// How many attempts will stay as they are. Unfinished work gives way to whatever is made of it.
    pub fn settled(&self) -> usize {
        let is_unfinished = self
            .attempts
            .last()
            .is_some_and(|last| last.claim.is_none() && last.commit.is_none());
        self.attempts.len() - usize::from(is_unfinished)
    }

    pub fn add(&mut self, mut attempt: Attempt) {
        let settled = self.settled();
        self.attempts
            .drain(settled..)
            .for_each(|unfinished| attempt.usage += unfinished.usage);
        self.attempts.push(attempt);
    }

    /// The executor's finished turns since the limits were renewed.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts
            .iter()
            .skip(self.round.attempts)
            .filter(|attempt| attempt.is_turn)
    }

    pub fn turns_in_all(&self) -> usize {
        self.attempts
            .iter()
            .filter(|attempt| attempt.is_turn)
            .count()
    }

    /// The number that the last attempt within the budget would have.
    pub fn last_number(&self) -> usize {
        self.settled() + (self.contract.loop_budget as usize).saturating_sub(self.turns().count())
    }

    /// What may still be spent before a writer has to renew the limits.
    pub fn allowance(&self) -> Allowance {
        let (limits, spent) = (
            &self.contract.standards.environment.limits,
            self.usage().since(self.round.usage),
        );
        Allowance {
            tokens: limits.max_tokens.saturating_sub(spent.tokens()),
            cost_usd: limits.max_cost_usd - spent.cost_usd,
        }
    }

    /// The newest attempt that is safe to push.
    pub fn pushable(&self) -> Option<usize> {
        self.attempts
            .iter()
            .rposition(Attempt::may_be_pushed)
            .filter(|&index| index >= self.merged_at)
    }

    /// The trees that no commit holds and that a later run may need. All have passed `scope` and `secrets`.
    pub fn loose_trees(&self) -> Vec<&TreeId> {
        let exempt = self.origin.inherited.as_ref().map(|it| &it.tree);
        let skeleton = self
            .skeleton
            .as_ref()
            .map(|it| &it.tree)
            .filter(|_| self.attempts.is_empty());
        let pushable = self
            .pushable()
            .map(|index| &self.attempts[index])
            .filter(|it| it.commit.is_none());
        let salvage = self.attempts.last().and_then(|last| last.salvage.as_ref());
        exempt
            .into_iter()
            .chain(skeleton)
            .chain(pushable.map(|it| &it.tree))
            .chain(salvage)
            .collect()
    }

    /// A run that did not make the last attempt has only the part of it that was safe to save.
    pub fn fall_back_to_salvage(&mut self) {
        if let Some(Attempt {
            tree,
            salvage: Some(salvage),
            ..
        }) = self.attempts.last_mut()
        {
            tree.clone_from(salvage);
        }
    }
}
