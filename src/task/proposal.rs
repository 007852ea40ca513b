//! A plan that a writer has to approve before anything is built.

use serde::{Deserialize, Serialize};

use crate::contract::Plan;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub stage: PlanStage,
    /// The planner's latest draft.
    pub plan: Option<Plan>,
    /// How many drafts there have been.
    pub drafts: u32,
    /// What writers have asked of the plan, oldest first.
    pub requests: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStage {
    /// No plan is to be approved, unless the planner splits the work or the profile asks for it.
    #[default]
    NotAsked,
    /// The planner is to draft it, or to revise it.
    Due,
    /// The draft waits for a writer.
    Waiting,
    Approved,
}

/// Names one draft of one record's plan, so that an approval covers no other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanId(pub String);

impl Proposal {
    /// The plan, if it is at `stage`.
    pub fn at(&self, stage: PlanStage) -> Option<&Plan> {
        self.plan.as_ref().filter(|_| self.stage == stage)
    }
}
