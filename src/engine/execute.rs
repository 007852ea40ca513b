//! The executor makes an attempt.

use std::time::Duration;

use anyhow::Result;
use tracing::{info, warn};

use super::Engine;
use crate::agent::{Meter, Role};
use crate::contract::Claim;
use crate::task::{Attempt, Outcome, Record};

/// A runner that vanishes loses at most this much of an attempt.
const CHECKPOINT: Duration = Duration::from_secs(60);

impl Engine<'_> {
    pub(super) async fn execute(&mut self) -> Result<()> {
        self.prompts.rehearse(Role::Supervisor, &self.record)?;
        self.lab = Some(self.take_lab().await?);
        let number = self.record.settled() + 1;
        info!(
            "Attempt {number} of {}: the executor is working",
            self.record.last_number()
        );
        let (base, evidence) = (self.record.origin.base.clone(), self.evidence_of(number));
        let before = self.record.working_tree().clone();
        let render = async { Ok(self.prompts.executor(&self.record)?) };
        let (checked_out, prompt) = tokio::join!(self.workspace.check_out(&base, &before), render);
        let prompt = checked_out.and(prompt)?;
        let mut executor = self
            .executor
            .take()
            .map_or_else(|| self.hire(Role::Executor), Ok)?;
        executor.witness = self.witness().await?;
        let meter = executor.meter().clone();
        meter.allow(self.record.allowance());
        let limit = self
            .record
            .contract
            .task
            .timeout_ms
            .map_or(Duration::MAX, Duration::from_millis);
        let claim = tokio::select! {
            claim = executor.ask::<Claim>(&prompt, &evidence, |_| None) => claim.and_then(|claim| Ok(claim.map_err(|stop| stop.ending())?)),
            () = tokio::time::sleep(limit) => Err(Outcome::NeedsHuman.because("The executor ran past the task's `timeout_ms`.").into()),
            never = self.keep_checkpointing(&meter) => match never {},
        };
        let witness = executor.witness.take();
        self.executor = Some(executor);

        // What an executor wrote before it was cut off is work too.
        let (tree, usage) = (self.workspace.capture().await?, meter.take_usage());
        if claim.is_ok() || tree != before {
            let attempt = Attempt::new(
                tree.clone(),
                claim.as_ref().ok().cloned(),
                self.record.amendments.len(),
                usage,
            );
            self.judge_conduct(witness, &before, &attempt).await?;
            self.record.add(attempt);
            evidence.write_json("usage.json", &usage)?;
            self.workspace
                .repository
                .write_patch(&base.tree, &tree, &evidence)
                .await;
        } else {
            self.record.planning += usage;
        }
        claim.map(drop)
    }

    async fn keep_checkpointing(&self, meter: &Meter) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(CHECKPOINT).await;
            match self.as_it_stands(meter).await {
                Ok(record) => drop(self.checkpoints.try_send(record)),
                Err(error) => warn!("The unfinished work could not be saved: {error:#}"),
            }
        }
    }

    /// The record as it would be if the executor were cut off now.
    async fn as_it_stands(&self, meter: &Meter) -> Result<Record> {
        let tree = {
            // Git is about to read, as Galley, files that the agent could otherwise swap for links.
            let _frozen = self.agency.sandbox.freeze().await?;
            self.workspace.peek().await?
        };
        let mut record = self.record.clone();
        let mut attempt = Attempt::new(tree, None, record.amendments.len(), meter.usage());
        self.screen_attempt(&mut attempt).await?;
        record.add(attempt);
        Ok(record)
    }
}
