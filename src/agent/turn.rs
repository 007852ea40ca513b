//! One start of an agent's program, followed to its end.

use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::info;

use super::backend::{Backend, Call, Launch, Progress};
use super::claude::Claude;
use super::codex::Codex;
use super::command::Command;
use super::stop::Cause;
use super::{Agent, Session, proxy};
use crate::contract::Cli;
use crate::evidence::Log;
use crate::sandbox::{Exit, Job, Process, excerpt};
use crate::text::{clip, one_line};
use crate::trace::{Event, Usage};

/// How long a program may take to save its session and exit once it has answered.
const EXIT_GRACE: Duration = Duration::from_secs(5);
/// Of each command and each output in the trace.
const TRACE_FIELD_BYTES: usize = 8 << 10;

impl Agent {
    pub(super) async fn turn(
        &mut self,
        system: &str,
        prompt: &str,
        schema: &Value,
        mut trace: Log,
    ) -> Result<Result<Value, Cause>> {
        if let Some(spent) = self.meter.exhausted() {
            return Ok(Err(spent));
        }
        let (credentials, spent_before) = (&self.agency.credentials, self.meter.usage());
        self.meter.take_fault();
        self.meter.beat();
        let mut endpoints = Vec::new();
        for key in credentials.keys(&self.settings) {
            endpoints.push(proxy::serve(key, &self.agency.http, &self.meter).await?);
        }
        let mut backend: Box<dyn Backend> = match self.settings.cli {
            Cli::Claude => Box::<Claude>::default(),
            Cli::Codex => Box::<Codex>::default(),
            Cli::Command => Box::<Command>::default(),
        };
        let Launch { job, stdin, files } = backend.launch(&Call {
            role: self.role,
            settings: &self.settings,
            system,
            prompt,
            images: if self.session.is_none() {
                &self.images
            } else {
                &[]
            },
            schema,
            session: self.session.as_ref().map(|session| session.id.as_str()),
            max_cost_usd: self.session.as_ref().map_or(0.0, |it| it.total.cost_usd)
                + self.meter.money_left(),
            folder: &self.folder,
            endpoints: &endpoints,
            is_confined: self.agency.sandbox.confines_files(),
            login_home: credentials.login_home(self.settings.cli),
        });
        for (name, content) in files.into_iter().chain([("prompt.md", stdin)]) {
            fs::write(self.folder.join(name), content)?;
        }
        let stderr = self.folder.join("stderr.log");
        let mut job = Job {
            writes: self.role.writes(),
            stdin: Some(self.folder.join("prompt.md")),
            stderr: Some(stderr.clone()),
            ..job
        };
        job.folders.push(self.folder.join("state"));
        if !job.writes {
            job.set("TMPDIR", self.folder.join("state").display());
        }
        // Found now, so that nothing in the checkout can stand in for it.
        job.argv[0] = which::which(&job.argv[0])?.display().to_string();
        let mut process = self.agency.sandbox.spawn(job).await?;

        let mut progress = Progress::default();
        let followed = self
            .follow(&mut process, backend.as_mut(), &mut progress, &mut trace)
            .await;
        let exit = process.finish()?;
        self.account_for(&progress, spent_before);
        followed?;
        // The proxy knows the cause better than the program that it refused.
        let tripped = self
            .meter
            .take_fault()
            .filter(|_| !matches!(progress.end, Some(Ok(_))))
            .map(Err);
        match tripped.or(progress.end).or_else(|| {
            backend
                .answer_after_exit()
                .filter(|_| exit == Exit::SUCCESS)
        }) {
            Some(end) => Ok(end),
            None => {
                let complaint =
                    one_line(&self.agency.secrets.redact(&excerpt(&stderr, 1000)?), 1000);
                Ok(Err(Cause::Crashed(format!(
                    "it exited with status {} and no answer. {complaint}",
                    exit.0
                ))))
            }
        }
    }

    async fn follow(
        &mut self,
        process: &mut Process,
        backend: &mut dyn Backend,
        progress: &mut Progress,
        trace: &mut Log,
    ) -> Result<()> {
        while progress.end.is_none() {
            let line = tokio::select! {
                line = timeout_at(self.meter.last_beat() + self.idle_limit, process.line()) => line,
                fault = self.meter.tripped() => {
                    progress.end = Some(Err(fault));
                    break;
                }
            };
            let Ok(line) = line else {
                // A running tool is not silence, and a `command` agent need not report its tools.
                if progress.running_tools > 0 || self.settings.cli == Cli::Command {
                    self.meter.beat();
                } else if self.meter.last_beat() + self.idle_limit <= Instant::now() {
                    progress.end = Some(Err(Cause::Silent));
                }
                continue;
            };
            let Some(line) = line? else { return Ok(()) };
            self.meter.beat();
            backend.read(&line, progress);
            for event in progress.events.drain(..) {
                self.note(event, trace).await?;
            }
        }
        if matches!(progress.end, Some(Ok(_) | Err(Cause::Unreadable(_)))) {
            let _ = timeout(EXIT_GRACE, process.drain(|_| Ok(()))).await;
        }
        Ok(())
    }

    async fn note(&mut self, mut event: Event, trace: &mut Log) -> Result<()> {
        let arrived = SystemTime::now();
        // Redacted before it is cut, since half a credential is no longer recognised.
        let tidy = |text: &mut String| {
            *text = clip(&self.agency.secrets.redact(text), TRACE_FIELD_BYTES).into_owned()
        };
        match &mut event {
            Event::Message { text } => tidy(text),
            Event::Call(call) => [&mut call.input, &mut call.output]
                .into_iter()
                .for_each(tidy),
        }
        if let Some(witness) = &mut self.witness {
            witness.note(&mut event, arrived).await?;
        }
        if let Event::Call(call) = &event {
            info!("  {}", call.describe());
        }
        trace.line(&serde_json::to_string(&event)?)
    }

    /// The proxy's count stands. The program's own report fills in where there is no proxy, or no price.
    fn account_for(&mut self, progress: &Progress, spent_before: Usage) {
        let before = self
            .session
            .take()
            .map(|session| session.total)
            .unwrap_or_default();
        let mut total = if progress.usage_is_total {
            Usage::default()
        } else {
            before
        };
        total += progress.usage;
        total.cost_usd = progress.cost_usd.unwrap_or(before.cost_usd);
        let (reported, metered) = (total.since(before), self.meter.usage().since(spent_before));
        let reported_cost = progress.cost_usd.map(|_| reported.cost_usd);
        if metered.tokens() == 0 {
            let price = self
                .settings
                .model
                .as_ref()
                .and_then(|model| self.meter.price(model));
            self.meter
                .correct(spent_before, reported.priced(price.as_ref(), reported_cost));
        } else if metered.unpriced_tokens > 0 && reported_cost.is_some() {
            self.meter
                .correct(spent_before, metered.priced(None, reported_cost));
        }
        self.session = progress.session.clone().map(|id| Session { id, total });
    }
}
