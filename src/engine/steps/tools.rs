//! What the slow steps work with: the sandbox, the agents, the prompts and the runner of checks.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use crate::agent::{Agent, AgentContext, Image, Meter, Prompt, Prompts, Role, Stop};
use crate::contract::Answer;
use crate::engine::context::RunContext;
use crate::engine::interrupt::Interrupt;
use crate::engine::isolation::{demand_isolation, probe, sandbox_for};
use crate::evidence::Evidence;
use crate::gates::{CheckRunner, RunCache};
use crate::host::wait;
use crate::task::{Attempt, CutShort, Event, Models, Outcome, Record};
use crate::trace::Usage;
use crate::workspace::Workspace;

/// A runner that vanishes loses at most this much of an agent's turn.
const DRAFT_INTERVAL: Duration = Duration::from_secs(60);

/// The tools for one contract on one base.
pub struct Tools<'a> {
    pub context: &'a RunContext,
    /// Raising it ends the running agent or check.
    pub interrupt: Interrupt,
    pub agents: AgentContext,
    pub prompts: Prompts,
    pub images: Vec<Image>,
    /// The executor of earlier attempts, whose conversation later ones continue.
    pub executor: Option<Agent>,
    pub run_cache: RunCache,
    /// The meter of every agent that was made.
    meters: Vec<(Role, Meter)>,
    drafts: mpsc::Sender<Record>,
    _deadline: AbortOnDropHandle<()>,
}

impl<'a> Tools<'a> {
    /// Also returns the channel on which a running step offers drafts of the record for saving.
    pub fn new(
        record: &Record,
        workspace: &Workspace,
        context: &'a RunContext,
    ) -> Result<(Self, mpsc::Receiver<Record>)> {
        let standards = &record.contract.standards;
        let minutes = standards.environment.limits.run_minutes;
        let deadline = context.interrupt.raise_at(
            context.started + Duration::from_secs(minutes * 60),
            Outcome::Paused
                .because(format!("The run reached `limits.run_minutes` ({minutes})."))
                .cut_short_by(CutShort::TimeLimit),
        );
        let interrupt = context.interrupt.child();
        let (drafts, offered) = mpsc::channel(1);
        workspace.name_base(&record.origin.base_branch);
        let mut agents = context.agent_context(sandbox_for(workspace, standards, &interrupt)?);
        agents.interrupt = interrupt.token();
        let tools = Self {
            context,
            agents,
            interrupt,
            prompts: Prompts::new(&standards.prompts)?,
            images: Vec::new(),
            executor: None,
            run_cache: RunCache::default(),
            meters: Vec::new(),
            drafts,
            _deadline: deadline,
        };
        Ok((tools, offered))
    }

    /// Fails, before anything is spent, for what would keep the agents from running safely or at all.
    /// `is_isolated` says that the sandbox was seen to hold under the default profile.
    pub async fn preflight(&self, record: &Record, is_isolated: bool) -> Result<()> {
        // A review needs no executor, and has the gates' part even without a supervisor.
        if !record.only_reviews() {
            if let Err(stop) = self.agents.preflight(&record.contract) {
                bail!(stop.ending().reason);
            }
            self.agents.prepare(Role::Executor, &record.contract);
        }
        self.agents.prepare(Role::Supervisor, &record.contract);
        let opens_folders = !record
            .contract
            .standards
            .environment
            .shared_paths
            .is_empty();
        if !is_isolated || opens_folders {
            if record.is_outsiders() {
                return demand_isolation(&self.agents.sandbox).await;
            }
            probe(&self.agents.sandbox, self.context.needs_isolation).await?;
        }
        Ok(())
    }

