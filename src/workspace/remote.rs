//! Fetching and pushing. Every call here is safe to repeat, so each is retried.
//!
//! A server's refs are listed and moved [directly](Direct) where that works, and else by git.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use secrecy::ExposeSecret;

use super::direct::{Connection, Direct, USER};
use super::directory::GitDirectory;
use super::git::Git;
use super::packets::Update;
use super::refusal::TransferError;
use crate::host::wait;
use crate::ids::CommitId;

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
    pub connection: Option<Connection>,
}

impl Remote {
    fn is_local(&self) -> bool {
        self.connection.is_none()
    }

    /// Points `git` at this remote's Git LFS store, and lets it sign in there and to the remote itself.
    pub(super) fn sign_in(&self, git: Git) -> Git {
        let mut settings = vec![
            ("lfs.url".to_owned(), self.lfs_url()),
            ("lfs.pushurl".to_owned(), self.lfs_url()),
        ];
        if let Some(Connection { token, .. }) = &self.connection {
            let login = format!("{USER}:{}", token.get().expose_secret());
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

/// The commits that are both here and on the remote, so that a push need not send what they hold. Clones share them.
#[derive(Clone, Default)]
pub(super) struct SharedCommits(Arc<Mutex<HashSet<CommitId>>>);

impl SharedCommits {
    pub(super) fn add(&self, commit: &CommitId) {
        self.lock().insert(commit.clone());
    }

    fn lock(&self) -> MutexGuard<'_, HashSet<CommitId>> {
        self.0.lock().expect("no holder panics")
    }
}

/// The way between a git directory and a remote.
pub(super) struct Transfer<'a> {
    pub directory: &'a GitDirectory,
    pub remote: &'a Remote,
    pub shared: &'a SharedCommits,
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
        if self.directory.format.is_partial {
            // Otherwise the remote would leave out every file of a commit that is here.
            arguments.push("--refetch");
        }
        arguments.extend([&depth, "--stdin", &self.remote.url]);
        let ids: String = commits.iter().map(|id| format!("{id}\n")).collect();
        self.run(&arguments, &ids).await?;
        for commit in commits {
            self.shared.add(commit);
        }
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
        self.shared.add(commit);
        Ok(())
    }

    /// The remote's refs that match `pattern`, which is a full name or ends in `*`, by name.
    pub(super) async fn refs(&self, pattern: &str) -> Result<Vec<(String, CommitId)>> {
        let prefix = pattern.trim_end_matches('*');
        let mut refs = match self.list_directly(prefix).await {
            Some(refs) => refs,
            None => self.list_with_git(pattern).await?,
        };
        // Git matches a pattern against the end of a name, and a branch may end in anything.
        refs.retain(|(name, _)| name == pattern || (prefix != pattern && name.starts_with(prefix)));
        Ok(refs)
    }

    async fn list_directly(&self, prefix: &str) -> Option<Vec<(String, CommitId)>> {
        self.direct()?.refs(prefix).await
    }

    async fn list_with_git(&self, pattern: &str) -> Result<Vec<(String, CommitId)>> {
        let listing = self
            .run(&["ls-remote", "--refs", &self.remote.url, pattern], "")
            .await?;
        let entries = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(entries
            .map(|(id, name)| (name.to_owned(), CommitId(id.to_owned())))
            .collect())
    }

    /// Fast-forwards `branch` to `commit`.
    pub(super) async fn push(&self, commit: &CommitId, branch: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        match self.fast_forward_directly(commit, &name).await {
            Some(outcome) => outcome?,
            None => self.push_with_git(&[], &format!("{commit}:{name}")).await?,
        }
        self.shared.add(commit);
        Ok(())
    }

    async fn fast_forward_directly(
        &self,
        commit: &CommitId,
        name: &str,
    ) -> Option<Result<(), TransferError>> {
        let refs = self.list_directly(name).await?;
        let tip = refs.iter().find(|(found, _)| found == name);
        let old = tip.map(|(_, tip)| tip);
        if old == Some(commit) {
            return Some(Ok(()));
        }
        if let Some(old) = old {
            // The server would take any commit. It is the sender that has to see to a fast-forward.
            let question = ["merge-base", "--is-ancestor", &old.0, &commit.0];
            Git::own(self.directory, &question).run().await.ok()?;
            self.shared.add(old);
        }
        let new = Some(commit);
        self.update_directly(Update { name, old, new }).await
    }

    /// Moves the ref `name` from `old` to `new`, where `None` is its absence. False if it was not at `old`.
    pub(super) async fn swap(
        &self,
        name: &str,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
    ) -> Result<bool> {
        let outcome = match self.update_directly(Update { name, old, new }).await {
            Some(outcome) => outcome,
            None => {
                let lease = format!("--force-with-lease={name}:{}", old.map_or("", |id| &id.0));
                let target = format!("{}:{name}", new.map_or("", |id| &id.0));
                self.push_with_git(&[&lease], &target).await
            }
        };
        if outcome == Err(TransferError::Moved) {
            return Ok(false);
        }
        outcome?;
        if let Some(commit) = new {
            self.shared.add(commit);
        }
        Ok(true)
    }

    async fn update_directly(&self, update: Update<'_>) -> Option<Result<(), TransferError>> {
        update.old.or(update.new)?;
        let shared = Vec::from_iter(self.shared.lock().iter().cloned());
        self.direct()?.update(update, &shared).await
    }

    async fn push_with_git(&self, options: &[&str], target: &str) -> Result<(), TransferError> {
        let arguments = [&["push", "--quiet"], options, &[&self.remote.url, target]].concat();
        self.run(&arguments, "").await.map(drop)
    }

    fn direct(&self) -> Option<Direct<'_>> {
        Some(Direct {
            directory: self.directory,
            hash: self.directory.format.hash(),
            url: &self.remote.url,
            connection: self.remote.connection.as_ref()?,
        })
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
