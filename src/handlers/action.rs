//! The step from start to end: sign in, handle the trigger, and report.

use anyhow::Result;
use tracing::{error, info};

use super::event::WorkflowEvent;
use super::job::Job;
use super::outputs::Outputs;
use super::trigger::{self, Trigger};
use super::{
    check, ci, close, command, contribution, label, resume, review, runner, schedule, series,
};
use crate::engine::ending_of;
use crate::forge::github::App;
use crate::host::http_client;
use crate::secrets::Secrets;
use crate::task::{Ending, Outcome};

pub async fn main() -> Result<Outcome> {
    let mut outputs = Outputs::default();
    let ending = run(&mut outputs)
        .await
        .unwrap_or_else(|error| ending_of(&error, &Secrets::default()));
    let message = ending.describe();
    if ending.outcome.exit_code() == 0 {
        info!("{message}");
    } else {
        error!("{message}");
    }
    outputs.write(&ending)?;
    Ok(ending.outcome)
}

async fn run(outputs: &mut Outputs) -> Result<Ending> {
    let trigger = trigger::read()?;
    if let Trigger::Nothing(reason) = trigger {
        return Ok(Outcome::Skipped.because(reason));
    }
    let is_check = matches!(trigger, Trigger::Check);
    match sign_in_and_handle(trigger, outputs).await {
        Err(error) if is_check => Ok(check::cannot_start(error, outputs)),
        handled => handled,
    }
}

async fn sign_in_and_handle(trigger: Trigger, outputs: &mut Outputs) -> Result<Ending> {
    let http = http_client()?;
    let app = sign_in(&http).await?;
    let ending = match Job::new(http, app.as_ref()) {
        Ok(mut job) => {
            let ending = match handle(&mut job, trigger).await {
                Ok(ending) => Ok(series::follow_up(&mut job, ending).await),
                failure => failure,
            };
            *outputs = job.outputs;
            ending
        }
        Err(error) => Err(error),
    };
    if let Some(app) = app {
        app.sign_out().await;
    }
    ending
}

/// The App that the inputs name, if they name one.
async fn sign_in(http: &reqwest::Client) -> Result<Option<App>> {
    match (runner::input("app_id"), runner::secret("app_private_key")) {
        (Some(id), Some(key)) => Ok(Some(
            App::sign_in(&runner::address()?, http, &id, &key).await?,
        )),
        (None, None) => Ok(None),
        _ => Err(runner::invalid_input(
            "`app_id` goes together with `app_private_key`",
        )),
    }
}

async fn handle(job: &mut Job, trigger: Trigger) -> Result<Ending> {
    match trigger {
        Trigger::Nothing(reason) => Ok(Outcome::Skipped.because(reason)),
        Trigger::Check => Ok(check::run(job).await),
        Trigger::Plan => schedule::plan(job).await,
        Trigger::Resume(issue) => resume::one(job, issue).await,
        Trigger::Event(event) => match event {
            WorkflowEvent::Labelled(labelled) => label::added(job, labelled).await,
            WorkflowEvent::Unlabelled(issue) => label::removed(job, issue).await,
            WorkflowEvent::IssueClosed(issue) => close::issue_closed(job, issue).await,
            WorkflowEvent::PullClosed { pull, branch } => {
                close::pull_closed(job, pull, &branch).await
            }
            WorkflowEvent::PullUpdated { pull, author } => {
                contribution::updated(job, pull, &author).await
            }
            WorkflowEvent::Commented(commented) => command::commented(job, commented).await,
            WorkflowEvent::Reviewed(reviewed) => review::submitted(job, reviewed).await,
            WorkflowEvent::CiFailed(run) => ci::failed(job, run).await,
            WorkflowEvent::Schedule => schedule::work_through_backlog(job).await,
        },
    }
}
