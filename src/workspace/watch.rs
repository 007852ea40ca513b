//! Sees which files change while an agent works, whatever changes them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::work_tree::WorkTree;
use crate::change::path_text;

/// The state of a file that differs from the index.
#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    Deleted,
    Present {
        inode: u64,
        size: u64,
        /// No program can set it.
        change_time: SystemTime,
    },
}

impl Stamp {
    fn of(path: &Path) -> Self {
        let Ok(metadata) = path.symlink_metadata() else {
            return Self::Deleted;
        };
        let since_epoch = Duration::new(
            metadata.ctime().unsigned_abs(),
            metadata.ctime_nsec() as u32,
        );
        Self::Present {
            inode: metadata.ino(),
            size: metadata.len(),
            change_time: SystemTime::UNIX_EPOCH + since_epoch,
        }
    }

    fn is_after(self, time: SystemTime) -> bool {
        matches!(self, Self::Present { change_time, .. } if change_time > time)
    }
}

/// A watch on the files of a checkout, other than ignored ones.
pub struct Watch {
    work_tree: WorkTree,
    /// A copy of the index, since checkpoints use the real one meanwhile.
    index: PathBuf,
    /// The files that differed from the index when they were last reported.
    reported: BTreeMap<String, Stamp>,
}

impl Watch {
    /// Starts from the files as they are now. `folder` is one that jobs cannot write.
    pub(super) async fn start(work_tree: WorkTree, folder: &Path) -> Result<Self> {
        let original = work_tree.repository.directory.join("index");
        let index = folder.join("index");
        fs::copy(&original, &index)?;
        // Git rereads the files that are not older than the index, and so sees an edit in the same instant.
        let copy = File::options().write(true).open(&index)?;
        copy.set_modified(original.metadata()?.modified()?)?;
        let mut watch = Self {
            work_tree,
            index,
            reported: BTreeMap::new(),
        };
        watch.reported = watch.differing_files().await?;
        Ok(watch)
    }

    pub fn root(&self) -> &Path {
        &self.work_tree.root
    }

    /// The files that changed since they were last reported. Those that changed after `until`, or for which
    /// `is_wanted` does not hold, are left for the next call.
    pub async fn changes(
        &mut self,
        until: SystemTime,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let current = self.differing_files().await?;
        let paths: BTreeSet<_> = current
            .keys()
            .chain(self.reported.keys())
            .cloned()
            .collect();
        let mut changed = Vec::new();
        for path in paths {
            let stamp = current.get(&path);
            let is_too_recent = stamp.is_some_and(|stamp| stamp.is_after(until));
            if stamp == self.reported.get(&path) || is_too_recent || !is_wanted(&path) {
                continue;
            }
            match stamp {
                Some(stamp) => self.reported.insert(path.clone(), *stamp),
                None => self.reported.remove(&path),
            };
            changed.push(path);
        }
        Ok(changed)
    }

    async fn differing_files(&self) -> Result<BTreeMap<String, Stamp>> {
        let git = self.work_tree.git(&[
            "ls-files",
            "-z",
            "--modified",
            "--others",
            "--exclude-standard",
        ]);
        let mut files = BTreeMap::new();
        for path in git.env("GIT_INDEX_FILE", &self.index).fields().await? {
            let stamp = Stamp::of(&self.root().join(OsStr::from_bytes(&path)));
            files.insert(path_text(&path), stamp);
        }
        Ok(files)
    }
}
