//! Knows caches and virtual environments by what they hold, whatever they are named.

use std::path::{Path, PathBuf};

use super::tracked::Tracked;

/// A folder with this file declares itself a cache, as Cargo's `target` does.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";
/// What marks a virtual environment of Python's, and one of Conda's.
const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta/history"];
/// An environment's own entries, for one that was made in a folder of the repository's.
const ENVIRONMENT_PARTS: [&str; 7] = [
    "pyvenv.cfg",
    "conda-meta",
    "bin",
    "include",
    "lib",
    "lib64",
    "share",
];

/// The folders that one of the `new` files tags as a cache.
pub fn caches(new: &[PathBuf]) -> Vec<PathBuf> {
    let tags = new.iter().filter(|path| path.ends_with(CACHE_TAG));
    tags.filter_map(|tag| tag.parent())
        .filter(|folder| *folder != Path::new(""))
        .map(Path::to_owned)
        .collect()
}

/// The folders that one of the `new` files marks as an environment. A test's fixture may have the mark, but it has
/// no interpreter.
pub fn environments(root: &Path, new: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for mark in ENVIRONMENT_MARKS.map(Path::new) {
        let marks = new.iter().filter(|path| path.ends_with(mark));
        folders.extend(marks.filter_map(|path| path.ancestors().nth(mark.iter().count())));
    }
    folders.retain(|folder| {
        let interpreter = root.join(folder).join("bin/python");
        interpreter.symlink_metadata().is_ok()
    });
    folders.into_iter().map(Path::to_owned).collect()
}

/// What belongs to the environment in `folder`: all of it, unless the repository has files there too.
pub fn parts_of_environment(root: &Path, folder: &Path, tracked: &Tracked) -> Vec<PathBuf> {
    if !tracked.has(folder) {
        return vec![folder.to_owned()];
    }
    let parts = ENVIRONMENT_PARTS.into_iter().map(|part| folder.join(part));
    parts
        .filter(|part| !tracked.has(part) && root.join(part).symlink_metadata().is_ok())
        .collect()
}
