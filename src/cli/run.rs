//! `galley run`: the same engine on the user's own machine, in a work tree of its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use tracing::{info, warn};

use super::{http_client, nonce, print, variable};
use crate::agent::Credentials;
use crate::contract::{Contract, Standards, Task};
use crate::engine::{Engine, Interrupt, Means, Publisher, ending_of};
use crate::evidence::Evidence;
use crate::forge::Local;
use crate::forge::github::{Address, GitHub};
use crate::report::{self, Links};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::state::{CommitId, Ending, Origin, Outcome, Record};
use crate::workspace::{Author, Git, Remote, Repository, Workspace};

#[derive(clap::Args)]
pub struct Options {
    /// A YAML task, or a Markdown file written like an issue
    task: PathBuf,
    /// Also push the branch to `origin` and open a pull request
    #[arg(long)]
    pr: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub struct Finished {
    pub record: Record,
    pub ending: Ending,
    pub evidence: PathBuf,
    pub pull: Option<u64>,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let finished =
        async { run(Path::new("."), read_task(&options.task)?, options.pr, Account::unprivileged()?).await };
    let finished = finished.await;
    match &finished {
        _ if options.json => print(&format!("{:#}", to_json(&finished))),
        Ok(finished) => finished.print(),
        Err(_) => {}
    }
    Ok(finished?.ending.outcome)
}

fn read_task(path: &Path) -> Result<Task> {
    let name = path.display().to_string();
    let text = fs::read_to_string(path)
        .map_err(|error| Outcome::Invalid.because(format!("{name} cannot be read: {error}.")))?;
    Ok(Task::from_file(&name, &text)?)
}

impl Finished {
    fn branch(&self) -> Option<&String> {
        self.record.published().map(|_| &self.record.origin.branch)
    }

