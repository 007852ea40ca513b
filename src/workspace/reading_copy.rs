//! A copy of the checkout, for an agent that reads the base while its tests may write to the real one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};

use super::disk;
use super::run_files::Workspace;
use crate::ids::Revision;
use crate::sandbox::Account;

/// Past these, the copy would take much of the time that it is to save.
const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;
/// What git needs of the jobs' `.git`, which borrows its objects.
const OF_GIT: [&str; 8] = [
    "HEAD",
    "config",
    "index",
    "info",
    "objects",
    "packed-refs",
    "refs",
    "shallow",
];

impl Workspace {
    /// A folder with the tracked files of `base` as a checkout has them, and its history. `None` if that is too much.
    pub async fn copy_for_reading(&mut self, base: &Revision) -> Result<Option<PathBuf>> {
        self.check_out_clean(base, &base.tree).await?;
        let mut sources = Vec::from_iter(self.tracked_entries().await?.files);
        if sources.len() > MAX_FILES {
            return Ok(None);
        }
        let root = self.root().to_owned();
        sources.extend(OF_GIT.map(|name| root.join(".git").join(name)));
        let copy = self.agent_folder("base")?.join("state");
        let account = self.account().cloned();
        disk::in_background(&self.interrupt(), move |interrupt| {
            let Some(entries) = entries_within_limits(&sources) else {
                return Ok(None);
            };
            copy_all(&entries, &root, &copy, interrupt)?;
            for entry in WalkDir::new(&copy) {
                Account::give(account.as_ref(), entry?.path())?;
            }
            Ok(Some(copy))
        })
        .await
    }
}

/// The `sources` that exist, and what is in those that are folders, as a submodule is.
fn entries_within_limits(sources: &[PathBuf]) -> Option<Vec<DirEntry>> {
    let mut entries = Vec::new();
    let mut bytes = 0;
    for entry in sources
        .iter()
        .flat_map(|source| disk::walk_outside_git(source).flatten())
    {
        bytes += entry.metadata().map_or(0, |found| found.len());
        entries.push(entry);
        if entries.len() > MAX_FILES || bytes > MAX_BYTES {
            return None;
        }
    }
    Some(entries)
}

fn copy_all(
    entries: &[DirEntry],
    from: &Path,
    to: &Path,
    interrupt: &CancellationToken,
) -> Result<()> {
    for entry in entries {
        disk::check(interrupt)?;
        let target = to.join(entry.path().strip_prefix(from)?);
        let kind = entry.path().symlink_metadata()?.file_type();
        if kind.is_dir() {
            fs::create_dir_all(target)?;
        } else if kind.is_file() || kind.is_symlink() {
            fs::create_dir_all(target.parent().unwrap_or(to))?;
            disk::copy(entry.path(), &target, interrupt)?;
        }
    }
    Ok(())
}
