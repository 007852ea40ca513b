//! Why an agent gave no answer, and what that means for the run.

use super::Role;
use crate::host::now;
use crate::task::{Ending, Outcome};
use crate::text::one_line;

/// The wait for a quota whose reset is not told. Three such waits outlast a five-hour window.
const QUOTA_SECONDS: u64 = 2 * 3600;
const MAX_MESSAGE_CHARS: usize = 600;

/// Why an agent gave no answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Stop {
    pub role: Role,
    pub cause: Cause,
    /// Where the agent's key came from.
    credential: String,
}

/// What stopped an agent, worded to follow "The executor".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Cause {
    #[error("cannot start: {0}")]
    CannotStart(String),
    #[error("was refused by its provider: {0}")]
    Credentials(String),
    #[error("has no credit left: {0}")]
    Credit(String),
    /// With the time at which it resets, if the provider says.
    #[error("reached its provider's usage limit: {0}")]
    Quota(String, Option<u64>),
    #[error("was stopped at `limits.{0}`")]
    Spent(&'static str),
    #[error("cannot reach its provider: {0}")]
    Outage(String),
    #[error("made a request that its provider rejects: {0}")]
    Rejected(String),
    #[error("fell silent")]
    Silent,
    #[error("crashed: {0}")]
    Crashed(String),
    #[error("gave no usable answer: {0}")]
    Unreadable(String),
}

impl Cause {
    /// Sorts a provider's error. The wording comes first, since no credit arrives as a 400 or a 429.
    pub fn of(status: Option<u64>, message: &str) -> Self {
        let lower = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let quota = |message| Self::Quota(message, None);
        let kind: fn(String) -> Self = match status {
            _ if says(&[
                "billing_error",
                "credit balance",
                "quota exceeded",
                "insufficient_quota",
            ]) =>
            {
                Self::Credit
            }
            _ if says(&["usage limit"]) => quota,
            _ if says(&["authentication_failed"]) => Self::Credentials,
            Some(401 | 403) => Self::Credentials,
            Some(429) => quota,
            Some(408) => Self::Outage,
            Some(400..500) => Self::Rejected,
            None if says(&["invalid_request_error", "context window"]) => Self::Rejected,
            _ => Self::Outage,
        };
        kind(one_line(message, MAX_MESSAGE_CHARS))
    }
}

impl Stop {
    pub(super) fn new(role: Role, cause: Cause, credential: String) -> Self {
        Self {
            role,
            cause,
            credential,
        }
    }

    /// How the run ends because of this.
    pub fn ending(&self) -> Ending {
        let credential = &self.credential;
        let (outcome, fix) = match &self.cause {
            Cause::CannotStart(_) => (Outcome::Failed, String::new()),
            Cause::Credentials(_) => (Outcome::Failed, format!("Check {credential}.")),
            Cause::Credit(_) => (
                Outcome::Failed,
                format!("Add credit to the account behind {credential}."),
            ),
            Cause::Quota(..) | Cause::Outage(_) | Cause::Silent => (Outcome::Paused, String::new()),
            Cause::Spent(_) => (Outcome::NeedsHuman, "A retry renews the limit.".into()),
            Cause::Rejected(_) => (
                Outcome::Failed,
                "Check its `model`, `effort` and `base_url`.".into(),
            ),
            Cause::Crashed(_) | Cause::Unreadable(_) => (
                Outcome::Failed,
                "Its trace is in the evidence. Try again, or choose another model.".into(),
            ),
        };
        let reason = format!(
            "The {} {}. {fix}",
            self.role.name(),
            self.cause.to_string().trim_end_matches(['.', ' '])
        );
        let resume_at = if let Cause::Quota(_, reset) = &self.cause {
            Some(reset.unwrap_or(now() + QUOTA_SECONDS))
        } else {
            None
        };
        Ending {
            resume_at,
            ..outcome.because(reason.trim_end())
        }
    }
}
