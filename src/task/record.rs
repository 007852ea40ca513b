//! Everything that is known about a task. It holds no transcript and no secret.
//!
//! This file only reads the record. [`Record::apply`] is the one function that changes it.

use serde::{Deserialize, Serialize};

use super::acceptance;
use super::amendment::{Amendment, Reply};
use super::attempt::Attempt;
use super::clearance::Clearance;
use super::contribution::Contribution;
use super::findings::Ledger;
use super::gate_report::{Behaviors, GateReport};
use super::key::TaskKey;
use super::outcome::Ending;
use super::outline::{Outline, SkeletonTest};
use super::proposal::Proposal;
use super::series::Series;
use super::thread_reply::ThreadReply;
use crate::contract::{Attachments, Contract, Criterion, Verdict};
use crate::ids::{CommitId, PullNumber, Revision, TreeId};
use crate::trace::{Allowance, Usage};

/// The version of the state, of the record in it, and of the evidence folder.
pub const FORMAT_VERSION: u32 = 1;

/// Where the work starts and where it goes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(flatten)]
    pub key: TaskKey,
    /// A random word that tells this record's reviews from those of earlier records on the same pull request.
    pub nonce: String,
    pub base: Revision,
    pub base_branch: String,
    pub branch: String,
    /// Other people's work on the branch: its tip when it was last read, and that tip's files merged with the
    /// base. Those files are exempt from `scope`.
    pub inherited: Option<Revision>,
}

impl Origin {
    /// What Galley's own work builds on.
    pub fn start(&self) -> &Revision {
        self.inherited.as_ref().unwrap_or(&self.base)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub origin: Origin,
    pub contract: Contract,
    /// Present if the change is somebody else's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contribution: Option<Contribution>,
    /// `None` until they have been looked for.
    pub attachments: Option<Attachments>,
    /// What was spent outside any attempt: by the planner, on the skeleton, or on turns that left nothing.
    pub planning: Usage,
    #[serde(default)]
    pub models: Models,
    #[serde(default)]
    pub proposal: Proposal,
    /// The parts of an approved split. A record that has them does no work of its own.
    #[serde(default)]
    pub series: Option<Series>,
    #[serde(default)]
    pub clearance: Clearance,
    pub skeleton: Option<Skeleton>,
    pub attempts: Vec<Attempt>,
    #[serde(rename = "conduct")]
    pub behaviors: Behaviors,
    pub amendments: Vec<Amendment>,
    pub replies: Vec<Reply>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thread_replies: Vec<ThreadReply>,
    pub round: Round,
    /// The parents of the next commit, if that is not just the last one.
    pub parents: Vec<CommitId>,
    /// The index of the latest merge. Attempts before it lack what was merged, so committing one would undo that.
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

/// The models that last answered, as their providers name them. A profile may name an alias, or none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Models {
    pub executor: Option<String>,
    pub supervisor: Option<String>,
}

/// What has reached the forge.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub pull: Option<PullNumber>,
    /// The last commit that Galley put on the branch, or found at the head of somebody else's.
    pub pushed: Option<CommitId>,
}

/// Where things stood when a writer last renewed the limits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub attempts: usize,
    pub amendments: usize,
    pub usage: Usage,
    /// Whether the writer asked for a retry, which goes on even if no test can load on the base.
    #[serde(default)]
    pub is_retry: bool,
    /// How often the schedule has since mended a conflict of the ready pull request.
    #[serde(default)]
    pub mends: u32,
    /// Whether a writer has since stopped the work on the ready pull request.
    #[serde(default)]
    pub is_left_alone: bool,
}

impl Round {
    pub(super) fn starting_now(record: &Record) -> Self {
        Self {
            attempts: record.settled(),
            amendments: record.amendments.len(),
            usage: record.usage(),
            is_retry: false,
            mends: 0,
            is_left_alone: false,
        }
    }
}

/// The acceptance tests that were laid down before the first attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skeleton {
    pub tree: TreeId,
    pub outline: Outline,
}

