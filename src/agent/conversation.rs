//! An agent's conversation: a question is put again until the answer is usable, or until another try is pointless.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tracing::warn;

use super::backend::{Backend, Image, MAX_ANSWER_BYTES, Start, new_backend};
use super::backoff::Backoff;
use super::context::AgentContext;
use super::meter::Meter;
use super::monitor::Monitor;
use super::prompts::Prompt;
use super::proxy::{Endpoint, Proxy};
use super::recorder::TurnRecorder;
use super::role::Role;
use super::schema::strict_schema;
use super::stop::{Cause, Stop};
use super::trace_writer::TraceWriter;
use super::turn::Turn;
use crate::contract::{AgentSettings, Answer, Contract};
use crate::evidence::Evidence;
use crate::host::wait;
use crate::sandbox::Interrupted;

/// The first try, and two more after an unusable answer or a crash. Tries that an outage ends are not counted.
const TRIES: u32 = 3;
/// However short the checks' limit is, an agent's command may be a whole build.
const MIN_COMMAND_LIMIT: Duration = Duration::from_secs(600);

/// One agent with one conversation, which later questions continue.
pub struct Agent {
    context: AgentContext,
    role: Role,
    settings: AgentSettings,
    idle_limit: Duration,
    command_limit: Duration,
    /// The folder for the files that Galley hands over, and for `state`, which the agent's program writes.
    folder: PathBuf,
    images: Vec<Image>,
    backend: Box<dyn Backend>,
    meter: Meter,
    /// Why its last answer was refused, until it has been told.
    refusal: Option<String>,
    /// The recorder that is shown each event, if there is one.
    pub recorder: Option<TurnRecorder>,
}

/// What stays the same in every try at one question.
struct Question<'a> {
    system: String,
    schema: Value,
    evidence: &'a Evidence,
    backoff: Backoff,
}

/// Why a question is put.
#[derive(PartialEq)]
enum Occasion {
    First,
    /// The last answer could not be used, for this reason.
    Correction(String),
    AfterSilence,
    AfterOutage,
}

impl Agent {
    pub fn new(context: &AgentContext, role: Role, contract: &Contract, folder: PathBuf) -> Self {
        let settings = role.settings(contract).clone();
        let environment = &contract.standards.environment;
        let limits = &environment.limits;
        Self {
            context: context.clone(),
            role,
            backend: new_backend(settings.cli),
            settings,
            idle_limit: Duration::from_secs(limits.idle_seconds),
            command_limit: Duration::from_secs(limits.check_seconds).max(MIN_COMMAND_LIMIT),
            folder,
            images: Vec::new(),
            meter: Meter::new(&environment.prices, limits.allowance()),
            refusal: None,
            recorder: None,
        }
    }

