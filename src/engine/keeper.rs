//! Holds a task's lock, saves its checkpoints and hears its inbox.

use std::time::Duration;

use anyhow::{Result, bail};
use tracing::{info, warn};

use super::{RunContext, nonce};
use crate::forge::{Forge, Store};
use crate::host::now;
use crate::task::{Admission, Ending, Holder, Outcome, Record, Request, RequestKind, TaskState};
use crate::workspace::Repository;

/// A run that vanishes without ending, and cannot be looked up, blocks its task for this long.
const LEASE_SECONDS: u64 = 15 * 60;
/// Each lost swap means that another job got its turn, so this is how many may race.
const MAX_SWAPS: u32 = 30;

pub struct Keeper {
    store: Store,
    repository: Repository,
    me: Holder,
    /// As it is on the forge, or as it will be with the next write.
    pub slot: TaskState,
    /// Nobody had written a state before this run.
    pub is_first: bool,
    /// The task had no record when it was claimed, and this run has saved none yet.
    is_unworked: bool,
    /// The slot holds a result or an order that must not be lost, and that is not written yet.
    is_unsaved: bool,
    has_lost: bool,
}

pub enum Claim {
    Held(Box<Keeper>),
    /// The order is in the holder's inbox.
    Queued,
    Ignored(&'static str),
}

/// Whether a run that is still alive holds the task.
pub(crate) async fn is_held(slot: &TaskState, forge: &impl Forge) -> bool {
    match &slot.holder {
        Some(holder) => holder.lease_ends > now() && !forge.has_ended(holder).await,
        None => false,
    }
}

impl Keeper {
    pub async fn claim(
        forge: &impl Forge,
        repository: &Repository,
        task: &str,
        order: &Request,
        means: &RunContext,
    ) -> Result<Claim> {
        let (run, run_attempt) = means.run;
        let mut keeper = Box::new(Self {
            store: Store::new(repository, forge.remote(), task),
            repository: repository.clone(),
            me: Holder {
                run,
                run_attempt,
                nonce: nonce(),
                lease_ends: now() + LEASE_SECONDS,
            },
            slot: TaskState::default(),
            is_first: true,
            is_unworked: false,
            is_unsaved: false,
            has_lost: false,
        });
        let mut seen = TaskState::default();
        for swaps in 0..MAX_SWAPS {
            // A new label mostly meets no state, and a swap that assumes so saves a read.
            if swaps > 0 || order.verb != RequestKind::Start {
                seen = keeper.store.reload().await?.unwrap_or(seen);
            }
            (keeper.slot, keeper.is_first) = (seen.clone(), seen == TaskState::default());
            // If so, an earlier swap took effect although its answer was lost.
            if !keeper.holds(&seen) {
                match seen.admit(order, is_held(&seen, forge).await, now()) {
                    Admission::Ignore(reason) => return Ok(Claim::Ignored(reason)),
                    Admission::Queue => keeper.slot.receive(order),
                    Admission::Claim => keeper.slot.claim(order, keeper.me.clone()),
                }
                if !keeper.store.write(&keeper.slot).await? {
                    back_off(swaps).await;
                    continue;
                }
            }
            keeper
                .slot
                .record
                .iter_mut()
                .for_each(Record::fall_back_to_salvage);
            keeper.is_unworked = keeper.slot.record.is_none();
            return Ok(if keeper.holds(&keeper.slot) {
                Claim::Held(keeper)
            } else {
                Claim::Queued
            });
        }
        bail!("Too many jobs are changing this task's state at once. Try again")
    }

    /// Saves `record` with the work that it needs, unless that is saved already.
    pub async fn save(&mut self, record: &Record) -> Result<()> {
        if self.slot.record.as_ref() != Some(record) {
            (self.slot.record, self.is_unsaved) = (Some(record.clone()), true);
        }
        // The order in the claim gives that same record again, so it can wait for the next poll.
        if std::mem::take(&mut self.is_unworked) && record.attempts.is_empty() {
            return Ok(());
        }
        self.keep_up().await
    }

    /// Moves into `record` the orders that a running loop can obey by itself.
    pub fn amend(&mut self, record: &mut Record) {
        while let Some(order) = self
            .slot
            .inbox
            .first()
            .filter(|it| it.verb.only_amends() && record.halt.is_none())
        {
            record.amend(&order.verb);
            (self.slot.record, self.is_unsaved) = (Some(record.clone()), true);
            self.slot.obey_first();
        }
    }

