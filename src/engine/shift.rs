//! One job's time on one task: claim it, obey its inbox, run the loop, publish, and let go.

use anyhow::Result;
use tracing::warn;

use super::keeper::{Claim, Keeper, is_lost};
use super::{Engine, Means, ending_of};
use crate::forge::Forge;
use crate::state::{Ending, Order, Outcome, Record, Verb};
use crate::workspace::{Repository, TransferError, Workspace};

/// How often a run goes round again because somebody pushed to its branch, before it leaves that to the schedule.
const MAX_COLLISIONS: u32 = 3;

/// Which task.
#[derive(Clone)]
pub struct Subject {
    /// The issue's number, or a local task's name.
    pub name: String,
    pub issue: Option<u64>,
}

pub struct Finished {
    pub ending: Ending,
    /// `None` if this job did not work on the task, or it never had a contract.
    pub record: Option<Record>,
}

pub(super) struct Shift<'a, F> {
    pub forge: &'a mut F,
    pub keeper: Keeper,
    pub repository: Repository,
    pub subject: &'a Subject,
    pub means: &'a Means,
}

pub(crate) async fn serve(
    forge: &mut impl Forge,
    workspace: &mut Workspace,
    subject: &Subject,
    order: &Order,
    means: &Means,
) -> Result<Finished> {
    let (repository, is_stop) =
        (workspace.repository.clone(), matches!(order.verb, Verb::Stop { .. } | Verb::Close));
    let permitted = async { if is_stop { Ok(()) } else { forge.check_permissions().await } };
    let (claim, permitted) =
        tokio::join!(Keeper::claim(forge, &repository, &subject.name, order, means), permitted);
    let elsewhere = |ending| Ok(Finished { ending, record: None });
    let keeper = match claim
        .map_err(|it| it.context("Galley could not claim the task. The token needs `contents: write`"))?
    {
        Claim::Held(keeper) => *keeper,
        Claim::Queued if is_stop => {
            return elsewhere(Outcome::Stopped.because("The run that holds this task was told to stop."));
        }
        Claim::Queued => {
            return elsewhere(Outcome::Skipped.because("The run that holds this task will see to it."));
        }
        Claim::Ignored(reason) if matches!(order.verb, Verb::Stop { .. }) => {
            return elsewhere(Outcome::Stopped.because(reason));
        }
        Claim::Ignored(reason) => return elsewhere(Outcome::Skipped.because(reason)),
    };
    let mut shift = Shift { forge, keeper, repository, subject, means };
    let ending = match shift.work(workspace, permitted.err()).await {
        Ok(ending) => ending,
        Err(error) => ending_of(&error, means.evidence.secrets()),
    };
    Ok(Finished { ending, record: shift.keeper.slot.record })
}

impl<F: Forge> Shift<'_, F> {
    async fn work(
        &mut self,
        workspace: &mut Workspace,
        mut obstacle: Option<anyhow::Error>,
    ) -> Result<Ending> {
        let (secrets, mut collisions) = (self.means.evidence.secrets(), 0);
        let mut is_fresh = self.keeper.is_first;
        loop {
            let prepared = async {
                // What was read before the claim may predate the last holder's writes.
                if !std::mem::take(&mut is_fresh) {
                    self.forge.refresh().await?;
                }
                let is_closed = self.take_in().await?;
                obstacle.take().map_or(Ok(is_closed), Err)
            };
            let (is_closed, is_ready) = match prepared.await {
                Ok(is_closed) => (is_closed, true),
                Err(error) => {
                    self.keeper.slot.halt(ending_of(&error, secrets));
                    (false, false)
                }
            };
            if let Some(record) = self.keeper.slot.record.clone() {
                let record = Engine::run(record, workspace, self).await?;
                self.keeper.slot.record = Some(record);
            }
            // Orders that cannot be obeyed now wait for the schedule.
            let must_go = !is_ready || self.means.interrupt.reason().is_some();
            if !must_go && !self.keeper.slot.inbox.is_empty() {
                continue;
            }
            match self.conclude().await {
                Err(error) if is_lost(&error) => return Err(error),
                Err(error) if !must_go && collisions < MAX_COLLISIONS && self.can_mend(&error) => {
                    collisions += 1
                }
                concluded => {
                    let ending = self.announce(concluded.err()).await;
                    let is_released = if is_closed {
                        self.keeper.forget().await
                    } else {
                        self.keeper.release(must_go).await
                    };
                    // A lock that stays is free once this run has ended.
                    if is_released
                        .inspect_err(|error| warn!("The task could not be released: {error:#}"))
                        .unwrap_or(true)
                    {
                        return Ok(ending);
                    }
                }
            }
        }
    }

    /// Whether a push that failed can be made anew: on top of somebody's commit, or with a signature.
    fn can_mend(&mut self, error: &anyhow::Error) -> bool {
        let wants_signature = matches!(error.downcast_ref(), Some(TransferError::Unsigned));
        match &mut self.keeper.slot.record {
            Some(record) if wants_signature => record.demand_signatures(),
            _ => TransferError::is_moved(error),
        }
    }
}
