//! What the sandbox has to know of a workspace.

use std::path::{Path, PathBuf};

pub const SYSTEM_TEMP: &str = "/tmp";
pub const SHARED_MEMORY: &str = "/dev/shm";

/// The folders that jobs work in.
pub struct Places<'a> {
    pub checkout: &'a Path,
    pub home: &'a Path,
    pub temp: &'a Path,
    /// The run's temporary folder. Jobs can read it, and only Galley can write it.
    pub scratch: &'a Path,
    /// The git objects that the checkout borrows.
    pub objects: Vec<PathBuf>,
    /// What jobs must not read, wherever it lies.
    pub withheld: Vec<PathBuf>,
}

#[cfg(test)]
impl<'a> Places<'a> {
    pub(super) fn all_at(folder: &'a Path) -> Self {
        Self {
            checkout: folder,
            home: folder,
            temp: folder,
            scratch: folder,
            objects: Vec::new(),
            withheld: Vec::new(),
        }
    }
}
