//! Runs the trials of many cases side by side, and gathers them into a batch for each case.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::StreamExt;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use tracing::{Instrument, info_span};

use super::agents::Agents;
use super::case::Case;
use super::recording::{Player, Recording};
use super::replay::PromptDigests;
use super::results::Batch;
use super::suite::Suite;
use super::trial::{Trial, Turns};
use crate::contract::{AgentChoice, Standards};
use crate::engine::{RunContext, ending_of};
use crate::evidence::Evidence;

/// How long a trial may take, unless its task has a `timeout_ms`.
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

/// How cases are played.
#[derive(Clone)]
pub struct TrialSettings {
    /// The agent under test, or `None` to play the scripts.
    pub agent: Option<AgentChoice>,
    /// How often each case is played.
    pub trials: u32,
    /// How many trials run at once.
    pub jobs: usize,
}

pub struct Runner<'a> {
    pub agents: &'a Agents,
    pub suite: &'a Suite,
    pub settings: &'a TrialSettings,
    /// The suite's standards, unless a prompt is being tried.
    pub standards: &'a Standards,
    pub evidence: Evidence,
}

impl Runner<'_> {
    /// Gives one batch for each of `cases`. It fails only for what would stop them all.
    pub async fn run(&self, cases: &[&Case]) -> Result<Vec<Batch>> {
        let prompts = PromptDigests::new(self.standards);
        let mut batches = Vec::new();
        for case in cases {
            let recording = Recording::new(case, self.player(case)?, prompts.of(case));
            batches.push(Batch {
                recording,
                errors: Vec::new(),
            });
        }
        // The order is round by round, so that a cap that is reached leaves every case with some trials.
        let order = (1..=self.settings.trials)
            .flat_map(|number| (0..cases.len()).map(move |index| (index, number)));
        let mut results = futures_util::stream::iter(order)
            .map(async |(index, number)| {
                (index, self.run_within_limits(cases[index], number).await)
            })
            .buffer_unordered(self.settings.jobs);
        while let Some((index, result)) = results.next().await {
            let batch = &mut batches[index];
            match result {
                Ok(turns) => {
                    batch.recording.trials.push(turns.main);
                    batch.recording.counterexamples = turns.counterexamples;
                }
                Err(error) => batch
                    .errors
                    .push(ending_of(&error, self.evidence.secrets()).reason),
            }
        }
        self.ensure_not_interrupted()?;
        Ok(batches)
    }

    /// Who will play `case`. It fails if that agent cannot start.
    fn player(&self, case: &Case) -> Result<Player> {
        if self.settings.agent.is_none() {
            return Ok(Player::Scripted);
        }
        let role = case.scene.role.as_role();
        let contract = self.trial(case, 1).contract(self.standards.clone())?;
        self.agents.ensure_usable(role, &contract)?;
        let settings = role.settings(&contract);
        Ok(Player::Agent(AgentChoice {
            cli: Some(settings.cli),
            model: settings.model.clone(),
            effort: settings.effort.clone(),
        }))
    }

    fn trial<'a>(&'a self, case: &'a Case, number: u32) -> Trial<'a> {
        Trial {
            case,
            agent: self.settings.agent.as_ref(),
            agents: self.agents,
            suite_root: &self.suite.root,
            standards: self.standards,
            context: RunContext {
                evidence: self
                    .evidence
                    .folder(&format!("{}/trial-{number}", case.name)),
                ..self.agents.context.clone()
            },
        }
    }

    async fn run_within_limits(&self, case: &Case, number: u32) -> Result<Turns> {
        self.ensure_not_interrupted()?;
        self.agents.budget.ensure_left()?;
        let limit = case
            .scene
            .task
            .timeout_ms
            .map_or(TIME_LIMIT, Duration::from_millis);
        let trial = self.trial(case, number);
        let running = tokio::time::timeout(limit, Box::pin(trial.run()));
        // An agent's trial is logged under its name, and a script's is not logged.
        let finished = match self.settings.agent {
            Some(_) => {
                running
                    .instrument(info_span!("task", name = format!("{} {number}", case.name)))
                    .await
            }
            None => running.with_subscriber(NoSubscriber::new()).await,
        };
        finished.map_err(|_| anyhow!("The trial ran for more than {} seconds.", limit.as_secs()))?
    }

    fn ensure_not_interrupted(&self) -> Result<()> {
        if let Some(ending) = self.agents.context.interrupt.reason() {
            bail!(ending.reason);
        }
        Ok(())
    }
}
