//! Finds what has changed in a folder, and puts a snapshot back there.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::saved::{Saved, SavedFile, Snapshot};
use crate::ids::TreeId;
use crate::sandbox::Account;
use crate::workspace::disk;
use crate::workspace::stamps::{self, Stamp, StampedFile, Stamps};
use crate::workspace::tracked::Tracked;

/// What a folder was made to hold.
struct Contents {
    /// The entries of its snapshot, unless there are none. They are only compared, and must not keep copies in use.
    saved: Option<Weak<HashMap<OsString, Saved>>>,
    tracked: Tracked,
}

impl Contents {
    fn new(snapshot: &Snapshot, tracked: &Tracked) -> Self {
        let has_entries = !snapshot.entries.is_empty();
        Self {
            saved: has_entries.then(|| Arc::downgrade(&snapshot.entries)),
            tracked: tracked.clone(),
        }
    }

    fn is(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|side| side.saved.as_ref().map(Weak::as_ptr));
        ours == theirs && self.tracked.tree() == other.tracked.tree()
    }
}

type FolderStamps = Stamps<Contents>;

/// What is known to be as it was after the last restore. It holds until a job runs.
#[derive(Default)]
pub struct Survey {
    stamps: Option<FolderStamps>,
    /// The tree that was checked out then, if not one of its files has been touched.
    pub intact_tree: Option<TreeId>,
}

/// A folder of which snapshots are taken.
pub struct Place {
    root: PathBuf,
    /// Who gets the files that are brought back.
    account: Option<Account>,
    /// Whether `root` is a checkout, whose `.git` is looked after elsewhere.
    has_git: bool,
    /// How the last restore left it.
    stamps: Option<FolderStamps>,
}

impl Place {
    pub fn new(root: &Path, account: Option<&Account>) -> Self {
        Self {
            root: root.to_owned(),
            account: account.cloned(),
            has_git: root.join(".git").exists(),
            stamps: None,
        }
    }

    /// Finds what has changed since the last restore.
    pub fn survey(&mut self, interrupt: &CancellationToken) -> Result<Survey> {
        let Some(mut stamps) = self.stamps.take() else {
            return Ok(Survey::default());
        };
        let are_tracked_intact = stamps.look(&self.root, interrupt)?;
        let tree = stamps.contents.tracked.tree();
        Ok(Survey {
            intact_tree: (tree.filter(|_| are_tracked_intact)).map(|id| TreeId(id.into())),
            stamps: Some(stamps),
        })
    }

    /// Removes what is neither in `snapshot` nor `tracked`, and brings back what was changed or removed. The tracked
    /// files have to be in place. It skips each folder that `survey` found as it should be.
    pub fn restore(
        &mut self,
        snapshot: &Snapshot,
        tracked: &Tracked,
        survey: Survey,
        interrupt: &CancellationToken,
    ) -> Result<()> {
        let restoring = Restoring {
            place: self,
            interrupt,
        };
        let stamps = restoring.restore(Path::new(""), snapshot, tracked, survey.stamps)?;
        // The top itself is listed every time.
        let is_trusted = stamps.is_empty() || stamps::wait_for_tick(&self.root);
        self.stamps = is_trusted.then_some(stamps);
        Ok(())
    }

    /// Has `touch` give each of `paths` a new time, which then does not count as a change.
    pub fn touch(&mut self, paths: &[PathBuf], touch: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let mut stamps = self.stamps.take();
        for path in paths {
            let file = self.root.join(path);
            let before = Stamp::at(&file);
            touch(path)?;
            if let (Some(stamps), Ok(before), Ok(after)) = (&mut stamps, before, Stamp::at(&file)) {
                stamps.renew(path, before, after);
            }
        }
        self.stamps = stamps.filter(|_| paths.is_empty() || stamps::wait_for_tick(&self.root));
        Ok(())
    }

    /// The folders at or below `tops` in which nothing has changed since the last restore.
    pub fn intact_folders(&self, tops: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        match &self.stamps {
            Some(stamps) => stamps.intact_folders(&self.root, tops),
            None => Ok(HashSet::new()),
        }
    }

    pub(super) fn entries(&self, folder: &Path) -> io::Result<Vec<DirEntry>> {
        let listing = fs::read_dir(self.root.join(folder))?;
        let mut entries = listing.collect::<io::Result<Vec<_>>>()?;
        if self.has_git && folder.as_os_str().is_empty() {
            entries.retain(|entry| entry.file_name() != ".git");
        }
        Ok(entries)
    }
}

/// The putting back of one snapshot. Its paths are relative to the place's root.
struct Restoring<'a> {
    place: &'a Place,
    interrupt: &'a CancellationToken,
}

