//! Runs the trials of a batch that have no result yet, side by side.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, TryStreamExt};
use tokio::time::Instant;
use tracing::{Instrument, info, info_span, warn};

use super::batch_folder::BatchFolder;
use super::case::HistoryCase;
use super::examiner::{Examiner, Site};
use super::results::EndToEnd;
use super::trial::{self, CAP_REACHED, WORK};
use super::trials::TrialResult;
use crate::agent::Role;
use crate::contract::Task;
use crate::engine::{RunContext, ending_of, nonce};
use crate::eval::agents::Agents;
use crate::evidence::Evidence;
use crate::gates::held_out;
use crate::input::InvalidInput;
use crate::text::one_line;

pub struct BatchRunner<'a> {
    pub site: Site<'a>,
    pub agents: &'a Agents,
    pub cases: &'a [HistoryCase],
    pub folder: &'a BatchFolder,
    pub jobs: usize,
}

impl BatchRunner<'_> {
    /// Fails for what would stop every trial, before anything is spent.
    pub fn preflight(&self) -> Result<()> {
        let standards = self.site.profile.standards.clone();
        let environment = &standards.environment;
        let mut hidden = self.site.hidden.to_vec();
        hidden.push(self.site.root.to_owned());
        for path in environment
            .shared_paths
            .iter()
            .chain(&environment.readable_paths)
        {
            if let Some(secret) = overlapping(Path::new(path), &hidden) {
                bail!(InvalidInput(format!(
                    "The profile opens {path} to agents, and with it {}, which gives the solutions away. Open a folder apart from it.",
                    secret.display()
                )));
            }
        }
        let contract = self.agents.contract(Task::default(), standards)?;
        self.agents.ensure_usable(Role::Executor, &contract)?;
        self.agents.ensure_usable(Role::Supervisor, &contract)
    }

    pub async fn run(&self) -> Result<()> {
        let mut due = Vec::new();
        let planned = self.folder.run().end_to_end.clone().unwrap_or_default();
        for (index, trial) in planned.trials.into_iter().enumerate() {
            let case = self
                .cases
                .iter()
                .find(|case| case.digest() == trial.case_digest);
            if let Some(case) = case.filter(|_| !trial.is_judged()) {
                due.push((index, case, trial));
            }
        }
        futures_util::stream::iter(due)
            .map(|(index, case, trial)| {
                let span = info_span!("task", name = format!("{} {}", case.name, trial.number));
                Box::pin(self.run_and_save(index, case, trial)).instrument(span)
            })
            .buffer_unordered(self.jobs)
            .try_collect()
            .await
    }

    async fn run_and_save(
        &self,
        index: usize,
        case: &HistoryCase,
        mut trial: TrialResult,
    ) -> Result<()> {
        trial.error = None;
        match self.run_trial(index, case, &mut trial).await {
            Ok(()) => info!("{}", trial.judgement().words()),
            Err(error) => {
                let ending = self.agents.context.interrupt.reason();
                let ending = ending
                    .unwrap_or_else(|| ending_of(&error, self.agents.context.evidence.secrets()));
                warn!("{}", ending.reason);
                trial.error = Some(one_line(&ending.reason, 1000));
            }
        }
        self.change(|results| results.trials[index] = trial)
    }

    /// Does what `trial` still lacks. Work that was paid for is saved before it is judged.
    async fn run_trial(
        &self,
        index: usize,
        case: &HistoryCase,
        trial: &mut TrialResult,
    ) -> Result<()> {
        let shared = &self.agents.context;
        if let Some(ending) = shared.interrupt.reason() {
            bail!(ending.reason);
        }
        let folder = self.folder.path().join(trial.folder());
        if trial.work.is_none() {
            if self.folder.meter().limit_reached().is_some() {
                bail!(CAP_REACHED);
            }
            set_aside(&folder)?;
        }
        let evidence = Evidence::new(folder.clone(), shared.evidence.secrets().clone());
        let mut examiner =
            Examiner::new(self.site, &case.base, &case.solution, &shared.interrupt).await?;
        let solution = examiner.solution.clone();
        let gaps = self.gaps(&examiner);
        self.change(|results| results.gaps.extend(gaps))?;
        info!("The case's own solution is tried first");
        let mut runner = examiner.runner(&evidence.folder("solution"))?;
        held_out::confirm(&mut runner, &solution, &case.tests).await?;

        let tree = match &trial.work {
            Some(work) => work.tree.clone(),
            None => {
                let context = RunContext {
                    evidence: evidence.clone(),
                    interrupt: shared.interrupt.child(),
                    started: Instant::now(),
                    ..shared.clone()
                };
                let work = trial::work_on(case, &examiner, self.site, &context).await?;
                let tree = trial.work.insert(work).tree.clone();
                self.change(|results| results.trials[index] = trial.clone())?;
                tree
            }
        };

        info!("The held-out tests judge the work");
        examiner
            .workspace
            .repository
            .read_pack(&folder.join(WORK))?;
        let mut runner = examiner.runner(&evidence.folder("held-out"))?;
        let failed = held_out::grade(&mut runner, &solution, &case.tests, &tree).await?;
        trial.failed = Some(evidence.secrets().scrub(&failed)?);
        evidence.write_json("result.json", trial);
        Ok(())
    }

    /// The ways to a solution that this machine or the profile leaves open.
    fn gaps(&self, examiner: &Examiner) -> Vec<String> {
        let mut gaps = Vec::new();
        if !examiner.sandbox.confines_files() {
            gaps.push("This machine cannot keep agents from the repository's files.".into());
        }
        if !examiner.sandbox.confines_network() {
            gaps.push("This machine cannot keep agents from the network.".into());
        }
        let environment = &examiner.standards.environment;
        let hosts = environment
            .network
            .allow
            .iter()
            .filter(|host| *host != "open");
        for host in hosts {
            gaps.push(format!("The profile lets agents reach {host}."));
        }
        for path in &environment.shared_paths {
            gaps.push(format!(
                "Agents can read what the solution's tests leave in {path}."
            ));
        }
        for agent in [&environment.executor, &environment.supervisor] {
            for name in agent.mcp_servers.keys() {
                gaps.push(format!(
                    "Galley cannot tell what the MCP server {name} gives agents."
                ));
            }
            let credentials = &self.agents.context.credentials;
            if agent
                .default_cli
                .is_some_and(|cli| credentials.uses_login(cli))
            {
                gaps.push(
                    "An agent that uses your own login, and no key, reaches any host.".into(),
                );
            }
        }
        gaps
    }

    fn change(&self, change: impl FnOnce(&mut EndToEnd)) -> Result<()> {
        self.folder
            .update(|run| change(run.end_to_end.get_or_insert_default()))
    }
}

/// The one of `hidden` that holds `path` or lies in it.
fn overlapping<'a>(path: &Path, hidden: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let path = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    };
    let path = path.canonicalize().unwrap_or(path);
    hidden
        .iter()
        .find(|secret| secret.starts_with(&path) || path.starts_with(secret))
}

/// Keeps the evidence of a try that came to no result beside that of the next.
fn set_aside(folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let aside = folder.with_extension(format!("unfinished-{}", nonce()));
    fs::rename(folder, aside).with_context(|| format!("cannot move {}", folder.display()))
}
