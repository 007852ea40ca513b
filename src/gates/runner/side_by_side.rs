//! Runs on the change, beside its tests, the checks that only read, such as linters.
//!
//! The results have to be those of a run in a row. So none counts if the checks did what they did not do on the base,
//! and what does not pass is tried again by itself.

use anyhow::Result;
use tracing::info;

use super::check_run::CheckRun;
use super::check_runner::{CheckRunner, Outlet};
use super::request::{Extent, Lane, RunRequest};
use crate::contract::Check;
use crate::ids::TreeId;
use crate::lang::{TestName, TestStatus};
use crate::task::{Seen, TreeRole};
use crate::workspace::{Census, Edit};

impl CheckRunner<'_> {
    /// The runs of `checks`, or `None` if they have to be made in a row.
    pub(super) async fn run_side_by_side(
        &mut self,
        request: RunRequest<'_>,
        checks: &[&Check],
    ) -> Result<Option<Vec<CheckRun>>> {
        let is_first_full_run = request.extent == Extent::Full && !request.is_rerun;
        let lanes = self.cache.lanes.split(checks);
        let Some((main, aside)) =
            lanes.filter(|_| is_first_full_run && request.role == TreeRole::Change)
        else {
            return Ok(None);
        };
        // A check on the change may have come to need one that runs aside, or the other way round.
        let all = &self.standards.quality.checks;
        let needs = &self.cache.needs;
        if needs.checks_for(&main, all) != main || needs.checks_for(&aside, all) != aside {
            return Ok(None);
        }
        let Some(mut runs) = self.run_lanes(request, &main, &aside).await? else {
            self.cache.lanes.close();
            return Ok(None);
        };
        runs.sort_by_key(|(check, _)| checks.iter().position(|other| other.id == check.id));

        // A check is judged after those before it, so all up to the last one in doubt run again.
        let mut in_doubt = 0;
        for (index, (check, run)) in runs.iter().enumerate().rev() {
            let doubted = self.tests_in_doubt(check, run);
            if !self.holds_alone(request, check, run, &doubted).await? {
                in_doubt = index + 1;
                break;
            }
        }
        let mut runs: Vec<_> = runs.into_iter().map(|(_, run)| run).collect();
        if in_doubt > 0 {
            let again = self.run_afresh(request, &checks[..in_doubt]).await?;
            if runs
                .iter()
                .zip(&again)
                .any(|(run, again)| run.end != again.end)
            {
                self.cache.lanes.close();
            }
            runs.splice(..in_doubt, again);
        }
        Ok(Some(runs))
    }

    /// `None` if the checks may have had to do with each other.
    async fn run_lanes<'c>(
        &mut self,
        request: RunRequest<'_>,
        main: &[&'c Check],
        aside: &[&'c Check],
    ) -> Result<Option<Vec<(&'c Check, CheckRun)>>> {
        if self.cache.side_outlet.is_none() {
            self.cache.side_outlet = Some(Outlet::new(self.workspace)?);
        }
        let Ok(in_place) = self.put_in_place(request).await? else {
            return Ok(None);
        };
        let shared_paths = &self.standards.environment.shared_paths;
        let census = Census::take(self.workspace, shared_paths).await?;
        let (main_row, side_row) = tokio::try_join!(
            self.run_in_a_row(request.in_lane(Lane::Main), main, &in_place.changes),
            self.run_in_a_row(request.in_lane(Lane::Side), aside, &in_place.changes),
        )?;
        self.cache.needs.learn(&main_row.footprints);
        self.workspace.note_check_output(request.role).await?;
        let is_as_on_base = side_row.was_offline
            && !side_row.runs.iter().any(CheckRun::has_tests)
            && self
                .wrote_as_on_base(census, request.tree, &in_place.edits)
                .await?;
        if !is_as_on_base {
            info!("  the checks do more than they did on the base, so they run one by one");
            return Ok(None);
        }
        let checks = main.iter().chain(aside).copied();
        let runs = main_row.runs.into_iter().chain(side_row.runs);
        Ok(Some(checks.zip(runs).collect()))
    }

    /// Whether all that was written since the `census` is the tests' usual output, and no file of `tree` has other
    /// edits than set-up's.
    async fn wrote_as_on_base(
        &self,
        census: Census,
        tree: &TreeId,
        edits: &[Edit],
    ) -> Result<bool> {
        let (_, written) = census.repeat().await?;
        Ok(written.iter().all(|file| self.cache.lanes.expects(file))
            && self.workspace.edits_to(tree).await? == edits)
    }

    /// The tests of `run` that a busy machine could have kept from passing outright. One that the base skips is not.
    fn tests_in_doubt(&self, check: &Check, run: &CheckRun) -> Vec<TestName> {
        let mut doubted = match (self.run_on_base(check), self.cache.memory.run_of(check)) {
            (None, Some(kept)) => kept.setbacks_in(run),
            (on_base, _) => {
                let mut tests = run.tests_not_passed();
                tests.retain(|test| {
                    on_base.is_none_or(|base| base.status(test) != run.status(test))
                });
                tests
            }
        };
        doubted.retain(|test| run.status(test) == Some(TestStatus::Skipped));
        let unsteady = run
            .reported_tests()
            .filter(|test| test.status.is_failure() || run.seen(&test.name) == Seen::Flaky);
        doubted.extend(unsteady.map(|test| test.name.clone()));
        doubted
    }
}
