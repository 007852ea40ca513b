//! What goes on beside a slow step: the record is saved and shown, and the inbox is watched.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::context::RunContext;
use super::ending::ending_of;
use super::interrupt::Interrupt;
use super::lease::Lease;
use super::{publish, sync};
use crate::forge::{Forge, is_transient};
use crate::host::wait;
use crate::task::{Ending, Outcome, Record, Step};
use crate::workspace::{Repository, TransferError};

/// How often the inbox is looked at. That takes no API request, and `/galley stop` has 30 seconds.
const POLL: Duration = Duration::from_secs(10);
/// How long an interrupted step waits for its progress to be shown. A cancelled job has 7.5 seconds in all.
const WAIT_AFTER_INTERRUPT: Duration = Duration::from_secs(2);
/// How long a finished step waits for its progress to be shown.
const WAIT_AFTER_STEP: Duration = Duration::from_secs(15);

pub struct Heartbeat<'a, F> {
    pub lease: &'a mut Lease,
    pub forge: &'a mut F,
    pub repository: &'a Repository,
    pub context: &'a RunContext,
    /// Raising it ends the step.
    pub interrupt: Interrupt,
    /// The records that the step offers for saving while it runs.
    pub drafts: &'a mut mpsc::Receiver<Record>,
}

/// What the heartbeat learnt that the loop has to act on.
#[derive(Default)]
pub struct Observations {
    /// The forge refused a commit that it had not signed.
    pub needs_signatures: bool,
    /// The base has to be merged before anything can be pushed. The step was interrupted for that.
    pub needs_base: bool,
    /// The ending for a pull request that was found closed. It holds even if the step finished all the same.
    pub closed: Option<Ending>,
}

impl<F: Forge> Heartbeat<'_, F> {
    /// Awaits `work`, which carries out `step` of `record`.
    pub async fn while_running<T>(
        self,
        step: &Step,
        record: &Record,
        work: impl Future<Output = T>,
    ) -> (T, Observations) {
        let step_ended = CancellationToken::new();
        let work = async {
            let _ends_the_step = step_ended.drop_guard_ref();
            work.await
        };
        tokio::join!(work, self.beat(step, record, &step_ended))
    }

    async fn beat(
        self,
        step: &Step,
        record: &Record,
        step_ended: &CancellationToken,
    ) -> Observations {
        let Self {
            lease,
            forge,
            repository,
            context,
            interrupt,
            drafts,
        } = self;
        let saved = lease.save_before_step().await;
        // Only what is saved is published, so that a run which dies here leaves the next the same to publish.
        let may_publish = saved.is_ok();
        note_save(saved, lease, &interrupt);

        let mut observations = Observations::default();
        let reach_forge = async {
            // The executor's turn is long, so this is the likeliest moment for the base to have moved. A doubt counts
            // as no, since the run looks again before it calls the work ready.
            if *step == Step::RunGates
                && sync::must_merge_base(forge, repository, record)
                    .await
                    .unwrap_or(false)
            {
                observations.needs_base = true;
                interrupt
                    .raise(Outcome::Paused.because("The base has changed, and has to be merged."));
            } else if may_publish {
                match publish::progress(forge, repository, record, &context.links).await {
                    Ok(None) => {}
                    Ok(Some(ending)) => {
                        observations.closed = Some(ending.clone());
                        interrupt.raise(ending);
                    }
                    Err(error) => {
                        observations.needs_signatures =
                            matches!(error.downcast_ref(), Some(TransferError::Unsigned));
                        on_publish_error(&error, &interrupt, context);
                    }
                }
            }
        };
        // The forge may make Galley wait out a rate limit. The next step shows what is left.
        let reach_forge_in_time = async {
            tokio::select! {
                () = reach_forge => {}
                () = after(interrupt.token(), WAIT_AFTER_INTERRUPT) => {}
                () = after(step_ended.clone(), WAIT_AFTER_STEP) => {}
            }
        };
        tokio::join!(
            reach_forge_in_time,
            keep_lease(lease, drafts, &interrupt, step_ended)
        );
        observations
    }
}

/// Until the step ends: saves its drafts, renews the lease, and interrupts it for a request that cannot wait.
async fn keep_lease(
    lease: &mut Lease,
    drafts: &mut mpsc::Receiver<Record>,
    interrupt: &Interrupt,
    step_ended: &CancellationToken,
) {
    loop {
        if lease.state.has_urgent_request() {
            interrupt.raise(Outcome::Paused.because("A request came in."));
        }
        let saved = tokio::select! {
            biased;
            () = step_ended.cancelled() => break,
            Some(draft) = drafts.recv() => lease.save_draft(draft).await,
            () = wait(POLL) => lease.poll().await,
        };
        note_save(saved, lease, interrupt);
    }
    lease.drop_draft();
    while drafts.try_recv().is_ok() {}
}

/// A save that fails never stops an agent, whose work the next save may keep. Only the loss of the lease does.
fn note_save(saved: Result<()>, lease: &Lease, interrupt: &Interrupt) {
    let Err(error) = saved else { return };
    if lease.is_lost() {
        interrupt.raise(Outcome::Paused.because(error.to_string()));
    } else {
        warn!("The work could not be saved just now: {error:#}");
    }
}

/// Interrupts the step, unless its result will still be of use.
fn on_publish_error(error: &anyhow::Error, interrupt: &Interrupt, context: &RunContext) {
    match error.downcast_ref() {
        // The work has to be merged with other people's, and judged again.
        Some(TransferError::Moved | TransferError::StaleWorkflows(_)) => {
            interrupt.raise(Outcome::Paused.because(format!("{error:#}")));
        }
        // The same tree is committed again.
        Some(TransferError::Unsigned) => warn!("{error:#}"),
        Some(TransferError::Refused(_) | TransferError::Unreachable(_)) | None => {
            if is_transient(error) {
                warn!("{error:#}");
            } else {
                interrupt.raise(ending_of(error, context.evidence.secrets()));
            }
        }
    }
}

async fn after(token: CancellationToken, delay: Duration) {
    token.cancelled().await;
    tokio::time::sleep(delay).await;
}
