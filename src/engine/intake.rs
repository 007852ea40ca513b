//! Turns the orders in the inbox into a record: draws up the contract, or amends the one there is.

use anyhow::{Context, Result};

use super::shift::Shift;
use super::{ending_of, nonce};
use crate::contract::{Contract, Standards, Task};
use crate::forge::{Forge, is_passing};
use crate::state::{Brief, MAX_STALLS, Order, Origin, Outcome, Record, Verb};

impl<F: Forge> Shift<'_, F> {
    /// Empties the inbox and catches up with the branches. Returns whether the state is to be deleted afterwards.
    pub(super) async fn take_in(&mut self) -> Result<bool> {
        let slot = &mut self.keeper.slot;
        if let Some(record) =
            slot.record.as_mut().filter(|it| it.halt.as_ref().is_some_and(|it| it.outcome == Outcome::Paused))
        {
            record.halt = None;
        }
        if slot.stalls > MAX_STALLS {
            // Or the schedule would come back for them for ever.
            slot.inbox.clear();
            return Err(Outcome::NeedsHuman
                .because(format!("The task was resumed {MAX_STALLS} times without finishing a step."))
                .into());
        }
        let (mut is_closed, mut merges_base) = (false, false);
        let nonce_before = slot.record.as_ref().map(|record| record.origin.nonce.clone());
        while let Some(order) = self.keeper.slot.inbox.first().cloned() {
            is_closed = order.verb == Verb::Close;
            merges_base |= matches!(order.verb, Verb::Start | Verb::Retry { .. });
            match self.obey(&order).await {
                Err(error) if is_passing(&error) => return Err(error),
                Err(error) => {
                    // A request is kept even if it cannot be worked on yet.
                    self.keeper.slot.record.iter_mut().for_each(|record| record.amend(&order.verb));
                    self.keeper.slot.halt(ending_of(&error, self.means.evidence.secrets()));
                }
                Ok(()) => {}
            }
            self.keeper.slot.obey_first();
        }
        // A record that was just drawn up has caught up already.
        if let Some(mut record) =
            self.keeper.slot.record.clone().filter(|it| Some(&it.origin.nonce) == nonce_before.as_ref())
        {
            let branches = self.look_up(&record).await?;
            if record.halt.is_none() && !is_closed {
                self.catch_up(&mut record, &branches, merges_base).await?;
            }
            self.keeper.slot.record = Some(record);
        }
        Ok(is_closed)
    }

    async fn obey(&mut self, order: &Order) -> Result<()> {
        let slot = &mut self.keeper.slot;
        match &order.verb {
            Verb::Stop { .. } | Verb::Close => {
                let reason =
                    if let Verb::Stop { reason } = &order.verb { reason } else { "The issue was closed." };
                if slot.ending().is_none_or(|ending| ending.outcome == Outcome::Paused) {
                    slot.halt(Outcome::Stopped.because(reason));
                }
                return Ok(());
            }
            Verb::CiFailed { .. } => {
                slot.record.iter_mut().for_each(|record| record.amend(&order.verb));
                return Ok(());
            }
            _ => {}
        }
        let brief = order
            .brief
            .clone()
            .or(slot.brief.clone())
            .context("No writer has vouched for the issue's text. Label it again")?;
        let request = if let Verb::Retry { request } = &order.verb { request.as_deref() } else { None };
        let mut record = match slot.record.clone().filter(|_| order.verb != Verb::Restart) {
            None => self.draw_up(brief, order.verb == Verb::Restart).await?,
            Some(record) => self.renew(record, (order.verb == Verb::Start).then_some(brief)).await?,
        };
        record.retry(request);
        (self.keeper.slot.record, self.keeper.slot.early_end) = (Some(record), None);
        Ok(())
    }

    /// Freezes a new contract. Work that the branch already holds is gone on from, unless this is a restart.
    async fn draw_up(&mut self, brief: Brief, is_restart: bool) -> Result<Record> {
        let task = brief.task()?;
        tracing::info!("The task: {}", task.goal);
        let contract = self.contract(task).await?;
        let (name, settings) = (&self.subject.name, &contract.standards.environment.pr);
        let branch = self
            .subject
            .issue
            .map_or_else(|| format!("galley/{name}"), |_| settings.branch(name, &contract.task));
        // The branch's name may hold the title, which may have changed.
        let branch = self.keeper.slot.record.as_ref().map_or(branch, |old| old.origin.branch.clone());
        let base_branch = settings.base.clone().unwrap_or(self.forge.default_branch()?.0);

        let branches = self.forge.read_branches(&base_branch, &branch).await?;
        let base_tip = branches.base_tip.clone().ok_or_else(|| super::sync::no_base(&base_branch))?;
        let base = self.repository.obtain(self.forge.remote(), &base_tip).await?;
        let origin = Origin {
            name: name.clone(),
            issue: self.subject.issue,
            nonce: nonce(),
            base,
            base_branch,
            branch,
            inherited: None,
        };
        let mut record = Record::new(origin, contract);
        record.signs = branches.wants_signatures || record.contract.standards.environment.pr.signed_commits;
        match branches.work_tip.clone() {
            // Pushes only fast-forward, so the old work stays as history.
            Some(tip) if tip == base_tip => {}
            Some(tip) if is_restart || branches.is_closed => {
                self.repository.obtain(self.forge.remote(), &tip).await?;
                (record.parents, record.disowned) = (vec![tip.clone(), base_tip], Some(tip));
            }
            Some(tip) => {
                let fork = self.forge.merge_base(&base_tip, &tip).await?;
                record.origin.base = self.repository.obtain(self.forge.remote(), &fork).await?;
                self.catch_up(&mut record, &branches, true).await?;
            }
            None => {}
        }
        self.keeper.slot.brief = Some(brief);
        Ok(record)
    }

    /// Reads the standards again, since a writer may have mended them. `brief` replaces the task if it differs.
    async fn renew(&mut self, mut record: Record, brief: Option<Brief>) -> Result<Record> {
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
        let default = self.repository.obtain(self.forge.remote(), &self.forge.default_branch()?.1).await?;
        let standards = Standards::read(&self.repository.standards_files(&default.tree).await?)?;
        Ok(Contract::new(task, standards, &self.means.credentials.available())?)
    }
}
