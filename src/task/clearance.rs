//! What other tasks mean for this one: whether it has to wait, and what it is told of its series.

use serde::{Deserialize, Serialize};

use super::outcome::{Ending, Outcome};
use crate::ids::{IssueNumber, PullNumber};
use crate::trace::{Allowance, Usage};

/// How things stood when a run last looked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Clearance {
    /// The open issues that this one is marked as blocked by, other than the parts that it comes after.
    pub blockers: Vec<Blocker>,
    /// `None` unless the task is a part of a series.
    pub membership: Option<Membership>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Blocker {
    Here(IssueNumber),
    /// An issue of another repository, by its address.
    Elsewhere(String),
}

/// A part's view of its series.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    /// `None` for tasks that were given to `galley run`.
    pub parent: Option<IssueNumber>,
    /// `None` for those too, since each file says all that its task needs.
    pub design: Option<Design>,
    /// The parts that it comes after, and that are done.
    pub done: Vec<Prerequisite>,
    /// Those that are still under way.
    pub awaited: Vec<IssueNumber>,
    pub turned_down: Vec<IssueNumber>,
    pub is_stopped: bool,
    /// `None` for local tasks, each of which has its own limits.
    pub budget: Option<Budget>,
}

/// What the whole series is to build.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub goal: String,
    pub approach: String,
    /// The text of the parent issue.
    pub background: String,
    /// What writers have said on the parent.
    pub requests: Vec<String>,
    /// The titles of the other parts.
    pub other_parts: Vec<String>,
}

/// What a finished part has changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prerequisite {
    pub issue: Option<IssueNumber>,
    pub title: String,
    pub pull: Option<PullNumber>,
    /// Its executor's account. Empty if people did the work.
    pub summary: String,
    pub files: Vec<String>,
}

/// The one limit that all parts of a series spend from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub limit: Allowance,
    /// What the planner and the other parts have spent.
    pub spent_elsewhere: Usage,
    /// What all had spent when a writer last renewed the limit.
    pub renewed_at: Usage,
}

/// Why a task may not go on, although nothing is wrong with it.
#[derive(Debug, Clone, PartialEq)]
pub enum Hold {
    /// Its work starts once these are done.
    WaitsFor(Vec<Blocker>),
    /// It comes after these, which will not be merged.
    TurnedDown(Vec<IssueNumber>),
    SeriesStopped,
    SeriesLimit,
}

impl Budget {
    /// What a part that has spent `own` may still spend.
    pub fn left_after(&self, own: Usage) -> Allowance {
        let mut total = self.spent_elsewhere;
        total += own;
        self.limit.less(total.since(self.renewed_at))
    }

    pub fn is_spent_after(&self, own: Usage) -> bool {
        self.left_after(own).reached_by(Usage::default()).is_some()
    }
}

impl Membership {
    /// That of a local task, which is started only once all that it comes after are `done`.
    pub fn local(done: Vec<Prerequisite>) -> Self {
        Self {
            parent: None,
            design: None,
            done,
            awaited: Vec::new(),
            turned_down: Vec::new(),
            is_stopped: false,
            budget: None,
        }
    }

    /// Whether `blocker` is one of the parts that the plan puts before this one.
    pub fn comes_after(&self, blocker: &Blocker) -> bool {
        let done = self.done.iter().flat_map(|part| &part.issue);
        let mut earlier = done.chain(&self.awaited).chain(&self.turned_down);
        earlier.any(|issue| *blocker == Blocker::Here(*issue))
    }
}

impl Clearance {
    pub fn budget(&self) -> Option<Budget> {
        self.membership.as_ref()?.budget
    }

    /// What keeps the work from starting. A writer who `insists` does without the parts that were turned down.
    pub(super) fn hold_on_start(&self, insists: bool) -> Option<Hold> {
        let mut awaited = self.blockers.clone();
        if let Some(membership) = &self.membership {
            if !insists && !membership.turned_down.is_empty() {
                return Some(Hold::TurnedDown(membership.turned_down.clone()));
            }
            awaited.extend(membership.awaited.iter().copied().map(Blocker::Here));
        }
        (!awaited.is_empty()).then_some(Hold::WaitsFor(awaited))
    }
}

impl Hold {
    pub fn ending(&self) -> Ending {
        match self {
            Self::WaitsFor(_) => Outcome::Paused.because("The task waits for other issues."),
            Self::TurnedDown(_) => {
                Outcome::Paused.because("The task comes after a part that was turned down.")
            }
            Self::SeriesStopped => Outcome::Stopped.because("The series was stopped."),
            Self::SeriesLimit => {
                Outcome::NeedsHuman.because("The series has reached its limit on spend. Only a retry on its parent renews that.")
            }
        }
    }
}
