//! Git LFS, whose filter is the only one that Galley's git directory ever runs.

use std::fs;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use super::directory::GitDirectory;
use super::files;
use super::git::Git;
use super::layout::Format;
use super::remote::{Remote, Transfer};
use crate::ids::{CommitId, Revision, TreeId};

/// With `lfs.url`, these settings outrank a `.lfsconfig`, which an agent can write. `hooksPath` keeps Git LFS from
/// installing its hooks.
const FILTER: &str = "\
[filter \"lfs\"]
process = git-lfs filter-process
required = true
[core]
hooksPath = /dev/null
[lfs]
allowIncompletePush = false
fetchExclude =
fetchInclude =
locksVerify = false
skipDownloadErrors = false
";

/// Where a repository's large files come from, once its base is known to use Git LFS. Clones share it.
#[derive(Clone, Default)]
pub(super) struct LargeFiles(Arc<Mutex<Option<Source>>>);

#[derive(Clone)]
struct Source {
    remote: Remote,
    /// The commit whose objects the remote has already.
    base: CommitId,
}

impl LargeFiles {
    /// Turns the filter on if `base` uses it. Git LFS finds the checkout's objects as git does, by `alternates`.
    pub(super) async fn set_up(
        &self,
        directory: &GitDirectory,
        base: &Revision,
        remote: &Remote,
    ) -> Result<()> {
        if !is_used_by(directory, &base.tree).await? {
            return Ok(());
        }
        turn_filter_on(directory)?;
        for key in ["lfs.url", "lfs.pushurl"] {
            Git::own(directory, &["config", key, &remote.lfs_url()])
                .run()
                .await?;
        }
        *self.0.lock().expect("no holder panics") = Some(Source {
            remote: remote.clone(),
            base: base.commit.clone(),
        });
        Ok(())
    }

    /// Lets a call that writes working files download the objects that are not here.
    pub(super) fn with_downloads(&self, git: Git) -> Git {
        match self.source() {
            Some(source) => source.remote.sign_in(git),
            None => git,
        }
    }

    /// Uploads the objects that `commit` and its ancestors add to the base, as Git LFS's own hook would.
    pub(super) async fn upload(&self, transfer: &Transfer<'_>, commit: &CommitId) -> Result<()> {
        if let Some(Source { base, .. }) = self.source() {
            let update = format!("refs/heads/galley {commit} refs/heads/galley {base}\n");
            let url = transfer.remote.as_url();
            transfer
                .run(&["lfs", "pre-push", &url, &url], &update)
                .await?;
        }
        Ok(())
    }

    fn source(&self) -> Option<Source> {
        self.0.lock().expect("no holder panics").clone()
    }
}

pub(super) fn turn_filter_on(directory: &GitDirectory) -> Result<()> {
    which::which("git-lfs")
        .ok()
        .context("This repository uses Git LFS. Install `git-lfs`")?;
    Ok(fs::write(
        directory.join("config"),
        Format::of(directory).config() + FILTER,
    )?)
}

async fn is_used_by(directory: &GitDirectory, tree: &TreeId) -> Result<bool> {
    let attributes = files::attributes(directory, tree).await?;
    let mut rules = attributes.lines().filter_map(|line| line.split('#').next());
    Ok(rules.any(|rule| rule.contains("filter=lfs")))
}
