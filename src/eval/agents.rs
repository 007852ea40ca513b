//! Asks agents, all under one spending cap.

use anyhow::{Result, anyhow};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::budget::Budget;
use crate::agent::{Agent, AgentContext, Prompt, Prompts, Role};
use crate::contract::{Answer, Contract, Standards, Task};
use crate::engine::{RunContext, probe, sandbox_for};
use crate::evidence::Evidence;
use crate::ids::{Revision, TreeId};
use crate::sandbox::Account;
use crate::trace::{Allowance, Usage};
use crate::workspace::Workspace;

pub struct Agents {
    pub context: RunContext,
    /// The user that agents run as, if that is not Galley's own.
    pub(super) account: Option<Account>,
    pub(super) budget: Budget,
    /// Set once the sandbox was probed, which would show the same every time.
    probed: OnceCell<()>,
}

/// A question for a role outside the loop, such as the judge.
pub struct Consultation<'a> {
    pub role: Role,
    /// The standards that choose the agent and its prompts.
    pub standards: &'a Standards,
    /// The values for the role's templates.
    pub values: Value,
    pub base: &'a Revision,
    /// The files that the agent may read.
    pub tree: &'a TreeId,
    pub evidence: Evidence,
}

impl Agents {
    pub fn new(context: RunContext, account: Option<Account>, cap: Allowance) -> Self {
        Self {
            context,
            account,
            budget: Budget::new(cap),
            probed: OnceCell::new(),
        }
    }

    pub fn account(&self) -> Option<&Account> {
        self.account.as_ref()
    }

    pub fn spent(&self) -> Usage {
        self.budget.spent()
    }

    pub(super) fn contract(&self, task: Task, standards: Standards) -> Result<Contract> {
        Ok(Contract::new(
            task,
            standards,
            &self.context.credentials.available(),
        )?)
    }

    /// Fails if the contract's agent for `role` lacks its program or its credential.
    pub(super) fn ensure_usable(&self, role: Role, contract: &Contract) -> Result<()> {
        let usable = self
            .context
            .credentials
            .ensure_usable(role, role.settings(contract));
        usable.map_err(|stop| anyhow!("{stop}"))
    }

    pub(super) async fn new_agent(
        &self,
        role: Role,
        contract: &Contract,
        context: &AgentContext,
        workspace: &Workspace,
    ) -> Result<Agent> {
        self.probed
            .get_or_try_init(|| probe(&context.sandbox, self.context.needs_isolation))
            .await?;
        let folder = workspace.agent_folder(role.name())?;
        let agent = Agent::new(context, role, contract, folder);
        agent
            .meter()
            .count_toward(self.context.shared_meter.as_ref());
        Ok(agent)
    }

    /// Asks within the cap. An agent that gives no answer is an error here, since that says nothing of its behaviour.
    pub(super) async fn ask<A: Answer>(
        &self,
        agent: &mut Agent,
        prompt: &Prompt,
        evidence: &Evidence,
        gaps: impl Fn(&A) -> Option<String>,
    ) -> Result<A> {
        let meter = agent.meter().clone();
        let turn = async {
            agent
                .ask(prompt, evidence, gaps)
                .await?
                .map_err(|stop| anyhow!("{stop}"))
        };
        self.budget.cover(meter, turn).await
    }

    /// Puts one question to a new agent with the supervisor's settings.
    pub async fn consult<A: Answer>(
        &self,
        consultation: Consultation<'_>,
        workspace: &mut Workspace,
        gaps: impl Fn(&A) -> Option<String>,
    ) -> Result<A> {
        let Consultation {
            role,
            standards,
            values,
            base,
            tree,
            evidence,
        } = consultation;
        let contract = self.contract(Task::default(), standards.clone())?;
        self.ensure_usable(role, &contract)?;
        let sandbox = sandbox_for(workspace, standards, &self.context.interrupt)?;
        let context = self.context.agent_context(sandbox);
        // Nothing that another agent left outside its change may speak to this one.
        workspace.check_out_clean(base, tree).await?;
        let prompt = Prompts::new(&standards.prompts)?.outside_the_loop(role, &values)?;
        let mut agent = self.new_agent(role, &contract, &context, workspace).await?;
        self.ask(&mut agent, &prompt, &evidence, gaps).await
    }
}