    /// Shows the agent these images at the start of its conversation.
    pub fn seeing(self, images: &[Image]) -> Self {
        Self {
            images: images.to_vec(),
            ..self
        }
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Makes the next question a request for a better answer to the last, which could not be used for this reason.
    pub fn refuse_answer(&mut self, why: String) {
        self.refusal = Some(why);
    }

    /// Asks until the answer is usable.
    ///
    /// `gaps` names what a readable answer should still add. The last try's answer is taken without it.
    pub async fn ask<A: Answer>(
        &mut self,
        prompt: &Prompt,
        evidence: &Evidence,
        gaps: impl Fn(&A) -> Option<String>,
    ) -> Result<Result<A, Stop>> {
        let role = self.role.name();
        let question = Question {
            system: prompt.standing_text(),
            schema: strict_schema::<A>(),
            evidence,
            backoff: Backoff::default(),
        };
        evidence.write(&format!("{role}.system.md"), &question.system);
        let mut occasion = self
            .refusal
            .take()
            .map_or(Occasion::First, Occasion::Correction);
        let mut tries = 1;
        loop {
            let message = self.message(&prompt.news, &occasion);
            let answer = self.run_turn(&question, &message).await?;
            let cause = match answer.and_then(|answer| self.read::<A>(&answer)) {
                Ok(answer) => match gaps(&answer) {
                    Some(gaps) if tries < TRIES => Cause::Unreadable(gaps),
                    _ => {
                        evidence.write_json(&format!("{role}.answer.json"), &answer);
                        return Ok(Ok(answer));
                    }
                },
                Err(cause) => {
                    let cause = self.context.credentials.explain(self.settings.cli, cause);
                    cause.redacted(&self.context.secrets)
                }
            };
            if let Some(delay) = question.backoff.delay_after(&cause) {
                warn!("Galley waits, since the {role} {cause}");
                self.context
                    .interrupt
                    .run_until_cancelled(wait(delay))
                    .await
                    .ok_or(Interrupted)?;
                occasion = Occasion::AfterOutage;
            } else if tries < TRIES
                && let Some(next) = self.prepare_another_try(&cause, &occasion)
            {
                tries += 1;
                occasion = next;
            } else {
                let credential = self.context.credentials.source(self.settings.cli);
                return Ok(Err(Stop::new(self.role, cause, credential)));
            }
        }
    }

    /// The message for this occasion. A program that remembers the conversation is not told the news twice.
    fn message(&self, news: &str, occasion: &Occasion) -> String {
        // A repository's own template may say nothing, and the programs need a message.
        let news = if news.trim().is_empty() {
            "Begin."
        } else {
            news.trim()
        };
        let remembers = self.backend.can_resume();
        match occasion {
            Occasion::Correction(why) => {
                let correction = format!(
                    "Your answer could not be used: {why}. Give the whole answer again, in the required format."
                );
                if remembers {
                    correction
                } else {
                    // At the end of a long text that it has seen before, the reason would be missed.
                    format!("{correction} You were asked this:\n\n{news}")
                }
            }
            // The program was killed, perhaps before it saved the news.
            Occasion::AfterSilence if remembers => format!("You were cut off. Carry on.\n\n{news}"),
            Occasion::AfterOutage if remembers => {
                "The model was out of reach for a while. Carry on.".to_owned()
            }
            Occasion::First | Occasion::AfterSilence | Occasion::AfterOutage => news.to_owned(),
        }
    }

    /// Decides how to go on after `cause`, or gives `None` if another try would end the same way.
    fn prepare_another_try(&mut self, cause: &Cause, last: &Occasion) -> Option<Occasion> {
        let role = self.role.name();
        match cause {
            Cause::Unreadable(why) => {
                warn!("The {role}'s answer is not usable ({why}), so it is asked again");
                Some(Occasion::Correction(why.clone()))
            }
            Cause::Silent | Cause::Crashed(_) | Cause::ContextFull(_) => {
                warn!("The {role} is started again. It {cause}");
                if *cause == Cause::Silent && *last == Occasion::First {
                    return Some(Occasion::AfterSilence);
                }
                // The conversation may be what broke, or may not have been saved. The files are still there.
                self.backend = new_backend(self.settings.cli);
                Some(Occasion::First)
            }
            Cause::CannotStart(_)
            | Cause::BadCredential(_)
            | Cause::NotSignedIn(_)
            | Cause::WrongAddress(_)
            | Cause::Expired
            | Cause::NoCredit(_)
            | Cause::Quota { .. }
            | Cause::LimitReached(_)
            | Cause::Outage { .. }
            | Cause::Declined(_)
            | Cause::UnknownModel(_)
            | Cause::BadRequest(_) => None,
        }
    }

    async fn run_turn(
        &mut self,
        question: &Question<'_>,
        message: &str,
    ) -> Result<Result<Value, Cause>> {
        let role = self.role.name();
        question
            .evidence
            .log(&format!("{role}.prompt.md"))
            .line(message);
        let trace = question.evidence.log(&format!("{role}.trace.jsonl"));
        if let Some(cause) = self.meter.limit_reached() {
            return Ok(Err(cause));
        }
        let monitor = Monitor::start();
        let endpoints = self.start_proxies(&monitor, &question.backoff).await?;
        let start = Start {
            role: self.role,
            settings: &self.settings,
            system: &question.system,
            message,
            images: if self.backend.can_resume() {
                &[]
            } else {
                &self.images
            },
            schema: &question.schema,
            money_left: self.meter.money_left(),
            command_limit: self.command_limit,
            folder: &self.folder,
            endpoints: &endpoints,
            login: self.context.credentials.login(self.settings.cli),
            is_confined: self.context.sandbox.confines_files(),
        };
        let turn = Turn {
            context: &self.context,
            backend: self.backend.as_mut(),
            meter: &self.meter,
            monitor,
            backoff: &question.backoff,
            trace: TraceWriter::new(trace, &self.context.secrets, self.recorder.as_mut()),
            idle_limit: self.idle_limit,
        };
        let end = turn.run(&start).await?;
        if self.meter.usage().unpriced_tokens > 0 {
            warn!(
                "The {role}'s model has no known price, so a high one is assumed. Set it under `prices` in .galley/environment.yaml"
            );
        }
        Ok(end)
    }

    async fn start_proxies(&self, monitor: &Monitor, backoff: &Backoff) -> Result<Vec<Endpoint>> {
        let mut endpoints = Vec::new();
        for key in self.context.credentials.keys_for(&self.settings) {
            let proxy = Proxy {
                key,
                http: self.context.http.clone(),
                secrets: self.context.secrets.clone(),
                meter: self.meter.clone(),
                monitor: monitor.clone(),
                backoff: backoff.clone(),
            };
            endpoints.push(proxy.listen().await?);
        }
        Ok(endpoints)
    }

    /// Redacts an answer, and checks that it can be used.
    fn read<A: Answer>(&self, answer: &Value) -> Result<A, Cause> {
        if answer.to_string().len() > MAX_ANSWER_BYTES {
            return Err(Cause::Unreadable("it is longer than 2 MiB".into()));
        }
        let answer: A = match self.context.secrets.scrub(answer) {
            Ok(answer) => answer,
            Err(error) => {
                return Err(Cause::Unreadable(format!(
                    "it does not fit the schema: {error}"
                )));
            }
        };
        match answer.flaw() {
            Some(flaw) => Err(Cause::Unreadable(flaw.into())),
            None => Ok(answer),
        }
    }
}
