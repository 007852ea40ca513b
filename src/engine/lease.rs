//! A run's hold on a task. Only the holder changes the record; other jobs can only add to the inbox.
//!
//! Every write is a compare-and-swap of the task's state ref. A swap that fails means that another job wrote first:
//! either it left a request, or it took the task over because this run seemed dead.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::context::{RunContext, nonce};
use crate::forge::{Forge, Store};
use crate::host::{now, wait};
use crate::ids::CommitId;
use crate::task::{Admission, Event, Holder, Record, Request, RequestKind, TaskKey, TaskState};
use crate::workspace::Repository;

/// A run that vanishes without ending, and cannot be looked up, blocks its task for this long.
const LEASE_SECONDS: u64 = 15 * 60;
/// Each lost swap means that another job got its turn, so this is how many may race.
const MAX_SWAPS: u32 = 30;

pub struct Lease {
    /// The task as this run knows it. The next write stores it.
    pub state: TaskState,
    /// The accepted commit that the forge showed as ready when the task was claimed.
    pub found_ready: Option<CommitId>,
    store: Store,
    holder: Holder,
    /// The state as it was last written.
    saved: TaskState,
    /// The record as it would be if the running step were cut off. Writes store it in place of the real one.
    draft: Option<Record>,
    is_first_holder: bool,
    /// Whether the task had no record when it was claimed, and no step has begun since.
    had_no_record: bool,
    is_lost: bool,
}

/// What came of trying to take a task's lease.
pub enum ClaimResult {
    Held(Box<Lease>),
    /// Another run holds the task, and the request is in its inbox.
    Queued,
    Ignored(&'static str),
}

/// Whether a run that is still alive holds the task.
pub(crate) async fn is_held(state: &TaskState, forge: &impl Forge) -> bool {
    match &state.holder {
        Some(holder) => holder.lease_ends > now() && !forge.has_ended(holder).await,
        None => false,
    }
}

impl Lease {
    pub async fn claim(
        forge: &impl Forge,
        repository: &Repository,
        key: &TaskKey,
        request: &Request,
        context: &RunContext,
    ) -> Result<ClaimResult> {
        let (run, run_attempt) = context.run;
        let holder = Holder {
            run,
            run_attempt,
            nonce: nonce(),
            lease_ends: now() + LEASE_SECONDS,
        };
        let mut store = Store::new(repository, forge.remote(), &key.to_string());
        let mut found = TaskState::default();
        for swaps in 0..MAX_SWAPS {
            back_off(swaps).await;
            // A new label mostly meets no state, and a swap that assumes so saves a read.
            let assumes_no_state = swaps == 0 && request.kind == RequestKind::Start;
            if !assumes_no_state && let Some(state) = store.reload().await? {
                found = state;
            }
            let mut state = found.clone();
            // The state is this run's already if an earlier swap took effect although its answer was lost.
            if !is_held_by(&found, &holder) {
                match found.admit(request, is_held(&found, forge).await, now()) {
                    Admission::Ignore(reason) => return Ok(ClaimResult::Ignored(reason)),
                    Admission::Queue => state.receive(request),
                    Admission::Claim => state.claim(request, holder.clone()),
                }
                if !store.write(&state).await? {
                    continue;
                }
            }
            if !is_held_by(&state, &holder) {
                return Ok(ClaimResult::Queued);
            }
            let saved = state.clone();
            state.apply(Event::Loaded);
            return Ok(ClaimResult::Held(Box::new(Self {
                state,
                found_ready: found.ready_commit(),
                store,
                holder,
                saved,
                draft: None,
                is_first_holder: found == TaskState::default(),
                had_no_record: found.record.is_none(),
                is_lost: false,
            })));
        }
        bail!("Too many jobs are changing this task's state at once. Try again")
    }

    /// Whether another run has taken the task over. This one must then write nothing more, anywhere.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Whether the task had no state before this run. It says so once: later, this run has written things itself.
    pub fn take_is_first_holder(&mut self) -> bool {
        std::mem::take(&mut self.is_first_holder)
    }

    /// Saves what a step is about to build on.
    pub async fn save_before_step(&mut self) -> Result<()> {
        // The request in the claim gives a record without work again, so that one can wait for the next poll.
        let record = self.state.record.as_ref();
        if std::mem::take(&mut self.had_no_record)
            && record.is_some_and(|record| record.attempts.is_empty())
        {
            return Ok(());
        }
        self.save_if_due().await
    }

