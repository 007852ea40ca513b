//! The untracked files as set-up left them, which every clean checkout returns to.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::disk;
use super::snapshot::{Part, Snapshot};
use super::submodules::MODULES;
use super::tracked::Tracked;
use crate::sandbox::Account;

/// Cargo's build folder, and a file that only Cargo puts there. Maven's `target` is no safe cache, since it keeps the
/// classes of tests that were removed.
const CARGO_TARGET: &str = "target";
const CARGO_MARK: &str = ".rustc_info.json";
/// Compilers' and package managers' caches in the home folder.
const HOME_CACHES: [&str; 6] = [
    ".cache/go-build",
    "Library/Caches/go-build",
    ".cargo",
    ".gradle",
    ".m2",
    ".npm",
];

/// Snapshots of the checkout, the jobs' home, and the submodules' git directories.
pub struct Baseline {
    root: PathBuf,
    checkout: Snapshot,
    home: Snapshot,
    modules: Snapshot,
}

impl Baseline {
    /// A baseline of the checkout at `root` and of `home` that holds nothing yet. Its copies go into `backups`.
    pub fn empty(root: &Path, home: &Path, backups: &Path, account: Option<&Account>) -> Self {
        let modules = root.join(".git").join(MODULES);
        Self {
            root: root.to_owned(),
            checkout: Snapshot::empty(root, backups.join("checkout"), account.cloned()),
            home: Snapshot::empty(home, backups.join("home"), account.cloned()),
            modules: Snapshot::empty(&modules, backups.join("modules"), account.cloned()),
        }
    }

    pub fn save(&mut self, tracked: &Tracked, interrupt: &CancellationToken) -> Result<()> {
        let nothing = Tracked::default();
        self.checkout.save(Part::All, tracked, interrupt)?;
        self.home.save(Part::All, &nothing, interrupt)?;
        self.modules.save(Part::All, &nothing, interrupt)
    }

    /// Saves the build caches anew, as they are now.
    pub fn save_caches(&mut self, tracked: &Tracked, interrupt: &CancellationToken) -> Result<()> {
        if self.root.join(CARGO_TARGET).join(CARGO_MARK).exists() {
            let target = Part::Folders(&[CARGO_TARGET]);
            self.checkout.save(target, tracked, interrupt)?;
        }
        let caches = Part::Folders(&HOME_CACHES);
        self.home.save(caches, &Tracked::default(), interrupt)
    }

    pub fn restore(&mut self, tracked: &Tracked, interrupt: &CancellationToken) -> Result<()> {
        self.checkout.restore(tracked, interrupt)?;
        self.restore_home(interrupt)?;
        disk::make_real_folder(&self.root.join(".git"))?;
        disk::make_real_folder(&self.root.join(".git").join(MODULES))?;
        self.modules.restore(&Tracked::default(), interrupt)
    }

    pub fn restore_home(&mut self, interrupt: &CancellationToken) -> Result<()> {
        self.home.restore(&Tracked::default(), interrupt)
    }

    /// Whether `path` was in the checkout, and untracked, when the baseline was saved.
    pub fn holds(&self, path: &Path) -> bool {
        self.checkout.holds(path)
    }
}
