//! The one door to agents: ask one a question, and get a typed answer, a trace and the cost.

mod backend;
mod claude;
mod codex;
mod command;
mod credentials;
mod key_check;
mod meter;
mod prices;
mod prompts;
mod proxy;
mod schema;
mod stop;
mod turn;
mod witness;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tracing::warn;

pub use credentials::Credentials;
use credentials::{Key, KeyKind};
pub use key_check::{KeyCheck, KeyFailure, check_keys};
pub use meter::Meter;
pub use prompts::{Diffs, Prompt, Prompts};
pub use schema::strict_schema;
pub use stop::{Cause, Stop};
pub use witness::Witness;

use crate::contract::{AgentSettings, Answer, Contract};
use crate::evidence::Evidence;
use crate::sandbox::Sandbox;
use crate::secrets::Secrets;
use crate::trace::Usage;

/// The first try, and two more after an unreadable answer or a crash.
const TRIES: u32 = 3;
const MAX_ANSWER_BYTES: usize = 2 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Planner,
    Skeleton,
    Executor,
    Supervisor,
    /// These three are outside the loop, and use the supervisor's agent.
    Judge,
    Tuner,
    Learner,
}

impl Role {
    const ALL: [Self; 7] = [
        Self::Planner,
        Self::Skeleton,
        Self::Executor,
        Self::Supervisor,
        Self::Judge,
        Self::Tuner,
        Self::Learner,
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
        }
    }

    fn writes(self) -> bool {
        matches!(self, Self::Skeleton | Self::Executor)
    }

    fn settings(self, contract: &Contract) -> &AgentSettings {
        if self.writes() {
            &contract.executor
        } else {
            &contract.supervisor
        }
    }
}

/// What all the agents of a run share.
#[derive(Clone)]
pub struct AgentContext {
    pub sandbox: Sandbox,
    pub credentials: Credentials,
    pub secrets: Secrets,
    pub http: reqwest::Client,
}

impl AgentContext {
    /// Says, before anything is spent, what would keep the contract's agents from running.
    pub fn preflight(&self, contract: &Contract) -> Result<(), Stop> {
        for role in [Role::Executor, Role::Supervisor] {
            self.credentials
                .ensure_usable(role, role.settings(contract))?;
        }
        Ok(())
    }
}

/// An image that belongs to the contract.
#[derive(Clone)]
pub struct Image {
    pub path: PathBuf,
    /// As in its media type.
    pub format: &'static str,
}

/// One agent with one conversation, which later questions continue.
pub struct Agent {
    agency: AgentContext,
    role: Role,
    settings: AgentSettings,
    idle_limit: Duration,
    /// Holds the files that Galley hands over, and `state`, which the agent's program writes.
    folder: PathBuf,
    images: Vec<Image>,
    session: Option<Session>,
    meter: Meter,
    /// Is shown each event, if there is one.
    pub witness: Option<Witness>,
}

struct Session {
    id: String,
    /// The programs report totals for the whole session.
    total: Usage,
}

impl Agent {
    pub fn new(agency: &AgentContext, role: Role, contract: &Contract, folder: PathBuf) -> Self {
        let (settings, environment) = (
            role.settings(contract).clone(),
            &contract.standards.environment,
        );
        let limits = &environment.limits;
        Self {
            agency: agency.clone(),
            role,
            settings,
            idle_limit: Duration::from_secs(limits.idle_seconds),
            folder,
            images: Vec::new(),
            session: None,
            meter: Meter::new(&environment.prices, limits.allowance()),
            witness: None,
        }
    }

    pub fn seeing(self, images: &[Image]) -> Self {
        Self {
            images: images.to_vec(),
            ..self
        }
    }

    /// Counts what is spent, also on questions that fail or are cut off, and stops a turn that spends too much.
    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Asks until the answer is readable. `gaps` names what a readable answer should still add; the last try's
    /// answer is taken without it.
    pub async fn ask<A: Answer>(
        &mut self,
        prompt: &Prompt,
        evidence: &Evidence,
        gaps: impl Fn(&A) -> Option<String>,
    ) -> Result<Result<A, Stop>> {
        let (role, schema) = (self.role.name(), strict_schema::<A>());
        evidence.write(&format!("{role}.system.md"), &prompt.system)?;
        let mut correction: Option<String> = None;
        for tries_left in (0..TRIES).rev() {
            let parts = match (&self.session, &correction) {
                (Some(_), Some(correction)) => vec![correction],
                (Some(_), None) => vec![&prompt.news],
                (None, _) => [&prompt.contract, &prompt.news]
                    .into_iter()
                    .chain(&correction)
                    .collect(),
            };
            let text = parts
                .into_iter()
                .map(|part| part.trim())
                .collect::<Vec<_>>()
                .join("\n\n");
            evidence.log(&format!("{role}.prompt.md"))?.line(&text)?;
            let trace = evidence.log(&format!("{role}.trace.jsonl"))?;
            let fault = match self
                .turn(&prompt.system, &text, &schema, trace)
                .await?
                .and_then(|it| self.read(&it))
            {
                Ok(answer) => match gaps(&answer).filter(|_| tries_left > 0) {
                    Some(gaps) => Cause::Unreadable(gaps),
                    None => {
                        return evidence
                            .write_json(&format!("{role}.answer.json"), &answer)
                            .map(|()| Ok(answer));
                    }
                },
                Err(fault) => fault,
            };
            match &fault {
                Cause::Unreadable(why) if tries_left > 0 => {
                    warn!("The {role}'s answer is not usable ({why}), so it is asked again");
                    correction = Some(format!(
                        "Your answer could not be used: {why}. Give the whole answer again, in the required format."
                    ));
                }
                Cause::Crashed(_) | Cause::Silent if tries_left > 0 => {
                    warn!("The {role} is started again. It {fault}");
                    // The session may be what broke, or may not have been saved. The files are still there.
                    let was_resumed = correction
                        .replace(format!("You were cut off. Carry on.\n\n{}", prompt.news))
                        .is_some();
                    if was_resumed || fault != Cause::Silent {
                        (self.session, correction) = (None, None);
                    }
                }
                _ => {
                    let credential = self.agency.credentials.source(self.settings.cli);
                    return Ok(Err(Stop::new(self.role, fault, credential)));
                }
            }
        }
        unreachable!("the last try returns")
    }

    fn read<A: Answer>(&self, answer: &Value) -> Result<A, Cause> {
        if answer.to_string().len() > MAX_ANSWER_BYTES {
            return Err(Cause::Unreadable("it is longer than 2 MiB".into()));
        }
        let answer: A =
            self.agency.secrets.scrub(answer).map_err(|error| {
                Cause::Unreadable(format!("it does not fit the schema: {error}"))
            })?;
        answer
            .flaw()
            .map_or(Ok(answer), |flaw| Err(Cause::Unreadable(flaw.into())))
    }
}