impl Record {
    pub fn new(origin: Origin, contract: Contract) -> Self {
        Self {
            version: FORMAT_VERSION,
            signs: contract.standards.environment.pr.signed_commits,
            origin,
            contract,
            contribution: None,
            attachments: None,
            planning: Usage::default(),
            models: Models::default(),
            proposal: Proposal::default(),
            series: None,
            clearance: Clearance::default(),
            skeleton: None,
            attempts: Vec::new(),
            behaviors: Behaviors::default(),
            amendments: Vec::new(),
            replies: Vec::new(),
            thread_replies: Vec::new(),
            round: Round::default(),
            parents: Vec::new(),
            merged_at: 0,
            disowned: None,
            shown: Shown::default(),
            blocked_hosts: None,
            halt: None,
        }
    }

    // Attempts and limits.

    pub fn usage(&self) -> Usage {
        let mut total = self.planning;
        for attempt in &self.attempts {
            total += attempt.usage;
        }
        total
    }

    /// What may still be spent before a writer has to renew the limits.
    pub fn allowance(&self) -> Allowance {
        let limits = &self.contract.standards.environment.limits;
        let own = limits
            .allowance()
            .less(self.usage().since(self.round.usage));
        match self.clearance.budget() {
            Some(budget) => own.within(budget.left_after(self.usage())),
            None => own,
        }
    }

    /// Whether this is a part of a series that has reached its limit on spend.
    pub fn is_series_spent(&self) -> bool {
        let budget = self.clearance.budget();
        budget.is_some_and(|budget| budget.is_spent_after(self.usage()))
    }

    /// How many attempts will stay as they are. Unfinished work gives way to whatever is made of it.
    pub fn settled(&self) -> usize {
        let last = self.attempts.last();
        let is_unfinished = last.is_some_and(|last| last.claim.is_none() && last.commit.is_none());
        self.attempts.len() - usize::from(is_unfinished)
    }

