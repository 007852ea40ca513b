//! The repository's own CI failed on a branch. If that is a task's or a fix's, the log goes back to the executor.

use anyhow::Result;

use super::contribution;
use super::event::FailedRun;
use super::job::Job;
use crate::forge::github::runs;
use crate::task::{Ending, Outcome, Purpose, Record, Request, RequestKind, TaskKey};

pub async fn failed(job: &mut Job, run: FailedRun) -> Result<Ending> {
    if let Some(issue) = job.live_issue_on(&run.branch).await? {
        job.learn_secrets(&issue).await;
        let request = request(job, &run).await;
        return job.run_task(job.task(issue), request).await;
    }
    for &pull in &run.pulls {
        let record = job.state_at(&TaskKey::Pull(pull)).await?.record;
        if record.as_ref().and_then(Record::purpose) == Some(Purpose::Fix) {
            let request = request(job, &run).await;
            return contribution::tell(job, pull, request).await;
        }
    }
    Ok(Outcome::Skipped.because("Galley is not working on that branch."))
}

async fn request(job: &Job, run: &FailedRun) -> Request {
    Request {
        id: format!("ci-{}", run.id),
        kind: RequestKind::CiFailed {
            commit: run.commit.clone(),
            workflow: run.workflow.clone(),
            log: runs::failure_log(&job.github, run.id, job.secrets()).await,
        },
        text: None,
    }
}