impl Restoring<'_> {
    /// Restores one folder, and stamps it. It goes only into real folders, never through a link that now has a
    /// folder's name.
    fn restore(
        &self,
        folder: &Path,
        snapshot: &Snapshot,
        tracked: &Tracked,
        earlier: Option<FolderStamps>,
    ) -> Result<FolderStamps> {
        let contents = Contents::new(snapshot, tracked);
        let mut earlier = earlier.map(|stamps| stamps.folders).unwrap_or_default();
        let mut files = Vec::new();
        let mut folders = HashMap::new();
        let mut in_place = HashSet::new();
        for entry in self.place.entries(folder)? {
            disk::check(self.interrupt)?;
            let name = entry.file_name();
            let metadata = entry.metadata()?;
            let tracked = tracked.get(&name, metadata.is_dir());
            let saved = snapshot.entries.get(&name);
            if tracked.is_none() && !saved.is_some_and(|saved| saved.is_in_place(&metadata)) {
                disk::remove_until(&entry.path(), self.interrupt)
                    .with_context(|| format!("cannot remove {}", folder.join(name).display()))?;
                continue;
            }
            if metadata.is_dir() {
                let path = folder.join(&name);
                let stamps = self.enter(&path, &metadata, saved, tracked, earlier.remove(&name))?;
                folders.insert(name.clone(), stamps);
            } else {
                let stamp = Stamp::of(&metadata);
                files.push(StampedFile::new(&name, stamp, tracked.is_some()));
            }
            in_place.insert(name);
        }
        for (name, saved) in snapshot.entries.iter() {
            if in_place.contains(name) {
                continue;
            }
            let path = folder.join(name);
            let failure = || format!("cannot restore {}", path.display());
            match saved {
                Saved::File(file) => {
                    let stamp = self.bring_file_back(&path, file).with_context(failure)?;
                    files.push(StampedFile::new(name, stamp, false));
                }
                Saved::Folder(inner) => {
                    let stamps = self.bring_folder_back(&path, inner).with_context(failure)?;
                    folders.extend(stamps.map(|stamps| (name.clone(), stamps)));
                }
            }
        }
        let own = Stamp::at(&self.place.root.join(folder))?;
        Ok(Stamps::new(contents, own, files, folders))
    }

    /// Restores a folder that may stay, unless it holds just what it should already.
    fn enter(
        &self,
        path: &Path,
        metadata: &Metadata,
        saved: Option<&Saved>,
        tracked: Option<&Tracked>,
        earlier: Option<FolderStamps>,
    ) -> Result<FolderStamps> {
        let snapshot = match saved {
            Some(Saved::Folder(snapshot)) => snapshot,
            _ => &Snapshot::default(),
        };
        if tracked.is_some() {
            reopen(&self.place.root.join(path), metadata.mode())?;
        }
        let tracked = tracked.cloned().unwrap_or_default();
        match earlier {
            Some(stamps)
                if stamps.is_intact()
                    && stamps.own == Stamp::of(metadata)
                    && stamps.contents.is(&Contents::new(snapshot, &tracked)) =>
            {
                Ok(stamps)
            }
            _ => self.restore(path, snapshot, &tracked, earlier),
        }
    }

    fn bring_file_back(&self, path: &Path, file: &SavedFile) -> Result<Stamp> {
        disk::check(self.interrupt)?;
        let target = self.place.root.join(path);
        disk::copy(&file.backup.join(path), &target, self.interrupt)?;
        Account::give(self.place.account.as_ref(), &target)?;
        file.set_stamp(Stamp::at(&target)?);
        Ok(file.stamp())
    }

    /// `None` for a folder that git looked after, which does not come back.
    fn bring_folder_back(&self, path: &Path, folder: &Snapshot) -> Result<Option<FolderStamps>> {
        disk::check(self.interrupt)?;
        let Some(mode) = folder.mode else {
            return Ok(None);
        };
        let target = self.place.root.join(path);
        fs::create_dir(&target)?;
        Account::give(self.place.account.as_ref(), &target)?;
        let mut stamps = self.restore(path, folder, &Tracked::default(), None)?;
        // Last, since a folder may be read-only, as those of Go's module cache are.
        fs::set_permissions(&target, Permissions::from_mode(mode))?;
        stamps.own = Stamp::at(&target)?;
        Ok(Some(stamps))
    }
}

/// Opens a tracked folder to its owner. Git does not look after its mode, and a closed one would hide its tests.
fn reopen(folder: &Path, mode: u32) -> io::Result<()> {
    if mode & 0o700 != 0o700 {
        fs::set_permissions(folder, Permissions::from_mode(mode | 0o700))?;
    }
    Ok(())
}
