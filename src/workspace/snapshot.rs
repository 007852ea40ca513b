//! Remembers the files that git does not track, and puts them back exactly.
//!
//! Dependencies and caches live there. Earlier steps of a workflow may have installed them, so they cannot be made
//! again; and an agent may have patched them, so they cannot be trusted as they stand.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::disk;
use super::tracked::Tracked;
use crate::sandbox::Account;

/// A copy of the untracked files under one folder.
pub struct Snapshot {
    location: Location,
    top: Saved,
}

/// Which files to save.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    All,
    /// Those in these folders, which are relative to the snapshot's root.
    Folders(&'a [&'a str]),
}

impl Part<'_> {
    /// Whether `path` lies in this part, or on the way to it.
    fn touches(self, path: &Path) -> bool {
        match self {
            Self::All => true,
            Self::Folders(folders) => folders
                .iter()
                .any(|folder| path.starts_with(folder) || Path::new(folder).starts_with(path)),
        }
    }
}

impl Snapshot {
    /// A snapshot of `root` that holds nothing yet, and will keep its copies in the new folder `backup`.
    pub fn empty(root: &Path, backup: PathBuf, account: Option<Account>) -> Self {
        let location = Location {
            root: root.to_owned(),
            backup,
            account,
            has_git: root.join(".git").exists(),
        };
        Self {
            location,
            top: Saved::default(),
        }
    }

    /// Saves `part` as it is now, without `.git` and what is `tracked`.
    pub fn save(
        &mut self,
        part: Part,
        tracked: &Tracked,
        interrupt: &CancellationToken,
    ) -> Result<()> {
        let walk = Walk {
            location: &self.location,
            interrupt,
        };
        walk.save(Path::new(""), &mut self.top, tracked, part)
    }

    /// Removes what is neither saved nor `tracked`, and brings back what was changed or removed.
    pub fn restore(&mut self, tracked: &Tracked, interrupt: &CancellationToken) -> Result<()> {
        let walk = Walk {
            location: &self.location,
            interrupt,
        };
        walk.restore(Path::new(""), &mut self.top, tracked)
    }

    /// Whether the untracked file or folder at `path` is saved.
    pub fn holds(&self, path: &Path) -> bool {
        path.iter()
            .try_fold(&self.top, |folder, name| folder.entries.get(name))
            .is_some_and(|saved| saved.stamp.is_some())
    }
}

struct Location {
    root: PathBuf,
    backup: PathBuf,
    /// Who gets the files that are brought back.
    account: Option<Account>,
    /// Whether `root` is a checkout, whose `.git` is looked after elsewhere.
    has_git: bool,
}

/// A saved file or folder.
#[derive(Default)]
struct Saved {
    /// `None` for a folder that git looks after.
    stamp: Option<Stamp>,
    entries: HashMap<OsString, Saved>,
}

/// What tells whether a file or folder is still as it was saved.
#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    /// A folder's times and size follow its entries, which have stamps of their own.
    Folder { mode: u32 },
    File {
        mode: u32,
        inode: u64,
        size: u64,
        /// In seconds and nanoseconds. No process can set it.
        change_time: (i64, i64),
    },
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let mode = metadata.mode();
        if metadata.is_dir() {
            return Self::Folder { mode };
        }
        Self::File {
            mode,
            inode: metadata.ino(),
            size: metadata.len(),
            change_time: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// One pass over a snapshot's files. Its paths are relative to the root.
struct Walk<'a> {
    location: &'a Location,
    interrupt: &'a CancellationToken,
}

