//! Turns the orders in the inbox into a record: draws up the contract, or amends the one there is.

use anyhow::{Context, Result};

use super::shift::Shift;
use super::sync::base_tip;
use super::{Subject, nonce};
use crate::contract::{Contract, Task};
use crate::forge::{Forge, is_transient};
use crate::task::{Origin, Record, Request, RequestKind, TaskText};

impl<F: Forge> Shift<'_, F> {
    /// Empties the inbox and catches up with the branches.
    pub(super) async fn take_in(&mut self) -> Result<()> {
        self.keeper.slot.lift_pause();
        self.keeper.slot.give_up_if_stalled();
        let nonce_before = self
            .keeper
            .slot
            .record
            .as_ref()
            .map(|record| record.origin.nonce.clone());
        let mut merges_base = false;
        while let Some(order) = self.keeper.slot.inbox.first().cloned() {
            self.is_closed = order.verb == RequestKind::Close;
            merges_base |= matches!(order.verb, RequestKind::Start | RequestKind::Retry { .. });
            match self.obey(&order).await {
                Err(error) if is_transient(&error) => return Err(error),
                Err(error) => {
                    // A request is kept even if it cannot be worked on yet.
                    self.keeper
                        .slot
                        .record
                        .iter_mut()
                        .for_each(|record| record.amend(&order.verb));
                    self.halt(&error);
                }
                Ok(()) => {}
            }
            self.keeper.slot.obey_first();
        }
        // A record that was just drawn up has caught up already.
        let earlier = self
            .keeper
            .slot
            .record
            .clone()
            .filter(|it| Some(&it.origin.nonce) == nonce_before.as_ref());
        let Some(mut record) = earlier else {
            return Ok(());
        };
        let branches = self.look_up(&record).await?;
        if !self.is_closed {
            let merges_base = merges_base && record.halt.is_none();
            self.catch_up(&mut record, &branches, merges_base).await?;
            self.keeper.slot.record = Some(record);
        }
        Ok(())
    }

    async fn obey(&mut self, order: &Request) -> Result<()> {
        let slot = &mut self.keeper.slot;
        match &order.verb {
            RequestKind::Stop { reason } => slot.stop(reason),
            RequestKind::Close => slot.stop("The issue was closed."),
            RequestKind::CiFailed { .. } => slot
                .record
                .iter_mut()
                .for_each(|record| record.amend(&order.verb)),
            RequestKind::Retry { request } => self.take_up(order, request.as_deref()).await?,
            RequestKind::Start | RequestKind::Resume | RequestKind::Restart => {
                self.take_up(order, None).await?
            }
        }
        Ok(())
    }

    /// Starts the task, or goes on with it under fresh limits.
    async fn take_up(&mut self, order: &Request, request: Option<&str>) -> Result<()> {
        let (slot, is_restart) = (&self.keeper.slot, order.verb == RequestKind::Restart);
        let brief = order.brief.clone().or(slot.brief.clone());
        let brief = brief.context("No writer has vouched for the issue's text. Label it again")?;
        let mut record = match slot.record.clone().filter(|_| !is_restart) {
            None => self.draw_up(brief, is_restart).await?,
            Some(record) => {
                self.renew(record, (order.verb == RequestKind::Start).then_some(brief))
                    .await?
            }
        };
        record.retry(request);
        (self.keeper.slot.record, self.keeper.slot.early_end) = (Some(record), None);
        Ok(())
    }

    /// Freezes a new contract. Work that the branch already holds is gone on from, unless this is a restart.
    async fn draw_up(&mut self, brief: TaskText, is_restart: bool) -> Result<Record> {
        let task = match self
            .groundwork
            .task
            .take()
            .filter(|(read, _)| *read == brief)
        {
            Some((_, task)) => task,
            None => brief.task()?,
        };
        tracing::info!("The task: {}", task.goal);
        let contract = self.contract(task).await?;
        let (Subject { name, issue }, settings) =
            (self.subject.clone(), &contract.standards.environment.pr);
        let branch = match (&self.keeper.slot.record, issue) {
            // The branch's name may hold the title, which may have changed.
            (Some(old), _) => old.origin.branch.clone(),
            (None, Some(_)) => settings.branch(&name, &contract.task),
            (None, None) => format!("galley/{name}"),
        };
        let base_branch = settings
            .base
            .clone()
            .unwrap_or(self.forge.default_branch()?.0);
        let branches = self.forge.read_branches(&base_branch, &branch).await?;
        let base = self.obtain(base_tip(&branches, &base_branch)?).await?;
        let signs = branches.wants_signatures || settings.signed_commits;
        let origin = Origin {
            name,
            issue,
            nonce: nonce(),
            base,
            base_branch,
            branch,
            inherited: None,
        };
        let mut record = Record {
            signs,
            ..Record::new(origin, contract)
        };
        self.inherit(&mut record, &branches, is_restart || branches.is_closed)
            .await?;
        self.keeper.slot.brief = Some(brief);
        Ok(record)
    }

    /// Reads the standards again, since a writer may have mended them. `brief` replaces the task if it differs.
    async fn renew(&mut self, mut record: Record, brief: Option<TaskText>) -> Result<Record> {
        let edited = brief.filter(|brief| self.keeper.slot.brief.as_ref() != Some(brief));
        if let Some(brief) = &edited {
            record.replace_task(brief.task()?);
        }
        record.contract = self.contract(record.contract.task.clone()).await?;
        record.signs |= record.contract.standards.environment.pr.signed_commits;
        self.keeper.slot.brief = edited.or(self.keeper.slot.brief.take());
        Ok(record)
    }

    /// The standards come from the default branch as it is now, whatever was checked out.
    async fn contract(&self, task: Task) -> Result<Contract> {
        let tip = self.forge.default_branch()?.1;
        let standards = match self
            .groundwork
            .standards
            .as_ref()
            .filter(|(read_at, _)| read_at.commit == tip)
        {
            Some((_, standards)) => standards.clone(),
            None => {
                self.repository
                    .standards(&self.obtain(&tip).await?.tree)
                    .await?
            }
        };
        Ok(Contract::new(
            task,
            standards,
            &self.means.credentials.available(),
        )?)
    }
}
