//! A run's temporary folder, and the removal of those that killed runs have left.
//!
//! A run holds a lock on a file in its folder, which the kernel releases however the run ends. So a folder whose lock
//! is free is a dead run's. One without that file is none of Galley's, or was kept on purpose.

use std::cell::Cell;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::unistd::{AccessFlags, Uid, access};
use tokio_util::sync::CancellationToken;

use super::{acl, disk};
use crate::sandbox::{Account, RESERVE_BYTES};

const PREFIX: &str = "galley-";
const LOCK: &str = ".galley-scratch.lock";
/// How long a run that was told to stop waits for its folder to be removed. A later run removes the rest.
const HURRIED_REMOVAL: Duration = Duration::from_secs(2);
/// With less than this left, a file system counts as full.
const MIN_FREE_BYTES: u64 = 4 * RESERVE_BYTES;
const MIN_FREE_FILES: u64 = 1000;

/// A temporary folder that is removed when this is dropped, even if parts of it are read-only.
pub struct Scratch {
    path: PathBuf,
    /// Cancelled when the run has to stop.
    interrupt: Cell<CancellationToken>,
    /// The names of the entries that outlive the run.
    kept: Cell<&'static [&'static str]>,
    /// The thread that removes the folders of dead runs.
    sweeper: Option<JoinHandle<()>>,
    _lock: File,
}

impl Scratch {
    /// Makes the folder. If jobs run as `account`, they can enter it but not list it.
    pub fn create(account: Option<&Account>) -> Result<Self> {
        Self::create_in(&parent_folder(), account).context("cannot make a temporary folder")
    }

    fn create_in(parent: &Path, account: Option<&Account>) -> Result<Self> {
        let parent = parent.canonicalize()?;
        let sweeper = thread::spawn({
            let parent = parent.clone();
            move || remove_dead(&parent)
        });
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700));
        let folder = builder.tempdir_in(parent)?;
        acl::remove_all(folder.path());
        if account.is_some() {
            fs::set_permissions(&folder, Permissions::from_mode(0o711))?;
        }
        // It gets its name only when it is locked. Where there are no locks, it is never swept.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        let lock = match lock.as_file().try_lock() {
            Ok(()) => lock.persist(folder.path().join(LOCK))?,
            Err(_) => lock.into_file(),
        };
        Ok(Self {
            path: folder.keep(),
            interrupt: Cell::default(),
            kept: Cell::default(),
            sweeper: Some(sweeper),
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lets `interrupt` cut the wait for the final removal short.
    pub fn hurry_on(&self, interrupt: CancellationToken) {
        self.interrupt.set(interrupt);
    }

    /// Lets the entries with these names outlive the run. That takes no space, since the disk may be full.
    pub fn keep(&self, names: &'static [&'static str]) {
        self.kept.set(names);
        let _ = fs::remove_file(self.path.join(LOCK));
    }

    /// A new folder that only Galley can enter.
    pub fn private_folder(&self, name: &str) -> Result<PathBuf> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(name)
            .permissions(Permissions::from_mode(0o700));
        Ok(builder.tempdir_in(&self.path)?.keep())
    }

    pub fn is_nearly_full(&self) -> bool {
        rustix::fs::statvfs(&self.path).is_ok_and(|disk| {
            // Some file systems do not count their files.
            let lacks_files = disk.f_files > 0 && disk.f_favail < MIN_FREE_FILES;
            lacks_files || disk.f_bavail.saturating_mul(disk.f_frsize) < MIN_FREE_BYTES
        })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let path = self.path.clone();
        let kept = self.kept.get();
        let sweeper = self.sweeper.take();
        let (done, removal) = mpsc::channel();
        thread::spawn(move || {
            remove_folder(&path, kept);
            if let Some(sweeper) = sweeper {
                let _ = sweeper.join();
            }
            done.send(())
        });
        if self.interrupt.get_mut().is_cancelled() {
            let _ = removal.recv_timeout(HURRIED_REMOVAL);
        } else {
            let _ = removal.recv();
        }
    }
}

/// Where runs keep their folders. With none of theirs in `/tmp`, jobs can have another folder in its place.
fn parent_folder() -> PathBuf {
    let usual = std::env::temp_dir();
    let other = Path::new("/var/tmp");
    if usual == Path::new("/tmp") && access(other, AccessFlags::W_OK).is_ok() {
        return other.to_owned();
    }
    usual
}

/// Removes the lock file last, so that a later run takes over if this one ends first.
fn remove_folder(folder: &Path, kept: &[&str]) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name != LOCK && !kept.iter().any(|kept| name == *kept) {
            let _ = disk::remove(&entry.path());
        }
    }
    let _ = fs::remove_file(folder.join(LOCK));
    let _ = fs::remove_dir(folder);
}

fn remove_dead(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && let Some(_lock) = lock_of_dead_run(&entry.path())
        {
            remove_folder(&entry.path(), &[]);
        }
    }
}

/// Takes the lock of `folder`, if that is the scratch folder of a run of this user's that has ended.
fn lock_of_dead_run(folder: &Path) -> Option<File> {
    let metadata = folder.symlink_metadata().ok()?;
    // Nobody else can have put anything in it.
    let is_own = metadata.uid() == Uid::effective().as_raw() && metadata.mode() & 0o022 == 0;
    if !metadata.is_dir() || !is_own {
        return None;
    }
    let lock = File::options().write(true).open(folder.join(LOCK)).ok()?;
    lock.try_lock().ok()?;
    // Its run may have chosen to keep it meanwhile.
    folder.join(LOCK).exists().then_some(lock)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_of_dead_runs_are_swept() {
        let temp = tempfile::tempdir().unwrap();
        let living = Scratch::create_in(temp.path(), None).unwrap();

        let keeping = Scratch::create_in(temp.path(), None).unwrap();
        let kept = keeping.path().join("work");
        fs::write(&kept, "").unwrap();
        keeping.keep(&["work"]);
        drop(keeping);

        let [dead, foreign, linked] =
            ["galley-dead", "galley-demo", "linked"].map(|name| temp.path().join(name));
        for folder in [&dead, &foreign, &linked] {
            fs::create_dir_all(folder.join("inner")).unwrap();
            fs::set_permissions(folder, Permissions::from_mode(0o700)).unwrap();
        }
        fs::write(dead.join(LOCK), "").unwrap();
        fs::write(linked.join(LOCK), "").unwrap();
        std::os::unix::fs::symlink(&linked, temp.path().join("galley-link")).unwrap();

        drop(Scratch::create_in(temp.path(), None).unwrap());
        let left = [living.path(), &kept, &foreign, &linked.join("inner")];
        assert!(left.iter().all(|path| path.exists()));
        drop(living);
        assert!(!dead.exists());
    }
}
