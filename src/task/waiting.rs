//! What a record waits for besides its own steps: a writer's approval, or other tasks.

use super::clearance::{Budget, Hold};
use super::next::{conclusion, hold_on, step_toward_acceptance};
use super::outcome::Outcome;
use super::proposal::{PlanId, PlanStage};
use super::record::Record;
use super::series::Series;
use crate::contract::Plan;
use crate::ids::IssueNumber;

impl Record {
    /// Whether a plan is there to be approved, and nothing else is wrong.
    pub fn awaits_approval(&self) -> bool {
        self.proposal.stage == PlanStage::Waiting && self.halt.is_none()
    }

    /// The name of the plan's latest draft.
    pub fn plan_id(&self) -> PlanId {
        PlanId(format!(
            "{}:plan-{}",
            self.origin.nonce, self.proposal.drafts
        ))
    }

    /// For the parent of a series: the approved plan, and its parts.
    pub fn split(&self) -> Option<(&Plan, &Series)> {
        Some((self.proposal.plan.as_ref()?, self.series.as_ref()?))
    }

    /// For the parent of a series: the limit that it and its parts share.
    pub fn series_budget(&self) -> Option<Budget> {
        let series = self.series.as_ref()?;
        let mut spent_elsewhere = series.usage();
        spent_elsewhere += self.usage();
        Some(Budget {
            limit: self
                .contract
                .standards
                .environment
                .limits
                .series_allowance(),
            spent_elsewhere,
            renewed_at: series.renewed_at,
        })
    }

    /// The parent issue of the series that this task belongs to, as its parent or as a part.
    pub fn series_parent(&self) -> Option<IssueNumber> {
        match self.series {
            Some(_) => self.origin.key.issue(),
            None => self.clearance.membership.as_ref()?.parent,
        }
    }

    /// What keeps the task from its next step, other than the task itself.
    pub fn hold(&self) -> Option<Hold> {
        match &self.halt {
            // The meter has cut a turn short.
            Some(halt) if halt.outcome == Outcome::NeedsHuman && self.is_series_spent() => {
                Some(Hold::SeriesLimit)
            }
            Some(_) => None,
            None => hold_on(self, &step_toward_acceptance(self)),
        }
    }

    /// Whether only other tasks can bring this one further.
    pub fn waits_for_others(&self) -> bool {
        let follows_parts = self.series.is_some() && self.halt.is_none();
        self.hold().is_some() || (follows_parts && conclusion(self).is_some())
    }

    pub fn is_stopped(&self) -> bool {
        let halt = self.halt.as_ref();
        halt.is_some_and(|halt| halt.outcome == Outcome::Stopped)
    }
}
