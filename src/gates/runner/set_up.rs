//! Runs the profile's set-up, on the base and again on trees that call for it.

use anyhow::{Result, bail};
use tracing::info;

use super::check_run::RunEnd;
use super::check_runner::CheckRunner;
use super::command::Finished;
use crate::evidence::Evidence;
use crate::sandbox::Job;
use crate::text::{fenced, one_line};

impl CheckRunner<'_> {
    /// Runs set-up on the base, unless that has been done. What it leaves is what every run of a check starts from.
    pub async fn set_up(&mut self) -> Result<()> {
        if self.cache.is_set_up {
            return Ok(());
        }
        self.workspace.forget_baseline(self.base).await?;
        self.workspace.check_out(self.base, &self.base.tree).await?;
        let learning = self.sandbox.learn_hosts();
        let failed = self
            .first_failing_setup_command(&self.setup_evidence)
            .await?;
        drop(learning);
        if let Some(failed) = failed {
            let how = match failed.end {
                RunEnd::TimedOut => "ran past `limits.check_seconds`",
                RunEnd::NotInstalled => "needs a program that is not installed where Galley runs",
                RunEnd::Exited(_) | RunEnd::SetupFailed => "failed on the base",
            };
            bail!(
                "The set-up command `{}` {how}. Mend that, or give the right commands under `setup` in \
                 `.galley/environment.yaml`.\n\n{}",
                failed.command,
                fenced(&failed.output, "")
            );
        }
        self.workspace.keep_baseline().await?;
        self.cache.is_set_up = true;
        Ok(())
    }

    pub(super) async fn first_failing_setup_command(
        &self,
        evidence: &Evidence,
    ) -> Result<Option<Finished>> {
        for step in &self.standards.environment.setup {
            info!("  set-up: {}", one_line(&step.run, 100));
            let mut job = Job::shell(&step.run);
            job.env.extend(step.env.clone());
            let finished = self
                .run_job(&step.run, job, None, (evidence, "setup.log"))
                .await?;
            if finished.end != RunEnd::Exited(0) {
                return Ok(Some(finished));
            }
        }
        Ok(None)
    }
}
