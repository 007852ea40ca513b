//! Remembers the files that git does not track, and puts them back exactly.
//!
//! Dependencies and caches live there. Earlier steps of a workflow may have installed them, so they cannot be made
//! again; and an agent may have patched them, so they cannot be trusted as they stand.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::sandbox::Account;

/// What git looks after in a folder. A file has no entries.
#[derive(Default)]
pub struct Tracked(HashMap<OsString, Tracked>);

impl Tracked {
    pub fn insert(&mut self, file: &Path) {
        file.iter().fold(self, |folder, name| {
            folder.0.entry(name.into()).or_default()
        });
    }

    fn get(&self, name: &OsStr, is_folder: bool) -> Option<&Self> {
        self.0.get(name).filter(|it| it.0.is_empty() != is_folder)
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
        let content = (!it.is_dir()).then(|| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        Self {
            mode: it.mode(),
            content,
        }
    }
}

#[derive(Default)]
struct Saved {
    /// `None` for a folder that git looks after.
    stamp: Option<Stamp>,
    entries: HashMap<OsString, Saved>,
    /// Whether the restore that is under way has found it in place.
    is_there: bool,
}

pub struct Snapshot {
    places: Places,
    top: Saved,
}

struct Places {
    root: PathBuf,
    backup: PathBuf,
    account: Option<Account>,
    /// Whether `root` is a checkout, whose `.git` is looked after elsewhere.
    has_git: bool,
}

impl Snapshot {
    /// Copies everything under `root` but `.git` and what is `tracked` into the new folder `backup`.
    pub fn take(
        root: &Path,
        backup: PathBuf,
        tracked: &Tracked,
        account: Option<Account>,
    ) -> Result<Self> {
        let places = Places {
            root: root.to_owned(),
            backup,
            account,
            has_git: root.join(".git").exists(),
        };
        let mut top = Saved::default();
        places.save(Path::new(""), &mut top, tracked, &|_| true)?;
        Ok(Self { places, top })
    }

    /// Saves the folders `caches` anew, as they are now.
    pub fn update(&mut self, caches: &[&str], tracked: &Tracked) -> Result<()> {
        let is_wanted = |path: &Path| {
            caches
                .iter()
                .any(|cache| path.starts_with(cache) || Path::new(cache).starts_with(path))
        };
        self.places
            .save(Path::new(""), &mut self.top, tracked, &is_wanted)
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.iter()
            .try_fold(&self.top, |folder, name| folder.entries.get(name))
            .is_some_and(|it| it.stamp.is_some())
    }

    /// Removes what is neither saved nor `tracked`, and brings back what was changed or removed.
    pub fn restore(&mut self, tracked: &Tracked) -> Result<()> {
        self.places.restore(Path::new(""), &mut self.top, tracked)
    }
}

impl Places {
    fn entries(&self, folder: &Path) -> io::Result<Vec<DirEntry>> {
        let is_git = |entry: &DirEntry| {
            self.has_git && folder.as_os_str().is_empty() && entry.file_name() == ".git"
        };
        fs::read_dir(self.root.join(folder))?
            .filter(|entry| !entry.as_ref().is_ok_and(is_git))
            .collect()
    }

    fn save(
        &self,
        folder: &Path,
        saved: &mut Saved,
        tracked: &Tracked,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        fs::create_dir_all(self.backup.join(folder))?;
        let mut earlier: HashMap<_, _> = saved
            .entries
            .extract_if(|name, _| is_wanted(&folder.join(name)))
            .collect();
        for entry in self.entries(folder)? {
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let (path, tracked) = (folder.join(&name), tracked.get(&name, kind.is_dir()));
            let is_untracked_file = tracked.is_none() && (kind.is_file() || kind.is_symlink());
            if !is_wanted(&path) || !(kind.is_dir() || is_untracked_file) {
                continue;
            }
            let mut child = earlier.remove(&name).unwrap_or_default();
            let stamp = Some(Stamp::of(&entry.metadata()?)).filter(|_| tracked.is_none());
            let backup = self.backup.join(&path);
            if kind.is_dir() {
                let _ = fs::remove_file(backup);
                self.save(
                    &path,
                    &mut child,
                    tracked.unwrap_or(&Tracked::default()),
                    is_wanted,
                )?;
            } else if stamp != child.stamp {
                let _ = remove(&backup);
                copy(&entry.path(), &backup)
                    .with_context(|| format!("cannot save {}", path.display()))?;
            }
            saved.entries.insert(name, Saved { stamp, ..child });
        }
        Ok(())
    }

    /// It goes only into real folders, never through a link that now has a folder's name.
    fn restore(&self, folder: &Path, saved: &mut Saved, tracked: &Tracked) -> Result<()> {
        for entry in self.entries(folder)? {
            let (name, is_folder, mut unsaved) = (
                entry.file_name(),
                entry.file_type()?.is_dir(),
                Saved::default(),
            );
            let (child, tracked) = (
                saved.entries.get_mut(&name).unwrap_or(&mut unsaved),
                tracked.get(&name, is_folder),
            );
            child.is_there =
                tracked.is_some() || child.stamp == Some(Stamp::of(&entry.metadata()?));
            if !child.is_there {
                remove(&entry.path())
                    .with_context(|| format!("cannot remove {}", folder.join(name).display()))?;
            } else if is_folder {
                // Git does not look after a folder's mode, and a closed one would hide its tests from both sides.
                let mode = entry.metadata()?.mode();
                if tracked.is_some() && mode & 0o700 != 0o700 {
                    fs::set_permissions(entry.path(), Permissions::from_mode(mode | 0o700))?;
                }
                self.restore(
                    &folder.join(name),
                    child,
                    tracked.unwrap_or(&Tracked::default()),
                )?;
            }
        }
        for (name, child) in &mut saved.entries {
            if !std::mem::take(&mut child.is_there) {
                let path = folder.join(name);
                self.bring_back(&path, child)
                    .with_context(|| format!("cannot restore {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn bring_back(&self, path: &Path, saved: &mut Saved) -> Result<()> {
        let target = self.root.join(path);
        match saved.stamp {
            None => {}
            Some(Stamp {
                mode,
                content: None,
            }) => {
                fs::create_dir(&target)?;
                Account::give(self.account.as_ref(), &target)?;
                self.restore(path, saved, &Tracked::default())?;
                // Last, since a folder may be read-only, as those of Go's module cache are.
                fs::set_permissions(target, Permissions::from_mode(mode))?;
            }
            Some(_) => {
                copy(&self.backup.join(path), &target)?;
                Account::give(self.account.as_ref(), &target)?;
                saved.stamp = Some(Stamp::of(&target.symlink_metadata()?));
            }
        }
        Ok(())
    }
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
    for folder in WalkDir::new(path)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_dir())
    {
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
        let snapshot =
            Snapshot::take(&root, temp.path().join("backup"), &Tracked::default(), None).unwrap();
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
