//! Remembers the files that git does not track, and puts them back exactly.
//!
//! Dependencies and caches live there. Earlier steps of a workflow may have installed them, so they cannot be made
//! again; and an agent may have patched them, so they cannot be trusted as they stand.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::sandbox::Account;

/// The paths that git looks after, relative to the root.
#[derive(Default)]
pub struct Tracked {
    files: HashSet<PathBuf>,
    folders: HashSet<PathBuf>,
}

impl Tracked {
    pub fn insert(&mut self, file: &Path) {
        for folder in file.ancestors().skip(1) {
            if self.folders.contains(folder) {
                break;
            }
            self.folders.insert(folder.to_owned());
        }
        self.files.insert(file.to_owned());
    }
}

/// The change time is part of it, and no process can set that.
#[derive(PartialEq)]
struct Stamp {
    mode: u32,
    /// A folder's times and size follow its entries, which have stamps of their own.
    content: Option<(u64, u64, i64, i64)>,
}

impl Stamp {
    fn of(it: &Metadata) -> Self {
        Self {
            mode: it.mode(),
            content: (!it.is_dir()).then(|| (it.ino(), it.len(), it.ctime(), it.ctime_nsec())),
        }
    }
}

pub struct Snapshot {
    root: PathBuf,
    backup: PathBuf,
    account: Option<Account>,
    /// Sorted, so that a folder comes before its entries.
    saved: BTreeMap<PathBuf, Stamp>,
}

impl Snapshot {
    /// Copies everything under `root` but `.git` and what is `tracked` into the new folder `backup`.
    pub fn take(root: &Path, backup: PathBuf, tracked: &Tracked, account: Option<Account>) -> Result<Self> {
        fs::create_dir_all(&backup)?;
        let mut snapshot = Self { root: root.to_owned(), backup, account, saved: BTreeMap::new() };
        snapshot.save(tracked, |_| true)?;
        Ok(snapshot)
    }

    /// Saves the folders `caches` anew, as they are now.
    pub fn update(&mut self, caches: &[&str], tracked: &Tracked) -> Result<()> {
        self.saved.retain(|path, _| !caches.iter().any(|cache| path.starts_with(cache)));
        self.save(tracked, |path| {
            caches.iter().any(|cache| path.starts_with(cache) || Path::new(cache).starts_with(path))
        })
    }

    fn save(&mut self, tracked: &Tracked, is_wanted: impl Fn(&Path) -> bool) -> Result<()> {
        let mut entries = walk(&self.root);
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let (path, kind) = (entry.path().strip_prefix(&self.root)?, entry.file_type());
            if !is_wanted(path) && kind.is_dir() {
                entries.skip_current_dir();
            }
            if !is_wanted(path) || tracked.files.contains(path) && !kind.is_dir() {
                continue;
            }
            let backup = self.backup.join(path);
            if kind.is_dir() {
                fs::create_dir_all(backup)?;
            } else if kind.is_file() || kind.is_symlink() {
                let _ = remove(&backup);
                copy(entry.path(), &backup).with_context(|| format!("cannot save {}", path.display()))?;
            } else {
                continue;
            }
            if !tracked.folders.contains(path) {
                self.saved.insert(path.to_owned(), Stamp::of(&entry.metadata()?));
            }
        }
        Ok(())
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.saved.contains_key(path)
    }

    /// Removes what is neither saved nor `tracked`, and brings back what was changed or removed.
    pub fn restore(&mut self, tracked: &Tracked) -> Result<()> {
        // Only real folders are written into, never a link that now has a folder's name.
        let mut folders = HashSet::from([PathBuf::new()]);
        let mut intact = HashSet::new();
        let mut entries = walk(&self.root);
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let (path, is_dir) = (entry.path().strip_prefix(&self.root)?, entry.file_type().is_dir());
            let is_tracked = if is_dir { &tracked.folders } else { &tracked.files }.contains(path);
            if is_tracked || self.saved.get(path) == Some(&Stamp::of(&entry.metadata()?)) {
                if is_dir { &mut folders } else { &mut intact }.insert(path.to_owned());
            } else {
                if is_dir {
                    entries.skip_current_dir();
                }
                remove(entry.path()).with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        let mut made = Vec::new();
        for (path, stamp) in &mut self.saved {
            let has_folder = path.parent().is_some_and(|parent| folders.contains(parent));
            if !has_folder || intact.contains(path) || folders.contains(path) {
                continue;
            }
            let target = self.root.join(path);
            if stamp.content.is_none() {
                fs::create_dir(&target)?;
                Account::give(self.account.as_ref(), &target)?;
                folders.insert(path.clone());
                made.push((target, stamp.mode));
            } else {
                copy(&self.backup.join(path), &target)
                    .with_context(|| format!("cannot restore {}", path.display()))?;
                Account::give(self.account.as_ref(), &target)?;
                *stamp = Stamp::of(&target.symlink_metadata()?);
            }
        }
        // Last, since a folder may be read-only, as those of Go's module cache are.
        for (folder, mode) in made {
            fs::set_permissions(folder, Permissions::from_mode(mode))?;
        }
        Ok(())
    }
}

fn walk(
    root: &Path,
) -> walkdir::FilterEntry<walkdir::IntoIter, impl FnMut(&walkdir::DirEntry) -> bool + use<>> {
    WalkDir::new(root)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| entry.depth() > 1 || entry.file_name() != ".git")
}

/// Keeps the modification time, which build tools go by.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let original = from.symlink_metadata()?;
    if original.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    let mut copy = File::create_new(to)?;
    io::copy(&mut File::open(from)?, &mut copy)?;
    copy.set_permissions(Permissions::from_mode(original.mode() & 0o777))?;
    copy.set_modified(original.modified()?)
}

/// Removes a file, a link or a whole folder, read-only or not.
pub fn remove(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        return fs::remove_file(path);
    }
    for folder in WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        fs::set_permissions(folder.path(), Permissions::from_mode(0o700))?;
    }
    fs::remove_dir_all(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_dependency() -> (tempfile::TempDir, PathBuf, Snapshot) {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().join("root");
        fs::create_dir_all(root.join("deps")).unwrap();
        fs::write(root.join("deps/lib"), "honest").unwrap();
        let snapshot = Snapshot::take(&root, temp.path().join("backup"), &Tracked::default(), None).unwrap();
        (temp, root, snapshot)
    }

    #[test]
    fn a_patch_that_keeps_size_and_time_is_undone_and_additions_go() {
        let (_temp, root, mut snapshot) = with_dependency();
        let time = root.join("deps/lib").metadata().unwrap().modified().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20)); // one tick of the file system's clock
        fs::write(root.join("deps/lib"), "forged").unwrap();
        File::open(root.join("deps/lib")).unwrap().set_modified(time).unwrap();
        fs::create_dir_all(root.join("deps/extra/deep")).unwrap();
        snapshot.restore(&Tracked::default()).unwrap();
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
        snapshot.restore(&tracked).unwrap();
        assert!(!temp.path().join("lib").exists());
    }
}
