//! Sees which files change while an agent works, whatever changes them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::{Repository, Workspace};

/// A file's inode, size and time of change, which no program can set. `None` if it is deleted.
type Stamp = Option<(u64, u64, SystemTime)>;

pub struct Watch {
    repository: Repository,
    root: PathBuf,
    /// A copy, since checkpoints use the real one meanwhile.
    index: PathBuf,
    /// The files that differed from the index when they were last reported.
    known: BTreeMap<String, Stamp>,
}

impl Workspace {
    pub async fn watch(&self) -> Result<Watch> {
        let (repository, index) = (
            self.repository.clone(),
            self.private_folder("watch")?.join("index"),
        );
        let original = repository.directory.join("index");
        fs::copy(&original, &index)?;
        // Git rereads the files that are not older than the index, and so sees an edit in the same instant.
        fs::File::options()
            .write(true)
            .open(&index)?
            .set_modified(original.metadata()?.modified()?)?;
        let mut watch = Watch {
            repository,
            root: self.root.clone(),
            index,
            known: BTreeMap::new(),
        };
        watch.known = watch.look().await?;
        Ok(watch)
    }
}

impl Watch {
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The files, other than ignored ones, that changed since they were last reported. Those that changed after
    /// `until`, or for which `is_wanted` does not hold, are left for the next call.
    pub async fn changes(
        &mut self,
        until: SystemTime,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let now = self.look().await?;
        let is_due = |path: &&String| {
            let is_later = now
                .get(*path)
                .copied()
                .flatten()
                .is_some_and(|(_, _, time)| time > until);
            now.get(*path) != self.known.get(*path) && !is_later && is_wanted(path)
        };
        let changed: BTreeSet<_> = now
            .keys()
            .chain(self.known.keys())
            .filter(is_due)
            .cloned()
            .collect();
        for path in &changed {
            match now.get(path) {
                Some(stamp) => self.known.insert(path.clone(), *stamp),
                None => self.known.remove(path),
            };
        }
        Ok(changed.into_iter().collect())
    }

    async fn look(&self) -> Result<BTreeMap<String, Stamp>> {
        let git = self.repository.git(&[
            "ls-files",
            "-z",
            "--modified",
            "--others",
            "--exclude-standard",
        ]);
        let paths = git
            .work_tree(&self.root)
            .env("GIT_INDEX_FILE", &self.index)
            .fields()
            .await?;
        let stamp = |it: fs::Metadata| {
            let time = Duration::new(it.ctime().unsigned_abs(), it.ctime_nsec() as u32);
            (it.ino(), it.len(), SystemTime::UNIX_EPOCH + time)
        };
        let entry = |path: &Vec<u8>| {
            let metadata = self.root.join(OsStr::from_bytes(path)).symlink_metadata();
            (
                String::from_utf8_lossy(path).into_owned(),
                metadata.ok().map(stamp),
            )
        };
        Ok(paths.iter().map(entry).collect())
    }
}
