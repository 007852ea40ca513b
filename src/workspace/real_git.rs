//! Makes a borrowed checkout's real git directory safe to leave in the checkout.
//!
//! Its settings hold the job's token, and its hooks would run in later steps. Closing them by their modes would break
//! every `find .` and `tar c .`, so they are moved out. What stays is what jobs may read anyway.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use super::disk;
use super::layout::Format;
use super::submodules::MODULES;

/// The large folders that stay. All in one of them was written under the same umask.
const STORES: [&str; 2] = ["objects", "lfs"];
/// The other entries that stay, which Galley reads.
const DESCRIPTIONS: [&str; 5] = ["HEAD", "index", "info", "packed-refs", "shallow"];

/// What was done to the real git directories, until [`Self::put_back`].
pub struct RealGit {
    /// A folder that jobs cannot read. Each entry has its place in `moved` for a name there.
    store: PathBuf,
    moved: Vec<PathBuf>,
    changed_modes: Vec<(PathBuf, Permissions)>,
}

impl RealGit {
    pub fn new(store: PathBuf) -> Self {
        Self {
            store,
            moved: Vec::new(),
            changed_modes: Vec::new(),
        }
    }

    /// Leaves in the git directory `directory` only what holds no secret, and lets other users read that.
    pub fn strip(&mut self, directory: &Path) -> Result<()> {
        let mut private = DirBuilder::new();
        private.recursive(true).mode(0o700).create(&self.store)?;
        let format = Format::of(directory);
        for entry in fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()? {
            let name = entry.file_name();
            let path = entry.path();
            if STORES.iter().any(|store| name == *store) {
                if path.metadata()?.mode() & 0o007 != 0o005 {
                    self.show_all(&path)?;
                }
            } else if DESCRIPTIONS.iter().any(|kept| name == *kept) {
                self.show_all(&path)?;
            } else if name == MODULES {
                self.show(&path)?;
            } else {
                move_entry(&path, &self.stored(self.moved.len()))
                    .with_context(|| format!("cannot set {} aside", path.display()))?;
                self.moved.push(path);
            }
        }
        fs::write(directory.join("config"), format.description())?;
        self.show(directory)
    }

    pub fn put_back(&mut self) -> Result<()> {
        while let Some((path, permissions)) = self.changed_modes.pop() {
            fs::set_permissions(path, permissions)?;
        }
        while let Some(place) = self.moved.pop() {
            let _ = disk::remove(&place);
            move_entry(&self.stored(self.moved.len()), &place)?;
        }
        Ok(())
    }

    fn stored(&self, index: usize) -> PathBuf {
        self.store.join(index.to_string())
    }

    fn show_all(&mut self, top: &Path) -> Result<()> {
        for entry in WalkDir::new(top) {
            self.show(entry?.path())?;
        }
        Ok(())
    }

    /// Lets other users read `path`, and keeps them from writing it.
    fn show(&mut self, path: &Path) -> Result<()> {
        let metadata = path.symlink_metadata()?;
        let reading = if metadata.is_dir() { 0o005 } else { 0o004 };
        let mode = (metadata.mode() | reading) & !0o022;
        if !metadata.is_symlink() && mode != metadata.mode() {
            fs::set_permissions(path, Permissions::from_mode(mode))?;
            self.changed_modes
                .push((path.to_owned(), metadata.permissions()));
        }
        Ok(())
    }
}

/// Moves a file or a folder, also to another file system, with its modes and, for root, its owners.
fn move_entry(from: &Path, to: &Path) -> Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy_entry(from, to)?;
            disk::remove(from)
        }
        result => Ok(result?),
    }
}

fn copy_entry(from: &Path, to: &Path) -> Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_entry(&from.join(&name), &to.join(&name))?;
        }
        fs::set_permissions(to, metadata.permissions())?;
    } else if metadata.is_file() || metadata.is_symlink() {
        disk::copy(from, to, &CancellationToken::new())?;
    } else {
        return Ok(());
    }
    let _ = lchown(to, Some(metadata.uid()), Some(metadata.gid()));
    Ok(())
}