impl Walk<'_> {
    fn entries(&self, folder: &Path) -> io::Result<Vec<DirEntry>> {
        let listing = fs::read_dir(self.location.root.join(folder))?;
        let mut entries = listing.collect::<io::Result<Vec<_>>>()?;
        if self.location.has_git && folder.as_os_str().is_empty() {
            entries.retain(|entry| entry.file_name() != ".git");
        }
        Ok(entries)
    }

    fn save(&self, folder: &Path, saved: &mut Saved, tracked: &Tracked, part: Part) -> Result<()> {
        fs::create_dir_all(self.location.backup.join(folder))?;
        let nothing = Tracked::default();
        let mut present = HashSet::new();
        for entry in self.entries(folder)? {
            disk::check(self.interrupt)?;
            let name = entry.file_name();
            let path = folder.join(&name);
            if !part.touches(&path) {
                continue;
            }
            let kind = entry.file_type()?;
            let tracked = tracked.get(&name, kind.is_dir());
            if kind.is_dir() {
                // It may have been a file when it was last saved.
                let _ = fs::remove_file(self.location.backup.join(&path));
                let child = saved.entries.entry(name.clone()).or_default();
                child.stamp = match tracked {
                    Some(_) => None,
                    None => Some(Stamp::of(&entry.metadata()?)),
                };
                self.save(&path, child, tracked.unwrap_or(&nothing), part)?;
                present.insert(name);
            } else if tracked.is_none() && (kind.is_file() || kind.is_symlink()) {
                self.save_file(&path, &entry, saved)
                    .with_context(|| format!("cannot save {}", path.display()))?;
                present.insert(name);
            }
        }
        saved
            .entries
            .retain(|name, _| present.contains(name) || !part.touches(&folder.join(name)));
        Ok(())
    }

    fn save_file(&self, path: &Path, entry: &DirEntry, parent: &mut Saved) -> Result<()> {
        let stamp = Some(Stamp::of(&entry.metadata()?));
        let name = entry.file_name();
        // It is taken out meanwhile, so that half a copy never counts as saved.
        let earlier = parent.entries.remove(&name);
        if earlier.is_none_or(|earlier| earlier.stamp != stamp) {
            let backup = self.location.backup.join(path);
            let _ = disk::remove(&backup);
            disk::copy(&entry.path(), &backup, self.interrupt)?;
        }
        let entries = HashMap::new();
        parent.entries.insert(name, Saved { stamp, entries });
        Ok(())
    }

    /// Restores one folder. It goes only into real folders, never through a link that now has a folder's name.
    fn restore(&self, folder: &Path, saved: &mut Saved, tracked: &Tracked) -> Result<()> {
        let nothing = Tracked::default();
        let mut in_place = HashSet::new();
        for entry in self.entries(folder)? {
            disk::check(self.interrupt)?;
            let name = entry.file_name();
            let is_folder = entry.file_type()?.is_dir();
            let tracked = tracked.get(&name, is_folder);
            let mut unsaved = Saved::default();
            let child = saved.entries.get_mut(&name).unwrap_or(&mut unsaved);
            if tracked.is_none() && child.stamp != Some(Stamp::of(&entry.metadata()?)) {
                disk::remove_until(&entry.path(), self.interrupt)
                    .with_context(|| format!("cannot remove {}", folder.join(name).display()))?;
                continue;
            }
            if is_folder {
                if tracked.is_some() {
                    reopen(&entry)?;
                }
                self.restore(&folder.join(&name), child, tracked.unwrap_or(&nothing))?;
            }
            in_place.insert(name);
        }
        for (name, child) in &mut saved.entries {
            if !in_place.contains(name) {
                let path = folder.join(name);
                self.bring_back(&path, child)
                    .with_context(|| format!("cannot restore {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn bring_back(&self, path: &Path, saved: &mut Saved) -> Result<()> {
        disk::check(self.interrupt)?;
        let target = self.location.root.join(path);
        let account = self.location.account.as_ref();
        match saved.stamp {
            None => {}
            Some(Stamp::Folder { mode }) => {
                fs::create_dir(&target)?;
                Account::give(account, &target)?;
                self.restore(path, saved, &Tracked::default())?;
                // Last, since a folder may be read-only, as those of Go's module cache are.
                fs::set_permissions(target, Permissions::from_mode(mode))?;
            }
            Some(Stamp::File { .. }) => {
                disk::copy(&self.location.backup.join(path), &target, self.interrupt)?;
                Account::give(account, &target)?;
                saved.stamp = Some(Stamp::of(&target.symlink_metadata()?));
            }
        }
        Ok(())
    }
}

/// Opens a tracked folder to its owner. Git does not look after its mode, and a closed one would hide its tests.
fn reopen(folder: &DirEntry) -> io::Result<()> {
    let mode = folder.metadata()?.mode();
    if mode & 0o700 != 0o700 {
        fs::set_permissions(folder.path(), Permissions::from_mode(mode | 0o700))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::unix::fs::symlink;

    use super::*;

    fn with_dependency() -> (tempfile::TempDir, PathBuf, Snapshot) {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().join("root");
        fs::create_dir_all(root.join("deps")).unwrap();
        fs::write(root.join("deps/lib"), "honest").unwrap();
        let mut snapshot = Snapshot::empty(&root, temp.path().join("backup"), None);
        let interrupt = CancellationToken::new();
        snapshot
            .save(Part::All, &Tracked::default(), &interrupt)
            .unwrap();
        (temp, root, snapshot)
    }

    #[test]
    fn a_patch_that_keeps_size_and_time_is_undone_and_additions_go() {
        let (_temp, root, mut snapshot) = with_dependency();
        let time = root
            .join("deps/lib")
            .metadata()
            .unwrap()
            .modified()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20)); // one tick of the file system's clock
        fs::write(root.join("deps/lib"), "forged").unwrap();
        File::open(root.join("deps/lib"))
            .unwrap()
            .set_modified(time)
            .unwrap();
        fs::create_dir_all(root.join("deps/extra/deep")).unwrap();
        snapshot
            .restore(&Tracked::default(), &CancellationToken::new())
            .unwrap();
        assert_eq!(fs::read_to_string(root.join("deps/lib")).unwrap(), "honest");
        assert!(!root.join("deps/extra").exists());
    }

    #[test]
    fn nothing_is_restored_through_a_tracked_link() {
        let (temp, root, mut snapshot) = with_dependency();
        fs::remove_dir_all(root.join("deps")).unwrap();
        symlink(temp.path(), root.join("deps")).unwrap();
        let mut tracked = Tracked::default();
        tracked.insert(Path::new("deps"));
        snapshot
            .restore(&tracked, &CancellationToken::new())
            .unwrap();
        assert!(!temp.path().join("lib").exists());
    }

    #[test]
    fn an_interrupted_save_or_restore_leaves_the_snapshot_usable() {
        let (_temp, root, mut snapshot) = with_dependency();
        let nothing = Tracked::default();
        let cancelled = CancellationToken::new();
        cancelled.cancel();
        assert!(
            snapshot
                .save(Part::Folders(&["deps"]), &nothing, &cancelled)
                .is_err()
        );
        fs::remove_file(root.join("deps/lib")).unwrap();
        assert!(snapshot.restore(&nothing, &cancelled).is_err());
        snapshot
            .restore(&nothing, &CancellationToken::new())
            .unwrap();
        assert_eq!(fs::read_to_string(root.join("deps/lib")).unwrap(), "honest");
    }
}
