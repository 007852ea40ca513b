//! The writes that good work does not depend on. If GitHub refuses one, the user is told and the task goes on.

use std::collections::BTreeMap;

use anyhow::Result;
use tracing::warn;

use super::error::refusal;
use super::repository::GitHub;
use crate::report::{Courtesy, notice};

/// The courtesies that GitHub has refused in this run, each with what the user is told.
#[derive(Default)]
pub struct Courtesies {
    refused: BTreeMap<Courtesy, String>,
}

impl Courtesies {
    /// Awaits `write` unless it was refused before, and tells whether it was made.
    ///
    /// An outage is still an error, since a later try can cure it.
    pub async fn attempt<T>(
        &mut self,
        courtesy: Courtesy,
        write: impl Future<Output = Result<T>>,
    ) -> Result<bool> {
        if self.was_refused(courtesy) {
            return Ok(false);
        }
        let Err(error) = write.await else {
            return Ok(true);
        };
        match refusal(&error) {
            Some(refusal) => self.note(courtesy, &refusal.message),
            None => return Err(error),
        }
        Ok(false)
    }

    pub fn note(&mut self, courtesy: Courtesy, reason: &str) {
        let notice = notice(courtesy, reason);
        warn!("{notice}");
        self.refused.insert(courtesy, notice);
    }

    /// Notes that Galley's pushes start no CI, if that is so, and gives the notice.
    pub fn note_unstarted_ci(&mut self, github: &GitHub) -> Option<&str> {
        if github.has_jobs_token() && !self.was_refused(Courtesy::StartCi) {
            self.note(Courtesy::StartCi, "it has only `GITHUB_TOKEN`");
        }
        self.refused.get(&Courtesy::StartCi).map(String::as_str)
    }

    /// Drops the notice of a courtesy that is no longer wanted.
    pub fn forget(&mut self, courtesy: Courtesy) {
        self.refused.remove(&courtesy);
    }

    pub fn was_refused(&self, courtesy: Courtesy) -> bool {
        self.refused.contains_key(&courtesy)
    }

    pub fn notices(&self) -> impl Iterator<Item = &str> {
        self.refused.values().map(String::as_str)
    }
}
