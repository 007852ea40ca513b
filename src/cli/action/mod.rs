//! `galley action`: from a workflow's event to the step's outputs.

mod commands;
mod event;
mod learn;
mod outputs;
mod runner;
mod schedule;

use std::path::PathBuf;

use anyhow::{Context, Result};
use event::Trigger;
use outputs::Outputs;
use secrecy::SecretString;
use tokio::time::Instant;
use tracing::{error, info, warn};

use super::http_client;
use crate::agent::Credentials;
use crate::engine::{Finished, Interrupt, Means, Subject, ending_of, nonce, serve};
use crate::evidence::Evidence;
use crate::forge::github::{App, GitHub};
use crate::forge::{Forge, is_passing};
use crate::report::{self, Links};
use crate::sandbox::Account;
use crate::secrets::{Secrets, Token};
use crate::state::{Ending, Order, Outcome, Verb};
use crate::workspace::{Author, Workspace};

/// One step of one workflow job.
struct Job<'a> {
    github: GitHub,
    means: Means,
    label: String,
    checkout: PathBuf,
    outputs: &'a mut Outputs,
}

pub async fn main() -> Result<Outcome> {
    let mut outputs = Outputs::default();
    let ending = start(&mut outputs).await.unwrap_or_else(|error| ending_of(&error, &Secrets::default()));
    let message = ending.describe();
    if ending.outcome.exit_code() == 0 {
        info!("{message}")
    } else {
        error!("{message}")
    }
    outputs.write(&ending)?;
    Ok(ending.outcome)
}

async fn start(outputs: &mut Outputs) -> Result<Ending> {
    let (started, label) = (Instant::now(), runner::input("label").unwrap_or_else(|| "galley".into()));
    let invalid = |what: &str| Outcome::Invalid.because(format!("The input {what}."));
    let only_plans = match runner::input("mode").map(|mode| mode.to_lowercase()).as_deref() {
        None | Some("run") => false,
        Some("plan") => true,
        Some(_) => return Ok(invalid("`mode` must be `run` or `plan`")),
    };
    let given = runner::input("issue").map(|it| it.trim_start_matches('#').parse::<u64>()).transpose();
    let Ok(given) = given else { return Ok(invalid("`issue` must be an issue's number")) };
    let trigger =
        if only_plans || given.is_some() { Some(Trigger::Schedule) } else { runner::trigger(&label)? };
    let Some(trigger) = trigger else {
        return Ok(Outcome::Skipped.because("This event asks nothing of Galley."));
    };

    let (address, http, credentials) = (runner::address()?, http_client()?, Credentials::from_inputs());
    let [given_token, key] =
        ["github_token", "app_private_key"].map(|name| runner::input(name).map(SecretString::from));
    let app = match (runner::input("app_id"), &key) {
        (Some(id), Some(key)) => Some(App::sign_in(&address, &http, &id, key).await?),
        (None, None) => None,
        _ => return Ok(invalid("`app_id` goes together with `app_private_key`")),
    };
    let token = app.as_ref().map(|app| app.token.clone()).or(given_token.clone().map(Token::new));
    let token = token.context("The `github_token` input is empty")?;
    let secrets = Secrets::new(credentials.secrets().chain(&given_token).chain(&key).chain([&token.get()]));
    let links = Links { run_url: runner::run_url(&address) };
    let means = Means {
        evidence: Evidence::new(runner::temp().join(format!("galley-{}", nonce())), secrets.clone()),
        author: author(app.as_ref()),
        interrupt: Interrupt::on_signals()?,
        run: runner::run(),
        needs_isolation: runner::input("isolation").is_none_or(|it| !it.eq_ignore_ascii_case("best_effort")),
        credentials,
        http: http.clone(),
        links: links.clone(),
        started,
    };
    (outputs.evidence, outputs.links) = (Some(means.evidence.path().to_owned()), links.clone());
    let github = GitHub::new(&address, token, http, links.run_url)?;
    let mut job =
        Job { github, means, label, checkout: runner::required("GITHUB_WORKSPACE")?.into(), outputs };
    let ending = match given {
        Some(issue) if !only_plans => job.resume(issue).await,
        _ if only_plans => job.plan().await,
        _ => job.handle(trigger).await,
    };
    if let Some(app) = app {
        app.sign_out().await;
    }
    Ok(ending.unwrap_or_else(|error| ending_of(&error, &secrets)))
}

fn author(app: Option<&App>) -> Author {
    let (name, id) =
        app.map_or(("github-actions[bot]".into(), "41898282+"), |app| (format!("{}[bot]", app.slug), ""));
    Author { email: format!("{id}{name}@users.noreply.github.com"), name }
}

