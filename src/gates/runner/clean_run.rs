//! One clean run: puts a tree in place with all that its checks need, and runs them in the profile's order.

use anyhow::Result;
use tracing::info;

use super::check_run::{CheckRun, Results, RunEnd};
use super::check_runner::{CheckRunner, folder_name};
use super::command::Finished;
use super::request::{Extent, RunRequest};
use crate::contract::Check;
use crate::lang::is_manifest;

impl CheckRunner<'_> {
    /// Checks the tree out cleanly, and runs the `wanted` checks together with any before them that may build.
    pub(super) async fn run_afresh(
        &mut self,
        request: RunRequest<'_>,
        wanted: &[&Check],
    ) -> Result<Vec<CheckRun>> {
        let evidence = self.evidence.folder(folder_name(request.role));
        self.workspace
            .check_out_clean(self.base, request.tree)
            .await?;
        let changes = self
            .repository()
            .changes(&self.base.tree, request.tree)
            .await?;
        if changes.iter().any(|change| is_manifest(&change.path)) {
            if let Some(failed) = self.first_failing_setup_command(&evidence).await? {
                return Ok(wanted
                    .iter()
                    .map(|check| never_started(check, &failed))
                    .collect());
            }
            self.workspace.undo_edits(request.tree).await?;
        }
        // A build tool would take a backdated file for one that it has built already.
        self.workspace
            .touch(changes.iter().map(|change| change.path.as_str()))?;

        let mut runs = Vec::new();
        for check in &self.standards.quality.checks {
            if runs.len() == wanted.len() {
                break;
            }
            if wanted.iter().any(|wanted| wanted.id == check.id) {
                let part = if request.extent == Extent::Full {
                    ""
                } else {
                    "part of "
                };
                let again = if request.is_rerun { ", again" } else { "" };
                info!("  running {part}{} on {}{again}", check.id, request.role);
                runs.push(self.run_check(check, request, &evidence).await?);
            } else if check.may_build() {
                self.run_check(
                    check,
                    RunRequest::new(request.tree, request.role),
                    &evidence,
                )
                .await?;
            }
        }
        self.workspace.note_check_output(request.role).await?;
        Ok(runs)
    }
}

/// The run of a check on a tree whose set-up failed.
fn never_started(check: &Check, failed_setup: &Finished) -> CheckRun {
    let end = RunEnd::SetupFailed;
    let results = match check.report {
        Some(_) => Results::Unreadable("set-up failed".into()),
        None => Results::whole(&check.id, end, &failed_setup.output),
    };
    Finished {
        end,
        ..failed_setup.clone()
    }
    .with(results)
}
