//! A task's issue or pull request was closed. Whoever can close it may stop the work on it.

use anyhow::Result;

use super::contribution;
use super::job::Job;
use crate::forge::github::issues;
use crate::ids::{IssueNumber, PullNumber};
use crate::task::{Ending, Outcome, RequestKind};

/// Stops the work, and deletes the task's state.
pub async fn issue_closed(job: &mut Job, number: IssueNumber) -> Result<Ending> {
    let issue = issues::read(&job.github, number).await?;
    if issue.is_open {
        return Ok(Outcome::Skipped.because("The issue is open again."));
    }
    let request = job.own_request(RequestKind::Close, None);
    job.run_task(job.task(issue), request).await
}

pub async fn pull_closed(job: &mut Job, pull: PullNumber, branch: &str) -> Result<Ending> {
    if let Some(issue) = job.live_issue_on(branch).await? {
        return job.stop(issue, "The pull request was closed.").await;
    }
    let request = job.own_request(RequestKind::Close, None);
    contribution::tell(job, pull, request).await
}
