//! Makes the forge match the record. It is the only way in which a run publishes anything.
//!
//! The record is saved first, so that a run which dies here leaves the next one the same things to publish.

use anyhow::Result;
use tracing::warn;

use super::shift::Shift;
use crate::forge::{Forge, is_transient};
use crate::ids::CommitId;
use crate::report::{self, Links, PullRequest};
use crate::task::{Ending, Outcome, Record};
use crate::workspace::{Remote, Repository, TransferError};

/// Shows work in progress.
pub async fn show(
    forge: &mut impl Forge,
    repository: &Repository,
    mut record: Record,
    links: &Links,
) -> Result<()> {
    if let Some(wanted) = report::pull_request(&record) {
        forge.publish_work(repository, &wanted).await?;
    }
    record.note(forge.shown());
    forge.publish_status(&report::status(&record, links)).await
}

impl<F: Forge> Shift<'_, F> {
    /// Saves the ending, and publishes the work as it ended.
    pub(super) async fn conclude(&mut self) -> Result<()> {
        // Whoever closed the pull request does not want another.
        let is_wanted =
            |record: &&Record| record.shown.pull.is_none() || self.forge.shown().pull.is_some();
        let wanted = self
            .keeper
            .slot
            .record
            .as_ref()
            .filter(is_wanted)
            .and_then(report::pull_request);
        let Some(wanted) = wanted else {
            return self.keeper.checkpoint().await;
        };
        let (saved, tip) = tokio::join!(
            self.keeper.checkpoint(),
            tip_if_ready(&self.repository, self.forge.remote(), &wanted)
        );
        let (tip, Some(record)) = (saved.and(tip)?, &mut self.keeper.slot.record) else {
            return Ok(());
        };
        if tip.is_some_and(|tip| record.is_news(&tip)) {
            return Err(TransferError::Moved.into());
        }
        let published = self.forge.publish_work(&self.repository, &wanted).await;
        record.note(self.forge.shown());
        published
    }

    /// Tells how the task ended. Work that could not be published is not done, whatever the verdict was.
    pub(super) async fn announce(&mut self, failure: Option<anyhow::Error>) -> Ending {
        failure.iter().for_each(|error| self.halt(error));
        if failure.is_some_and(|error| error.is::<TransferError>()) {
            self.keeper.bundle(self.means).await;
        }
        let (slot, links) = (&mut self.keeper.slot, &self.means.links);
        let ending = slot
            .ending()
            .unwrap_or_else(|| Outcome::Paused.because("The run ended before its work did."));
        let status = match &slot.record {
            Some(record) => report::status(record, links),
            None => report::status_without_record(&ending, links),
        };
        let shown = self
            .forge
            .publish_status(&status)
            .await
            .inspect_err(|error| warn!("{error:#}"));
        // What was refused will be refused again, so only an outage leaves the task due.
        slot.is_published = !shown.is_err_and(|error| is_transient(&error));
        if let Some(record) = &slot.record {
            super::page::write(&self.means.evidence, record)
                .unwrap_or_else(|error| warn!("{error:#}"));
        }
        ending
    }
}

/// A commit that somebody pushed during the review must be gated before the pull request is called ready.
async fn tip_if_ready(
    repository: &Repository,
    remote: &Remote,
    wanted: &PullRequest,
) -> Result<Option<CommitId>> {
    if wanted.is_ready {
        repository
            .remote_tip(remote, &format!("refs/heads/{}", wanted.branch))
            .await
    } else {
        Ok(None)
    }
}
