//! The files of one run: the checkout, a git directory of Galley's own, and throwaway folders.
//!
//! Galley never runs git on a `.git` that an agent could write, so planted hooks, filters and settings do nothing.

mod blobs;
mod checkout;
mod diff;
mod entries;
mod files;
mod filters;
mod git;
mod history;
mod layout;
mod lfs;
mod loan;
mod pointer;
mod redacted;
mod refusal;
mod remote;
mod repository;
mod scan;
mod snapshot;
mod splice;
mod submodules;
mod sudo;
mod watch;

use std::cell::Cell;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use diff::{DiffLine, Side, View};
pub use filters::Unfiltered;
pub use git::{Author, Git};
use loan::Loan;
pub use loan::change_owner;
pub use refusal::TransferError;
pub use remote::Remote;
pub use repository::Repository;
pub use scan::SecretInFile;
pub use splice::Edit;
pub use sudo::undo_sudo;
pub use watch::Watch;

use crate::ids::TreeId;
use crate::sandbox::{Account, Places};

/// The workspace is a temporary folder; this removes it even when parts of it are read-only.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = snapshot::remove(&self.0);
    }
}

pub struct Workspace {
    pub repository: Repository,
    root: PathBuf,
    home: PathBuf,
    temp: PathBuf,
    /// The objects of the user's repository.
    objects: PathBuf,
    /// The user's tags as `packed-refs`, for tools that take a version from `git describe`.
    tags: String,
    account: Option<Account>,
    baseline: Option<checkout::Baseline>,
    /// A borrowed checkout, with its tracked files as they were found.
    loan: Option<(Loan, TreeId)>,
    /// Whether this is a new work tree in which nothing has been checked out yet.
    lacks_submodules: Cell<bool>,
    scratch: Scratch,
}

impl Workspace {
    /// Works in the checkout at `root` itself, where earlier steps may have installed dependencies.
    pub async fn borrow(root: &Path, account: Option<Account>) -> Result<Self> {
        ensure!(
            root.join(".git/HEAD").is_file(),
            "{} holds no checkout. Add an actions/checkout step before Galley's",
            root.display()
        );
        let root = root.canonicalize()?;
        let (head, tags) = tokio::try_join!(
            Git::at(&root, &["rev-parse", "HEAD^{tree}"]).text(),
            tags(&root)
        )?;
        let loan = Loan::take(&root, account.clone())?;
        let mut workspace = Self::new(Some(root), &loan.git_directory(), tags, account)?;
        workspace.show_submodules()?;
        // Otherwise each large file would count as changed, and be copied into git.
        if loan.git_directory().join("lfs/objects").exists() {
            workspace.repository.run_lfs_filter()?;
        }
        workspace.git(&["read-tree", &head]).run().await?;
        let found = workspace.capture().await?;
        workspace.loan = Some((loan, found));
        Ok(workspace)
    }

    /// Works in a new work tree of the repository at `folder`, whose own files stay untouched.
    pub async fn beside(folder: &Path, account: Option<Account>) -> Result<Self> {
        let workspace = Self::new(
            None,
            &Git::directory_of(folder).await?,
            tags(folder).await?,
            account,
        )?;
        workspace.lacks_submodules.set(true);
        Ok(workspace)
    }

    fn new(
        root: Option<PathBuf>,
        source: &Path,
        tags: String,
        account: Option<Account>,
    ) -> Result<Self> {
        let mode = Permissions::from_mode(if account.is_some() { 0o711 } else { 0o700 });
        let scratch = tempfile::Builder::new()
            .prefix("galley-")
            .permissions(mode)
            .tempdir();
        let scratch = Scratch(
            scratch
                .context("cannot make a temporary folder")?
                .keep()
                .canonicalize()?,
        );
        let folder = |name| agent_folder(&scratch.0.join(name), account.as_ref());
        let home = folder("home")?;
        // The top of the checkout stays root's, which git otherwise calls dubious.
        fs::write(home.join(".gitconfig"), "[safe]\ndirectory = *\n")?;
        Account::give(account.as_ref(), &home.join(".gitconfig"))?;
        let root = root.map_or_else(|| folder("checkout"), Ok)?;
        loan::share(&root, account.as_ref())?;
        Ok(Self {
            repository: Repository::create(scratch.0.join("git"), source)?,
            temp: folder("tmp")?,
            objects: source.join("objects"),
            root,
            home,
            tags,
            account,
            baseline: None,
            loan: None,
            lacks_submodules: Cell::default(),
            scratch,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn account(&self) -> Option<&Account> {
        self.account.as_ref()
    }

    pub fn places(&self) -> Places<'_> {
        Places {
            checkout: &self.root,
            home: &self.home,
            temp: &self.temp,
            shared: vec![&self.scratch.0, &self.objects],
            hidden: vec![self.objects.with_file_name("config")],
            own: &self.scratch.0,
        }
    }

    /// A new folder that only Galley can enter.
    pub fn private_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = tempfile::Builder::new()
            .prefix(name)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&self.scratch.0);
        Ok(folder?.keep())
    }

    /// A new folder that Galley owns and agents can read, holding `state`, which agents own.
    pub fn agent_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.private_folder(name)?;
        fs::set_permissions(&folder, Permissions::from_mode(0o755))?;
        agent_folder(&folder.join("state"), self.account.as_ref())?;
        Ok(folder)
    }

    /// Leaves a borrowed checkout as it was found, plus whatever set-up installed.
    pub async fn close(mut self) -> Result<()> {
        if let Some((_, found)) = &self.loan {
            self.undo_edits(found).await?;
            self.restore_baseline().await?;
        }
        Ok(())
    }
}

fn agent_folder(path: &Path, account: Option<&Account>) -> Result<PathBuf> {
    fs::create_dir(path)?;
    Account::give(account, path)?;
    Ok(path.to_owned())
}

async fn tags(folder: &Path) -> Result<String> {
    let lines = Git::at(
        folder,
        &[
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/tags",
        ],
    )
    .text()
    .await?;
    Ok(lines.lines().flat_map(|line| [line, "\n"]).collect())
}
