//! What goes on beside a slow step: the record is saved and shown, and the inbox is watched.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::keeper::Keeper;
use super::shift::Shift;
use super::{Engine, Interrupt, ending_of, reconcile};
use crate::forge::{Forge, is_transient};
use crate::secrets::Secrets;
use crate::task::{Outcome, Record, Step};
use crate::workspace::TransferError;

/// How often the inbox is looked at. That takes no API request, and `/galley stop` has 30 seconds.
const POLL: Duration = Duration::from_secs(10);
/// Of the 7.5 seconds that a cancelled job is given.
const GRACE: Duration = Duration::from_secs(2);
/// How long a finished step waits for its progress to be shown.
const PATIENCE: Duration = Duration::from_secs(15);

struct Watch<'a> {
    interrupt: &'a Interrupt,
    secrets: &'a Secrets,
    step_ended: CancellationToken,
}

impl Engine<'_> {
    pub(super) async fn attend<F: Forge>(
        &mut self,
        step: &Step,
        Shift {
            forge,
            keeper,
            repository,
            means,
            ..
        }: &mut Shift<'_, F>,
        interrupt: &Interrupt,
        to_save: &mut mpsc::Receiver<Record>,
    ) -> Result<()> {
        if matches!(step, Step::Execute | Step::Review) && self.record.has_threads() {
            self.record.replies = forge
                .replies()
                .await
                .unwrap_or_else(|_| self.record.replies.clone());
        }
        let watch = Watch {
            interrupt,
            secrets: means.evidence.secrets(),
            step_ended: CancellationToken::new(),
        };
        let record = self.record.clone();
        let beside = async {
            let is_saved = keeper
                .save(&record)
                .await
                .inspect_err(|error| watch.heed(error))
                .is_ok();
            // Showing may wait out a rate limit, and `/galley stop` has to be heard meanwhile.
            let show = async {
                let shown = tokio::select! {
                    shown = reconcile::show(*forge, repository, record, &means.links), if is_saved => shown,
                    () = watch.patience_ends(), if is_saved => Ok(()),
                    else => Ok(()),
                };
                shown.inspect_err(|error| watch.heed(error))
            };
            tokio::join!(show, watch.keep(keeper, to_save)).0
        };
        let perform = async {
            let _ended = watch.step_ended.drop_guard_ref();
            self.perform(step).await
        };
        let (done, shown) = tokio::join!(perform, beside);

        while to_save.try_recv().is_ok() {}
        if done.is_ok() {
            keeper.slot.stalls = 0;
        }
        if shown.is_err_and(|error| matches!(error.downcast_ref(), Some(TransferError::Unsigned))) {
            self.record.demand_signatures();
        }
        self.note_blocked_hosts();
        match interrupt.reason() {
            Some(lost) if lost.outcome == Outcome::Skipped => Err(lost.into()),
            _ => done.and_then(|()| self.evidence.write_json("record.json", &self.record)),
        }
    }

    fn note_blocked_hosts(&mut self) {
        let advice = self.agency.sandbox.blocked_hosts();
        if let Some(advice) = advice.filter(|it| self.record.blocked_hosts.as_ref() != Some(it)) {
            warn!("{advice}");
            self.record.blocked_hosts = Some(advice);
        }
    }

    async fn perform(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Plan => self.plan().await,
            Step::Skeleton => self.skeleton().await,
            Step::Execute => self.execute().await,
            Step::Try => self.trial().await,
            _ => self.review().await,
        }
    }
}

impl Watch<'_> {
    /// Until the step ends, saves its checkpoints, renews the lease, and ends it for an order that cannot wait.
    async fn keep(&self, keeper: &mut Keeper, to_save: &mut mpsc::Receiver<Record>) {
        loop {
            if keeper
                .slot
                .inbox
                .iter()
                .any(|order| !order.verb.only_amends())
            {
                self.interrupt
                    .raise(Outcome::Paused.because("An order came in."));
            }
            let kept = tokio::select! {
                biased;
                () = self.step_ended.cancelled() => return,
                Some(record) = to_save.recv() => keeper.save(&record).await,
                () = crate::host::wait(POLL) => keeper.poll().await,
            };
            kept.unwrap_or_else(|error| self.heed(&error));
        }
    }

    /// The run has to get on to saving its work, and the next step shows what is left. A request that is answered in
    /// good time is let finish.
    async fn patience_ends(&self) {
        let after = async |token: CancellationToken, grace| {
            token.cancelled().await;
            tokio::time::sleep(grace).await;
        };
        tokio::select! {
            () = after(self.interrupt.token(), GRACE) => {}
            () = after(self.step_ended.clone(), PATIENCE) => {}
        }
    }

    /// Ends the step, unless its result will still be of use.
    fn heed(&self, error: &anyhow::Error) {
        let is_of_use = match error.downcast_ref() {
            // The work has to be merged with theirs and judged again.
            Some(TransferError::Moved) => false,
            Some(TransferError::Unsigned) => true,
            // The next step catches up after an outage.
            _ => is_transient(error),
        };
        if is_of_use {
            warn!("{error:#}")
        } else {
            self.interrupt.raise(ending_of(error, self.secrets))
        }
    }
}
