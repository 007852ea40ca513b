//! The steps without the loop and the forge, for putting one agent where a real run would have put it.

use anyhow::{Result, bail};
use serde_json::json;

use super::context::RunContext;
use super::steps::{self, Tools};
use crate::agent::{AgentContext, Prompt, Role};
use crate::contract::{Claim, Verdict};
use crate::gates;
use crate::ids::{Revision, TreeId};
use crate::task::{ContributedHead, Contribution, Event, Provenance, Purpose, Record, Standing};
use crate::trace::Usage;
use crate::workspace::Workspace;

/// A run whose earlier attempts and verdicts are given rather than asked for. Evals use it.
pub struct StagedRun<'a> {
    record: Record,
    workspace: &'a mut Workspace,
    tools: Tools<'a>,
}

impl<'a> StagedRun<'a> {
    /// Runs set-up.
    pub async fn new(
        record: Record,
        workspace: &'a mut Workspace,
        context: &'a RunContext,
    ) -> Result<Self> {
        let (mut tools, _drafts) = Tools::new(&record, workspace, context)?;
        tools.check_runner(&record, workspace)?.set_up().await?;
        Ok(Self {
            record,
            workspace,
            tools,
        })
    }

    /// Takes `tree` through the real gates as a writer's pull request.
    pub async fn contribute(&mut self, tree: TreeId, purpose: Purpose) -> Result<()> {
        let record = &mut self.record;
        let base = record.origin.base.clone();
        let parents = [base.commit.clone()];
        let author = &self.tools.context.author;
        let title = &record.contract.task.title;
        let commit = self
            .workspace
            .repository
            .commit(&tree, &parents, author, title);
        let head = Revision {
            commit: commit.await?,
            tree,
        };
        record.apply(Event::Contributed(Box::new(ContributedHead {
            contribution: Contribution {
                purpose,
                provenance: Provenance::Insider,
                conflicts: Vec::new(),
                protected: Vec::new(),
            },
            base_branch: record.origin.base_branch.clone(),
            base,
            head,
        })));
        if purpose == Purpose::Fix {
            record.apply(Event::FixAsked(Vec::new()));
        }
        record.apply(steps::run_gates(record, self.workspace, &mut self.tools).await?);
        Ok(())
    }

    /// Adds a writer's request, to the plan if that is what `role` is to write, or else to the work.
    pub fn request(&mut self, role: Role, text: String) {
        let request = Some(text);
        self.record.apply(if role == Role::Planner {
            Event::PlanAsked { request }
        } else {
            Event::Retried { request }
        });
    }

    /// Takes an attempt through the real gates, and then gives it `verdict`.
    pub async fn add(
        &mut self,
        tree: TreeId,
        claim: Claim,
        verdict: Option<Verdict>,
    ) -> Result<()> {
        let record = &mut self.record;
        let repository = self.workspace.repository.clone();
        record.apply(Event::Attempted {
            left_out: Vec::new(),
            tree,
            claim,
            behaviors: Default::default(),
            usage: Usage::default(),
        });
        record.apply(steps::screen(record, &repository, self.tools.context).await?);
        if steps::last_attempt(record).may_be_pushed() {
            record.apply(steps::run_gates(record, self.workspace, &mut self.tools).await?);
        }
        if let Some(verdict) = verdict {
            ensure_reviewable(record)?;
            let standing = steps::standing(record, self.workspace, &mut self.tools).await?;
            record.apply(
                steps::reviewed(record, self.workspace, verdict, standing, &self.tools).await?,
            );
        }
        Ok(())
    }

    /// Puts the files in place for a turn of `role`, and gives its prompt.
    pub async fn present(&mut self, role: Role) -> Result<Prompt> {
        let record = &self.record;
        let mut standing = Standing::default();
        if role == Role::Supervisor {
            ensure_reviewable(record)?;
            standing = steps::standing(record, self.workspace, &mut self.tools).await?;
        }
        let mut base_checks = Vec::new();
        let mut runner = self.tools.check_runner(record, self.workspace)?;
        if role == Role::Executor {
            base_checks = gates::survey_base(&mut runner).await?.checks;
        }
        runner.prepare(record.working_tree()).await?;
        let prompts = &self.tools.prompts;
        Ok(match role {
            Role::Planner => prompts.planner(record)?,
            Role::Skeleton => prompts.skeleton(record, &[])?,
            Role::Executor => prompts.executor(record, &base_checks)?,
            Role::Supervisor => {
                let diffs = steps::diffs_to_review(record, &self.workspace.repository).await?;
                prompts.supervisor(record, &diffs, &standing)?
            }
            Role::Judge | Role::Tuner | Role::Learner | Role::Answerer => {
                bail!("The {} has no turn in a run", role.name())
            }
        })
    }

    /// Puts the files in place for an answer to `question`, and gives the prompt.
    pub async fn present_question(&mut self, question: &str) -> Result<Prompt> {
        let record = &self.record;
        let mut runner = self.tools.check_runner(record, self.workspace)?;
        runner.prepare(record.working_tree()).await?;
        let mut diff = None;
        if !record.attempts.is_empty() {
            let diffs = steps::diffs_to_review(record, &self.workspace.repository);
            diff = Some(diffs.await?.whole);
        }
        let task = &record.contract.task;
        let values = json!({
            "subject": if diff.is_some() { "Pull request" } else { "Issue" },
            "text": format!("{}\n\n{}", task.title, task.background),
            "work": null,
            "remarks": [],
            "is_outsiders": false,
            "diff": diff,
            "question": question,
        });
        Ok(self
            .tools
            .prompts
            .outside_the_loop(Role::Answerer, &values)?)
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn agent_context(&self) -> &AgentContext {
        &self.tools.agents
    }

    pub fn workspace(&mut self) -> &mut Workspace {
        self.workspace
    }
}

fn ensure_reviewable(record: &Record) -> Result<()> {
    let last = steps::last_attempt(record);
    // A failed gate is part of the review of somebody else's commit.
    if let Some(failure) = last.failures().next().filter(|_| !last.is_contributed()) {
        bail!(
            "Attempt {} fails the gate `{}`, so no supervisor would see it: {}",
            record.attempts.len(),
            failure.gate,
            failure.message
        );
    }
    Ok(())
}
