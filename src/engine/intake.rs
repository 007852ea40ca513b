//! Turns the requests in the inbox into a record: freezes a contract, or amends the one there is.

use anyhow::{Context, Result, bail};
use tracing::info;

use super::clearance;
use super::context::{RunContext, nonce};
use super::contribution::{ContributionReader, task_of};
use super::ending::ending_of;
use super::prefetch::Prefetch;
use super::sync::{BaseMerge, BranchSync, base_tip};
use crate::contract::{Contract, Task};
use crate::forge::{Forge, is_transient};
use crate::ids::{CommitId, Revision};
use crate::input::InvalidInput;
use crate::task::{Event, Origin, Record, Request, RequestKind, TaskKey, TaskState, TaskText};
use crate::workspace::Repository;

pub struct Intake<'a, F> {
    pub forge: &'a mut F,
    pub repository: &'a Repository,
    pub key: &'a TaskKey,
    pub context: &'a RunContext,
    pub prefetch: &'a mut Prefetch,
    /// Set when the last request said that the issue is closed, so that its state is to go.
    pub is_closed: &'a mut bool,
}

impl<F: Forge> Intake<'_, F> {
    /// Empties the inbox, and then catches up with the branches.
    pub async fn process_inbox(
        &mut self,
        state: &mut TaskState,
        mut base_merge: BaseMerge,
    ) -> Result<()> {
        state.apply(Event::PauseLifted);
        state.give_up_if_stalled();
        let earlier_nonce = state
            .record
            .as_ref()
            .map(|record| record.origin.nonce.clone());
        let mut wants_base = false;
        while let Some(request) = state.inbox.first().cloned() {
            // A parent's state outlives its issue. Reopened without it, the issue would get its parts a second time.
            *self.is_closed = request.kind == RequestKind::Close && !state.is_parent();
            wants_base |= matches!(
                request.kind,
                RequestKind::Plan { .. }
                    | RequestKind::Approve { .. }
                    | RequestKind::Mend
                    | RequestKind::Start
                    | RequestKind::Retry { .. }
            );
            if let Err(error) = self.obey(state, &request).await {
                if is_transient(&error) {
                    return Err(error);
                }
                // What a writer asked for is kept, even if it cannot be worked on yet.
                if let Some(amendment) = request.kind.as_amendment() {
                    state.apply(amendment);
                }
                state.apply(Event::Halted(ending_of(
                    &error,
                    self.context.evidence.secrets(),
                )));
            }
            state.mark_first_obeyed();
        }

        let Some(record) = &mut state.record else {
            return Ok(());
        };
        if record.contribution.is_some() && !*self.is_closed {
            return self.contributions().catch_up(record, base_merge).await;
        }
        let is_released = !*self.is_closed && self.look_at_others(record).await?;
        // A parent has no branch, and a record that was made just now has caught up already.
        let is_new = Some(&record.origin.nonce) != earlier_nonce.as_ref();
        if record.series.is_some() || (is_new && !is_released) {
            return Ok(());
        }
        if (wants_base || is_released) && record.halt.is_none() {
            base_merge = BaseMerge::Merge;
        }
        let is_closed = *self.is_closed;
        let mut sync = self.sync();
        let branches = sync.fetch_branches(record).await?;
        if !is_closed {
            sync.catch_up(record, &branches, base_merge).await?;
        }
        Ok(())
    }

    /// Brings the record up to date with other tasks. True if that lets its work start. It then has to start from
    /// the base and the standards as those tasks left them.
    async fn look_at_others(&mut self, record: &mut Record) -> Result<bool> {
        let before = record.clearance.clone();
        let blockers = self.prefetch.blockers.take();
        if let Some(event) =
            clearance::look(&*self.forge, self.repository, record, blockers).await?
        {
            record.apply(event);
        }
        let is_released =
            record.clearance != before && record.attempts.is_empty() && record.hold().is_none();
        if is_released {
            let contract = self.contract(record.contract.task.clone()).await?;
            record.apply(Event::ContractRenewed(Box::new(contract)));
        }
        Ok(is_released)
    }

    async fn obey(&mut self, state: &mut TaskState, request: &Request) -> Result<()> {
        match &request.kind {
            RequestKind::Stop { reason } => state.stop(reason),
            RequestKind::Close => state.stop(match self.key {
                TaskKey::Pull(_) => "The pull request was closed.",
                TaskKey::Issue(_) | TaskKey::Local(_) => "The issue was closed.",
            }),
            RequestKind::CiFailed {
                commit,
                workflow,
                log,
            } => state.apply(Event::CiFailed {
                commit: commit.clone(),
                workflow: workflow.clone(),
                log: log.clone(),
            }),
            RequestKind::Retry { request: text } => {
                self.start_or_resume(state, request, text.clone()).await?;
                state.apply(Event::Insisted);
            }
            RequestKind::Start | RequestKind::Resume => {
                self.start_or_resume(state, request, None).await?
            }
            RequestKind::Allow { paths } => {
                if self.key.issue().is_some() {
                    self.start_or_resume(state, request, None).await?;
                }
                state.apply(Event::Allowed(paths.clone()));
            }
            RequestKind::Plan { request: text } => {
                state.wants_plan = true;
                self.read_contract(state, request).await?;
                state.apply(Event::PlanAsked {
                    request: text.clone(),
                });
            }
            RequestKind::Approve { plan } => {
                self.read_contract(state, request).await?;
                state.apply(Event::PlanApproved(plan.clone()));
            }
            RequestKind::LeaveAlone => state.apply(Event::LeftAlone),
            RequestKind::Mend => state.apply(Event::ConflictArose),
            // The look at other tasks follows the last request. A restart would give the parts second issues.
            RequestKind::Recheck => {}
            RequestKind::Restart if state.is_parent() => {}
            RequestKind::Restart => self.restart(state, request).await?,
            RequestKind::Review(review) => {
                let contract = self.contract(task_of(&review.submission)).await?;
                self.contributions()
                    .start_review(state, review, contract)
                    .await?;
            }
            RequestKind::Fix(fix) => {
                let contract = self.contract(task_of(&fix.submission)).await?;
                self.contributions().start_fix(state, fix, contract).await?;
            }
        }
        Ok(())
    }

    /// Starts the task, or goes on with it under fresh limits. `addition` is what the writer wants besides.
    async fn start_or_resume(
        &mut self,
        state: &mut TaskState,
        request: &Request,
        addition: Option<String>,
    ) -> Result<()> {
        self.read_contract(state, request).await?;
        state.apply(Event::Retried { request: addition });
        Ok(())
    }

    /// Gives the task a record, or renews the contract of the one that it has.
    async fn read_contract(&mut self, state: &mut TaskState, request: &Request) -> Result<()> {
        let text = vouched_text(state, request)?;
        if let Some(record) = &mut state.record {
            // Only putting the label on, or asking for a plan, vouches for an edit of the task.
            let is_edited = matches!(request.kind, RequestKind::Start | RequestKind::Plan { .. })
                && state.text.as_ref() != Some(&text);
            let mut renewed = record.clone();
            if is_edited {
                renewed.apply(Event::TaskEdited(Box::new(text.task()?)));
            }
            // The standards are read again, since a writer may have mended them.
            let contract = self.contract(renewed.contract.task.clone()).await?;
            renewed.apply(Event::ContractRenewed(Box::new(contract)));
            *record = renewed;
            if is_edited {
                state.text = Some(text);
            }
        } else {
            let record = self.new_record(&text, None, OldWork::BuildOn).await?;
            state.start(record, text);
        }
        Ok(())
    }

    /// Starts again from the base, on the same branch.
    async fn restart(&mut self, state: &mut TaskState, request: &Request) -> Result<()> {
        let text = vouched_text(state, request)?;
        let old = state.record.as_ref();
        if old.is_some_and(|old| old.contribution.is_some()) {
            bail!(InvalidInput(
                "This is a review, and no task. Run `galley review` on its branch.".into()
            ));
        }
        if let Some(old) = old
            && let Some(ending) = self.sync().refuse_purged_branch(old).await?
        {
            state.apply(Event::Halted(ending));
            return Ok(());
        }
        // The branch's name may hold the title, which may have changed.
        let branch = old.map(|old| old.origin.branch.clone());
        let part = old.filter(|old| old.clearance.membership.is_some());
        let spent_for_series = part.map(Record::usage);
        let record = self.new_record(&text, branch, OldWork::Disown).await?;
        state.start(record, text);
        // The series still counts what the old record spent.
        if let Some(usage) = spent_for_series {
            state.apply(Event::Spent(usage));
            state.apply(Event::Retried { request: None });
        }
        Ok(())
    }

    /// Freezes a new contract, and finds where its work starts.
    async fn new_record(
        &mut self,
        text: &TaskText,
        branch: Option<String>,
        old_work: OldWork,
    ) -> Result<Record> {
        let task = match self.prefetch.task.take() {
            Some((parsed_text, task)) if parsed_text == *text => task,
            Some(_) | None => text.task()?,
        };
        info!("The task: {}", task.goal);
        let contract = self.contract(task).await?;
        let settings = &contract.standards.environment.pr;
        let branch = branch.unwrap_or_else(|| match self.key {
            TaskKey::Issue(_) | TaskKey::Pull(_) => {
                settings.branch(&self.key.to_string(), &contract.task)
            }
            TaskKey::Local(name) => format!("galley/{name}"),
        });
        let (default_branch, _) = self.forge.default_branch()?;
        let named = self.forge.stacked_base().or(settings.base.clone());
        let base_branch = named.unwrap_or(default_branch);
        let branches = self.forge.read_branches(&base_branch, &branch).await?;
        let base_tip = base_tip(&branches, &base_branch)?;

        // The branch may hold work already: a writer's, or that of a record which is gone.
        let old_tip = branches.work_tip.as_ref().filter(|tip| *tip != base_tip);
        let builds_on_it = old_work == OldWork::BuildOn && !branches.is_closed;
        let base = match old_tip {
            Some(tip) if builds_on_it => self.sync().fork_from_base(base_tip, tip, &branch).await?,
            Some(_) | None => base_tip.clone(),
        };
        let origin = Origin {
            key: self.key.clone(),
            nonce: nonce(),
            base: self.obtain(&base).await?,
            base_branch,
            branch,
            inherited: None,
        };
        let mut record = Record::new(origin, contract);
        if branches.wants_signatures {
            record.apply(Event::SignaturesDemanded);
        }
        if let Some(tip) = old_tip {
            if builds_on_it {
                self.sync()
                    .catch_up(&mut record, &branches, BaseMerge::Merge)
                    .await?;
            } else {
                self.obtain(tip).await?;
                record.apply(Event::BranchDisowned(tip.clone()));
            }
        }
        Ok(record)
    }

    /// The contract for `task`, under the standards that the default branch has now, whatever was checked out.
    async fn contract(&self, mut task: Task) -> Result<Contract> {
        let (_, tip) = self.forge.default_branch()?;
        let standards = match &self.prefetch.standards {
            Some((read_at, standards)) if read_at.commit == tip => standards.clone(),
            Some(_) | None => {
                let tip = self.obtain(&tip).await?;
                self.repository.standards(&tip.tree).await?
            }
        };
        // Only now are the secrets known that the standards pass to jobs.
        task.discussion = self.forge.discussion().await?;
        Ok(Contract::new(
            task,
            standards,
            &self.context.credentials.available(),
        )?)
    }

    async fn obtain(&self, commit: &CommitId) -> Result<Revision> {
        match &self.prefetch.standards {
            Some((known, _)) if known.commit == *commit => Ok(known.clone()),
            Some(_) | None => self.repository.obtain(self.forge.remote(), commit).await,
        }
    }

    fn contributions(&mut self) -> ContributionReader<'_, F> {
        ContributionReader {
            forge: self.forge,
            repository: self.repository,
            key: self.key,
        }
    }

    fn sync(&mut self) -> BranchSync<'_, F> {
        BranchSync {
            forge: self.forge,
            repository: self.repository,
        }
    }
}

/// What a new record makes of the work that its branch holds already.
#[derive(Clone, Copy, PartialEq)]
enum OldWork {
    BuildOn,
    Disown,
}

/// The task's text as the request's sender saw it, or else as the contract was read from it.
fn vouched_text(state: &TaskState, request: &Request) -> Result<TaskText> {
    let text = request.text.as_ref().or(state.text.as_ref());
    text.cloned()
        .context("No writer has vouched for the issue's text. Label it again")
}
