//! `galley action`: from a workflow's event to the step's outputs.

mod changes;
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
use tokio::time::Instant;
use tracing::{error, info, warn};

use crate::agent::Credentials;
use crate::engine::{Finished, Interrupt, RunContext, ending_of, nonce, run_task};
use crate::evidence::Evidence;
use crate::forge::github::{Address, App, GitHub};
use crate::forge::{Forge, is_transient};
use crate::host::http_client;
use crate::report::{self, Links};
use crate::sandbox::Account;
use crate::secrets::{Secrets, Token};
use crate::task::{Ending, Outcome, Request, RequestKind, TaskText};
use crate::workspace::{Author, Workspace};

/// One step of one workflow job.
struct Job<'a> {
    github: GitHub,
    means: RunContext,
    label: String,
    checkout: PathBuf,
    outputs: &'a mut Outputs,
}

pub async fn main() -> Result<Outcome> {
    let mut outputs = Outputs::default();
    let ending = start(&mut outputs)
        .await
        .unwrap_or_else(|error| ending_of(&error, &Secrets::default()));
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
    let label = runner::input("label").unwrap_or_else(|| "galley".into());
    let Some(trigger) = runner::trigger(&label)? else {
        return Ok(Outcome::Skipped.because("This event asks nothing of Galley."));
    };
    let (address, http) = (runner::address()?, http_client()?);
    let app = match (runner::input("app_id"), runner::secret("app_private_key")) {
        (Some(id), Some(key)) => Some(App::sign_in(&address, &http, &id, &key).await?),
        (None, None) => None,
        _ => {
            return Ok(runner::invalid(
                "`app_id` goes together with `app_private_key`",
            ));
        }
    };
    let ending = async {
        Ok(Job::new(&address, http, app.as_ref(), label, outputs)?
            .run(trigger)
            .await)
    }
    .await;
    if let Some(app) = app {
        app.sign_out().await;
    }
    ending
}

fn author(app: Option<&App>) -> Author {
    let (name, id) = app.map_or(("github-actions[bot]".into(), "41898282+"), |app| {
        (format!("{}[bot]", app.slug), "")
    });
    Author {
        email: format!("{id}{name}@users.noreply.github.com"),
        name,
    }
}

impl<'a> Job<'a> {
    fn new(
        address: &Address,
        http: reqwest::Client,
        app: Option<&App>,
        label: String,
        outputs: &'a mut Outputs,
    ) -> Result<Self> {
        let credentials = Credentials::from_inputs();
        let [given_token, key] = ["github_token", "app_private_key"].map(runner::secret);
        let token = app
            .map(|app| app.token.clone())
            .or(given_token.clone().map(Token::new));
        let token = token.context("The `github_token` input is empty")?;
        let secrets = Secrets::new(
            credentials
                .secrets()
                .chain(&given_token)
                .chain(&key)
                .chain([&token.get()]),
        );
        let means = RunContext {
            evidence: Evidence::new(runner::temp().join(format!("galley-{}", nonce())), secrets),
            author: author(app),
            interrupt: Interrupt::on_signals()?,
            run: runner::run(),
            links: Links {
                run_url: runner::run_url(address),
            },
            needs_isolation: runner::input("isolation")
                .is_none_or(|it| !it.eq_ignore_ascii_case("best_effort")),
            started: Instant::now(),
            credentials,
            http,
        };
        (outputs.evidence, outputs.links) =
            (Some(means.evidence.path().to_owned()), means.links.clone());
        let github = GitHub::new(
            address,
            token,
            means.http.clone(),
            means.links.run_url.clone(),
        )?;
        Ok(Self {
            github,
            means,
            label,
            checkout: runner::required("GITHUB_WORKSPACE")?.into(),
            outputs,
        })
    }

    async fn run(mut self, trigger: Trigger) -> Ending {
        let ending = match trigger {
            Trigger::Labelled {
                issue,
                sender,
                brief,
            } => self.labelled(issue, sender, brief).await,
            Trigger::Said(said) => self.obey(said).await,
            Trigger::Unlabelled(issue) => self.unlabelled(issue).await,
            Trigger::Closed(issue) => self.closed(issue).await,
            Trigger::PullClosed(branch) => self.pull_closed(&branch).await,
            Trigger::CiFailed(run) => self.ci_failed(run).await,
            Trigger::Schedule => self.work_through_backlog().await,
            Trigger::Plan => self.plan().await,
            Trigger::Resume(issue) => self.resume(issue).await,
        };
        ending.unwrap_or_else(|error| ending_of(&error, self.means.evidence.secrets()))
    }

    /// An order that is this job's own. Only a writer can run a job again, and means to try again by it.
    fn order(&self, verb: RequestKind, brief: Option<TaskText>) -> Request {
        Request {
            id: format!("run-{}-{}", self.means.run.0, self.means.run.1),
            verb,
            brief,
        }
    }

    /// Gives `order` to the task of the issue that was last read.
    async fn serve(&mut self, issue: u64, order: Request) -> Result<Ending> {
        self.serve_in(borrow(&self.checkout).await, issue, order)
            .await
    }

    async fn serve_in(
        &mut self,
        workspace: Result<Workspace>,
        issue: u64,
        order: Request,
    ) -> Result<Ending> {
        self.outputs.issue = Some(issue);
        let key = crate::task::TaskKey::Issue(crate::ids::IssueNumber(issue));
        let means = RunContext {
            evidence: self.means.evidence.folder(&format!("issue-{issue}")),
            ..self.means.clone()
        };
        let served = async {
            let mut workspace = workspace?;
            let finished = run_task(&mut self.github, &mut workspace, &key, &order, &means).await;
            give_back(workspace).await;
            finished
        };
        match served.await {
            Ok(Finished { ending, record }) => {
                self.outputs.add(&ending, record);
                Ok(ending)
            }
            Err(error) if is_transient(&error) => Err(error),
            // The task was never claimed, so nothing else will tell the person who asked.
            Err(error) => {
                let ending = ending_of(&error, means.evidence.secrets());
                let told = self
                    .github
                    .publish_status(&report::status_without_record(&ending, &means.links))
                    .await;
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
    Outcome::Refused.because(format!(
        "{sender} has no write permission here, so cannot steer Galley."
    ))
}
