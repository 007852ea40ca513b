//! The executor makes an attempt.

use std::time::Duration;

use anyhow::Result;
use tracing::info;

use super::Engine;
use crate::agent::Role;
use crate::review::Claim;
use crate::state::{Attempt, Outcome};

impl Engine<'_> {
    pub(super) async fn execute(&mut self) -> Result<()> {
        self.prompts.rehearse(&self.record)?;
        self.lab = Some(self.take_lab().await?);
        let number = self.record.attempts.len() + 1;
        info!("Attempt {number} of {}: the executor is working", self.record.contract.loop_budget);
        let (origin, evidence) = (&self.record.origin, self.evidence_of(number));
        let before = self.record.working_tree().clone();
        self.workspace.check_out(&origin.base, &before).await?;

        let prompt = self.prompts.executor(&self.record)?;
        let mut executor = self.executor.take().map_or_else(|| self.hire(Role::Executor), Ok)?;
        let limit = self.record.contract.task.timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        let claim = tokio::time::timeout(limit, executor.ask::<Claim>(&prompt, &evidence, |_| None)).await;
        let claim = claim.unwrap_or_else(|_| {
            Err(Outcome::NeedsHuman.because("The executor ran past the task's `timeout_ms`.").into())
        });
        let usage = executor.take_usage();
        self.executor = Some(executor);

        // What an executor wrote before it was cut off is work too.
        let tree = self.workspace.capture().await?;
        if claim.is_ok() || tree != before || usage.tokens() > 0 {
            self.record.attempts.push(Attempt::new(tree.clone(), claim.as_ref().ok().cloned(), usage));
            evidence.write_json("usage.json", &usage)?;
            self.workspace
                .repository
                .write_patch(&origin.base.tree, &tree, evidence.log("diff.patch")?)
                .await?;
        }
        claim.map(drop)
    }
}
