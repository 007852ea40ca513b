//! The set of files that git looks after, as a tree.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

/// What git looks after in one folder, by name. A file has no entries.
#[derive(Default)]
pub struct Tracked(HashMap<OsString, Tracked>);

impl Tracked {
    pub fn insert(&mut self, file: &Path) {
        let mut folder = self;
        for name in file {
            folder = folder.0.entry(name.into()).or_default();
        }
    }

    /// Whether git looks after `path`, or anything in it.
    pub fn has(&self, path: &Path) -> bool {
        let entry = path
            .iter()
            .try_fold(self, |folder, name| folder.0.get(name));
        entry.is_some()
    }

    /// The entry `name`, if git knows it as the same kind of thing that is on disk.
    pub fn get(&self, name: &OsStr, is_folder: bool) -> Option<&Self> {
        let entry = self.0.get(name)?;
        let is_tracked_folder = !entry.0.is_empty();
        (is_tracked_folder == is_folder).then_some(entry)
    }
}