    fn print(&self) {
        let rows = [
            ("Branch", self.branch().cloned()),
            ("Pull request", self.pull.map(|number| format!("#{number}"))),
            ("Cost", Some(report::cost(self.record.usage()))),
            ("Evidence", Some(self.evidence.display().to_string())),
        ];
        rows.into_iter()
            .for_each(|(name, value)| value.iter().for_each(|value| print(&format!("{name}: {value}"))));
    }
}

/// A run that could not start has the same fields, so that a script reads every outcome in one way.
fn to_json(result: &Result<Finished>) -> serde_json::Value {
    let (ending, finished) = match result {
        Ok(finished) => (finished.ending.clone(), Some(finished)),
        Err(error) => (ending_of(error, &Secrets::default()), None),
    };
    serde_json::json!({
        "outcome": ending.outcome, "reason": ending.reason, "details": ending.details,
        "branch": finished.and_then(Finished::branch), "pull_request": finished.and_then(|it| it.pull),
        "attempts": finished.map_or(0, |it| it.record.attempts.len()),
        "usage": finished.map(|it| it.record.usage()).unwrap_or_default(),
        "evidence": finished.map(|it| &it.evidence),
    })
}

/// Works on `task` from the commit that the repository at `folder` has checked out.
pub async fn run(folder: &Path, task: Task, opens_pull: bool, account: Option<Account>) -> Result<Finished> {
    let git = async |arguments: &[&str]| Git::at(folder, arguments).text().await;
    let head = git(&["rev-parse", "--verify", "HEAD"]).await;
    let head = CommitId(head.context("Run Galley inside a git repository that has a commit")?);
    if !git(&["status", "--porcelain", "--", ":/.galley"]).await?.is_empty() {
        warn!("The profiles are read from HEAD, so your uncommitted changes under .galley/ do not count");
    }
    let home = std::env::home_dir().filter(|_| account.is_none());
    let (credentials, http) = (Credentials::from_machine(home), http_client()?);
    let interrupt = Interrupt::on_signals()?;
    let mut workspace = Workspace::beside(folder, account).await?;
    let repository = workspace.repository.clone();
    let standards =
        Standards::read(&repository.standards_files(&repository.revision(&head).await?.tree).await?)?;
    let mut origin = origin(folder, &repository, &task, &head).await?;

    let token = if opens_pull { Some(github_token().await?) } else { None };
    let secrets = Secrets::new(credentials.secrets().chain(&token));
    let mut github = None;
    if let Some(token) = token {
        origin.base_branch = standards.environment.pr.base.clone().unwrap_or(origin.base_branch);
        let address = Address::of_remote(
            &git(&["config", "remote.origin.url"]).await.context("`--pr` needs the remote `origin`")?,
        )?;
        let github = github.insert(GitHub::new(&address, token, http.clone(), None)?);
        ensure_pushed(github, &origin).await?;
    }

    let evidence = evidence_folder(folder, &origin).await?;
    let author = match (git(&["config", "user.name"]).await, git(&["config", "user.email"]).await) {
        (Ok(name), Ok(email)) => Author { name, email },
        _ => Author::galley(),
    };
    let record = Record::new(origin, Contract::new(task, standards, &credentials.available())?);
    let means =
        Means { credentials, http, evidence: Evidence::new(evidence.clone(), secrets), author, interrupt };
    let forge = Local {
        repository: Remote { url: Git::directory_of(folder).await?.display().to_string(), token: None },
        github,
    };
    let mut publisher = Publisher::new(forge, Links::default());
    let (record, ending) = Engine::new(record, &mut workspace, means)?.run(&mut publisher).await;
    info!("{}", ending.describe());
    Ok(Finished { record, ending, evidence, pull: publisher.links().pull })
}

/// Inside the git directory, where it is near at hand and never committed.
pub async fn evidence_folder(folder: &Path, origin: &Origin) -> Result<PathBuf> {
    Ok(Git::directory_of(folder).await?.join("galley").join(format!("{}-{}", origin.name, origin.nonce)))
}

/// A task with the same title goes on from its branch.
async fn origin(folder: &Path, repository: &Repository, task: &Task, head: &CommitId) -> Result<Origin> {
    let git = async |arguments: &[&str]| Git::at(folder, arguments).text().await;
    let title = task.title.to_lowercase();
    let words: Vec<_> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(50).collect();
    let name = Some(name.trim_end_matches('-')).filter(|name| !name.is_empty()).unwrap_or("task").to_owned();
    let (branch, base_branch) = (format!("galley/{name}"), git(&["branch", "--show-current"]).await?);
    ensure!(
        branch != base_branch,
        "`{branch}` is checked out, so Galley cannot add to it. Switch to its base"
    );

    let (mut base, mut inherited) = (head.clone(), None);
    if let Ok(tip) = git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]).await {
        let fork = git(&["merge-base", &head.0, &tip]).await?;
        if fork != tip {
            info!("Going on from `{branch}`. Delete that branch to start anew");
            (base, inherited) = (CommitId(fork), Some(repository.revision(&CommitId(tip)).await?));
        }
    }
    let base = repository.revision(&base).await?;
    Ok(Origin { name, issue: None, nonce: nonce(), base, base_branch, branch, inherited })
}

/// Otherwise the pull request would carry commits that no gate has seen.
async fn ensure_pushed(github: &mut GitHub, origin: &Origin) -> Result<()> {
    let Origin { base, base_branch, branch, .. } = origin;
    let is_pushed = match github.read_branches(base_branch, branch).await?.base_tip {
        Some(tip) => {
            tip == base.commit
                || github.merge_base(&tip, &base.commit).await.is_ok_and(|it| it == base.commit)
        }
        None => false,
    };
    ensure!(
        is_pushed,
        "The commit that you have checked out is not on `{base_branch}` on GitHub. Push it first"
    );
    Ok(())
}

async fn github_token() -> Result<SecretString> {
    if let Some(token) = variable("GH_TOKEN").or_else(|| variable("GITHUB_TOKEN")) {
        return Ok(token.into());
    }
    let output = tokio::process::Command::new("gh").args(["auth", "token"]).output().await;
    let output = output.ok().filter(|output| output.status.success());
    Ok(String::from_utf8(
        output.context("`--pr` needs a token. Set GH_TOKEN, or run `gh auth login`")?.stdout,
    )?
    .trim()
    .into())
}