    /// Saves `draft` in place of the record, now and until [`Self::drop_draft`].
    pub async fn save_draft(&mut self, draft: Record) -> Result<()> {
        self.draft = Some(draft);
        self.save_if_due().await
    }

    pub fn drop_draft(&mut self) {
        self.draft = None;
    }

    /// Takes in what other jobs have left in the inbox, and keeps the lease fresh.
    pub async fn poll(&mut self) -> Result<()> {
        self.reload_inbox().await?;
        self.save_if_due().await
    }

    /// Whether the stored state has the record as it is now, and knows which requests are obeyed.
    pub fn is_saved(&self) -> bool {
        let record = self.draft.as_ref().or(self.state.record.as_ref());
        record == self.saved.record.as_ref() && self.state.obeyed == self.saved.obeyed
    }

    /// Saves if the record has changed, or if a third of the lease has run out.
    pub async fn save_if_due(&mut self) -> Result<()> {
        let lease_ends = self
            .saved
            .holder
            .as_ref()
            .map_or(0, |holder| holder.lease_ends);
        if !self.is_saved() || lease_ends < now() + LEASE_SECONDS * 2 / 3 {
            self.save().await?;
        }
        Ok(())
    }

    /// Writes the state with its record's work, and renews the lease.
    pub async fn save(&mut self) -> Result<()> {
        for swaps in 0..MAX_SWAPS {
            back_off(swaps).await;
            let holder = Holder {
                lease_ends: now() + LEASE_SECONDS,
                ..self.holder.clone()
            };
            if self.write(Some(holder)).await? {
                return Ok(());
            }
            self.reload_inbox().await?;
        }
        bail!("The task's state keeps changing, so it cannot be saved")
    }

    /// Gives the task up. False if a request came in first, unless `despite_requests`.
    pub async fn release(&mut self, despite_requests: bool) -> Result<bool> {
        for swaps in 0..MAX_SWAPS {
            back_off(swaps).await;
            if !despite_requests && !self.state.inbox.is_empty() {
                return Ok(false);
            }
            if self.write(None).await? || self.has_let_go().await? {
                return Ok(true);
            }
        }
        bail!("The task's state keeps changing, so it cannot be released")
    }

    /// Deletes the state. False if a request came in first.
    pub async fn delete_state(&mut self) -> Result<bool> {
        Ok(self.store.delete().await? || self.has_let_go().await?)
    }

    /// After a release that seemed to fail: whether it took effect all the same, and only its answer was lost.
    async fn has_let_go(&mut self) -> Result<bool> {
        match self.reload_inbox().await {
            Ok(()) => Ok(false),
            Err(_) if self.is_lost => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Stores the state under `holder`. False if another job wrote first.
    async fn write(&mut self, holder: Option<Holder>) -> Result<bool> {
        self.ensure_held()?;
        let mut state = TaskState {
            holder,
            ..self.state.clone()
        };
        if let Some(draft) = &self.draft {
            state.record = Some(draft.clone());
        }
        state.anchor = match &state.record {
            Some(record) => self.store.commit_unpublished_work(record).await?,
            None => None,
        };
        let is_written = self.store.write(&state).await?;
        if is_written {
            self.saved = state;
        }
        Ok(is_written)
    }

    async fn reload_inbox(&mut self) -> Result<()> {
        if let Some(theirs) = self.store.reload().await? {
            self.is_lost |= !is_held_by(&theirs, &self.holder);
            for request in &theirs.inbox {
                self.state.receive(request);
            }
        }
        self.ensure_held()
    }

    fn ensure_held(&self) -> Result<()> {
        ensure!(!self.is_lost, "Another run has taken this task over");
        Ok(())
    }
}

fn is_held_by(state: &TaskState, holder: &Holder) -> bool {
    state
        .holder
        .as_ref()
        .is_some_and(|found| found.nonce == holder.nonce)
}

/// Waits longer after each lost swap, and by chance, so that racing jobs fall out of step.
async fn back_off(swaps: u32) {
    if swaps > 0 {
        let milliseconds = uuid::Uuid::new_v4().as_bytes()[0];
        wait(Duration::from_millis(milliseconds.into()) * swaps.min(8)).await;
    }
}
