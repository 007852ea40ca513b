//! Workflow runs: whether one is over, why one failed, and starting one.

use std::collections::HashSet;

use anyhow::{Context, Result};
use http::Method;
use serde::Deserialize;
use serde_json::json;
use tracing::warn;

use super::advice::{Advise, Permission};
use super::branches;
use super::job_log::JobLog;
use super::json::nullable;
use super::repository::GitHub;
use crate::ids::CommitId;
use crate::secrets::Secrets;
use crate::task::FailedCi;

const MAX_FAILED_JOBS: usize = 3;
const MAX_FAILED_WORKFLOWS: usize = 3;

/// Whether an attempt of a run is over.
pub async fn has_ended(github: &GitHub, run: u64, attempt: u64) -> Result<bool> {
    #[derive(Deserialize)]
    struct Run {
        #[serde(deserialize_with = "nullable")]
        status: Option<String>,
        /// The newest attempt. GitHub's schema does not promise it.
        run_attempt: Option<u64>,
    }

    let run: Run = github
        .client
        .get(&format!("/actions/runs/{run}"))
        .await
        .trying_to("look up a workflow run", Permission::Actions)?;
    Ok(run.status.as_deref() == Some("completed") || run.run_attempt > Some(attempt))
}

/// Starts the workflow in the file `workflow`, on the default branch.
pub async fn dispatch(github: &GitHub, workflow: &str) -> Result<()> {
    let file = workflow.rsplit('/').next().unwrap_or(workflow);
    let path = format!("/actions/workflows/{file}/dispatches");
    let branch = branches::default_branch(github).await?;
    let started = github
        .client
        .update(Method::POST, &path, json!({"ref": branch.name}));
    started.await.with_context(|| {
        format!("{file} could not be started. It needs the trigger `workflow_dispatch`, and this job `actions: write`")
    })
}

/// How a run, a job or a step ended. It is null for one that has not.
#[derive(Deserialize)]
pub struct Conclusion(Option<String>);

impl Conclusion {
    pub fn is_failure(&self) -> bool {
        matches!(self.0.as_deref(), Some("failure" | "timed_out"))
    }
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    conclusion: Conclusion,
    #[serde(default)]
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    conclusion: Conclusion,
}

/// The workflows whose latest run on `commit` failed, with their logs. A list that cannot be read stops no fix.
pub async fn failures_on(github: &GitHub, commit: &CommitId, secrets: &Secrets) -> Vec<FailedCi> {
    #[derive(Deserialize)]
    struct Listing {
        /// The newest first.
        workflow_runs: Vec<Run>,
    }
    #[derive(Deserialize)]
    struct Run {
        id: u64,
        name: Option<String>,
        conclusion: Conclusion,
    }

    let path = format!("/actions/runs?head_sha={commit}&per_page=100");
    let mut runs = match github.client.get::<Listing>(&path).await {
        Ok(listing) => listing.workflow_runs,
        Err(error) => {
            warn!("Galley cannot tell whether CI has failed. It needs `actions: read`: {error}");
            return Vec::new();
        }
    };
    let mut seen = HashSet::new();
    runs.retain(|run| seen.insert(run.name.clone()) && run.conclusion.is_failure());
    let mut failures = Vec::new();
    for run in runs.into_iter().take(MAX_FAILED_WORKFLOWS) {
        failures.push(FailedCi {
            workflow: run.name.unwrap_or_default(),
            log: failure_log(github, run.id, secrets).await,
        });
    }
    failures
}

/// The failed steps of a run, each with the lines that led up to its error. Credentials are redacted.
///
/// A log that cannot be read is replaced by the reason, since the failure is worth mending all the same.
pub async fn failure_log(github: &GitHub, run: u64, secrets: &Secrets) -> String {
    let path = format!("/actions/runs/{run}/jobs");
    let jobs: Vec<Job> = match github.client.list(&path).await {
        Ok(jobs) => jobs,
        Err(error) => return secrets.redact(&unreadable(&error)).into_owned(),
    };
    let failed_jobs = jobs.iter().filter(|job| job.conclusion.is_failure());
    let mut log = String::new();
    for job in failed_jobs.take(MAX_FAILED_JOBS) {
        let excerpt = excerpt(github, job, secrets)
            .await
            .unwrap_or_else(|error| unreadable(&error));
        log += &format!("== {}\n{excerpt}\n\n", heading(job));
    }
    secrets.redact(&log).into_owned()
}

fn unreadable(error: &anyhow::Error) -> String {
    format!("The log cannot be read: {error}")
}

/// The job's name and those of its failed steps, such as "linux > Lint".
fn heading(job: &Job) -> String {
    let failed_steps = job.steps.iter().filter(|step| step.conclusion.is_failure());
    let mut names = vec![job.name.as_str()];
    names.extend(failed_steps.map(|step| step.name.as_str()));
    names.join(" > ")
}

async fn excerpt(github: &GitHub, job: &Job, secrets: &Secrets) -> Result<String> {
    let mut log = JobLog::new(secrets);
    let path = format!("/actions/jobs/{}/logs", job.id);
    github
        .client
        .download(&path, |chunk| log.push(chunk))
        .await?;
    Ok(log.excerpt())
}
