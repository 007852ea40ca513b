//! The workspace, which ties a run's checkout, git directory, baseline and temporary folders together.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::baseline::Baseline;
use super::borrowed::{BorrowedCheckout, PRIVATE_STORE};
use super::check_output::CheckOutput;
use super::git::Git;
use super::repository::Repository;
use super::scratch::Scratch;
use super::selection::{Selection, Selector};
use super::set_up_edits::SetUpEdits;
use super::users_repository::{self, UsersRepository};
use super::watch::Watch;
use super::work_tree::{Phase, Status, WorkTree};
use super::{disk, git_view, submodules};
use crate::change::{path_bytes, path_text};
use crate::contract::{REPORTS, Standards};
use crate::ids::{Revision, TreeId};
use crate::sandbox::{Account, NamedPaths, Places, Sandbox, full_profile};
use crate::task::{LeftOut, TreeRole};

/// The entries of the scratch folder that hold a local run's work.
const CHECKOUT: &str = "checkout";
const GIT_DIRECTORY: &str = "git";

/// What an agent left in the checkout.
pub struct Capture {
    pub tree: TreeId,
    pub left_out: Vec<LeftOut>,
}

/// Where one run works.
pub struct Workspace {
    pub repository: Repository,
    pub(super) work_tree: WorkTree,
    users: UsersRepository,
    /// Whether jobs are kept from any copy of the project that the network has.
    is_sealed: bool,
    /// The name by which git knows the base in jobs.
    base_branch: RefCell<Option<String>>,
    /// The jobs' home and temporary folder.
    pub(super) home: PathBuf,
    pub(super) temp: PathBuf,
    /// `None` until set-up starts. It is shared with the thread that copies.
    pub(super) baseline: Option<Arc<Mutex<Baseline>>>,
    pub(super) set_up_edits: Option<SetUpEdits>,
    /// Ends long copies when it is cancelled.
    interrupt: RefCell<CancellationToken>,
    /// Whether this is a new work tree in which nothing has been checked out yet.
    lacks_submodules: Cell<bool>,
    /// Whether the working files are the only copy of some work, and so must stay as they are.
    holds_unsaved_work: Cell<bool>,
    /// When Galley last wrote the working files. What changed later is a job's doing.
    readied_at: Cell<SystemTime>,
    pub(super) check_output: RefCell<CheckOutput>,
    /// It is given back before the scratch folder goes, which may hold its private files.
    borrowed: Option<BorrowedCheckout>,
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
        let head = Git::at(&root, &["rev-parse", "HEAD^{tree}"]).text();
        let refs = users_repository::packed_refs(&root, &["refs/remotes", "refs/tags"]);
        let (head, refs) = tokio::try_join!(head, refs)?;
        let scratch = Scratch::create(account.as_ref())?;
        let checkout =
            BorrowedCheckout::take(&root, TreeId(head), scratch.path(), account.clone()).await?;
        let users = UsersRepository {
            git_directory: checkout.git_directory(),
            private_paths: Vec::new(),
            refs,
        };
        let mut workspace = Self::new(root, users, scratch, account)?;
        let checkout = workspace.borrowed.insert(checkout);
        checkout.take_stock(&workspace.work_tree).await?;
        Ok(workspace)
    }

    /// Works in a new work tree of the repository at `folder`, whose own files stay untouched.
    pub async fn beside(folder: &Path, account: Option<Account>) -> Result<Self> {
        let users = UsersRepository::at(folder).await?;
        let scratch = Scratch::create(account.as_ref())?;
        let root = make_jobs_folder(scratch.path().join(CHECKOUT), account.as_ref())?;
        let workspace = Self::new(root, users, scratch, account)?;
        workspace.lacks_submodules.set(true);
        Ok(workspace)
    }

    fn new(
        root: PathBuf,
        users: UsersRepository,
        scratch: Scratch,
        account: Option<Account>,
    ) -> Result<Self> {
        let home = make_jobs_folder(scratch.path().join("home"), account.as_ref())?;
        let temp = make_jobs_folder(scratch.path().join("tmp"), account.as_ref())?;
        // The top of the checkout stays root's, which git otherwise calls dubious.
        fs::write(home.join(".gitconfig"), "[safe]\ndirectory = *\n")?;
        Account::give(account.as_ref(), &home.join(".gitconfig"))?;
        git_view::share(&root, account.as_ref())?;
        let repository =
            Repository::create(scratch.path().join(GIT_DIRECTORY), &users.git_directory)?;
        Ok(Self {
            work_tree: WorkTree {
                repository: repository.clone(),
                root,
                account,
            },
            repository,
            base_branch: RefCell::new(users.branch()),
            users,
            is_sealed: false,
            home,
            temp,
            baseline: None,
            set_up_edits: None,
            interrupt: RefCell::default(),
            lacks_submodules: Cell::default(),
            holds_unsaved_work: Cell::default(),
            readied_at: Cell::new(SystemTime::now()),
            check_output: RefCell::default(),
            borrowed: None,
            scratch,
        })
    }

    pub fn root(&self) -> &Path {
        &self.work_tree.root
    }

    pub fn account(&self) -> Option<&Account> {
        self.work_tree.account.as_ref()
    }

    pub(super) fn users_git_directory(&self) -> &Path {
        &self.users.git_directory
    }

    /// Every place that holds files or objects of the user's repository.
    pub fn users_paths(&self) -> Vec<PathBuf> {
        let mut paths = self.users.private_paths.clone();
        paths.push(self.users.git_directory.clone());
        paths.extend(self.users.object_folders());
        paths
    }

    /// Keeps jobs from `paths`. It also keeps agents and checks from the hosts that set-up uses, and closes an open
    /// network: a registry has the project's later releases.
    pub fn seal(&mut self, paths: Vec<PathBuf>) {
        self.users.private_paths.extend(paths);
        self.is_sealed = true;
    }

    pub fn places(&self) -> Places<'_> {
        let mut withheld = self.users.private_paths.clone();
        withheld.push(self.scratch.path().join(PRIVATE_STORE));
        Places {
            checkout: self.root(),
            home: &self.home,
            temp: &self.temp,
            scratch: self.scratch.path(),
            objects: self.users.object_folders(),
            withheld,
        }
    }

    /// Readies the workspace for `standards`, and makes the sandbox that their agents and checks run in.
    ///
    /// Cancelling `interrupt` ends the running job, and any long copy with [`crate::sandbox::Interrupted`].
    pub fn sandbox(&self, standards: &Standards, interrupt: CancellationToken) -> Result<Sandbox> {
        self.interrupt.replace(interrupt.clone());
        self.scratch.hurry_on(interrupt.clone());
        let checks = standards.quality.checks.iter();
        let reports = checks.filter_map(|check| check.report.as_ref()?.path.as_deref());
        self.work_tree.exclude(reports)?;

        let mut profile = full_profile(standards);
        if self.is_sealed {
            profile.network.seal();
        }
        // A file that came after the baseline would count as part of the change.
        if let Some(borrowed) = &self.borrowed
            && self.baseline.is_none()
        {
            borrowed.lend_private_files(&NamedPaths::of(&profile))?;
        }
        Sandbox::new(self.account().cloned(), &self.places(), &profile, interrupt)
    }

    /// Says which branch the base is of, if not the one that the user has checked out.
    pub fn name_base(&self, branch: &str) {
        self.base_branch.replace(Some(branch.to_owned()));
    }

    /// A new folder that only Galley can enter.
    pub fn private_folder(&self, name: &str) -> Result<PathBuf> {
        self.scratch.private_folder(name)
    }

    /// A new folder that Galley owns and agents can read, holding `state`, which agents own.
    pub fn agent_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.private_folder(name)?;
        fs::set_permissions(&folder, Permissions::from_mode(0o755))?;
        make_jobs_folder(folder.join("state"), self.account())?;
        Ok(folder)
    }

    pub async fn watch(&self) -> Result<Watch> {
        Watch::start(self.work_tree.clone(), &self.private_folder("watch")?).await
    }

    /// Puts `tree` and the current layer in place. Nothing else that a job did survives.
    pub(super) async fn restore_files(&self, tree: &TreeId) -> Result<()> {
        self.empty_temp(&self.interrupt()).await?;
        self.restore(tree, &self.interrupt()).await?;
        let reports = self.root().join(REPORTS);
        if fs::create_dir(&reports).is_ok() {
            Account::give(self.account(), &reports)?;
        }
        Ok(())
    }

    /// Makes the tracked files those of `tree`, and touches nothing else.
    pub(super) async fn undo_edits(&self, tree: &TreeId) -> Result<()> {
        self.ensure_work_is_saved()?;
        self.work_tree.reset_to(tree).await
    }

    fn ensure_work_is_saved(&self) -> Result<()> {
        ensure!(
            !self.holds_unsaved_work.get(),
            "{} holds work that could not be saved",
            self.root().display()
        );
        Ok(())
    }

    /// Makes files newer than any cache. An agent can backdate one, and Cargo would then not build it again.
    pub fn touch<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        let paths = paths.map(|path| OsString::from_vec(path_bytes(path)).into());
        let paths: Vec<PathBuf> = paths.collect();
        let baseline = self.baseline.as_ref().context("set-up has not started")?;
        let touch = |path: &Path| self.work_tree.touch(path);
        lock(baseline).checkout().touch(&paths, touch)?;
        self.readied_at.set(SystemTime::now());
        Ok(())
    }

    /// Learns which files the checks write, from what a run of them on a clean checkout has just left.
    pub async fn note_check_output(&self, role: TreeRole) -> Result<()> {
        if role == TreeRole::Base {
            let status = self.status().await?;
            let mut output = self.check_output.borrow_mut();
            output.note_run_on_base(&self.work_tree, &status);
        } else if role == TreeRole::Change && self.check_output.borrow().has_suspects() {
            let status = self.status().await?;
            let mut output = self.check_output.borrow_mut();
            output.note_run_on_change(&self.work_tree, &status, self.readied_at.get());
        }
        Ok(())
    }

    /// The new files of an agent's that the checks have written too, since the last call.
    pub fn take_check_output(&self) -> HashSet<String> {
        let paths = self.check_output.borrow_mut().take_written_suspects();
        paths
            .iter()
            .map(|path| path_text(path.as_os_str().as_bytes()))
            .collect()
    }

    /// The working files as a tree, without what the agent did not mean as its change.
    ///
    /// If they cannot be stored they are kept, and the error says where.
    pub async fn capture(&self) -> Result<Capture> {
        if self.scratch.is_nearly_full()
            && let Err(error) = self.free_space().await
        {
            warn!("The disk is full, and not all that jobs left on it could be removed: {error:#}");
        }
        let stored = self.store_working_files().await;
        if stored.is_err() {
            self.work_tree.remove_partial_objects();
            // It is said now, since on a full disk another error may be the one that ends the run.
            warn!(
                "The work could not be stored. Its files are kept in {}",
                self.keep_files().display()
            );
        }
        stored.with_context(|| format!("The work is only in {}", self.root().display()))
    }

    /// Like [`Self::capture`], but it changes nothing, so an agent can go on working afterwards.
    pub async fn peek(&self) -> Result<TreeId> {
        let selection = self.select(self.full_status().await?).await;
        let tree = self.work_tree.stage_for_a_look(selection.meant).await?;
        self.without_set_up_edits(tree, &selection.staged).await
    }

    /// Leaves the working files as they are from now on, also after the run, and returns their folder.
    pub fn keep_files(&self) -> &Path {
        self.holds_unsaved_work.set(true);
        if self.borrowed.is_none() {
            self.scratch.keep(&[CHECKOUT, GIT_DIRECTORY]);
        }
        self.root()
    }

    /// Leaves a borrowed checkout as it was found, plus whatever set-up installed.
    pub async fn close(mut self) -> Result<()> {
        let Some(checkout) = self.borrowed.take() else {
            return Ok(());
        };
        let mut restored = Ok(());
        if !self.holds_unsaved_work.get() {
            restored = self.restore_as_found(checkout.found()).await;
        }
        checkout.give_back().await;
        restored
    }

    /// Not even a cancel ends this, since the job's next step or task must find nothing of this one's.
    async fn restore_as_found(&self, found: &TreeId) -> Result<()> {
        if let Some(baseline) = &self.baseline {
            lock(baseline).return_to_base();
        }
        self.restore(found, &CancellationToken::new()).await
    }

    pub(super) fn interrupt(&self) -> CancellationToken {
        self.interrupt.borrow().clone()
    }

    /// How the working files differ from the index.
    async fn full_status(&self) -> Result<Status> {
        let phase = match self.baseline {
            Some(_) => Phase::AfterJobs,
            None => Phase::BeforeJobs,
        };
        self.work_tree.status(phase).await
    }

    /// How the working files differ from the index and the baseline.
    async fn status(&self) -> Result<Status> {
        let mut status = self.full_status().await?;
        status.retain_untracked(|path| !self.is_in_baseline(path));
        Ok(status)
    }

    fn is_in_baseline(&self, path: &Path) -> bool {
        let baseline = self.baseline.as_ref();
        baseline.is_some_and(|baseline| lock(baseline).holds(path))
    }

    async fn without_set_up_edits(
        &self,
        work: TreeId,
        staged: &HashSet<PathBuf>,
    ) -> Result<TreeId> {
        match &self.set_up_edits {
            Some(edits) => edits.take_out_of(&work, staged, &self.repository).await,
            None => Ok(work),
        }
    }

    async fn select(&self, mut status: Status) -> Selection {
        if let Some(edits) = &self.set_up_edits {
            let began = self.readied_at.get();
            status
                .changed
                .retain(|path| !edits.is_as_left(path, &self.work_tree, began));
        }
        let check_output = self.check_output.borrow().clone();
        let selector = Selector {
            work_tree: &self.work_tree,
            check_output: &check_output,
            is_from_set_up: &|path| self.is_in_baseline(path),
            began: self.readied_at.get(),
        };
        selector.select(status).await
    }

    async fn store_working_files(&self) -> Result<Capture> {
        let status = self.status_without_repositories().await?;
        let mut selection = self.select(status).await;
        let meant = std::mem::take(&mut selection.meant);
        let tree = self.work_tree.stage(meant).await?;
        let tree = self.without_set_up_edits(tree, &selection.staged).await?;
        let suspects = std::mem::take(&mut selection.suspects);
        self.check_output
            .borrow_mut()
            .suspect(suspects, &selection.staged);

        let work_tree = self.work_tree.clone();
        let began = self.readied_at.get();
        let baseline = self.baseline.clone();
        let left_out = disk::finish_in_background(move || {
            let intact = match &baseline {
                Some(baseline) => lock(baseline)
                    .checkout()
                    .intact_folders(&selection.ignored)?,
                None => HashSet::new(),
            };
            Ok(selection.into_left_out(&work_tree, began, &intact))
        });
        Ok(Capture {
            tree,
            left_out: left_out.await?,
        })
    }

    /// Makes plain folders of the repositories that a job made inside the checkout, which git would commit as
    /// pointers to nowhere.
    async fn status_without_repositories(&self) -> Result<Status> {
        loop {
            let mut status = self.full_status().await?;
            status
                .repositories
                .retain(|path| !self.is_in_baseline(path));
            if status.repositories.is_empty() {
                return Ok(status);
            }
            let nested = status.repositories.iter().map(|folder| folder.join(".git"));
            self.work_tree
                .remove(nested.collect(), &CancellationToken::new())
                .await?;
        }
    }

    /// Removes what jobs have left outside the change, as the next clean checkout would.
    async fn free_space(&self) -> Result<()> {
        let never = CancellationToken::new();
        self.empty_temp(&never).await?;
        let Some(baseline) = &self.baseline else {
            return Ok(());
        };
        let staged = self.work_tree.staged_by_job().unwrap_or_default();
        let mut ignored = self.work_tree.ignored().await?;
        ignored.retain(|path| !lock(baseline).holds(path) && !staged.contains(path));
        self.work_tree.remove(ignored, &never).await?;
        self.with_baseline(&never, Baseline::restore_home).await
    }

    async fn empty_temp(&self, interrupt: &CancellationToken) -> Result<()> {
        let temp = self.temp.clone();
        disk::in_background(interrupt, move |interrupt| disk::empty(&temp, interrupt)).await
    }

    /// Puts `tree` and the current layer in place. One look at every file says which folders need any work.
    async fn restore(&self, tree: &TreeId, interrupt: &CancellationToken) -> Result<()> {
        self.ensure_work_is_saved()?;
        let survey = self.with_baseline(interrupt, |baseline, interrupt| {
            baseline.checkout().survey(interrupt)
        });
        let survey = survey.await?;
        match &survey.intact_tree {
            Some(intact) => self.work_tree.switch(intact, tree).await?,
            None => self.work_tree.reset_to(tree).await?,
        }
        let tracked = self.work_tree.tracked().await?;
        self.with_baseline(interrupt, move |baseline, interrupt| {
            baseline.restore(&tracked, survey, interrupt)
        })
        .await
    }

    /// Runs `work` on the baseline in the background, if there is one.
    pub(super) async fn with_baseline<T: Default + Send + 'static>(
        &self,
        interrupt: &CancellationToken,
        work: impl FnOnce(&mut Baseline, &CancellationToken) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Some(baseline) = self.baseline.clone() else {
            return Ok(T::default());
        };
        disk::in_background(interrupt, move |interrupt| {
            work(&mut lock(&baseline), interrupt)
        })
        .await
    }

    /// Gives the checkout a new disposable `.git` in which `tree` is committed.
    pub(super) async fn show_to_git(&self, base: &Revision, tree: &TreeId) -> Result<()> {
        let head = if *tree == base.tree {
            base.commit.clone()
        } else {
            let parents = std::slice::from_ref(&base.commit);
            self.repository
                .scratch_commit(tree, parents, "Work so far")
                .await?
        };
        let base_branch = self.base_branch.borrow().clone();
        let refs = git_view::Refs {
            packed: &self.users.refs,
            base_branch: base_branch.as_deref(),
            base: &base.commit,
        };
        git_view::renew(self.root(), &self.repository.directory, &head, &refs)?;
        if self.lacks_submodules.take() {
            submodules::clone(
                self.root(),
                &self.users.git_directory,
                self.account().cloned(),
            )
            .await?;
        }
        if let Some(account) = self.account() {
            git_view::hand_over(self.root(), account)?;
        }
        self.readied_at.set(SystemTime::now());
        Ok(())
    }
}

pub(super) fn lock(baseline: &Mutex<Baseline>) -> MutexGuard<'_, Baseline> {
    baseline.lock().expect("no holder panics")
}

/// Makes a folder that jobs own.
fn make_jobs_folder(path: PathBuf, account: Option<&Account>) -> Result<PathBuf> {
    fs::create_dir(&path)?;
    Account::give(account, &path)?;
    Ok(path)
}