    /// The executor's finished turns since the limits were renewed.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Attempt> {
        let of_this_round = self.attempts.iter().skip(self.round.attempts);
        of_this_round.filter(|attempt| attempt.is_turn)
    }

    pub fn turns_in_all(&self) -> usize {
        self.attempts
            .iter()
            .filter(|attempt| attempt.is_turn)
            .count()
    }

    /// The number that the last attempt within the budget would have.
    pub fn last_number(&self) -> usize {
        let budget = self.contract.loop_budget as usize;
        self.settled() + budget.saturating_sub(self.turns().count())
    }

    // Reviews.

    /// The findings as they stood after the first `attempts` attempts.
    pub fn ledger(&self, attempts: usize) -> Ledger<'_> {
        let attempts = self.attempts.iter().take(attempts);
        Ledger::of(attempts.filter_map(|attempt| attempt.review.as_ref()))
    }

    /// What a verdict on the last attempt should still say.
    pub fn gaps_in(&self, verdict: &Verdict) -> Option<String> {
        let last = self.attempts.last()?;
        // Nobody has asked for the waivers of somebody else's commit. One without a ruling is shown as such.
        let no_waivers = GateReport::default();
        let report = if last.is_contributed() {
            &no_waivers
        } else {
            last.gate_report.as_ref()?
        };
        let omitted = acceptance::omissions(&self.contract, report, verdict);
        if omitted.is_empty() {
            return None;
        }
        Some(format!(
            "it accepts without ruling on {}",
            omitted.join(", ")
        ))
    }

    /// Whether the pull request may have a thread that bears on the work: a finding's, or one that a request came from.
    pub fn has_threads(&self) -> bool {
        let mut criteria = self.contract.task.criteria.iter();
        if self.shown.pull.is_some() && criteria.any(Criterion::is_request) {
            return true;
        }
        let mut reviews = self
            .attempts
            .iter()
            .filter_map(|attempt| attempt.review.as_ref());
        reviews.any(|review| !review.anchored.is_empty())
    }

    // Trees.

    /// The files that the executor's next attempt starts from.
    pub fn working_tree(&self) -> &TreeId {
        match (self.attempts.last(), &self.skeleton) {
            (Some(last), _) => &last.tree,
            (None, Some(skeleton)) => &skeleton.tree,
            (None, None) => &self.origin.start().tree,
        }
    }

    pub fn skeleton_tests(&self) -> &[SkeletonTest] {
        match &self.skeleton {
            Some(skeleton) => &skeleton.outline.tests,
            None => &[],
        }
    }

    /// The index of the newest attempt that is safe to push.
    pub fn pushable(&self) -> Option<usize> {
        let index = self.attempts.iter().rposition(Attempt::may_be_pushed);
        index.filter(|&index| index >= self.merged_at)
    }

    /// The trees that no commit holds and that a later run may need. All have passed `scope` and `secrets`.
    pub fn loose_trees(&self) -> Vec<&TreeId> {
        let mut trees = Vec::new();
        if let Some(inherited) = &self.origin.inherited {
            trees.push(&inherited.tree);
        }
        if let Some(skeleton) = &self.skeleton
            && self.attempts.is_empty()
        {
            trees.push(&skeleton.tree);
        }
        if let Some(index) = self.pushable()
            && self.attempts[index].commit.is_none()
        {
            trees.push(&self.attempts[index].tree);
        }
        if let Some(salvage) = self.attempts.last().and_then(|last| last.salvage.as_ref()) {
            trees.push(salvage);
        }
        trees
    }

    /// The files that conflicted in a merge which is not yet committed.
    pub fn conflicts(&self) -> Vec<&str> {
        let mut conflicts = Vec::new();
        for amendment in &self.amendments {
            if let Amendment::Conflicts { paths } = amendment
                && !self.parents.is_empty()
            {
                conflicts.extend(paths.iter().map(String::as_str));
            }
        }
        conflicts.sort_unstable();
        conflicts.dedup();
        conflicts
    }

    // Commits.

    /// The index of the attempt that the branch holds.
    pub fn published(&self) -> Option<usize> {
        self.attempts
            .iter()
            .rposition(|attempt| attempt.commit.is_some())
    }

    /// The branch's tip, on which the next commit is made.
    pub fn head(&self) -> Revision {
        for attempt in self.attempts.iter().rev() {
            if let Some(commit) = &attempt.commit {
                return Revision {
                    commit: commit.clone(),
                    tree: attempt.tree.clone(),
                };
            }
        }
        self.origin.start().clone()
    }

    pub fn next_parents(&self) -> Vec<CommitId> {
        if self.parents.is_empty() {
            vec![self.head().commit]
        } else {
            self.parents.clone()
        }
    }

    /// How many attempts there are up to the one that made `commit`. Zero for a commit that is not Galley's.
    pub fn attempts_up_to(&self, commit: &CommitId) -> usize {
        let mut attempts = self.attempts.iter();
        let index = attempts.rposition(|attempt| attempt.commit.as_ref() == Some(commit));
        index.map_or(0, |index| index + 1)
    }

    /// Galley's last pushed commit, if somebody took it off a branch that now leaves Galley's work at `fork`.
    pub fn pushed_and_removed(&self, fork: &CommitId) -> Option<&CommitId> {
        let pushed = self.shown.pushed.as_ref();
        pushed.filter(|pushed| self.attempts_up_to(pushed) > self.attempts_up_to(fork))
    }

    /// Whether somebody changed the branch, which now stands at `tip`: added to it, or set it back.
    pub fn is_changed_by_others(&self, tip: &CommitId) -> bool {
        if self.attempts_up_to(tip) > 0 {
            return self.pushed_and_removed(tip).is_some();
        }
        let is_built_on = *tip == self.origin.start().commit || self.parents.contains(tip);
        !is_built_on && self.disowned.as_ref() != Some(tip)
    }
}
