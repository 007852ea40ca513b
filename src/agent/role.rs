//! The jobs that agents do.

use crate::contract::{AgentSettings, Contract};

/// An agent's job. Those from the judge on are outside the loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Planner,
    Skeleton,
    Executor,
    Supervisor,
    Judge,
    Tuner,
    Learner,
    Answerer,
}

impl Role {
    pub(super) const ALL: [Self; 8] = [
        Self::Planner,
        Self::Skeleton,
        Self::Executor,
        Self::Supervisor,
        Self::Judge,
        Self::Tuner,
        Self::Learner,
        Self::Answerer,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Planner => "planner",
            Self::Skeleton => "skeleton",
            Self::Executor => "executor",
            Self::Supervisor => "supervisor",
            Self::Judge => "judge",
            Self::Tuner => "tuner",
            Self::Learner => "learner",
            Self::Answerer => "answerer",
        }
    }

    /// Whether the role gets a shell, and may change the checkout. What the supervisor changes is thrown away.
    pub fn runs_code(self) -> bool {
        self.writes() || self == Self::Supervisor
    }

    /// Whether what the role writes becomes the work.
    pub fn writes(self) -> bool {
        match self {
            Self::Skeleton | Self::Executor => true,
            Self::Planner
            | Self::Supervisor
            | Self::Judge
            | Self::Tuner
            | Self::Learner
            | Self::Answerer => false,
        }
    }

    /// The settings of the role's agent: the executor's if it writes, and the supervisor's if not.
    pub fn settings(self, contract: &Contract) -> &AgentSettings {
        if self.writes() {
            &contract.executor
        } else {
            &contract.supervisor
        }
    }
}
