//! What a snapshot holds.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::workspace::stamps::Stamp;

/// A copy of the untracked files in one folder, and below it. It never changes, and is cheap to clone.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// `None` for a folder that git looks after.
    pub(super) mode: Option<u32>,
    pub(super) entries: Arc<HashMap<OsString, Saved>>,
}

#[derive(Clone)]
pub(super) enum Saved {
    File(Arc<SavedFile>),
    Folder(Snapshot),
}

pub(super) struct SavedFile {
    /// The folder that holds the copy, under the file's own path.
    pub(super) backup: Arc<Path>,
    /// The stamp that a file with this content last had in its place.
    pub(super) stamp: Mutex<Stamp>,
}

impl Snapshot {
    /// Whether the untracked file or folder at `path` is saved.
    pub fn holds(&self, path: &Path) -> bool {
        let mut names = path.iter();
        let Some(name) = names.next() else {
            return self.mode.is_some();
        };
        match self.entries.get(name) {
            Some(Saved::Folder(folder)) => folder.holds(names.as_path()),
            Some(Saved::File(_)) => names.next().is_none(),
            None => false,
        }
    }

    pub fn holds_any_file(&self) -> bool {
        self.entries.values().any(|saved| match saved {
            Saved::File(_) => true,
            Saved::Folder(folder) => folder.holds_any_file(),
        })
    }

    /// This snapshot with the folder at `path` as `other` has it, if `other` has one.
    pub fn with_folder_of(&self, other: &Self, path: &Path) -> Self {
        let mut names = path.iter();
        let Some(name) = names.next() else {
            return other.clone();
        };
        let Some(Saved::Folder(theirs)) = other.entries.get(name) else {
            return self.clone();
        };
        let ours = match self.entries.get(name) {
            Some(Saved::Folder(ours)) => ours.clone(),
            _ => Self {
                mode: theirs.mode,
                entries: Arc::default(),
            },
        };
        let folder = ours.with_folder_of(theirs, names.as_path());
        let mut joined = self.clone();
        Arc::make_mut(&mut joined.entries).insert(name.into(), Saved::Folder(folder));
        joined
    }
}

impl Saved {
    /// Whether both are the very same copy.
    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(other)) => Arc::ptr_eq(one, other),
            (Self::Folder(one), Self::Folder(other)) => {
                one.mode == other.mode && Arc::ptr_eq(&one.entries, &other.entries)
            }
            _ => false,
        }
    }

    pub(super) fn is_in_place(&self, metadata: &Metadata) -> bool {
        match self {
            Self::File(file) => file.stamp() == Stamp::of(metadata),
            // A folder's times and size follow its entries, which have stamps of their own.
            Self::Folder(folder) => folder.mode == Some(metadata.mode()),
        }
    }
}

impl SavedFile {
    pub(super) fn stamp(&self) -> Stamp {
        *self.stamp.lock().expect("no holder panics")
    }

    pub(super) fn set_stamp(&self, stamp: Stamp) {
        *self.stamp.lock().expect("no holder panics") = stamp;
    }
}
