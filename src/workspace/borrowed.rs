//! Borrows a runner's checkout, and gives it back as it was.
//!
//! The real `.git` holds the job's token, and its hooks would run in later steps, so agents get a disposable one.
//! The real one waits inside that, [without those](RealGit), since a container cannot rename its objects out of the
//! mounted folder.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tracing::{info, warn};

use super::acl::Acl;
use super::disk;
use super::git_view::REAL_GIT;
use super::private_files::{self, PrivateFiles};
use super::real_git::RealGit;
use super::submodules;
use super::work_tree::{Phase, WorkTree};
use crate::ids::TreeId;
use crate::sandbox::{Account, NamedPaths};
use crate::secrets::reserved;
use crate::text::one_line;

/// The real git directory's name in the checkout, for the instant between two renames.
const MOVING_GIT: &str = ".git-galley-kept";
/// The folder in the run's scratch in which private files wait.
pub const PRIVATE_STORE: &str = "galley-private";

/// A runner's checkout that jobs work in. It is given back when this is dropped.
pub struct BorrowedCheckout {
    root: PathBuf,
    /// The tracked files as they were found, without those that are set aside.
    found: TreeId,
    private_files: PrivateFiles,
    /// The tracked files that earlier steps have edited. Jobs get the committed ones.
    edited_files: PrivateFiles,
    /// The owner and the mode of the root.
    original: Metadata,
    real_git: RealGit,
    acls: HashMap<PathBuf, Acl>,
    account: Option<Account>,
}

impl BorrowedCheckout {
    /// Sets the `.git` of `root` aside, and gives the other files to `account`.
    pub async fn take(
        root: &Path,
        head: TreeId,
        scratch: &Path,
        account: Option<Account>,
    ) -> Result<Self> {
        let root = root.to_owned();
        let scratch = scratch.to_owned();
        disk::finish_in_background(move || Self::take_now(&root, head, &scratch, account)).await
    }

    fn take_now(
        root: &Path,
        head: TreeId,
        scratch: &Path,
        account: Option<Account>,
    ) -> Result<Self> {
        let original = root.metadata()?;
        let git = root.join(".git");
        let real_git = git.join(REAL_GIT);
        fs::rename(&git, root.join(MOVING_GIT)).context("cannot set the checkout's .git aside")?;
        fs::create_dir(&git)?;
        fs::rename(root.join(MOVING_GIT), &real_git)?;

        let store = scratch.join(PRIVATE_STORE);
        let mut checkout = Self {
            private_files: PrivateFiles::new(root, store.clone()),
            edited_files: PrivateFiles::new(root, store.join("edited")),
            root: root.to_owned(),
            found: head,
            original,
            real_git: RealGit::new(store.join("git")),
            acls: HashMap::new(),
            account: account.clone(),
        };
        // A submodule's settings hold the token too.
        for directory in submodules::git_directories(&real_git) {
            checkout.real_git.strip(&directory)?;
        }
        checkout.real_git.strip(&real_git)?;
        if let Some(account) = &account {
            checkout.hand_over(account)?;
        }
        Ok(checkout)
    }

    pub fn git_directory(&self) -> PathBuf {
        self.root.join(".git").join(REAL_GIT)
    }

    pub fn found(&self) -> &TreeId {
        &self.found
    }

    /// Sets aside the files that earlier steps have edited or made private, and notes which tracked ones are left.
    pub async fn take_stock(&mut self, work_tree: &WorkTree) -> Result<()> {
        let real_git = self.git_directory();
        submodules::show(&self.root, &real_git, self.account.as_ref())?;
        // Otherwise each large file would count as changed, and be copied into git.
        if real_git.join("lfs/objects").exists() {
            work_tree.repository.run_lfs_filter()?;
        }
        work_tree.git(&["read-tree", &self.found.0]).run().await?;
        let status = work_tree.status(Phase::BeforeJobs).await?;
        let tracked = work_tree.tracked().await?;
        // Their content may be a secret, so it must not become an object in git, which jobs can read.
        for file in &status.changed {
            if work_tree.is_real_file(file) {
                self.edited_files.set_aside(file.clone())?;
            }
        }
        for file in self.reserved_files() {
            if !tracked.has(&file) && work_tree.is_real_file(&file) {
                self.private_files.set_aside(file)?;
            }
        }
        let root = self.root.clone();
        let search = disk::finish_in_background(move || Ok(private_files::find(&root, &tracked)));
        for file in search.await? {
            self.private_files.set_aside(file)?;
        }
        self.found = work_tree.stage(status).await?;
        Ok(())
    }

