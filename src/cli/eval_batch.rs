//! `galley eval --live` on a suite that has history cases: one batch, which can be killed, resumed and spread.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tracing::info;

use super::eval_agents::{AgentOptions, agent_choice, agents};
use super::eval_history::work_tree_around;
use super::user::all_evidence;
use crate::contract::AgentChoice;
use crate::eval::end_to_end::{
    BatchFolder, BatchRunner, EndToEnd, Profile, Shard, Site, TrialResult,
};
use crate::eval::{Agents, CaseResult, Mode, Run, Suite, digest};
use crate::input::InvalidInput;
use crate::trace::{Allowance, Usage};

#[derive(clap::Args)]
#[command(next_help_heading = "History cases")]
pub struct BatchOptions {
    /// The supervisor's agent. `--cli`, `--model` and `--effort` are the executor's
    #[arg(long, requires = "live", value_name = "CLI", value_parser = ["claude", "codex"])]
    supervisor_cli: Option<String>,
    /// The supervisor's model
    #[arg(long, requires = "live", value_name = "MODEL")]
    supervisor_model: Option<String>,
    /// The supervisor's reasoning effort
    #[arg(long, requires = "live", value_name = "EFFORT")]
    supervisor_effort: Option<String>,
    /// A folder of profiles and prompts to use in place of .galley
    #[arg(long, requires = "live", value_name = "DIR")]
    profile: Option<PathBuf>,
    /// Keep results, spend and evidence here, and go on with what it holds [default: under .git/galley]
    #[arg(long, requires = "live", value_name = "DIR")]
    batch: Option<PathBuf>,
    /// Run this part of the trials, with that part of the cap, such as 2/4
    #[arg(long, requires = "live", value_name = "K/N")]
    pub shard: Option<Shard>,
}

impl BatchOptions {
    /// This job's part of `cap`.
    pub fn part_of(&self, cap: Allowance) -> Allowance {
        self.shard.map_or(cap, |shard| shard.part_of(cap))
    }

    /// Refuses, for a suite without history cases, the options that would do nothing.
    pub fn ensure_none_is_for_history(&self) -> Result<(), InvalidInput> {
        let names_agent = self.supervisor() != AgentChoice::default();
        if names_agent || self.profile.is_some() || self.batch.is_some() {
            return Err(InvalidInput(
                "`--batch`, `--profile` and the supervisor's options are for history cases, and there is none. Make some with `galley eval history`.".into(),
            ));
        }
        Ok(())
    }

    fn supervisor(&self) -> AgentChoice {
        agent_choice(
            &self.supervisor_cli,
            &self.supervisor_model,
            &self.supervisor_effort,
        )
    }
}

/// What the command line asks of a live run.
pub struct Batch<'a> {
    pub suite: &'a Suite,
    /// The case or the folder that the suite was read from.
    pub path: &'a Path,
    pub trials: u32,
    pub agent: &'a AgentOptions,
    pub options: &'a BatchOptions,
}

impl Batch<'_> {
    /// Runs what has no result yet. `play` runs the suite's other cases, under the same cap.
    pub async fn run(
        &self,
        play: impl AsyncFnOnce(&Agents) -> Result<Vec<CaseResult>>,
    ) -> Result<Run> {
        let Self { suite, options, .. } = *self;
        // Cases may be kept outside their repository, and are then run from inside it.
        let root = match work_tree_around(&suite.root).await {
            Ok(root) => root,
            Err(_) => work_tree_around(Path::new(".")).await?,
        };
        let profile = match &options.profile {
            Some(folder) => Profile::read_named(folder)?,
            None => Profile::read(&root.join(".galley"))?,
        };
        let cap = options.part_of(self.agent.cap(&profile.standards.environment.limits));
        let mut agents = agents(cap)?;
        // A batch's folder holds the evidence, so this one is for the other cases alone.
        let unused = agents.context.evidence.path().to_owned();
        let _cleanup = scopeguard::guard(unused, |folder| drop(std::fs::remove_dir(folder)));
        let available = agents.context.credentials.available();
        let profile =
            profile.for_trials(&self.agent.choice(), &options.supervisor(), &available)?;

        let planned = self.plan(&profile);
        let path = match &options.batch {
            Some(path) => path.clone(),
            None => {
                let others: Vec<_> = suite.cases.iter().map(|case| case.digest()).collect();
                let digest = digest(&(&planned.end_to_end, planned.shard, others));
                BatchFolder::usual(&all_evidence(&root).await?.join("eval"), &digest)
            }
        };
        let folder = BatchFolder::open(&path, planned, cap)?;
        agents.context.shared_meter = Some(folder.meter().clone());
        let hidden = [self.path.canonicalize()?, folder.path().to_owned()];
        let runner = BatchRunner {
            site: Site {
                root: &root,
                profile: &profile,
                account: agents.account(),
                hidden: &hidden,
            },
            agents: &agents,
            cases: &suite.history_cases,
            folder: &folder,
            jobs: self.agent.jobs(),
        };
        runner.preflight()?;
        info!(
            "The results and each trial's evidence go to {}",
            folder.path().display()
        );
        let work = async {
            if !folder.run().has_results_of(&suite.cases, self.trials) {
                let results = play(&agents).await?;
                folder.update(|run| run.cases = results)?;
            }
            runner.run().await
        };
        folder.saving_spend(work).await?;
        let run = folder.run().clone();
        Ok(run)
    }

    /// The run with every trial still to do. They go round by round, so a cap that is reached leaves no case out.
    fn plan(&self, profile: &Profile) -> Run {
        let mut trials = Vec::new();
        for number in 1..=self.trials {
            let cases = self.suite.history_cases.iter();
            trials.extend(cases.map(|case| TrialResult::planned(case, number)));
        }
        if let Some(shard) = self.options.shard {
            shard.deal(&mut trials);
        }
        Run {
            shard: self.options.shard,
            end_to_end: Some(EndToEnd {
                configuration: profile.label(),
                profile_digest: profile.digest(),
                trials,
                ..EndToEnd::default()
            }),
            ..Run::new(Mode::Live, Usage::default(), Vec::new())
        }
    }
}
