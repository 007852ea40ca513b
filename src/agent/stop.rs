//! Why an agent gave no answer, and what that means for the run.

use std::fmt;

use super::role::Role;
use crate::host::now;
use crate::secrets::Secrets;
use crate::task::{CutShort, Ending, Outcome};
use crate::text::one_line;

/// The wait for a quota whose reset is not told. Three such waits outlast a five-hour window.
const QUOTA_SECONDS: u64 = 2 * 3600;
const MAX_DETAIL_CHARS: usize = 1200;

/// An agent's failure to answer, after every try that it gets.
#[derive(Debug, Clone, PartialEq)]
pub struct Stop {
    pub role: Role,
    pub cause: Cause,
    /// Where the agent's key came from.
    credential: String,
}

/// What ended a turn without an answer, worded to follow "The executor".
///
/// A `resume_at` is the time at which the provider says to come back, in seconds since 1970.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Cause {
    #[error("cannot start: {0}")]
    CannotStart(String),
    #[error("was refused by its provider: {0}")]
    BadCredential(String),
    /// Galley could not obtain a token. The text has the fix too.
    #[error("could not be signed in to its provider: {0}")]
    NotSignedIn(String),
    /// Something other than a model's API answered. The text has the fix too.
    #[error("reached no model: {0}")]
    WrongAddress(String),
    /// A credential from an earlier step of the job has run out. The next job gets a new one.
    #[error("outlived its credential")]
    Expired,
    /// The account is empty, or has reached a cap that its owner set.
    #[error("has no credit left: {0}")]
    NoCredit(String),
    #[error("reached its provider's usage limit: {detail}")]
    Quota {
        detail: String,
        resume_at: Option<u64>,
    },
    /// A limit of the task's own, by its name in the profile.
    #[error("was stopped at `limits.{0}`")]
    LimitReached(&'static str),
    /// The provider is overloaded, broken or out of reach.
    #[error("cannot reach its provider: {detail}")]
    Outage {
        detail: String,
        resume_at: Option<u64>,
    },
    /// The model or a content filter will not do the work.
    #[error("was declined under its provider's policy: {0}")]
    Declined(String),
    #[error("asked for a model that its provider does not offer: {0}")]
    UnknownModel(String),
    #[error("filled its model's context window: {0}")]
    ContextFull(String),
    #[error("made a request that its provider rejects: {0}")]
    BadRequest(String),
    #[error("fell silent")]
    Silent,
    #[error("crashed: {0}")]
    Crashed(String),
    #[error("gave no usable answer: {0}")]
    Unreadable(String),
}

impl Cause {
    /// Makes the text that came from outside fit to show. It is redacted first, since half a secret is not recognised.
    pub(super) fn redacted(mut self, secrets: &Secrets) -> Self {
        match &mut self {
            Self::CannotStart(detail)
            | Self::BadCredential(detail)
            | Self::NotSignedIn(detail)
            | Self::WrongAddress(detail)
            | Self::NoCredit(detail)
            | Self::Quota { detail, .. }
            | Self::Outage { detail, .. }
            | Self::Declined(detail)
            | Self::UnknownModel(detail)
            | Self::ContextFull(detail)
            | Self::BadRequest(detail)
            | Self::Crashed(detail)
            | Self::Unreadable(detail) => {
                *detail = one_line(&secrets.redact(detail), MAX_DETAIL_CHARS)
            }
            Self::LimitReached(_) | Self::Expired | Self::Silent => {}
        }
        self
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
        let mut ending = self.outcome().because(self.to_string());
        ending.resume_at = self.resume_at();
        match self.cause {
            Cause::LimitReached(_) => ending.cut_short_by(CutShort::SpendLimit),
            Cause::Declined(_) | Cause::ContextFull(_) | Cause::Unreadable(_) => {
                ending.cut_short_by(CutShort::Model)
            }
            _ => ending,
        }
    }

    fn outcome(&self) -> Outcome {
        match self.cause {
            Cause::Quota { .. } | Cause::Outage { .. } | Cause::Expired | Cause::Silent => {
                Outcome::Paused
            }
            Cause::LimitReached(_) => Outcome::NeedsHuman,
            Cause::CannotStart(_)
            | Cause::BadCredential(_)
            | Cause::NotSignedIn(_)
            | Cause::WrongAddress(_)
            | Cause::NoCredit(_)
            | Cause::Declined(_)
            | Cause::UnknownModel(_)
            | Cause::ContextFull(_)
            | Cause::BadRequest(_)
            | Cause::Crashed(_)
            | Cause::Unreadable(_) => Outcome::Failed,
        }
    }

