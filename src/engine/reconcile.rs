//! Makes the forge match the record. It is the only way in which a run publishes anything.

use anyhow::Result;
use tracing::warn;

use super::{Interrupt, ending_of};
use crate::forge::Forge;
use crate::forge::github::ApiError;
use crate::report::{self, Links};
use crate::secrets::Secrets;
use crate::state::{Ending, Record, Step, next};
use crate::workspace::Repository;

pub(crate) struct Publisher<F> {
    pub forge: F,
    links: Links,
}

impl<F: Forge> Publisher<F> {
    pub fn new(forge: F, links: Links) -> Self {
        Self { forge, links }
    }

    pub fn links(&self) -> Links {
        Links { pull: self.forge.pull(), ..self.links.clone() }
    }

    /// An outage costs no paid work, as the next call catches up. A refusal ends the run before it spends more.
    pub async fn progress(&mut self, repository: &Repository, record: &Record, interrupt: &Interrupt) {
        let published = async {
            self.work(repository, record).await?;
            self.forge.publish_status(&report::status(record, &self.links())).await
        };
        match published.await {
            Ok(()) => {}
            Err(error)
                if matches!(error.downcast_ref(), Some(ApiError::Unsure(_) | ApiError::Limited(_))) =>
            {
                warn!("{error:#}");
            }
            Err(error) => interrupt.raise(ending_of(&error, &Secrets::default())),
        }
    }

    /// Publishes the end. Work that cannot be published makes the run a failure, whatever the verdict was.
    pub async fn conclude(
        &mut self,
        repository: &Repository,
        record: &mut Record,
        secrets: &Secrets,
    ) -> Ending {
        if let Err(error) = self.work(repository, record).await {
            record.halt = Some(ending_of(&error, secrets));
        }
        if let Err(error) = self.forge.publish_status(&report::status(record, &self.links())).await {
            warn!("{error:#}");
        }
        match next(record) {
            Step::Finish(ending) => ending,
            step => unreachable!("the record still asks for {step:?}"),
        }
    }

    /// For a run that ended before it had a record.
    pub async fn give_up(&mut self, ending: &Ending) {
        if let Err(error) =
            self.forge.publish_status(&report::status_without_record(ending, &self.links())).await
        {
            warn!("{error:#}");
        }
    }

    async fn work(&mut self, repository: &Repository, record: &Record) -> Result<()> {
        match report::pull_request(record) {
            Some(wanted) => self.forge.publish_work(repository, &wanted).await,
            None => Ok(()),
        }
    }
}
