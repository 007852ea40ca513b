//! What local commands take from the user's own repository and login.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use secrecy::SecretString;
use tokio::time::Instant;
use tracing::{info, warn};

use super::old_evidence::{self, MAX_KEPT_BYTES};
use crate::agent::Credentials;
use crate::engine::{Interrupt, RunContext, nonce};
use crate::evidence::Evidence;
use crate::forge::github::{Address, GitHub};
use crate::host::{http_client, variable};
use crate::report::Links;
use crate::sandbox::Account;
use crate::secrets::{Secrets, Token};
use crate::text::count;
use crate::workspace::{Author, Git};

/// How many files with uncommitted changes are named.
const MAX_NAMED_FILES: usize = 3;

/// The user's keys and logins. An agent that runs as another `account` cannot use the logins.
pub fn credentials(account: Option<&Account>) -> Credentials {
    let home = std::env::home_dir().filter(|_| account.is_none());
    Credentials::from_machine(home)
}

/// The context of a run on this machine, whose evidence goes to the folder `evidence`.
pub fn run_context(
    credentials: Credentials,
    evidence: PathBuf,
    author: Author,
    interrupt: Interrupt,
) -> Result<RunContext> {
    Ok(RunContext {
        evidence: Evidence::new(evidence, Secrets::default()),
        author,
        interrupt,
        links: Links::default(),
        run: (std::process::id().into(), 1),
        needs_isolation: false,
        started: Instant::now(),
        shared_meter: None,
        http: http_client()?,
        credentials,
    })
}

/// The folder that holds the evidence of all local runs. Inside the git directory it is never committed.
pub async fn all_evidence(folder: &Path) -> Result<PathBuf> {
    Ok(Git::directory_of(folder).await?.join("galley"))
}

/// The folder for the evidence of a new run of the task `name`. Old evidence makes room for it.
pub async fn evidence_folder(folder: &Path, name: &str) -> Result<PathBuf> {
    let top = all_evidence(folder).await?;
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let new = top.join(name).join(format!("{time}-{}", &nonce()[..4]));
    let removed =
        tokio::task::spawn_blocking(move || old_evidence::remove_oldest(&top, MAX_KEPT_BYTES))
            .await?;
    if removed > 0 {
        let runs = count(removed, "old run");
        info!("The evidence of {runs} is removed, since .git/galley had passed its limit of 1 GiB");
    }
    Ok(new)
}

/// Warns that tasks start from a commit, if the user has changes that none holds. `task_files` need no commit.
pub async fn mention_uncommitted_work(folder: &Path, task_files: &[PathBuf]) {
    let paths = uncommitted_paths(folder, task_files)
        .await
        .unwrap_or_default();
    if paths.is_empty() {
        return;
    }
    let named = paths.len().min(MAX_NAMED_FILES);
    let mut list = paths[..named].join(", ");
    if paths.len() > named {
        list += &format!(" and {} more", paths.len() - named);
    }
    warn!(
        "Galley works from commits, so it does not see your uncommitted changes to {list}. They stay as they are"
    );
    if paths.iter().any(|path| path.starts_with(".galley/")) {
        warn!(
            "The profiles are read from HEAD, so your uncommitted changes under .galley/ do not count"
        );
    }
}

/// The files that are changed or new, but for `ignored`, relative to the top of the work tree.
async fn uncommitted_paths(folder: &Path, ignored: &[PathBuf]) -> Result<Vec<String>> {
    let top = PathBuf::from(
        Git::at(folder, &["rev-parse", "--show-toplevel"])
            .text()
            .await?,
    );
    // Without the first option, git would write the user's index.
    let status = [
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
    ];
    let listing = Git::at(folder, &status).text().await?;
    let ignored: Vec<_> = ignored
        .iter()
        .flat_map(|path| path.canonicalize())
        .collect();
    let paths = listing
        .split('\0')
        .filter_map(|entry| entry.get("XY ".len()..));
    Ok(paths
        .filter(|path| !ignored.contains(&top.join(path)))
        .map(String::from)
        .collect())
}

/// The repository behind `origin`, and the token that reaches it.
pub async fn github(folder: &Path) -> Result<(GitHub, SecretString)> {
    let origin = setting(folder, "remote.origin.url")
        .await
        .context("Reaching GitHub needs the remote `origin`")?;
    let address = Address::of_remote(&origin)?;
    let token = github_token().await?;
    let github = GitHub::new(&address, Token::new(token.clone()), http_client()?, None)?;
    Ok((github, token))
}

/// The user as git knows them, or else Galley.
pub async fn author(folder: &Path) -> Author {
    let name = setting(folder, "user.name").await;
    let email = setting(folder, "user.email").await;
    match name.zip(email) {
        Some((name, email)) => Author { name, email },
        None => Author::galley(),
    }
}

async fn setting(folder: &Path, name: &str) -> Option<String> {
    Git::at(folder, &["config", name]).text().await.ok()
}

async fn github_token() -> Result<SecretString> {
    if let Some(token) = variable("GH_TOKEN").or_else(|| variable("GITHUB_TOKEN")) {
        return Ok(token.into());
    }
    let output = tokio::process::Command::new("gh")
        .args(["auth", "token"])
        .output()
        .await
        .ok()
        .filter(|output| output.status.success())
        .context("Reaching GitHub needs a token. Set GH_TOKEN, or run `gh auth login`")?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