    /// Gives jobs the private files that the profile names, and tells the user of the others.
    pub fn lend_private_files(&self, named: &NamedPaths) -> Result<()> {
        let reserved = self.reserved_files();
        let withheld = self.private_files.lend(
            |file| named.includes(&self.root, file) && !reserved.iter().any(|own| own == file),
            self.account.as_ref(),
        )?;
        let withheld: Vec<_> = withheld
            .into_iter()
            .filter(|file| !reserved.iter().any(|own| own == file))
            .collect();
        if !withheld.is_empty() {
            let names: Vec<_> = withheld.iter().map(|file| file.to_string_lossy()).collect();
            info!(
                "Agents and checks do not get the private files that earlier steps left in the checkout: {}. \
                To give them one, let everybody read it, with `chmod a+r`, and enter its folders",
                one_line(&names.join(", "), 300)
            );
        }
        Ok(())
    }

    /// The files in the checkout that hold Galley's own access to its models. No mode makes those public.
    fn reserved_files(&self) -> Vec<PathBuf> {
        let files = reserved::files();
        let inside = files
            .iter()
            .filter_map(|file| file.strip_prefix(&self.root).ok());
        inside.map(Path::to_owned).collect()
    }

    /// Drops it in the background, since that walks the whole checkout.
    pub async fn give_back(self) {
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }

    /// Gives `account` the working files, and notes their access control lists, which a file loses if it is rewritten.
    fn hand_over(&mut self, account: &Account) -> Result<()> {
        for entry in disk::walk_outside_git(&self.root) {
            let entry = entry?;
            Account::give(Some(account), entry.path())?;
            if let Some(acl) = Acl::of(entry.path(), entry.file_type().is_dir()) {
                self.acls.insert(entry.into_path(), acl);
            }
        }
        Ok(())
    }

    /// Takes every step even if an earlier one fails, since the runner needs its `.git` and its files.
    fn restore(&mut self) -> Result<()> {
        let edited_files = self.edited_files.put_back();
        let private_files = self.private_files.put_back();
        let git = self.restore_git();
        let ownership = self.restore_ownership();
        edited_files.and(private_files).and(git).and(ownership)
    }

    fn restore_git(&mut self) -> Result<()> {
        self.real_git.put_back()?;
        let git = self.root.join(".git");
        let moving = self.root.join(MOVING_GIT);
        let _ = disk::remove(&moving);
        fs::rename(self.git_directory(), &moving)?;
        disk::remove(&git)?;
        Ok(fs::rename(&moving, &git)?)
    }

    fn restore_ownership(&self) -> Result<()> {
        if self.account.is_none() {
            return Ok(());
        }
        fs::set_permissions(&self.root, self.original.permissions())?;
        for entry in disk::walk_outside_git(&self.root) {
            let entry = entry?;
            lchown(
                entry.path(),
                Some(self.original.uid()),
                Some(self.original.gid()),
            )?;
            if let Some(acl) = self.acls.get(entry.path())
                && !entry.path_is_symlink()
            {
                acl.restore(entry.path(), entry.file_type().is_dir())?;
            }
        }
        Ok(())
    }
}

impl Drop for BorrowedCheckout {
    fn drop(&mut self) {
        if let Err(error) = self.restore() {
            warn!("The checkout could not be put back as it was: {error:#}");
        }
    }
}
