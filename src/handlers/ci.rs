//! The repository's own CI failed on a branch. If that is a task's, the log goes back to the executor.

use anyhow::Result;

use super::event::FailedRun;
use super::job::Job;
use crate::forge::github::runs;
use crate::task::{Ending, Outcome, Request, RequestKind};

pub async fn failed(job: &mut Job, run: FailedRun) -> Result<Ending> {
    let Some(issue) = job.live_issue_on(&run.branch).await? else {
        return Ok(Outcome::Skipped.because("Galley is not working on that branch."));
    };
    job.learn_secrets(&issue).await;
    let request = Request {
        id: format!("ci-{}", run.id),
        kind: RequestKind::CiFailed {
            commit: run.commit,
            workflow: run.workflow,
            log: runs::failure_log(&job.github, run.id, job.secrets()).await,
        },
        text: None,
    };
    job.run_task(job.task(issue), request).await
}
