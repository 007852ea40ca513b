//! Git LFS, whose filter is the only one that Galley's git directory ever runs.

use std::fs;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use super::repository::CONFIG;
use super::{Git, Remote, Repository};
use crate::ids::{CommitId, Revision};

/// With `lfs.url`, these settings outrank a `.lfsconfig`, which an agent can write. Git LFS would install hooks.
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

/// The remote that has the objects, and the base commit, if that uses Git LFS.
pub(super) type Source = Arc<Mutex<Option<(Remote, CommitId)>>>;

impl Repository {
    /// Turns the filter on if `base` uses it. Git LFS finds the checkout's objects as git does, by `alternates`.
    pub async fn use_lfs(&self, base: &Revision, remote: &Remote) -> Result<()> {
        let search = [
            "grep",
            "-l",
            "-E",
            "^[^#]*filter=lfs",
            &base.tree.0,
            "--",
            ":(glob)**/.gitattributes",
        ];
        if !self
            .git(&search)
            .env("GIT_LITERAL_PATHSPECS", "0")
            .allowing(1)
            .text()
            .await?
            .is_empty()
        {
            self.run_lfs_filter()?;
            for key in ["lfs.url", "lfs.pushurl"] {
                self.git(&["config", key, &remote.lfs_url()]).run().await?;
            }
            *self.lfs.lock().expect("no holder panics") =
                Some((remote.clone(), base.commit.clone()));
        }
        Ok(())
    }

    pub(super) fn run_lfs_filter(&self) -> Result<()> {
        which::which("git-lfs")
            .ok()
            .context("This repository uses Git LFS. Install `git-lfs`")?;
        Ok(fs::write(
            self.directory.join("config"),
            [CONFIG, FILTER].concat(),
        )?)
    }

    /// Lets a call that writes working files download the objects that are not here.
    pub(super) fn with_downloads(&self, git: Git) -> Git {
        match self.lfs_source() {
            Some((remote, _)) => remote.admit(git),
            None => git,
        }
    }

    /// Uploads the objects that `commit` and its ancestors add to the base, as Git LFS's own hook would.
    pub(super) async fn upload_large_files(
        &self,
        remote: &Remote,
        commit: &CommitId,
    ) -> Result<()> {
        if let Some((_, base)) = self.lfs_source() {
            let update = format!("refs/heads/galley {commit} refs/heads/galley {base}\n");
            let url = remote.as_url();
            self.transfer(remote, || {
                self.git(&["lfs", "pre-push", &url, &url])
                    .input(update.clone())
            })
            .await?;
        }
        Ok(())
    }

    fn lfs_source(&self) -> Option<(Remote, CommitId)> {
        self.lfs.lock().expect("no holder panics").clone()
    }
}
