//! Turns what a check's command left behind into its results.

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::check_run::{NO_RUNNER, Results, RunEnd};
use super::check_runner::CheckRunner;
use super::command::Finished;
use super::kept::KeptRun;
use super::report_files::{self, Reading};
use super::request::{Extent, RunRequest};
use crate::contract::Check;
use crate::sandbox::{Interrupted, Job};

impl CheckRunner<'_> {
    /// Sees that no earlier report is read as that of `job`, and gives it the reporters if the check asks for them.
    pub(super) fn prepare_reports(
        &self,
        check: &Check,
        request: RunRequest,
        job: &mut Job,
    ) -> Result<()> {
        match &check.report {
            Some(report) if report.is_auto() => {
                let reporters = &self.outlet_for(request).reporters;
                reporters.observe(job);
                reporters.prepare(request.filter(), request.stops_at_first_failure)
            }
            Some(report) => report_files::delete_old(report, self.workspace.root()),
            None => Ok(()),
        }
    }

    /// The results of the check's command that has just `finished`.
    pub(super) async fn read_results(
        &self,
        check: &Check,
        request: RunRequest<'_>,
        finished: &Finished,
    ) -> Result<Results> {
        let whole = Results::whole(&check.id, finished.end, &finished.output);
        let Some(report) = &check.report else {
            return Ok(whole);
        };
        // Searching a flood for results would take longer than the run did.
        if finished.end == RunEnd::Flooded {
            return Ok(Results::Unreadable("it printed without end".into()));
        }
        let outlet = self.outlet_for(request);
        let reading = Reading {
            report: report.clone(),
            reporters: outlet.reporters.clone(),
            root: self.workspace.root().to_owned(),
            output: outlet.spool.clone(),
            secrets: self.secrets().clone(),
            abandoned: CancellationToken::new(),
        };
        let interrupt = self.sandbox.interrupt();
        let read = interrupt.run_until_cancelled(reading.read()).await;
        let reported = match read.ok_or(Interrupted)? {
            Ok(reported) => reported,
            Err(error) => return Ok(Results::Unreadable(format!("{error:#}"))),
        };
        if report.is_auto() && reported.suite.iter().next().is_none() {
            if !self.reports_on_base(check) {
                return Ok(whole);
            }
            // The tests that a narrow run asks for need not exist on this tree.
            if request.extent == Extent::Full || finished.end != RunEnd::Exited(0) {
                return Ok(Results::Unreadable(NO_RUNNER.into()));
            }
        }
        if reported.can_be_narrowed && request.extent == Extent::Full {
            self.cache.filterable.borrow_mut().insert(check.id.clone());
        }
        Ok(Results::Reported(reported.suite))
    }

    /// Whether a runner was seen in the check's full run on the base.
    pub(in crate::gates) fn reports_on_base(&self, check: &Check) -> bool {
        match self.run_on_base(check) {
            Some(run) => run.has_report(),
            None => self
                .cache
                .memory
                .run_of(check)
                .is_some_and(KeptRun::has_report),
        }
    }

    /// Whether the runners that were seen in the check can be told which tests to leave out.
    pub(super) fn can_filter(&self, check: &Check) -> bool {
        self.cache.filterable.borrow().contains(&check.id)
    }
}
