//! Runs a check again on the very files that its last run left, so that nothing is set up or built twice.
//!
//! Such a run is not clean, so no verdict rests on it. Mutants use it: they differ only in a switch.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::check_run::CheckRun;
use super::check_runner::{CheckRunner, folder_name};
use super::narrowing::Narrowing;
use super::reporters::InnerTrials;
use super::request::{Extent, RunRequest};
use crate::contract::Check;
use crate::lang::REPORTS;
use crate::sandbox::Job;

impl CheckRunner<'_> {
    /// The folder in which mutants find their switches, and note that they were reached.
    pub(in crate::gates) fn switch_folder(&self) -> PathBuf {
        self.workspace.root().join(REPORTS)
    }

    /// Makes a clean run that is not remembered, which later runs in place start from. Runners that can do so try
    /// `mutants` inside it, for up to half of its time.
    pub(in crate::gates) async fn run_to_stay(
        &mut self,
        request: RunRequest<'_>,
        check: &Check,
        narrowing: Option<&Narrowing>,
        mutants: &[usize],
    ) -> Result<(Rc<CheckRun>, Option<InnerTrials>)> {
        let request = request.again();
        let time = request.time_limit.unwrap_or_default() / 2;
        self.outlet.reporters.ask_for_trials(mutants, time)?;
        let run = match narrowing {
            Some(narrowing) => self.run_narrow(request, check, narrowing).await,
            None => self.run(request, check).await,
        };
        self.outlet.reporters.ask_for_no_trials()?;
        Ok((run?, self.outlet.reporters.inner_trials()))
    }

    /// The numbers of the mutants that the last run reached.
    pub(in crate::gates) fn reached_mutants(&self) -> BTreeSet<usize> {
        let entries = fs::read_dir(self.switch_folder()).into_iter().flatten();
        let names = entries.flatten().map(|entry| entry.file_name());
        names
            .filter_map(|name| name.to_str()?.parse().ok())
            .collect()
    }

    /// Repeats [`Self::run_to_stay`] with exactly these `mutants` switched on.
    pub(in crate::gates) async fn run_with_mutants(
        &mut self,
        request: RunRequest<'_>,
        check: &Check,
        narrowing: Option<&Narrowing>,
        mutants: &[usize],
    ) -> Result<CheckRun> {
        let evidence = self.evidence.folder(folder_name(request.role));
        // A job sets the switches, since the code under test may have put a link in the folder's place.
        let mut command = format!("cd {REPORTS} && rm -rf on-* [0-9]*");
        for number in mutants {
            command += &format!(" && : > on-{number}");
        }
        self.run_job(
            &command,
            Job::shell(&command),
            None,
            (&evidence, "switches.log"),
        )
        .await?;
        let extent = narrowing.map_or(Extent::Full, |narrowing| narrowing.extent(request.tree));
        let request = RunRequest { extent, ..request };
        self.run_check(check, request, &evidence).await
    }
}
