//! The engine without its loop and its forge, for putting one agent where a real run would have put it.

use anyhow::{Result, bail};
use tokio::sync::mpsc;

use super::{Engine, RunContext, sandbox_for};
use crate::agent::{AgentContext, Prompt, Prompts, Role};
use crate::contract::{Claim, Verdict};
use crate::ids::TreeId;
use crate::task::{Attempt, Record};
use crate::trace::Usage;
use crate::workspace::Workspace;

pub struct Stage<'a>(Engine<'a>);

impl<'a> Stage<'a> {
    /// Runs set-up.
    pub async fn new(
        record: Record,
        workspace: &'a mut Workspace,
        means: &'a RunContext,
    ) -> Result<Self> {
        let standards = &record.contract.standards;
        let (agency, prompts) = (
            means.agency(sandbox_for(workspace, standards, &means.interrupt)?),
            Prompts::new(&standards.prompts)?,
        );
        let mut engine = Engine::new(
            record,
            workspace,
            means,
            agency,
            prompts,
            mpsc::channel(1).0,
        );
        engine.lab = Some(engine.take_lab().await?);
        Ok(Self(engine))
    }

    /// Takes an attempt through the real gates, and then gives it `verdict`.
    pub async fn add(
        &mut self,
        tree: TreeId,
        claim: Claim,
        verdict: Option<Verdict>,
    ) -> Result<()> {
        self.0
            .record
            .add(Attempt::new(tree, Some(claim), 0, Usage::default()));
        self.0.screen().await?;
        if self.0.attempt().may_be_pushed() {
            self.0.trial().await?;
        }
        match verdict {
            Some(verdict) => {
                self.ensure_reviewable()?;
                self.0.take_verdict(verdict).await
            }
            None => Ok(()),
        }
    }

    /// Puts the files in place for a turn of `role`, and gives its prompt.
    pub async fn present(&mut self, role: Role) -> Result<Prompt> {
        if role == Role::Supervisor {
            self.ensure_reviewable()?;
        }
        let (tree, engine) = (self.0.record.working_tree().clone(), &mut self.0);
        engine
            .workspace
            .check_out_clean(&engine.record.origin.base, &tree)
            .await?;
        Ok(match role {
            Role::Planner => engine.prompts.planner(&engine.record)?,
            Role::Skeleton => engine.prompts.skeleton(&engine.record, &[])?,
            Role::Supervisor => engine
                .prompts
                .supervisor(&engine.record, &engine.diffs(&tree).await?)?,
            _ => engine.prompts.executor(&engine.record)?,
        })
    }

    fn ensure_reviewable(&mut self) -> Result<()> {
        let number = self.0.record.attempts.len();
        match self.0.attempt().failures().next() {
            Some(it) => bail!(
                "Attempt {number} fails the gate `{}`, so no supervisor would see it: {}",
                it.gate,
                it.message
            ),
            None => Ok(()),
        }
    }

    pub fn record(&self) -> &Record {
        &self.0.record
    }

    pub fn agency(&self) -> &AgentContext {
        &self.0.agency
    }

    pub fn workspace(&mut self) -> &mut Workspace {
        self.0.workspace
    }
}
