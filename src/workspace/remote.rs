//! Fetching and pushing. Every call here is safe to repeat, so each is retried.

use std::time::Duration;

use anyhow::Result;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use secrecy::ExposeSecret;

use super::refusal::TransferError;
use super::{Git, Repository};
use crate::host::wait;
use crate::ids::{CommitId, Revision};
use crate::secrets::Token;

const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
const TRIES: u32 = 8;
const MAX_DELAY: Duration = Duration::from_secs(8);

/// Where commits are fetched from and pushed to.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    /// `None` for a repository on this machine.
    pub token: Option<Token>,
}

impl Remote {
    /// Points `git` at this remote's Git LFS store, and lets it sign in there and to the remote itself.
    pub(super) fn admit(&self, git: Git) -> Git {
        let mut settings = vec![
            ("lfs.url".to_owned(), self.lfs_url()),
            ("lfs.pushurl".to_owned(), self.lfs_url()),
        ];
        if let Some(token) = &self.token {
            let login =
                BASE64_STANDARD.encode(format!("x-access-token:{}", token.get().expose_secret()));
            settings.push((
                format!("http.{}.extraHeader", self.url),
                format!("Authorization: Basic {login}"),
            ));
        }
        git.settings(&settings)
    }

    pub(super) fn as_url(&self) -> String {
        if self.token.is_some() {
            self.url.clone()
        } else {
            format!("file://{}", self.url)
        }
    }

    pub(super) fn lfs_url(&self) -> String {
        self.as_url()
            + if self.token.is_some() {
                "/info/lfs"
            } else {
                ""
            }
    }
}

impl Repository {
    /// The commit, fetched without its history if it is not here yet.
    pub async fn obtain(&self, remote: &Remote, commit: &CommitId) -> Result<Revision> {
        if let Ok(revision) = self.revision(commit).await {
            return Ok(revision);
        }
        self.fetch(remote, &[commit], 1).await?;
        self.revision(commit).await
    }

    /// A commit whose `parents` are here. Fetched without them it would be a root, and no fast-forward.
    pub async fn obtain_child(
        &self,
        remote: &Remote,
        commit: &CommitId,
        parents: &[CommitId],
    ) -> Result<Revision> {
        let tips: Vec<_> = parents
            .iter()
            .map(|parent| format!("--negotiation-tip={parent}"))
            .collect();
        let options = FETCH.into_iter().chain(tips.iter().map(String::as_str));
        let arguments: Vec<_> = options.chain([&*remote.url, &commit.0]).collect();
        self.transfer(remote, || self.git(&arguments)).await?;
        self.revision(commit).await
    }

    /// A local remote's objects are borrowed, so there is nothing to fetch from it.
    pub async fn fetch(&self, remote: &Remote, commits: &[&CommitId], depth: usize) -> Result<()> {
        if remote.token.is_some() && !commits.is_empty() {
            let (depth, ids) = (
                format!("--depth={depth}"),
                commits
                    .iter()
                    .map(|id| format!("{id}\n"))
                    .collect::<String>(),
            );
            let arguments = [&FETCH[..], &[&depth, "--stdin", &remote.url]].concat();
            self.transfer(remote, || self.git(&arguments).input(ids.clone()))
                .await?;
        }
        Ok(())
    }

    /// The remote's refs that match `pattern`, by name.
    pub async fn remote_refs(
        &self,
        remote: &Remote,
        pattern: &str,
    ) -> Result<Vec<(String, CommitId)>> {
        let listing = self
            .transfer(remote, || {
                self.git(&["ls-remote", "--refs", &remote.url, pattern])
            })
            .await?;
        let entries = listing.lines().filter_map(|line| line.split_once('\t'));
        // Git matches a pattern against the end of a name, and a branch may end in anything.
        let entries = entries.filter(|(_, name)| name.starts_with(pattern.trim_end_matches('*')));
        Ok(entries
            .map(|(id, name)| (name.to_owned(), CommitId(id.to_owned())))
            .collect())
    }

    pub async fn remote_tip(&self, remote: &Remote, name: &str) -> Result<Option<CommitId>> {
        Ok(self
            .remote_refs(remote, name)
            .await?
            .into_iter()
            .find(|it| it.0 == name)
            .map(|(_, commit)| commit))
    }

    /// Only ever fast-forwards.
    pub async fn push(&self, remote: &Remote, commit: &CommitId, branch: &str) -> Result<()> {
        self.upload_large_files(remote, commit).await?;
        let target = format!("{commit}:refs/heads/{branch}");
        self.transfer(remote, || {
            self.git(&["push", "--quiet", &remote.url, &target])
        })
        .await
        .map(drop)
    }

    /// Moves the ref `name` from `old` to `new`, where `None` is its absence. False if it was not at `old`.
    pub async fn swap(
        &self,
        remote: &Remote,
        name: &str,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
    ) -> Result<bool> {
        if let Some(commit) = new {
            self.upload_large_files(remote, commit).await?;
        }
        let [old, new] = [old, new].map(|id| id.map_or("", |id| id.0.as_str()));
        let (lease, target) = (
            format!("--force-with-lease={name}:{old}"),
            format!("{new}:{name}"),
        );
        match self
            .transfer(remote, || {
                self.git(&["push", "--quiet", &lease, &remote.url, &target])
            })
            .await
        {
            Err(error) if error.downcast_ref() == Some(&TransferError::Moved) => Ok(false),
            result => result.map(|_| true),
        }
    }

    pub async fn delete_refs(&self, remote: &Remote, names: &[String]) -> Result<()> {
        for names in names.chunks(500) {
            let arguments: Vec<_> = ["push", "--quiet", "--delete", &remote.url]
                .into_iter()
                .chain(names.iter().map(String::as_str))
                .collect();
            self.transfer(remote, || self.git(&arguments)).await?;
        }
        Ok(())
    }

    pub(super) async fn transfer(&self, remote: &Remote, call: impl Fn() -> Git) -> Result<String> {
        let mut tries = 1;
        loop {
            match remote
                .admit(call())
                .text()
                .await
                .map_err(|error| TransferError::of(error.to_string(), remote.token.is_none()))
            {
                Err(TransferError::Unreachable(_)) if tries < TRIES => {
                    wait(Duration::from_millis(50 << tries).min(MAX_DELAY)).await;
                    tries += 1;
                }
                result => return Ok(result?),
            }
        }
    }
}
