//! `galley action`: from a workflow's event to the step's outputs.

mod runner;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use runner::Labelled;
use secrecy::SecretString;
use tracing::{error, info, warn};

use super::{http_client, nonce};
use crate::agent::Credentials;
use crate::contract::{Contract, Standards, Task};
use crate::engine::{Engine, Interrupt, Means, Publisher, ending_of};
use crate::evidence::Evidence;
use crate::forge::github::{GitHub, IssueState};
use crate::report::{self, Links};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::state::{Ending, Origin, Outcome, Record};
use crate::workspace::{Author, Repository, Workspace, change_owner};

/// What the step reports, as far as it got.
#[derive(Default)]
struct Outputs {
    issue: Option<u64>,
    links: Links,
    record: Option<Record>,
    evidence: Option<PathBuf>,
}

pub async fn main() -> Result<Outcome> {
    let mut outputs = Outputs::default();
    let ending = work(&mut outputs).await.unwrap_or_else(|error| ending_of(&error, &Secrets::default()));
    let message = ending.describe();
    if ending.outcome.exit_code() == 0 {
        info!("{message}")
    } else {
        error!("{message}")
    }
    outputs.write(&ending)?;
    Ok(ending.outcome)
}

async fn work(outputs: &mut Outputs) -> Result<Ending> {
    let label = runner::input("label").unwrap_or_else(|| "galley".into());
    let Some(issue) = runner::labelled(&label)? else {
        return Ok(Outcome::Skipped.because(format!("This event is not an issue being labelled `{label}`.")));
    };
    outputs.issue = Some(issue.number);
    let token =
        SecretString::from(runner::input("github_token").context("The `github_token` input is empty")?);
    let (address, http, credentials) = (runner::address()?, http_client()?, Credentials::from_inputs());
    let secrets = Secrets::new(credentials.secrets().chain([&token]));
    let links = Links { pull: None, run_url: runner::run_url(&address), label };
    let mut github = GitHub::new(&address, token, http.clone(), links.run_url.clone())?;
    let interrupt = Interrupt::on_signals()?;

    let root = PathBuf::from(runner::required("GITHUB_WORKSPACE")?);
    let borrow = async { Workspace::borrow(&root, Account::unprivileged()?).await };
    let (state, workspace) = tokio::join!(github.read_issue(issue.number, &issue.sender), borrow);
    let state = state?;
    if !state.sender_may_ask {
        let reason = format!("{} has no write permission here, so cannot start Galley.", issue.sender);
        return Ok(Outcome::Refused.because(reason));
    }
    if !state.is_open || !state.labels.iter().any(|it| it.to_lowercase() == links.label.to_lowercase()) {
        return Ok(Outcome::Skipped.because("The issue has since been closed, or has lost its label."));
    }

    let evidence =
        Evidence::new(runner::temp().join(format!("galley-{}-{}", issue.number, nonce())), secrets.clone());
    evidence.write("issue.md", &format!("# {}\n\n{}\n", issue.title, issue.body))?;
    outputs.evidence = Some(evidence.path().to_owned());
    let author = Author {
        name: "github-actions[bot]".into(),
        email: "41898282+github-actions[bot]@users.noreply.github.com".into(),
    };
    let mut publisher = Publisher::new(github, links);
    let ran = async {
        let mut workspace = workspace?;
        let record =
            draw_up(&issue, &state, &mut publisher.forge, &workspace.repository, &credentials).await?;
        let means = Means { credentials, http, evidence, author, interrupt };
        let ran = Engine::new(record, &mut workspace, means)?.run(&mut publisher).await;
        if let Err(error) = workspace.close().await {
            warn!("The checkout could not be put back as it was: {error:#}");
        }
        Ok(ran)
    };
    let ending = match ran.await {
        Ok((record, ending)) => {
            outputs.record = Some(record);
            ending
        }
        Err(error) => {
            let ending = ending_of(&error, &secrets);
            publisher.give_up(&ending).await;
            ending
        }
    };
    outputs.links = publisher.links();
    Ok(ending)
}

/// Freezes the contract. The standards come from the default branch as it is now, whatever was checked out.
async fn draw_up(
    issue: &Labelled,
    state: &IssueState,
    github: &mut GitHub,
    repository: &Repository,
    credentials: &Credentials,
) -> Result<Record> {
    let task = Task::from_issue(&issue.title, &issue.body)?;
    let default = repository.obtain(github.remote(), &state.default_tip).await?;
    let standards = Standards::read(&repository.standards_files(&default.tree).await?)?;
    let (name, settings) = (issue.number.to_string(), &standards.environment.pr);
    let branch = settings.branch(&name, &task);
    let base_branch = settings.base.clone().unwrap_or_else(|| state.default_branch.clone());

    let branches = github.read_branches(&base_branch, &branch).await?;
    let missing =
        || Outcome::Invalid.because(format!("`pr.base` is `{base_branch}`, and there is no such branch."));
    let (mut base, mut inherited) = (branches.base_tip.ok_or_else(missing)?, None);
    if let Some(tip) = branches.work_tip {
        let fork = github.merge_base(&base, &tip).await?;
        if fork != tip && branches.is_closed {
            let reason = format!(
                "The pull request of `{branch}` is closed. Reopen it, or delete the branch to start anew."
            );
            return Err(Outcome::NeedsHuman.because(reason).into());
        }
        if fork != tip {
            (base, inherited) = (fork, Some(repository.obtain(github.remote(), &tip).await?));
        }
    }
    let base = repository.obtain(github.remote(), &base).await?;
    let origin =
        Origin { name, issue: Some(issue.number), nonce: nonce(), base, base_branch, branch, inherited };
    Ok(Record::new(origin, Contract::new(task, standards, &credentials.available())?))
}

impl Outputs {
    fn write(&self, ending: &Ending) -> Result<()> {
        let record = self.record.as_ref();
        let pull = record.and_then(report::pull_request);
        let outputs = [
            ("outcome", Some(ending.outcome.name().to_owned())),
            ("issue", self.issue.map(|it| it.to_string())),
            ("pull_request", self.links.pull.map(|it| it.to_string())),
            ("branch", pull.as_ref().map(|it| it.branch.clone())),
            ("attempts", Some(record.map_or(0, |it| it.attempts.len()).to_string())),
            ("cost_usd", Some(format!("{:.4}", record.map_or(0.0, |it| it.usage().cost_usd)))),
            (
                "evidence",
                self.evidence.as_ref().map(|it| runner::outside_container(it).display().to_string()),
            ),
        ];
        let lines = outputs.map(|(name, value)| format!("{name}={}\n", value.unwrap_or_default()));
        runner::append("GITHUB_OUTPUT", &lines.concat())?;
        let Some(evidence) = &self.evidence else { return Ok(()) };
        let status = match record {
            Some(record) => report::status(record, &self.links),
            None => report::status_without_record(ending, &self.links),
        };
        let details = pull.map(|pull| format!("\n---\n\n{}", pull.body)).unwrap_or_default();
        runner::append("GITHUB_STEP_SUMMARY", &(status.body + &details))?;
        hand_over(evidence)
    }
}

/// The runner has to be able to delete the folder when the job is over.
fn hand_over(evidence: &Path) -> Result<()> {
    let (owner, own) = (runner::temp().metadata()?, evidence.metadata()?);
    if own.uid() == 0 {
        change_owner(evidence, owner.uid(), owner.gid())?;
    }
    Ok(())
}
