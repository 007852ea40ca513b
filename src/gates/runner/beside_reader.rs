//! Runs the checks on the base while an agent that only reads is at work.
//!
//! The agent starts once a test is seen to load, so a base that cannot be tested costs nothing. By then set-up's
//! logins and its open network are gone. An agent with a shell could still disturb a test, so what does not pass is
//! tried again when the agent is done, and only then with fewer limits.

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::check_run::CheckRun;
use super::check_runner::CheckRunner;
use super::first_test::watch_reporters;
use super::request::RunRequest;
use crate::contract::Check;
use crate::task::TreeRole;

impl CheckRunner<'_> {
    /// Runs `checks` on the base, which is set up, and awaits `reading` meanwhile. That is never started, and gives
    /// `None`, if the checks end before a test is seen to run.
    ///
    /// What `reading` gives is returned even if the checks could not be run, since it has been paid for.
    pub(in crate::gates) async fn run_base_beside<T>(
        &mut self,
        checks: &[&Check],
        reading: impl Future<Output = T>,
    ) -> (Option<T>, Result<()>) {
        let request = RunRequest::new(&self.base.tree, TreeRole::Base);
        let test_ran = CancellationToken::new();
        let checks_ended = CancellationToken::new();
        let reporters = self.outlet.reporters.clone();
        let running = async {
            let _ends_the_wait = checks_ended.drop_guard_ref();
            tokio::select! {
                runs = self.run_afresh(request.telling(&test_ran), checks) => runs,
                never = watch_reporters(&reporters, &test_ran) => match never {},
            }
        };
        let reading = async {
            tokio::select! {
                biased;
                () = checks_ended.cancelled() => None,
                () = test_ran.cancelled() => Some(reading.await),
            }
        };
        let (runs, read) = tokio::join!(running, reading);
        let settled = match runs {
            Ok(runs) if read.is_none() => self.remember(request, checks, runs).await,
            Ok(runs) => self.remember_if_undisturbed(request, checks, runs).await,
            Err(error) => Err(error),
        };
        if settled.is_err() {
            for check in checks {
                self.forget_run_on_base(check);
            }
        }
        (read, settled)
    }

    /// A run that is not remembered is made again when it is asked for.
    async fn remember_if_undisturbed(
        &mut self,
        request: RunRequest<'_>,
        checks: &[&Check],
        runs: Vec<CheckRun>,
    ) -> Result<()> {
        self.warm_build_caches(checks).await?;
        for (check, run) in checks.iter().zip(runs) {
            let doubted = run.tests_not_passed();
            if self.holds_alone(request, check, &run, &doubted).await? {
                self.remember(request, &[check], vec![run]).await?;
            }
        }
        Ok(())
    }
}
