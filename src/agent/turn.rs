//! One run of an agent's program, followed to its end.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::backend::{Backend, Launch, Progress, Start};
use super::backoff::Backoff;
use super::context::AgentContext;
use super::installer::ensure_installed;
use super::meter::Meter;
use super::monitor::Monitor;
use super::stop::Cause;
use super::trace_writer::TraceWriter;
use crate::sandbox::{Exit, Interrupted, Process, excerpt};
use crate::trace::{TraceEvent, Usage};

/// How long a program may take to save its session and exit once it has answered.
const EXIT_GRACE: Duration = Duration::from_secs(5);
const STDERR_SHOWN_BYTES: usize = 1000;

pub struct Turn<'a> {
    pub context: &'a AgentContext,
    pub backend: &'a mut dyn Backend,
    pub meter: &'a Meter,
    pub monitor: Monitor,
    pub backoff: &'a Backoff,
    pub trace: TraceWriter<'a>,
    pub idle_limit: Duration,
}

impl Turn<'_> {
    /// Runs the program. The result is its answer, or why there is none.
    pub async fn run(mut self, start: &Start<'_>) -> Result<Result<Value, Cause>> {
        let installation = ensure_installed(start.settings.cli);
        let installed = self.context.interrupt.run_until_cancelled(installation);
        if let Err(failure) = installed.await.ok_or(Interrupted)? {
            return Ok(Err(Cause::CannotStart(failure)));
        }
        // The wait for the installer is not the program's silence.
        self.monitor.note_activity();

        let spent_before = self.meter.usage();
        let mut process = self.spawn(start).await?;
        let mut progress = Progress::default();
        let followed = self.follow(&mut process, &mut progress, start).await;
        let exit = process.finish();
        self.settle_usage(&progress, spent_before, start);
        self.trace.flush().await?;
        followed?;
        self.conclude(progress.end, exit?, start)
    }

    async fn spawn(&mut self, start: &Start<'_>) -> Result<Process> {
        let Launch {
            mut job,
            stdin,
            files,
        } = self.backend.launch(start);
        for (name, content) in files {
            fs::write(start.folder.join(name), content)?;
        }
        let stdin_file = start.folder.join("prompt.md");
        fs::write(&stdin_file, stdin)?;
        job.stdin = Some(stdin_file);
        job.stderr = Some(stderr_file(start.folder));
        job.writes = start.role.runs_code();
        job.folders.push(start.state());
        if !job.writes {
            job.set("TMPDIR", start.state().display());
        }
        // The program is looked up here, so that nothing in the checkout can stand in for it.
        job.argv[0] = which::which(&job.argv[0])?.display().to_string();
        self.context.sandbox.spawn(job).await
    }

    /// Reads the program's output until it has answered, exited or fallen silent, or until the proxy stops it.
    async fn follow(
        &mut self,
        process: &mut Process,
        progress: &mut Progress,
        start: &Start<'_>,
    ) -> Result<()> {
        let mut charged = Usage::default();
        while progress.end.is_none() {
            let line = tokio::select! {
                line = timeout_at(self.silence_deadline(), process.line()) => line,
                () = self.monitor.stopped() => return Ok(()),
            };
            let Ok(line) = line else {
                self.judge_silence(progress);
                continue;
            };
            let Some(line) = line? else { return Ok(()) };
            self.monitor.note_activity();
            self.backend.read(&line, progress);
            if start.login.is_some() {
                self.stand_in_for_proxy(progress, &mut charged);
            }
            for event in progress.events.drain(..) {
                self.trace.push(event).await?;
            }
            // Buffered lines come without a wait, so a flood of them would keep a cancel from being heard.
            tokio::task::coop::consume_budget().await;
        }
        if !matches!(
            progress.end,
            Some(Err(Cause::Silent | Cause::BadCredential(_)))
        ) {
            timeout(EXIT_GRACE, process.drain(|_| Ok(()))).await.ok();
        }
        Ok(())
    }

    fn silence_deadline(&self) -> Instant {
        self.monitor.silent_since() + self.idle_limit
    }

    fn judge_silence(&self, progress: &mut Progress) {
        if progress.running_tools > 0 || !self.backend.reports_running_tools() {
            self.monitor.note_activity();
        } else if self.silence_deadline() <= Instant::now() {
            progress.end = Some(Err(Cause::Silent));
        }
    }

    /// Does for a program with its own login what the proxy does for others, from what the program reports.
    fn stand_in_for_proxy(&self, progress: &Progress, charged: &mut Usage) {
        let usage = self.reported_usage(progress);
        self.meter.revise(*charged, usage);
        *charged = usage;
        // A call shows that the provider answers, and that another request is to come.
        if progress
            .events
            .iter()
            .any(|event| matches!(event, TraceEvent::Call(_)))
        {
            self.backoff.reset();
            if let Some(cause) = self.meter.limit_reached() {
                self.monitor.stop(cause);
            }
        }
    }

    fn reported_usage(&self, progress: &Progress) -> Usage {
        let model = progress.model.as_deref().unwrap_or_default();
        self.meter
            .prices()
            .bill_turn(model, progress.tokens, progress.cost_usd)
    }

    /// Takes from the program's last report what the proxy could not know.
    fn settle_usage(&self, progress: &Progress, spent_before: Usage, start: &Start) {
        let reported = self.reported_usage(progress);
        if let (Some(_), Some(model)) = (&start.login, &progress.model) {
            self.meter.note_model(model, reported.tokens());
        }
        // The program may know the price of a model that Galley does not. Its figure covers only its own requests.
        let metered = self.meter.usage().since(spent_before);
        if metered.unpriced_tokens > 0
            && progress.cost_usd.is_some()
            && reported.tokens() >= metered.tokens()
        {
            self.meter.revise(metered, reported);
        }
    }

    /// Decides how the turn ended. The proxy has seen the provider's own error, so its account of a failure comes
    /// before the program's.
    fn conclude(
        &self,
        end: Option<Result<Value, Cause>>,
        exit: Exit,
        start: &Start,
    ) -> Result<Result<Value, Cause>> {
        let end = match end {
            None if exit == Exit::SUCCESS => self.backend.answer_after_exit(),
            end => end,
        };
        let programs_cause = match end {
            Some(Ok(answer)) => return Ok(Ok(answer)),
            Some(Err(cause)) => Some(cause),
            None => None,
        };
        Ok(Err(
            match self
                .monitor
                .stop_cause()
                .or(self.monitor.last_error())
                .or(programs_cause)
            {
                Some(cause) => cause,
                None => self.crash(exit, start)?,
            },
        ))
    }

    fn crash(&self, exit: Exit, start: &Start) -> Result<Cause> {
        let stderr = excerpt(&stderr_file(start.folder), STDERR_SHOWN_BYTES)?;
        Ok(Cause::Crashed(format!(
            "it exited with status {} and no answer. {stderr}",
            exit.0
        )))
    }
}

fn stderr_file(folder: &Path) -> PathBuf {
    folder.join("stderr.log")
}
