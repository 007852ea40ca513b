//! Makes the forge match the record. It is the only way in which a run publishes anything.
//!
//! The record is saved first, so that a run which dies here leaves the next one the same things to publish.

use anyhow::Result;
use tracing::warn;

use super::ending_of;
use super::shift::Shift;
use crate::forge::{Forge, is_passing};
use crate::report;
use crate::state::{Ending, Outcome, Record};
use crate::workspace::TransferError;

impl<F: Forge> Shift<'_, F> {
    /// Saves and shows work in progress.
    pub(super) async fn reconcile(&mut self, record: &Record) -> Result<()> {
        let status = |forge: &F| {
            let mut record = record.clone();
            record.note(forge.shown());
            report::status(&record, &self.means.links)
        };
        match report::pull_request(record) {
            // With no work to publish, nothing waits for the save.
            None => {
                let status = status(self.forge);
                let (saved, shown) =
                    tokio::join!(self.keeper.save(record), self.forge.publish_status(&status));
                saved.and(shown)
            }
            Some(wanted) => {
                self.keeper.save(record).await?;
                self.forge.publish_work(&self.repository, &wanted).await?;
                self.forge.publish_status(&status(self.forge)).await
            }
        }
    }

    /// Saves the ending, and publishes the work as it ended.
    pub(super) async fn conclude(&mut self) -> Result<()> {
        let saved = self.keeper.checkpoint().await;
        let Some(record) = &mut self.keeper.slot.record else { return saved };
        // Whoever closed the pull request does not want another.
        let wanted = report::pull_request(record)
            .filter(|_| record.shown.pull.is_none() || self.forge.shown().pull.is_some());
        let published = match (saved, wanted) {
            (Ok(()), Some(wanted)) => self.forge.publish_work(&self.repository, &wanted).await,
            (saved, _) => saved,
        };
        record.note(self.forge.shown());
        if published.as_ref().is_err_and(|error| error.is::<TransferError>()) {
            self.keeper.bundle(self.means).await;
        }
        published
    }

    /// Tells how the task ended. Work that could not be published is not done, whatever the verdict was.
    pub(super) async fn announce(&mut self, failure: Option<anyhow::Error>) -> Ending {
        let slot = &mut self.keeper.slot;
        if let Some(error) = &failure {
            slot.halt(ending_of(error, self.means.evidence.secrets()));
        }
        let ending =
            slot.ending().unwrap_or_else(|| Outcome::Paused.because("The run ended before its work did."));
        let links = &self.means.links;
        let status = match &slot.record {
            Some(record) => report::status(record, links),
            None => report::status_without_record(&ending, links),
        };
        let shown = self.forge.publish_status(&status).await.inspect_err(|error| warn!("{error:#}"));
        // What was refused will be refused again, so only an outage leaves the task due.
        slot.is_published = !shown.is_err_and(|error| is_passing(&error));
        if let Some(record) = &slot.record {
            super::page::write(&self.means.evidence, record).unwrap_or_else(|error| warn!("{error:#}"));
        }
        ending
    }
}
