//! One job's time on one task: claim it, obey its inbox, run the loop, publish, and let go.

use std::mem::take;

use anyhow::Result;
use tracing::warn;

use super::groundwork::Groundwork;
use super::keeper::{Claim, Keeper, is_lost};
use super::{Engine, RunContext, ending_of};
use crate::forge::{Forge, is_transient};
use crate::ids::IssueNumber;
use crate::task::{Ending, Outcome, Record, Request, RequestKind};
use crate::workspace::{Repository, TransferError, Workspace};

/// How often a run goes round again because somebody pushed to its branch, before it leaves that to the schedule.
const MAX_COLLISIONS: u32 = 3;

/// Which task.
#[derive(Clone)]
pub struct Subject {
    /// The issue's number, or a local task's name.
    pub name: String,
    pub issue: Option<IssueNumber>,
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
    pub means: &'a RunContext,
    pub groundwork: Groundwork,
    /// The last order said that the issue is closed, so the state is deleted in the end.
    pub is_closed: bool,
}

pub(crate) async fn serve(
    forge: &mut impl Forge,
    workspace: &mut Workspace,
    subject: &Subject,
    order: &Request,
    means: &RunContext,
) -> Result<Finished> {
    let repository = workspace.repository.clone();
    let is_stop = matches!(order.verb, RequestKind::Stop { .. } | RequestKind::Close);
    let lay = async {
        if is_stop {
            Groundwork::default()
        } else {
            Groundwork::lay(forge, workspace, order, means).await
        }
    };
    let (claim, groundwork) = tokio::join!(
        Keeper::claim(forge, &repository, &subject.name, order, means),
        lay
    );
    let ending = match claim.map_err(explain_claim)? {
        Claim::Held(keeper) => {
            let mut shift = Shift {
                forge,
                keeper: *keeper,
                repository,
                subject,
                means,
                groundwork,
                is_closed: false,
            };
            let ending = shift
                .work(workspace)
                .await
                .unwrap_or_else(|error| shift.ending_of(&error));
            return Ok(Finished {
                ending,
                record: shift.keeper.slot.record,
            });
        }
        Claim::Queued if is_stop => {
            Outcome::Stopped.because("The run that holds this task was told to stop.")
        }
        Claim::Queued => Outcome::Skipped.because("The run that holds this task will see to it."),
        Claim::Ignored(reason) if matches!(order.verb, RequestKind::Stop { .. }) => {
            Outcome::Stopped.because(reason)
        }
        Claim::Ignored(reason) => Outcome::Skipped.because(reason),
    };
    Ok(Finished {
        ending,
        record: None,
    })
}

fn explain_claim(error: anyhow::Error) -> anyhow::Error {
    let is_refused = matches!(error.downcast_ref(), Some(TransferError::Refused(_)));
    let fix = if is_refused {
        ". The token needs `contents: write`"
    } else {
        ""
    };
    error.context(format!("Galley could not claim the task{fix}"))
}

impl<F: Forge> Shift<'_, F> {
    /// Goes round until the task has ended with an empty inbox. Fails only if another run has taken it over.
    async fn work(&mut self, workspace: &mut Workspace) -> Result<Ending> {
        let mut collisions = 0..MAX_COLLISIONS;
        loop {
            let setback = self
                .prepare()
                .await
                .err()
                .or(self.groundwork.refusal.take());
            setback.iter().for_each(|error| self.halt(error));
            self.run_loop(workspace).await?;
            // Orders that cannot be obeyed now wait for the schedule.
            let must_go = setback.is_some() || self.means.interrupt.reason().is_some();
            if !must_go && !self.keeper.slot.inbox.is_empty() {
                continue;
            }
            let failure = match self.conclude().await {
                Err(error) if is_lost(&error) => return Err(error),
                Err(_) if self.is_closed => None,
                Err(error) if !must_go && collisions.next().is_some() && self.can_mend(&error) => {
                    continue;
                }
                concluded => concluded.err(),
            };
            let is_behind = setback.iter().chain(&failure).any(is_transient);
            let ending = self.announce(failure).await;
            self.keeper.slot.is_published &= !is_behind;
            if self.let_go(must_go).await {
                return Ok(ending);
            }
        }
    }

    async fn prepare(&mut self) -> Result<()> {
        self.keeper.slot.is_published = false;
        // What was read before the claim may predate the last holder's writes.
        if !take(&mut self.keeper.is_first) {
            self.forge.refresh().await?;
        }
        self.take_in().await?;
        match &self.keeper.slot.record {
            Some(record) => {
                self.repository
                    .use_lfs(&record.origin.base, self.forge.remote())
                    .await
            }
            None => Ok(()),
        }
    }

    async fn run_loop(&mut self, workspace: &mut Workspace) -> Result<()> {
        let slot = &self.keeper.slot;
        let Some(record) = slot.record.clone().filter(|_| slot.ending().is_none()) else {
            return Ok(());
        };
        match Engine::run(record, workspace, self).await {
            Ok(record) => self.keeper.slot.record = Some(record),
            Err(error) if is_lost(&error) => return Err(error),
            Err(error) => self.halt(&error),
        }
        Ok(())
    }

    /// Whether a push that failed can be made anew: on top of somebody's commit, or with a signature.
    fn can_mend(&mut self, error: &anyhow::Error) -> bool {
        match error.downcast_ref() {
            Some(TransferError::Unsigned) => self
                .keeper
                .slot
                .record
                .as_mut()
                .is_some_and(Record::demand_signatures),
            error => matches!(error, Some(TransferError::Moved)),
        }
    }

    /// False if an order came in first.
    async fn let_go(&mut self, despite_orders: bool) -> bool {
        let keeper = &mut self.keeper;
        let released = if self.is_closed {
            keeper.forget().await
        } else {
            keeper.release(despite_orders).await
        };
        // A lock that stays is free once this run has ended.
        released
            .inspect_err(|error| warn!("The task could not be released: {error:#}"))
            .unwrap_or(true)
    }

    pub(super) fn halt(&mut self, error: &anyhow::Error) {
        if is_transient(error) {
            warn!("{error:#}");
        }
        let ending = self.ending_of(error);
        self.keeper.slot.halt(ending);
    }

    fn ending_of(&self, error: &anyhow::Error) -> Ending {
        ending_of(error, self.means.evidence.secrets())
    }
}
