//! An approved split, as its parent's record keeps it. Each task of the plan is a *part*, with an issue and a record
//! of its own.

use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use super::step::Step;
use crate::contract::Plan;
use crate::ids::{IssueNumber, PullNumber};
use crate::trace::Usage;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// One for each task of the plan, in its order.
    pub parts: Vec<Part>,
    /// What the series had spent when a writer last renewed its limit.
    pub renewed_at: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The places of the parts that have to be merged first. All are before this one.
    pub after: Vec<usize>,
    /// `None` until it is opened.
    pub issue: Option<PartIssue>,
    /// Whether the issue has got its links and its label. People may take those off again.
    pub is_linked: bool,
    /// How it stood at the last survey.
    pub progress: Progress,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PartIssue {
    pub number: IssueNumber,
    /// GitHub links issues by this, and not by their numbers.
    pub id: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub stage: PartStage,
    pub pull: Option<PullNumber>,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartStage {
    /// A part that it comes after is not done.
    Waiting,
    /// Somebody has marked it as blocked by an issue that is open.
    Blocked,
    /// It is due, or being worked on.
    Working,
    /// Its pull request is ready.
    InReview,
    /// It goes on only if a writer says so.
    Stuck,
    /// Its issue or its pull request was closed, and nothing was merged.
    TurnedDown,
    Done,
}

impl PartStage {
    /// Whether the parts that come after wait for a person's decision, and not just for their turn.
    pub fn is_dead_end(self) -> bool {
        matches!(self, Self::Stuck | Self::TurnedDown)
    }
}

impl Part {
    pub fn number(&self) -> Option<IssueNumber> {
        self.issue.map(|issue| issue.number)
    }
}

impl Series {
    pub fn new(plan: &Plan) -> Self {
        let mut parts = Vec::new();
        for index in 0..plan.tasks.len() {
            let after = plan.prerequisites(index);
            let stage = if after.is_empty() {
                PartStage::Working
            } else {
                PartStage::Waiting
            };
            parts.push(Part {
                after,
                issue: None,
                is_linked: false,
                progress: Progress {
                    stage,
                    pull: None,
                    usage: Usage::default(),
                },
            });
        }
        Self {
            parts,
            renewed_at: Usage::default(),
        }
    }

    /// The place of the part whose issue is `number`.
    pub fn place_of(&self, number: IssueNumber) -> Option<usize> {
        let mut parts = self.parts.iter();
        parts.position(|part| part.number() == Some(number))
    }

    /// The issues of the parts, as far as they are opened.
    pub fn numbers(&self) -> impl Iterator<Item = IssueNumber> {
        self.parts.iter().filter_map(Part::number)
    }

    pub fn done(&self) -> usize {
        let parts = self.parts.iter();
        parts
            .filter(|part| part.progress.stage == PartStage::Done)
            .count()
    }

    pub fn is_finished(&self) -> bool {
        self.done() == self.parts.len()
    }

    /// What the parts have spent.
    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        for part in &self.parts {
            total += part.progress.usage;
        }
        total
    }

    /// A part that is stuck or turned down, and that the one at `index` waits for, directly or through others.
    pub fn dead_end_before(&self, index: usize) -> Option<&Part> {
        let mut is_needed = vec![false; self.parts.len()];
        is_needed[index] = true;
        for (place, part) in self.parts.iter().enumerate().rev() {
            if !is_needed[place] || part.progress.stage == PartStage::Done {
                continue;
            }
            if place != index && part.progress.stage.is_dead_end() {
                return Some(part);
            }
            for &earlier in &part.after {
                is_needed[earlier] = true;
            }
        }
        None
    }

    /// The parent's next step. It opens and links the issues, and from then on only follows them.
    pub(super) fn next_step(&self) -> Step {
        if let Some(index) = self.parts.iter().position(|part| part.issue.is_none()) {
            return Step::OpenPart(index);
        }
        if let Some(index) = self.parts.iter().position(|part| !part.is_linked) {
            return Step::LinkPart(index);
        }
        let outcome = if self.is_finished() {
            Outcome::Accepted
        } else {
            Outcome::Paused
        };
        let reason = format!("{} of {} parts are done.", self.done(), self.parts.len());
        Step::Finish(outcome.because(reason))
    }
}
