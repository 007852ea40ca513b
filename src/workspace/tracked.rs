//! The set of files that git looks after, as a tree.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What git looks after in one folder. A file has nothing in it. It is cheap to clone.
///
/// A submodule is no entry: its files are dependencies, and git would not notice a link in its place.
#[derive(Clone, Default)]
pub struct Tracked(Option<Arc<Folder>>);

#[derive(Default)]
pub(super) struct Folder {
    pub tree: String,
    pub entries: BTreeMap<OsString, Tracked>,
    /// The paths of the submodules in it and below it.
    pub submodules: Vec<PathBuf>,
    /// The ids of the `.gitattributes` files in it and below it.
    pub attributes: Vec<String>,
}

impl Tracked {
    pub(super) fn new(folder: Folder) -> Self {
        Self(Some(Arc::new(folder)))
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
        let folder = self.0.as_ref()?;
        (!folder.entries.is_empty()).then_some(&folder.tree)
    }

    /// The ids of all its `.gitattributes` files.
    pub fn attributes(&self) -> &[String] {
        self.0.as_ref().map_or(&[], |folder| &folder.attributes)
    }

    pub fn submodules(&self) -> &[PathBuf] {
        self.0.as_ref().map_or(&[], |folder| &folder.submodules)
    }

    /// Hands `each` the path of every file, after the `prefix`.
    pub fn each_file(&self, prefix: &mut Vec<u8>, each: &mut impl FnMut(&[u8])) {
        let length = prefix.len();
        for (name, entry) in self.0.iter().flat_map(|folder| &folder.entries) {
            prefix.extend_from_slice(name.as_bytes());
            if entry.0.is_some() {
                prefix.push(b'/');
                entry.each_file(prefix, each);
            } else {
                each(prefix);
            }
            prefix.truncate(length);
        }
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
                ..Folder::default()
            })
        })
    }
}
