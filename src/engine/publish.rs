//! Makes the forge match the record. It is the only way in which a run publishes anything.
//!
//! The forge is given all that should be there, again and again, and writes only what differs. So a run that died
//! half-way is mended by the next, without a second comment or review.

use anyhow::{Result, anyhow};
use tracing::warn;

use super::lease::Lease;
use super::sync::{self, BaseMerge, BranchSync, Readiness};
use crate::forge::Forge;
use crate::ids::CommitId;
use crate::report::{self, Links, PullRequest};
use crate::task::{Ending, Event, Outcome, Record};
use crate::workspace::{Repository, TransferError};

/// Shows work in progress: the branch, the draft and its reviews, then the status comment. If it finds the pull
/// request closed, it shows nothing, and returns the ending for that.
pub async fn progress(
    forge: &mut impl Forge,
    repository: &Repository,
    record: &Record,
    links: &Links,
) -> Result<Option<Ending>> {
    if let Some(wanted) = report::pull_request(record) {
        let mut sync = BranchSync { forge, repository };
        if let Some(ending) = sync.refuse_closed_branch(record).await? {
            return Ok(Some(ending));
        }
        publish_pull(forge, repository, record, &wanted).await?;
    }
    // A review in progress shows only as a pending status.
    if record.only_reviews() {
        return Ok(None);
    }
    // The comment links to a pull request that may be a moment old.
    let mut record = record.clone();
    record.apply(Event::Published(forge.shown()));
    forge
        .publish_status(&report::status(&record, links))
        .await?;
    Ok(None)
}

/// What came of publishing a task's work as it ended.
pub enum Publication {
    Done,
    /// The work can be published once it has caught up with the branches. `error` is what stands in the way.
    Behind {
        base_merge: BaseMerge,
        error: anyhow::Error,
    },
    Failed(anyhow::Error),
}

/// Saves the ending, and publishes the work as it ended. `ready_commit` is what the forge shows as ready already.
pub async fn work(
    lease: &mut Lease,
    forge: &mut impl Forge,
    repository: &Repository,
    ready_commit: Option<&CommitId>,
) -> Publication {
    let error = match try_work(lease, forge, repository, ready_commit).await {
        Ok(publication) => return publication,
        Err(error) => error,
    };
    let Some(record) = &lease.state.record else {
        return Publication::Failed(error);
    };
    let base_merge = match error.downcast_ref() {
        Some(TransferError::Moved) => BaseMerge::Leave,
        Some(TransferError::StaleWorkflows(_)) => {
            // If the base has not changed, the workflow is the work's own, and no merge helps.
            if !sync::must_merge_base(forge, repository, record)
                .await
                .unwrap_or(true)
            {
                return Publication::Failed(error);
            }
            return branches_moved(BaseMerge::Merge);
        }
        Some(TransferError::Unsigned) if !record.signs => {
            lease.state.apply(Event::SignaturesDemanded);
            BaseMerge::Leave
        }
        Some(
            TransferError::Unsigned | TransferError::Refused(_) | TransferError::Unreachable(_),
        )
        | None => {
            return Publication::Failed(error);
        }
    };
    Publication::Behind { base_merge, error }
}

async fn try_work(
    lease: &mut Lease,
    forge: &mut impl Forge,
    repository: &Repository,
    ready_commit: Option<&CommitId>,
) -> Result<Publication> {
    let Some(record) = lease.state.record.clone() else {
        return lease.save().await.map(|()| Publication::Done);
    };
    let Some(wanted) = wanted_pull(forge, &record) else {
        return lease.save().await.map(|()| Publication::Done);
    };
    let becomes_ready = wanted.is_ready && ready_commit != Some(&wanted.commit);
    let readiness = async {
        let mut sync = BranchSync { forge, repository };
        if becomes_ready {
            return sync.readiness(&record).await;
        }
        let closed = sync.refuse_closed_branch(&record).await?;
        Ok(closed.map_or(Readiness::Ready, Readiness::Closed))
    };
    let (saved, readiness) = tokio::join!(save_first(lease), readiness);
    saved?;
    match readiness? {
        Readiness::Ready => {}
        Readiness::Unwanted(ending) => {
            lease.state.apply(Event::Halted(ending));
            save_first(lease).await?;
        }
        Readiness::Closed(ending) => {
            lease.state.apply(Event::Halted(ending));
            return lease.save().await.map(|()| Publication::Done);
        }
        Readiness::Behind(base_merge) => return Ok(branches_moved(base_merge)),
    }

    if let Some(wanted) = lease
        .state
        .record
        .as_ref()
        .and_then(|record| wanted_pull(forge, record))
    {
        let published = publish_pull(forge, repository, &record, &wanted).await;
        lease.state.apply(Event::Published(forge.shown()));
        published?;
    }
    Ok(Publication::Done)
}

async fn publish_pull(
    forge: &mut impl Forge,
    repository: &Repository,
    record: &Record,
    wanted: &PullRequest,
) -> Result<()> {
    match forge.publish_work(repository, wanted).await {
        // The last commit predates a merge of the base, and can only be pushed together with that merge's commit.
        Err(error)
            if matches!(error.downcast_ref(), Some(TransferError::StaleWorkflows(_)))
                && !record.parents.is_empty() =>
        {
            Ok(())
        }
        published => published,
    }
}

fn branches_moved(base_merge: BaseMerge) -> Publication {
    let error =
        anyhow!(TransferError::Moved).context("The branches changed while the work was judged");
    Publication::Behind { base_merge, error }
}

/// Saves before anything is published, so that a run which dies leaves the next the same things to publish. If the
/// state's ref is refused for good, the branch is the only place left for the work, and publishing goes on.
async fn save_first(lease: &mut Lease) -> Result<()> {
    match lease.save().await {
        Err(error) if matches!(error.downcast_ref(), Some(TransferError::Refused(_))) => {
            warn!("The task's state could not be saved: {error:#}");
            Ok(())
        }
        saved => saved,
    }
}

/// The pull request that should show a task's ending. Whoever closed the one there was does not want another.
fn wanted_pull(forge: &impl Forge, record: &Record) -> Option<PullRequest> {
    let was_closed = record.shown.pull.is_some() && forge.shown().pull.is_none();
    if was_closed {
        None
    } else {
        report::pull_request(record)
    }
}

/// Tells how the task ended, in the status comment and the label.
pub async fn ending(
    forge: &mut impl Forge,
    record: Option<&Record>,
    ending: &Ending,
    links: &Links,
) -> Result<()> {
    let status = match record {
        Some(record) => report::status(record, links),
        None => report::status_without_record(ending, links),
    };
    // The review speaks for itself. Only a comment about earlier trouble has to be put right.
    let is_quiet = matches!(ending.outcome, Outcome::Reviewed | Outcome::Stopped);
    if is_quiet && record.is_some_and(Record::only_reviews) {
        return forge.revise_status(&status).await;
    }
    forge.publish_status(&status).await
}