impl Job<'_> {
    async fn handle(&mut self, trigger: Trigger) -> Result<Ending> {
        let id = format!("run-{}", self.means.run.0);
        let stop =
            |reason: &str| Order { id: id.clone(), verb: Verb::Stop { reason: reason.into() }, brief: None };
        match trigger {
            Trigger::Labelled { issue, sender, brief } => {
                self.outputs.issue = Some(issue);
                let (state, workspace) = tokio::join!(
                    self.github.read_issue(issue, &self.label, Some(&sender)),
                    borrow(&self.checkout)
                );
                let state = state?;
                if !self.github.all_write(Some(vec![sender.clone()])).await? {
                    return Ok(refusal(&sender));
                }
                if !state.is_open || !state.has_label {
                    return Ok(
                        Outcome::Skipped.because("The issue has since been closed, or has lost its label.")
                    );
                }
                self.serve_in(workspace, issue, Order { id, verb: Verb::Start, brief: Some(brief) }).await
            }
            Trigger::Said(said) => self.obey(said).await,
            // Whoever can take a label off or close an issue may stop the work on it.
            Trigger::Unlabelled(issue) => {
                match self.github.read_issue(issue, &self.label, None).await?.has_label {
                    true => Ok(Outcome::Skipped.because("The label is back.")),
                    false if self.slot(issue).await? == Default::default() => {
                        Ok(Outcome::Skipped.because("Nothing is running."))
                    }
                    false => self.serve(issue, stop("The label was removed.")).await,
                }
            }
            Trigger::Closed(issue) => match self.github.read_issue(issue, &self.label, None).await?.is_open {
                true => Ok(Outcome::Skipped.because("The issue is open again.")),
                false => self.serve(issue, Order { id, verb: Verb::Close, brief: None }).await,
            },
            Trigger::PullClosed(branch) => match self.open_issue_of(&branch).await? {
                Some(issue) => self.serve(issue, stop("The pull request was closed.")).await,
                None => Ok(Outcome::Skipped.because("Galley is not working on that pull request.")),
            },
            Trigger::CiFailed { branch, commit, run, workflow } => {
                let Some(issue) = self.open_issue_of(&branch).await? else {
                    return Ok(Outcome::Skipped.because("Galley is not working on that branch."));
                };
                let log = self
                    .github
                    .failure_log(run)
                    .await
                    .unwrap_or_else(|error| format!("The log cannot be read: {error}"));
                let verb = Verb::CiFailed {
                    commit,
                    workflow,
                    log: self.means.evidence.secrets().redact(&log).into(),
                };
                self.serve(issue, Order { id: format!("ci-{run}"), verb, brief: None }).await
            }
            Trigger::Schedule => self.work_through_backlog().await,
        }
    }

    /// Gives `order` to the task of the issue that was last read.
    async fn serve(&mut self, issue: u64, order: Order) -> Result<Ending> {
        self.serve_in(borrow(&self.checkout).await, issue, order).await
    }

    async fn serve_in(&mut self, workspace: Result<Workspace>, issue: u64, order: Order) -> Result<Ending> {
        self.outputs.issue = Some(issue);
        let subject = Subject { name: issue.to_string(), issue: Some(issue) };
        let means =
            Means { evidence: self.means.evidence.folder(&format!("issue-{issue}")), ..self.means.clone() };
        let served = async {
            let mut workspace = workspace?;
            let finished = serve(&mut self.github, &mut workspace, &subject, &order, &means).await;
            give_back(workspace).await;
            finished
        };
        match served.await {
            Ok(Finished { ending, record }) => {
                self.outputs.add(&ending, record);
                Ok(ending)
            }
            Err(error) if is_passing(&error) => Err(error),
            // The task was never claimed, so nothing else will tell the person who asked.
            Err(error) => {
                let ending = ending_of(&error, means.evidence.secrets());
                let told =
                    self.github.publish_status(&report::status_without_record(&ending, &means.links)).await;
                told.unwrap_or_else(|error| warn!("{error:#}"));
                Ok(ending)
            }
        }
    }
}

async fn borrow(checkout: &std::path::Path) -> Result<Workspace> {
    Workspace::borrow(checkout, Account::unprivileged()?).await
}

async fn give_back(workspace: Workspace) {
    workspace
        .close()
        .await
        .unwrap_or_else(|error| warn!("The checkout could not be put back as it was: {error:#}"));
}

fn refusal(sender: &str) -> Ending {
    Outcome::Refused.because(format!("{sender} has no write permission here, so cannot steer Galley."))
}
