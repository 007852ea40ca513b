//! Fetching and pushing. Every call here is safe to repeat, so each is retried.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use secrecy::ExposeSecret;

use super::git::Git;
use super::refusal::TransferError;
use crate::host::wait;
use crate::ids::CommitId;
use crate::secrets::Token;

const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
const TRIES: u32 = 8;
const MAX_DELAY: Duration = Duration::from_secs(8);
/// Keeps a command line well within the system's limit.
const REFS_IN_ONE_PUSH: usize = 500;

/// Where commits are fetched from and pushed to.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    /// `None` for a repository on this machine.
    pub token: Option<Token>,
}

impl Remote {
    fn is_local(&self) -> bool {
        self.token.is_none()
    }

    /// Points `git` at this remote's Git LFS store, and lets it sign in there and to the remote itself.
    pub(super) fn sign_in(&self, git: Git) -> Git {
        let mut settings = vec![
            ("lfs.url".to_owned(), self.lfs_url()),
            ("lfs.pushurl".to_owned(), self.lfs_url()),
        ];
        if let Some(token) = &self.token {
            let login = format!("x-access-token:{}", token.get().expose_secret());
            let header = format!("Authorization: Basic {}", BASE64_STANDARD.encode(login));
            settings.push((format!("http.{}.extraHeader", self.url), header));
        }
        git.settings(&settings)
    }

    /// The address with a scheme, which Git LFS needs for a local repository too.
    pub(super) fn as_url(&self) -> String {
        if self.is_local() {
            format!("file://{}", self.url)
        } else {
            self.url.clone()
        }
    }

    pub(super) fn lfs_url(&self) -> String {
        if self.is_local() {
            self.as_url()
        } else {
            format!("{}/info/lfs", self.url)
        }
    }
}

/// The way between a git directory and a remote.
pub(super) struct Transfer<'a> {
    pub directory: &'a Path,
    pub remote: &'a Remote,
    /// Whether commits that are here may lack some of their files.
    pub is_partial: bool,
}

impl Transfer<'_> {
    /// Fetches the last `depth` commits up to each of `commits`.
    pub(super) async fn fetch(&self, commits: &[&CommitId], depth: usize) -> Result<()> {
        // A local remote's objects are borrowed, so they are here already.
        if self.remote.is_local() || commits.is_empty() {
            return Ok(());
        }
        let depth = format!("--depth={depth}");
        let mut arguments = FETCH.to_vec();
        if self.is_partial {
            // Otherwise the remote would leave out every file of a commit that is here.
            arguments.push("--refetch");
        }
        arguments.extend([&depth, "--stdin", &self.remote.url]);
        let ids: String = commits.iter().map(|id| format!("{id}\n")).collect();
        self.run(&arguments, &ids).await?;
        Ok(())
    }

    /// Fetches `commit` with its history back to `parents`, which are here.
    pub(super) async fn fetch_child(&self, commit: &CommitId, parents: &[CommitId]) -> Result<()> {
        let tips: Vec<_> = parents
            .iter()
            .map(|parent| format!("--negotiation-tip={parent}"))
            .collect();
        let mut arguments = FETCH.to_vec();
        arguments.extend(tips.iter().map(String::as_str));
        arguments.extend([&*self.remote.url, &commit.0]);
        self.run(&arguments, "").await?;
        Ok(())
    }

    /// The remote's refs that match `pattern`, by name.
    pub(super) async fn refs(&self, pattern: &str) -> Result<Vec<(String, CommitId)>> {
        let listing = self
            .run(&["ls-remote", "--refs", &self.remote.url, pattern], "")
            .await?;
        let entries = listing.lines().filter_map(|line| line.split_once('\t'));
        // Git matches a pattern against the end of a name, and a branch may end in anything.
        let prefix = pattern.trim_end_matches('*');
        Ok(entries
            .filter(|(_, name)| name.starts_with(prefix))
            .map(|(id, name)| (name.to_owned(), CommitId(id.to_owned())))
            .collect())
    }

    /// Fast-forwards `branch` to `commit`.
    pub(super) async fn push(&self, commit: &CommitId, branch: &str) -> Result<()> {
        let target = format!("{commit}:refs/heads/{branch}");
        self.run(&["push", "--quiet", &self.remote.url, &target], "")
            .await?;
        Ok(())
    }

    /// Moves the ref `name` from `old` to `new`, where `None` is its absence. False if it was not at `old`.
    pub(super) async fn swap(
        &self,
        name: &str,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
    ) -> Result<bool> {
        let lease = format!("--force-with-lease={name}:{}", old.map_or("", |id| &id.0));
        let target = format!("{}:{name}", new.map_or("", |id| &id.0));
        match self
            .run(&["push", "--quiet", &lease, &self.remote.url, &target], "")
            .await
        {
            Ok(_) => Ok(true),
            Err(TransferError::Moved) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn delete_refs(&self, names: &[String]) -> Result<()> {
        for names in names.chunks(REFS_IN_ONE_PUSH) {
            let mut arguments = vec!["push", "--quiet", "--delete", &self.remote.url];
            arguments.extend(names.iter().map(String::as_str));
            self.run(&arguments, "").await?;
        }
        Ok(())
    }

    /// Runs git, signed in, until it succeeds or is refused. Returns what it printed.
    pub(super) async fn run(
        &self,
        arguments: &[&str],
        input: &str,
    ) -> Result<String, TransferError> {
        let mut tries = 1;
        loop {
            let git = Git::own(self.directory, arguments).input(input);
            let output = self.remote.sign_in(git).text().await;
            match output
                .map_err(|error| TransferError::of(error.to_string(), self.remote.is_local()))
            {
                Err(TransferError::Unreachable(_)) if tries < TRIES => {
                    wait(Duration::from_millis(50 << tries).min(MAX_DELAY)).await;
                    tries += 1;
                }
                result => return result,
            }
        }
    }
}
