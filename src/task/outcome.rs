//! How a run ends.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Accepted,
    /// `mode: check` found nothing that would keep a task from working.
    Checked,
    /// Somebody else's change has its review, whatever that says.
    Reviewed,
    /// `/galley ask` has its answer.
    Answered,
    NeedsInput,
    Paused,
    Stopped,
    Skipped,
    Refused,
    NeedsHuman,
    Invalid,
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Checked => "checked",
            Self::Reviewed => "reviewed",
            Self::Answered => "answered",
            Self::NeedsInput => "needs_input",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
            Self::Skipped => "skipped",
            Self::Refused => "refused",
            Self::NeedsHuman => "needs_human",
            Self::Invalid => "invalid",
            Self::Failed => "failed",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Accepted
            | Self::Checked
            | Self::Reviewed
            | Self::Answered
            | Self::NeedsInput
            | Self::Paused
            | Self::Stopped
            | Self::Skipped
            | Self::Refused => 0,
            Self::NeedsHuman => 1,
            Self::Invalid => 2,
            Self::Failed => 3,
        }
    }

    pub fn because(self, reason: impl Into<String>) -> Ending {
        Ending {
            outcome: self,
            reason: reason.into(),
            details: Vec::new(),
            resume_at: None,
            cut_short: None,
        }
    }
}

/// An outcome with its reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    /// Untrusted text: it may quote an agent or a tool.
    pub reason: String,
    /// The questions that were asked, or what still stood in the way.
    pub details: Vec<String>,
    /// For a pause: when the schedule may go on, in seconds since 1970.
    pub resume_at: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<CutShort>,
}

/// What ended a run early although nothing around it was broken. The outcome alone does not tell these from faults.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CutShort {
    SpendLimit,
    TimeLimit,
    /// The model declined, filled its context, or gave no usable answer.
    Model,
}

impl Ending {
    pub fn cut_short_by(self, cause: CutShort) -> Self {
        Self {
            cut_short: Some(cause),
            ..self
        }
    }

    pub fn with(self, details: Vec<String>) -> Self {
        Self { details, ..self }
    }

    /// Whether this ending takes the place of `earlier`. A pause replaces no other, since the schedule would then
    /// resume what was stopped or is waiting for a person.
    pub fn replaces(&self, earlier: Option<&Ending>) -> bool {
        earlier.is_none() || self.outcome != Outcome::Paused
    }

    /// All of it as plain text, for a log.
    pub fn describe(&self) -> String {
        let details: String = self
            .details
            .iter()
            .map(|detail| format!("\n- {detail}"))
            .collect();
        format!("{}: {}{details}", self.outcome.name(), self.reason)
    }
}
