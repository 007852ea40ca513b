//! A run on the user's own machine: the work becomes a branch of their repository, and a pull request if asked.

use anyhow::Result;

use super::Forge;
use super::github::GitHub;
use crate::report::{PullRequest, Status};
use crate::workspace::{Remote, Repository};

pub struct Local {
    pub repository: Remote,
    pub github: Option<GitHub>,
}

impl Forge for Local {
    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()> {
        repository.push(&self.repository, &wanted.commit, &wanted.branch).await?;
        match &mut self.github {
            Some(github) => github.publish_work(repository, wanted).await,
            None => Ok(()),
        }
    }

    /// There is no issue to comment on: the terminal shows the progress.
    async fn publish_status(&mut self, _: &Status) -> Result<()> {
        Ok(())
    }

    fn pull(&self) -> Option<u64> {
        self.github.as_ref()?.pull()
    }
}
