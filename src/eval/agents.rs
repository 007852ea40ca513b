//! Asks agents, all under one spending cap.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::budget::Budget;
use super::case::FixtureFile;
use crate::agent::{Agent, AgentContext, Prompt, Prompts, Role, TurnRecorder};
use crate::contract::{AgentSettings, Answer, Contract, Standards, Task};
use crate::engine::{RunContext, probe, sandbox_for};
use crate::evidence::Evidence;
use crate::ids::{CommitId, Revision, TreeId};
use crate::sandbox::Account;
use crate::task::{Origin, Outcome, Record};
use crate::trace::{Allowance, Usage};
use crate::workspace::{Git, Workspace};

pub struct Agents {
    pub means: RunContext,
    pub(super) account: Option<Account>,
    pub(super) budget: Budget,
    /// Set once the sandbox was tried, which would show the same every time.
    probed: OnceCell<()>,
}

/// One question to a new agent.
pub(super) struct Question<'a> {
    pub role: Role,
    pub contract: &'a Contract,
    pub prompt: Prompt,
    pub evidence: &'a Evidence,
}

/// Where a consulted agent sits, and the files that it may read.
pub(super) struct Desk<'a> {
    pub workspace: &'a mut Workspace,
    pub base: &'a Revision,
    pub tree: &'a TreeId,
    pub standards: &'a Standards,
}

/// A repository that was made for one trial.
pub(super) struct Scratch {
    pub workspace: Workspace,
    pub base: Revision,
    _source: Option<TempDir>,
}

impl Scratch {
    pub fn record(&self, contract: Contract) -> Record {
        let [name, nonce, base_branch, branch] = Default::default();
        Record::new(
            Origin {
                key: crate::task::TaskKey::Local(name),
                nonce,
                base: self.base.clone(),
                base_branch,
                branch,
                inherited: None,
            },
            contract,
        )
    }
}

impl Agents {
    pub fn new(means: RunContext, account: Option<Account>, cap: Allowance) -> Self {
        Self {
            means,
            account,
            budget: Budget::new(cap),
            probed: OnceCell::new(),
        }
    }

    pub fn spent(&self) -> Usage {
        self.budget.spent()
    }

    pub(super) fn contract(&self, task: Task, standards: Standards) -> Result<Contract> {
        Ok(Contract::new(
            task,
            standards,
            &self.means.credentials.available(),
        )?)
    }

    pub(super) fn ensure_usable(&self, role: &str, settings: &AgentSettings) -> Result<()> {
        match self.means.credentials.lack(settings) {
            Some(lack) => Err(Outcome::Failed
                .because(format!("The {role} cannot start: {lack}"))
                .into()),
            None => Ok(()),
        }
    }

    /// The agent is given `recorder` for the length of its turn.
    pub(super) async fn ask<A: Answer>(
        &self,
        (agency, workspace): (&AgentContext, &Workspace),
        Question {
            role,
            contract,
            prompt,
            evidence,
        }: Question<'_>,
        recorder: &mut Option<TurnRecorder>,
        gaps: impl Fn(&A) -> Option<String>,
    ) -> Result<(A, Usage)> {
        self.probed
            .get_or_try_init(|| probe(&agency.sandbox, self.means.needs_isolation))
            .await?;
        let mut agent = Agent::new(agency, role, contract, workspace.agent_folder(role.name())?);
        let meter = agent.meter().clone();
        agent.recorder = recorder.take();
        let answer = self
            .budget
            .cover(meter.clone(), async {
                agent
                    .ask(&prompt, evidence, gaps)
                    .await?
                    .map_err(|stop| anyhow!(stop.ending().reason))
            })
            .await;
        *recorder = agent.recorder.take();
        Ok((answer?, meter.usage()))
    }

    /// Asks the judge, the tuner or the learner, who use the supervisor's agent.
    pub(super) async fn consult<A: Answer>(
        &self,
        role: Role,
        Desk {
            workspace,
            base,
            tree,
            standards,
        }: Desk<'_>,
        values: &Value,
        evidence: &Evidence,
        gaps: impl Fn(&A) -> Option<String>,
    ) -> Result<A> {
        let contract = &self.contract(Task::default(), standards.clone())?;
        self.ensure_usable(role.name(), &contract.supervisor)?;
        let agency =
            self.means
                .agent_context(sandbox_for(workspace, standards, &self.means.interrupt)?);
        // Nothing that another agent left outside its change may speak to this one.
        workspace.check_out_clean(base, tree).await?;
        let prompt = Prompts::new(&standards.prompts)?.aside(role, values)?;
        let question = Question {
            role,
            contract,
            prompt,
            evidence,
        };
        Ok(self
            .ask((&agency, workspace), question, &mut None, gaps)
            .await?
            .0)
    }

    pub(super) async fn scratch_of(
        &self,
        files: impl Iterator<Item = &FixtureFile>,
    ) -> Result<Scratch> {
        // Agents that run as another user read its objects.
        let mode = Permissions::from_mode(if self.account.is_some() { 0o755 } else { 0o700 });
        let source = tempfile::Builder::new()
            .prefix("galley-case-")
            .permissions(mode)
            .tempdir()?;
        for FixtureFile {
            path,
            content,
            is_executable,
        } in files
        {
            let (file, mode) = (
                source.path().join(path),
                if *is_executable { 0o755 } else { 0o644 },
            );
            let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
            let written = folder.and_then(|()| fs::write(&file, content));
            written
                .and_then(|()| fs::set_permissions(&file, Permissions::from_mode(mode)))
                .with_context(|| format!("cannot write `{path}`"))?;
        }
        Git::create_repository(source.path(), "Start").await?;
        let scratch = self.scratch_at(source.path(), "HEAD").await?;
        Ok(Scratch {
            _source: Some(source),
            ..scratch
        })
    }

    pub(super) async fn scratch_at(
        &self,
        folder: &std::path::Path,
        commit: &str,
    ) -> Result<Scratch> {
        let id = Git::at(
            folder,
            &["rev-parse", "--verify", &format!("{commit}^{{commit}}")],
        )
        .text()
        .await
        .ok();
        let id = id.with_context(|| format!("The repository has no commit {commit}. Fetch it"))?;
        let workspace = Workspace::beside(folder, self.account.clone()).await?;
        Ok(Scratch {
            base: workspace.repository.revision(&CommitId(id)).await?,
            workspace,
            _source: None,
        })
    }
}
