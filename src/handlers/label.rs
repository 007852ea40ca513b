//! The label that starts Galley was added to an issue, or taken off.

use anyhow::Result;

use super::event::Labelled;
use super::job::Job;
use crate::forge::github::issues;
use crate::ids::IssueNumber;
use crate::task::{Ending, Outcome, RequestKind, TaskState};

pub async fn added(job: &mut Job, event: Labelled) -> Result<Ending> {
    job.outputs.issue = Some(event.issue);
    // All at once, since somebody is waiting for the work to start.
    let (issue, refusal, workspace) = tokio::join!(
        issues::read(&job.github, event.issue),
        job.refusal_of(&event.sender),
        job.borrow_checkout(),
    );
    let issue = issue?;
    if let Some(refusal) = refusal? {
        return Ok(refusal);
    }
    if !issue.asks_for_work(&job.label) {
        return Ok(
            Outcome::Skipped.because("The issue has since been closed, or has lost its label.")
        );
    }
    let request = job.own_request(RequestKind::Start, Some(event.text));
    job.run_task_in(workspace, job.task(issue), request).await
}

/// Stops the work. Whoever can take the label off may do that.
pub async fn removed(job: &mut Job, number: IssueNumber) -> Result<Ending> {
    let issue = issues::read(&job.github, number).await?;
    if issue.has_label(&job.label) {
        return Ok(Outcome::Skipped.because("The label is back."));
    }
    if job.state_of(number).await? == TaskState::default() {
        return Ok(Outcome::Skipped.because("Nothing is running."));
    }
    job.stop(issue, "The label was removed.").await
}
