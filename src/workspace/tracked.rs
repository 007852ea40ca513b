//! The set of files that git looks after, as a tree.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

/// What git looks after in one folder. A file has nothing in it. It is cheap to clone.
///
/// A submodule is left out: its files are dependencies, and git would not notice a link in its place.
#[derive(Clone, Default)]
pub struct Tracked(Option<Arc<Folder>>);

#[derive(Default)]
pub(super) struct Folder {
    pub tree: String,
    pub entries: HashMap<OsString, Tracked>,
    /// The ids of the `.gitattributes` files in it and below it.
    pub attributes: Vec<String>,
}

impl Tracked {
    pub(super) fn new(folder: Folder) -> Self {
        let has_files = !folder.entries.is_empty();
        Self(has_files.then(|| Arc::new(folder)))
    }

    /// Whether git looks after `path`, or anything in it.
    pub fn has(&self, path: &Path) -> bool {
        path.iter().try_fold(self, Self::entry).is_some()
    }

    /// The entry `name`, if git knows it as the same kind of thing that is on disk.
    pub fn get(&self, name: &OsStr, is_folder: bool) -> Option<&Self> {
        let entry = self.entry(name)?;
        (entry.0.is_some() == is_folder).then_some(entry)
    }

    /// The id of the folder's tree. `None` if git looks after nothing in it.
    pub fn tree(&self) -> Option<&str> {
        Some(&self.0.as_ref()?.tree)
    }

    /// The ids of all its `.gitattributes` files.
    pub fn attributes(&self) -> &[String] {
        self.0.as_ref().map_or(&[], |folder| &folder.attributes)
    }

    fn entry(&self, name: &OsStr) -> Option<&Self> {
        self.0.as_ref()?.entries.get(name)
    }

    /// The set that holds just the file at `path`.
    #[cfg(test)]
    pub fn of_one_file(path: &str) -> Self {
        path.rsplit('/').fold(Self::default(), |inner, name| {
            Self::new(Folder {
                tree: path.to_owned(),
                entries: [(name.into(), inner)].into(),
                attributes: Vec::new(),
            })
        })
    }
}
