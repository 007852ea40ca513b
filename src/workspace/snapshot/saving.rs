//! Takes a snapshot, copying only what an earlier one lacks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::place::Place;
use super::saved::{Saved, SavedFile, Snapshot};
use crate::workspace::disk;
use crate::workspace::stamps::Stamp;
use crate::workspace::tracked::Tracked;

/// Which files to save.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    All,
    /// Those in these folders, which are relative to the place's root.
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

/// The taking of one snapshot. Its paths are relative to the place's root.
pub struct Saving<'a> {
    pub place: &'a Place,
    pub part: Part<'a>,
    /// A new folder for the copies. The snapshot holds a clone for as long as it needs one of them.
    pub backup: Arc<Path>,
    pub copies: &'a Copies,
    pub interrupt: &'a CancellationToken,
}

/// The copies that were made at one moment of files with several names, by device and inode. pnpm and uv link all that
/// they install to their stores, which would otherwise double the copying.
#[derive(Default)]
pub struct Copies(RefCell<HashMap<(u64, u64), PathBuf>>);

impl Copies {
    /// Copies `entry` to `copy`, or links that to the copy of another of its names. No copy is ever written to.
    fn make(&self, entry: &DirEntry, copy: &Path, interrupt: &CancellationToken) -> Result<()> {
        let metadata = entry.metadata()?;
        if metadata.is_file() && metadata.nlink() > 1 {
            let file = (metadata.dev(), metadata.ino());
            let other = self.0.borrow_mut().insert(file, copy.to_owned());
            if other.is_some_and(|other| fs::hard_link(other, copy).is_ok()) {
                return Ok(());
            }
        }
        disk::copy(&entry.path(), copy, interrupt)
    }
}

impl Saving<'_> {
    /// The part as it is now, without `.git` and what is `tracked`, and the rest as `earlier` has it.
    pub fn save(&self, earlier: &Snapshot, tracked: &Tracked) -> Result<Snapshot> {
        self.save_folder(Path::new(""), earlier, tracked)
    }

    fn save_folder(
        &self,
        folder: &Path,
        earlier: &Snapshot,
        tracked: &Tracked,
    ) -> Result<Snapshot> {
        let mut entries = HashMap::clone(&earlier.entries);
        entries.retain(|name, _| !self.part.touches(&folder.join(name)));
        for entry in self.place.entries(folder)? {
            disk::check(self.interrupt)?;
            let name = entry.file_name();
            let path = folder.join(&name);
            if self.part.touches(&path)
                && let Some(saved) =
                    self.save_entry(&path, &entry, earlier.entries.get(&name), tracked)?
            {
                entries.insert(name, saved);
            }
        }
        let is_unchanged = entries.len() == earlier.entries.len()
            && (entries.iter())
                .all(|(name, saved)| earlier.entries.get(name).is_some_and(|old| old.is(saved)));
        Ok(Snapshot {
            mode: None,
            entries: if is_unchanged {
                earlier.entries.clone()
            } else {
                Arc::new(entries)
            },
        })
    }

    fn save_entry(
        &self,
        path: &Path,
        entry: &DirEntry,
        earlier: Option<&Saved>,
        tracked_beside_it: &Tracked,
    ) -> Result<Option<Saved>> {
        let kind = entry.file_type()?;
        let tracked = tracked_beside_it.get(&entry.file_name(), kind.is_dir());
        if kind.is_dir() {
            let earlier = match earlier {
                Some(Saved::Folder(folder)) => folder,
                _ => &Snapshot::default(),
            };
            let mut folder =
                self.save_folder(path, earlier, tracked.unwrap_or(&Tracked::default()))?;
            if tracked.is_none() {
                folder.mode = Some(entry.metadata()?.mode());
            }
            return Ok(Some(Saved::Folder(folder)));
        }
        if tracked.is_some() || !(kind.is_file() || kind.is_symlink()) {
            return Ok(None);
        }
        let file = self.save_file(path, entry, earlier);
        let file = file.with_context(|| format!("cannot save {}", path.display()))?;
        Ok(Some(Saved::File(file)))
    }

    fn save_file(
        &self,
        path: &Path,
        entry: &DirEntry,
        earlier: Option<&Saved>,
    ) -> Result<Arc<SavedFile>> {
        let stamp = Stamp::of(&entry.metadata()?);
        if let Some(Saved::File(earlier)) = earlier {
            let known = earlier.stamp();
            // `npm ci` writes every package anew, and nearly all of them as they were.
            let may_be_alike = known.mode == stamp.mode && known.size == stamp.size;
            if known == stamp
                || (may_be_alike
                    && disk::have_same_content(&entry.path(), &earlier.backup.join(path))?)
            {
                earlier.set_stamp(stamp);
                return Ok(earlier.clone());
            }
        }
        let copy = self.backup.join(path);
        fs::create_dir_all(copy.parent().unwrap_or(&self.backup))?;
        self.copies.make(entry, &copy, self.interrupt)?;
        Ok(Arc::new(SavedFile {
            backup: self.backup.clone(),
            stamp: Mutex::new(stamp),
        }))
    }
}
