//! Borrows a runner's checkout, and gives it back.
//!
//! The real `.git` holds the job's token, and its hooks would run in later steps, so agents get a disposable one.
//! The real one waits inside that, since a container cannot rename it out of the mounted folder.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::snapshot::remove;
use super::submodules::{self, MODULES};
use crate::sandbox::Account;

/// The real git directory's name inside the disposable one.
pub const KEPT: &str = "galley-kept";
/// Its name in the checkout for the instant between two renames.
const MOVING: &str = ".git-galley-kept";
/// With the sticky bit, the group can add entries but cannot remove or rename anyone else's.
const SHARED_MODE: u32 = 0o1775;

pub struct Loan {
    root: PathBuf,
    original: Metadata,
    /// What was closed to agents, with the permissions it had.
    hidden: Vec<(PathBuf, Permissions)>,
    account: Option<Account>,
}

impl Loan {
    pub fn take(root: &Path, account: Option<Account>) -> Result<Self> {
        let (git, original) = (root.join(".git"), root.metadata()?);
        fs::rename(&git, root.join(MOVING)).context("cannot set the checkout's .git aside")?;
        fs::create_dir(&git)?;
        fs::rename(root.join(MOVING), git.join(KEPT))?;
        let mut loan = Self {
            root: root.to_owned(),
            original,
            hidden: Vec::new(),
            account,
        };
        if let Some(account) = &loan.account {
            // A submodule's settings hold the token too.
            for directory in submodules::directories(&git.join(KEPT))
                .into_iter()
                .chain([git.join(KEPT)])
            {
                hide_all_but_objects(&directory, &mut loan.hidden)?;
            }
            change_owner(root, account.uid, account.gid)?;
        }
        Ok(loan)
    }

    pub fn git_directory(&self) -> PathBuf {
        self.root.join(".git").join(KEPT)
    }

    fn give_back(&mut self) -> io::Result<()> {
        for (path, permissions) in self.hidden.drain(..) {
            fs::set_permissions(path, permissions)?;
        }
        let (git, moving) = (self.root.join(".git"), self.root.join(MOVING));
        let _ = remove(&moving);
        fs::rename(self.git_directory(), &moving)?;
        remove(&git)?;
        fs::rename(&moving, &git)?;
        if self.account.is_some() {
            change_owner(&self.root, self.original.uid(), self.original.gid())?;
            fs::set_permissions(&self.root, self.original.permissions())?;
        }
        Ok(())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Err(error) = self.give_back() {
            tracing::warn!("The checkout could not be put back as it was: {error}");
        }
    }
}

fn hide_all_but_objects(
    directory: &Path,
    hidden: &mut Vec<(PathBuf, Permissions)>,
) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_name() != "objects"
            && entry.file_name() != MODULES
            && !entry.file_type()?.is_symlink()
        {
            let permissions = entry.metadata()?.permissions();
            fs::set_permissions(
                entry.path(),
                Permissions::from_mode(permissions.mode() & 0o700),
            )?;
            hidden.push((entry.path(), permissions));
        }
    }
    Ok(())
}

/// Lets `account` work in `root` and its `.git`, without being able to swap the `.git` or what Galley keeps in it.
pub fn share(root: &Path, account: Option<&Account>) -> io::Result<()> {
    let git = root.join(".git");
    fs::create_dir_all(git.join(MODULES))?;
    if let Some(account) = account {
        for folder in [root, &git, &git.join(MODULES)] {
            lchown(folder, Some(0), Some(account.gid))?;
            fs::set_permissions(folder, Permissions::from_mode(SHARED_MODE))?;
        }
    }
    Ok(())
}

/// Changes the owner of `root` and all under it, except its `.git`.
pub fn change_owner(root: &Path, uid: u32, gid: u32) -> io::Result<()> {
    for entry in WalkDir::new(root)
        .into_iter()
        .filter_entry(|it| it.depth() != 1 || it.file_name() != ".git")
    {
        lchown(entry?.path(), Some(uid), Some(gid))?;
    }
    Ok(())
}