    /// A runner of checks. It knows what earlier ones have run, set-up included.
    pub fn check_runner<'r>(
        &'r mut self,
        record: &'r Record,
        workspace: &'r mut Workspace,
    ) -> Result<CheckRunner<'r>> {
        let cache = &mut self.run_cache;
        new_runner(&self.agents, self.context, record, workspace, cache)
    }

    /// A runner that has `cache` in place of the tools' own, so that an agent can be asked while it runs.
    pub fn check_runner_with<'r>(
        &'r self,
        record: &'r Record,
        workspace: &'r mut Workspace,
        cache: &'r mut RunCache,
    ) -> Result<CheckRunner<'r>> {
        new_runner(&self.agents, self.context, record, workspace, cache)
    }

    /// An agent whose role only reads, and that works in `copy` of the checkout.
    pub fn new_reader(
        &mut self,
        role: Role,
        record: &Record,
        workspace: &Workspace,
        copy: PathBuf,
    ) -> Result<Agent> {
        let in_copy = self.agents.sandbox.reading_in(copy);
        let in_checkout = std::mem::replace(&mut self.agents.sandbox, in_copy);
        let agent = self.new_agent(role, record, workspace);
        self.agents.sandbox = in_checkout;
        agent
    }

    pub fn new_agent(
        &mut self,
        role: Role,
        record: &Record,
        workspace: &Workspace,
    ) -> Result<Agent> {
        let folder = workspace.agent_folder(role.name())?;
        let agent = Agent::new(&self.agents, role, &record.contract, folder);
        agent.meter().allow(record.allowance());
        agent
            .meter()
            .count_toward(self.context.shared_meter.as_ref());
        self.meters.push((role, agent.meter().clone()));
        Ok(agent.seeing(&self.images))
    }

    /// Asks an agent that writes no attempt. What it spends meanwhile is saved now and then, in case the run dies.
    pub async fn ask<A: Answer>(
        &self,
        agent: &mut Agent,
        record: &Record,
        prompt: &Prompt,
        evidence: &Evidence,
        gaps: impl Fn(&A) -> Option<String>,
    ) -> Result<Result<A, Stop>> {
        let meter = agent.meter().clone();
        let drafts = self.offer_drafts(async || {
            let mut draft = record.clone();
            draft.apply(Event::Spent(meter.usage()));
            Ok(draft)
        });
        tokio::select! {
            answer = agent.ask(prompt, evidence, gaps) => answer,
            never = drafts => match never {},
        }
    }

    /// Offers for saving, at intervals and for ever, the record as it would be if the step were cut off.
    pub async fn offer_drafts(&self, make_draft: impl AsyncFn() -> Result<Record>) -> Infallible {
        loop {
            wait(DRAFT_INTERVAL).await;
            match make_draft().await {
                // If the last draft is still waiting, the next one will do.
                Ok(draft) => drop(self.drafts.try_send(draft)),
                Err(error) => warn!("The unfinished work could not be saved: {error:#}"),
            }
        }
    }

    /// What agents have spent since the last call.
    pub fn take_usage(&self) -> Usage {
        let mut usage = Usage::default();
        for (_, meter) in &self.meters {
            usage += meter.take_usage();
        }
        usage
    }

    /// The models that have answered these agents.
    pub fn models(&self) -> Models {
        let mut models = Models::default();
        for (role, meter) in &self.meters {
            let known = if role.writes() {
                &mut models.executor
            } else {
                &mut models.supervisor
            };
            *known = meter.model().or(known.take());
        }
        models
    }

    /// Which hosts the sandbox has refused and how to allow them, unless the record says so already.
    pub fn newly_blocked_hosts(&self, record: &Record) -> Option<String> {
        let advice = self.agents.sandbox.advice_on_refusals();
        advice.filter(|advice| record.blocked_hosts.as_ref() != Some(advice))
    }
}

fn new_runner<'r>(
    agents: &'r AgentContext,
    context: &RunContext,
    record: &'r Record,
    workspace: &'r mut Workspace,
    cache: &'r mut RunCache,
) -> Result<CheckRunner<'r>> {
    CheckRunner::new(
        workspace,
        &agents.sandbox,
        &record.contract.standards,
        &record.origin.base,
        &context.evidence,
        cache,
    )
}

/// The attempt that a step after `Execute` works on.
pub fn last_attempt(record: &Record) -> &Attempt {
    let last = record.attempts.last();
    last.expect("`next` asks for these steps only after an attempt")
}