    /// Writes the slot as it is, with its record's work, and renews the lease.
    pub async fn checkpoint(&mut self) -> Result<()> {
        self.anchor().await?;
        self.is_unsaved = true;
        for swaps in 0..MAX_SWAPS {
            self.slot.holder = Some(Holder {
                lease_ends: now() + LEASE_SECONDS,
                ..self.me.clone()
            });
            if self.store.write(&self.slot).await? {
                self.is_unsaved = false;
                return Ok(());
            }
            back_off(swaps).await;
            self.hear().await?;
        }
        bail!("The task's state keeps changing, so it cannot be saved")
    }

    /// Takes in what other jobs have left in the inbox, and keeps the lease fresh.
    pub async fn poll(&mut self) -> Result<()> {
        self.hear().await?;
        self.keep_up().await
    }

    async fn keep_up(&mut self) -> Result<()> {
        if self.is_unsaved || self.lease_is_old() {
            self.checkpoint().await
        } else {
            Ok(())
        }
    }

    /// Gives the task up. False if an order came in first, unless `despite_orders`.
    pub async fn release(&mut self, despite_orders: bool) -> Result<bool> {
        self.anchor().await?;
        self.slot.holder = None;
        for swaps in 0..MAX_SWAPS {
            back_off(swaps).await;
            if !despite_orders && !self.slot.inbox.is_empty() {
                return Ok(false);
            }
            // If the state is no longer this run's, the release took effect and its answer was lost.
            if self.store.write(&self.slot).await?
                || self.hear().await.is_err_and(|error| is_lost(&error))
            {
                return Ok(true);
            }
        }
        bail!("The task's state keeps changing, so it cannot be released")
    }

    /// Deletes the state. False if an order came in first.
    pub async fn forget(&mut self) -> Result<bool> {
        Ok(self.store.delete().await? || self.hear().await.is_err())
    }

    /// For when nothing can be pushed: leaves the work in the evidence.
    pub async fn bundle(&self, means: &RunContext) {
        let Some(record) = &self.slot.record else {
            return;
        };
        let (base, file) = (
            &record.origin.base.commit,
            means.evidence.path().join("work.bundle"),
        );
        let write = async {
            let anchor = self.store.anchor(record).await?;
            if anchor.commit != *base {
                self.repository.bundle(base, &anchor.commit, &file).await?;
                info!("The work is in the evidence. Get it with: git fetch work.bundle work");
            }
            anyhow::Ok(())
        };
        write
            .await
            .unwrap_or_else(|error| warn!("The work could not be bundled: {error:#}"));
    }

    /// Comes before every write.
    async fn anchor(&mut self) -> Result<()> {
        self.ensure_held()?;
        self.slot.anchor = match &self.slot.record {
            Some(record) if !record.attempts.is_empty() || !record.loose_trees().is_empty() => {
                Some(self.store.anchor(record).await?)
            }
            _ => None,
        };
        Ok(())
    }

    async fn hear(&mut self) -> Result<()> {
        if let Some(theirs) = self.store.reload().await? {
            self.has_lost |= !self.holds(&theirs);
            theirs
                .inbox
                .iter()
                .for_each(|order| self.slot.receive(order));
        }
        self.ensure_held()
    }

    fn holds(&self, slot: &TaskState) -> bool {
        slot.holder
            .as_ref()
            .is_some_and(|holder| holder.nonce == self.me.nonce)
    }

    fn ensure_held(&self) -> Result<()> {
        if self.has_lost {
            Err(Outcome::Skipped
                .because("Another run has taken this task over.")
                .into())
        } else {
            Ok(())
        }
    }

    fn lease_is_old(&self) -> bool {
        self.slot
            .holder
            .as_ref()
            .is_none_or(|holder| holder.lease_ends < now() + LEASE_SECONDS * 2 / 3)
    }
}

/// Whether `error` says that this run no longer holds its task.
pub fn is_lost(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Ending>()
        .is_some_and(|ending| ending.outcome == Outcome::Skipped)
}

/// Random, so that racing jobs fall out of step.
async fn back_off(swaps: u32) {
    let share = uuid::Uuid::new_v4().as_bytes()[0];
    tokio::time::sleep(Duration::from_millis(u64::from(
        swaps.min(8) * u32::from(share),
    )))
    .await;
}