    fn resume_at(&self) -> Option<u64> {
        match self.cause {
            Cause::Quota { resume_at, .. } => Some(resume_at.unwrap_or(now() + QUOTA_SECONDS)),
            Cause::Outage { resume_at, .. } => resume_at,
            _ => None,
        }
    }

    fn fix(&self) -> Option<String> {
        let credential = &self.credential;
        Some(match self.cause {
            Cause::CannotStart(_)
            | Cause::NotSignedIn(_)
            | Cause::WrongAddress(_)
            | Cause::Quota { .. }
            | Cause::Outage { .. }
            | Cause::Silent => {
                return None;
            }
            Cause::BadCredential(_) => format!("Check {credential}."),
            Cause::Expired => format!(
                "Galley cannot renew {credential}. On Bedrock, it does renew a role that `aws_role_to_assume` names."
            ),
            Cause::NoCredit(_) => {
                format!("Add credit to the account behind {credential}, or raise its spending cap.")
            }
            Cause::LimitReached(_) => "A retry renews the limit.".into(),
            Cause::Declined(_) => "Reword the task, or choose another model.".into(),
            Cause::UnknownModel(_) => "Check its `model`.".into(),
            Cause::ContextFull(_) => {
                "Split the task, or choose a model with a larger window.".into()
            }
            Cause::BadRequest(_) => "Check its `model`, `effort` and `base_url`.".into(),
            Cause::Crashed(_) | Cause::Unreadable(_) => {
                "Its trace is in the evidence. Try again, or choose another model.".into()
            }
        })
    }
}

/// The cause and its fix, as sentences.
impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cause = self.cause.to_string();
        write!(
            f,
            "The {} {}.",
            self.role.name(),
            cause.trim_end_matches(['.', ' '])
        )?;
        match self.fix() {
            Some(fix) => write!(f, " {fix}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use secrecy::SecretString;

    use super::*;

    #[test]
    fn each_stop_names_its_cause_and_its_fix() {
        let said = String::from("So it said.");
        let causes = [
            Cause::BadCredential(said.clone()),
            Cause::NoCredit(said.clone()),
            Cause::Quota {
                detail: said.clone(),
                resume_at: None,
            },
            Cause::LimitReached("max_cost_usd"),
            Cause::Outage {
                detail: said.clone(),
                resume_at: None,
            },
            Cause::Declined(said.clone()),
            Cause::UnknownModel(said.clone()),
            Cause::ContextFull(said.clone()),
            Cause::BadRequest(said.clone()),
            Cause::Silent,
            Cause::Crashed(said),
        ];
        let endings = causes.map(|cause| {
            Stop::new(Role::Executor, cause, "`KEY`".into())
                .ending()
                .describe()
        });
        insta::assert_snapshot!(endings.join("\n"), @r"
        failed: The executor was refused by its provider: So it said. Check `KEY`.
        failed: The executor has no credit left: So it said. Add credit to the account behind `KEY`, or raise its spending cap.
        paused: The executor reached its provider's usage limit: So it said.
        needs_human: The executor was stopped at `limits.max_cost_usd`. A retry renews the limit.
        paused: The executor cannot reach its provider: So it said.
        failed: The executor was declined under its provider's policy: So it said. Reword the task, or choose another model.
        failed: The executor asked for a model that its provider does not offer: So it said. Check its `model`.
        failed: The executor filled its model's context window: So it said. Split the task, or choose a model with a larger window.
        failed: The executor made a request that its provider rejects: So it said. Check its `model`, `effort` and `base_url`.
        paused: The executor fell silent.
        failed: The executor crashed: So it said. Its trace is in the evidence. Try again, or choose another model.
        ");
    }

    #[test]
    fn a_secret_across_the_cut_is_not_shown_in_part() {
        let secret = "q7Zp2LxV9mK4tR8wB3nC6yH1";
        let secrets = Secrets::new([&SecretString::from(secret)]);
        let detail = "x".repeat(MAX_DETAIL_CHARS - 15) + " " + secret;
        let shown = Cause::BadRequest(detail).redacted(&secrets).to_string();
        assert!(shown.ends_with("[redacted]"), "{shown}");
    }
}
