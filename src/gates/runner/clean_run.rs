//! One clean run: puts a tree in place with all that its checks need, and runs them in the profile's order.

use std::time::Duration;

use anyhow::Result;
use tracing::info;

use super::check_run::{CheckRun, Results, RunEnd};
use super::check_runner::{CheckRunner, folder_name};
use super::command::Finished;
use super::footprints::Footprints;
use super::needs::Footprint;
use super::request::{Extent, Lane, RunRequest};
use super::set_up::time_limit;
use crate::change::Change;
use crate::contract::Check;
use crate::task::{RunFault, TreeRole};
use crate::workspace::Edit;

/// A tree that is ready for its checks.
pub(super) struct InPlace {
    /// From the base to the tree.
    pub changes: Vec<Change>,
    /// What set-up has made of tracked files.
    pub edits: Vec<Edit>,
}

/// What came of running some checks one after another.
pub(super) struct Row {
    /// Those of the checks that were asked for.
    pub runs: Vec<CheckRun>,
    /// One for each check that ran, or none if they were not watched.
    pub footprints: Vec<Footprint>,
    pub was_offline: bool,
}

impl CheckRunner<'_> {
    /// Checks the tree out cleanly, and runs the `wanted` checks together with any before them that they need.
    pub(super) async fn run_afresh(
        &mut self,
        request: RunRequest<'_>,
        wanted: &[&Check],
    ) -> Result<Vec<CheckRun>> {
        let in_place = match self.put_in_place(request).await? {
            Ok(in_place) => in_place,
            Err(failed) => {
                let runs = wanted.iter().map(|check| never_started(check, &failed));
                return Ok(runs.collect());
            }
        };
        let row = self
            .run_in_a_row(request, wanted, &in_place.changes)
            .await?;
        self.cache.needs.learn(&row.footprints);
        if request.role == TreeRole::Base {
            self.cache.lanes.learn(&row.footprints);
        }
        self.workspace.note_check_output(request.role).await?;
        Ok(row.runs)
    }

    /// Checks the tree out with what set-up makes of it, or gives the command of set-up that fails on it.
    pub(super) async fn put_in_place(
        &mut self,
        request: RunRequest<'_>,
    ) -> Result<Result<InPlace, Finished>> {
        // Leaving tests out is meant to save time, and calls for no set-up of its own.
        let whole_tree = match request.extent {
            Extent::Pruned { from } => from,
            _ => request.tree,
        };
        let changes = self
            .repository()
            .changes(&self.base.tree, whole_tree)
            .await?;
        let set_up = self.set_up_for(whole_tree, request.role, &changes).await?;
        let layer = match &set_up.end {
            Ok(layer) => layer,
            Err(failed) => return Ok(Err(failed.clone())),
        };
        self.check_out_over(layer, request.tree, &changes).await?;
        let edits = layer.edits.clone();
        Ok(Ok(InPlace { changes, edits }))
    }

    /// Runs the checks on the files that are in place. A full run of several also shows which of them need which.
    pub(super) async fn run_in_a_row(
        &self,
        request: RunRequest<'_>,
        wanted: &[&Check],
        changes: &[Change],
    ) -> Result<Row> {
        let standards = self.standards;
        let evidence = self.evidence.folder(folder_name(request.role));
        let checks = self
            .cache
            .needs
            .checks_for(wanted, &standards.quality.checks);
        let is_first_full_run = request.extent == Extent::Full && !request.is_rerun;
        let is_real_tree = matches!(request.role, TreeRole::Base | TreeRole::Change);
        let mut footprints = None;
        if checks.len() > 1 && is_first_full_run && is_real_tree && request.lane != Lane::Side {
            let shared_paths = &standards.environment.shared_paths;
            footprints = Some(Footprints::start(self.workspace, shared_paths).await?);
        }

        let outlet = self.outlet_for(request);
        let mut runs: Vec<CheckRun> = Vec::new();
        let mut was_offline = true;
        for check in checks {
            if let Some(test_ran) = request.test_ran
                && runs.iter().any(CheckRun::has_run_a_test)
            {
                test_ran.cancel();
            }
            let is_wanted = wanted.iter().any(|wanted| wanted.id == check.id);
            let mut request = if is_wanted {
                request
            } else {
                RunRequest::new(request.tree, request.role).in_lane(request.lane)
            };
            request.time_limit = request.time_limit.or(self.usual_limit(check, changes));
            announce(check, request);
            let running = self.run_check(check, request, &evidence);
            let run = match footprints.take() {
                Some(so_far) => {
                    let (so_far, run) = so_far.watch(check, outlet, running).await?;
                    footprints = Some(so_far);
                    run
                }
                None => running.await?,
            };
            was_offline &= outlet.was_offline();
            if is_wanted {
                runs.push(run);
            }
        }
        Ok(Row {
            runs,
            footprints: footprints.map(|watched| watched.so_far).unwrap_or_default(),
            was_offline,
        })
    }

    /// The time that `check` gets on a tree with these `changes`. A run on the base that broke down says nothing of
    /// how long a sound one takes.
    fn usual_limit(&self, check: &Check, changes: &[Change]) -> Option<Duration> {
        let Some(run) = self.run_on_base(check) else {
            return time_limit(self.cache.memory.run_of(check)?.took, changes);
        };
        match run.fault() {
            None | Some(RunFault::NoTests) => time_limit(run.took, changes),
            Some(_) => None,
        }
    }
}

fn announce(check: &Check, request: RunRequest) {
    let part = match request.extent {
        Extent::Full => "",
        _ => "part of ",
    };
    let again = if request.is_rerun { ", again" } else { "" };
    let aside = match request.lane {
        Lane::Side => ", beside the tests",
        Lane::Only | Lane::Main => "",
    };
    info!(
        "  running {part}{} on {}{again}{aside}",
        check.id, request.role
    );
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
