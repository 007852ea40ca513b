//! What lies outside the tracked files at each stage of set-up. Every clean checkout returns to one of these layers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::disk;
use super::snapshot::{Copies, Part, Place, Saving, Snapshot, Survey};
use super::splice::Edit;
use super::submodules::MODULES;
use super::tracked::Tracked;
use crate::sandbox::Account;

/// Cargo's build folder, and a file that only Cargo puts there. Maven's `target` is no safe cache, since it keeps the
/// classes of tests that were removed.
const CARGO_TARGET: &str = "target";
pub const CARGO_MARK: &str = ".rustc_info.json";
/// Compilers' and package managers' caches in the home folder, which the base's checks fill.
pub const HOME_CACHES: [&str; 6] = [
    ".cache/go-build",
    "Library/Caches/go-build",
    ".cargo",
    ".gradle",
    ".m2",
    ".npm",
];
/// The further places in the home folder where set-up keeps what it has downloaded.
const DOWNLOADS: [&str; 6] = [
    ".cache",
    "Library/Caches",
    ".bun/install/cache",
    ".local/share/pnpm/store",
    ".yarn/berry/cache",
    "go/pkg/mod",
];

/// The checkout's untracked files, the jobs' home and the submodules' git directories, at one moment.
#[derive(Clone, Default)]
pub struct Layer {
    checkout: Snapshot,
    home: Snapshot,
    modules: Snapshot,
    /// What set-up had made of tracked files by then.
    pub edits: Vec<Edit>,
}

impl Layer {
    /// This layer with the caches of `other`, which save time and change no result.
    pub fn with_caches_of(&self, other: &Self) -> Self {
        let mut layer = self.clone();
        let target = Path::new(CARGO_TARGET);
        if other.checkout.holds(&target.join(CARGO_MARK)) {
            layer.checkout = layer.checkout.with_folder_of(&other.checkout, target);
        }
        for folder in HOME_CACHES.iter().chain(&DOWNLOADS) {
            layer.home = layer.home.with_folder_of(&other.home, Path::new(folder));
        }
        layer
    }

    pub fn with_edits(self, edits: Vec<Edit>) -> Self {
        Self { edits, ..self }
    }

    /// Whether it has the untracked `path` in the checkout.
    pub fn holds(&self, path: impl AsRef<Path>) -> bool {
        self.checkout.holds(path.as_ref())
    }

    pub(super) fn has_files_in_checkout(&self) -> bool {
        self.checkout.holds_any_file()
    }
}

/// The keeper of one workspace's layers.
pub struct Baseline {
    root: PathBuf,
    checkout: Place,
    home: Place,
    modules: Place,
    /// The folder of all copies, and its folder for each snapshot that may still be in use.
    store: PathBuf,
    backups: Vec<Arc<Path>>,
    snapshots_taken: usize,
    /// What was there before any set-up.
    pub found: Layer,
    /// What set-up left on the base.
    pub base: Layer,
    /// The layer that is in place.
    pub current: Layer,
}

impl Baseline {
    /// The baseline of the checkout at `root` and of `home`, with empty layers. Its copies go into `store`.
    pub fn empty(root: &Path, home: &Path, store: PathBuf, account: Option<&Account>) -> Self {
        Self {
            root: root.to_owned(),
            checkout: Place::new(root, account),
            home: Place::new(home, account),
            modules: Place::new(&root.join(".git").join(MODULES), account),
            store,
            backups: Vec::new(),
            snapshots_taken: 0,
            found: Layer::default(),
            base: Layer::default(),
            current: Layer::default(),
        }
    }

    /// Makes the files as they are now the current layer. It shares with `similar` what is alike.
    pub fn save(
        &mut self,
        similar: &Layer,
        tracked: &Tracked,
        interrupt: &CancellationToken,
    ) -> Result<()> {
        self.remove_unused_backups(interrupt)?;
        self.make_modules_real()?;
        let nothing = Tracked::default();
        let [checkout, home, modules] = self.new_backups();
        let copies = &Copies::default();
        let all_of = |place, backup| Saving {
            place,
            part: Part::All,
            backup,
            copies,
            interrupt,
        };
        self.current = Layer {
            checkout: all_of(&self.checkout, checkout).save(&similar.checkout, tracked)?,
            home: all_of(&self.home, home).save(&similar.home, &nothing)?,
            modules: all_of(&self.modules, modules).save(&similar.modules, &nothing)?,
            edits: Vec::new(),
        };
        Ok(())
    }

    /// Adds the build caches, as they are now, to the base's layer.
    pub fn save_caches(&mut self, tracked: &Tracked, interrupt: &CancellationToken) -> Result<()> {
        let [checkout, home] = self.new_backups();
        let copies = &Copies::default();
        if self.root.join(CARGO_TARGET).join(CARGO_MARK).exists() {
            let target = Saving {
                place: &self.checkout,
                part: Part::Folders(&[CARGO_TARGET]),
                backup: checkout,
                copies,
                interrupt,
            };
            self.base.checkout = target.save(&self.base.checkout, tracked)?;
        }
        let caches = Saving {
            place: &self.home,
            part: Part::Folders(&HOME_CACHES),
            backup: home,
            copies,
            interrupt,
        };
        self.base.home = caches.save(&self.base.home, &Tracked::default())?;
        self.return_to_base();
        Ok(())
    }

    /// Makes the base's layer the current one.
    pub fn return_to_base(&mut self) {
        self.current = self.base.clone();
    }

    /// The checkout, of which it knows what has changed since the last restore.
    pub fn checkout(&mut self) -> &mut Place {
        &mut self.checkout
    }

    /// Puts the current layer back. `survey` is of the checkout.
    pub fn restore(
        &mut self,
        tracked: &Tracked,
        survey: Survey,
        interrupt: &CancellationToken,
    ) -> Result<()> {
        self.checkout
            .restore(&self.current.checkout, tracked, survey, interrupt)?;
        self.restore_home(interrupt)?;
        self.make_modules_real()?;
        restore_whole(&mut self.modules, &self.current.modules, interrupt)
    }

    pub fn restore_home(&mut self, interrupt: &CancellationToken) -> Result<()> {
        restore_whole(&mut self.home, &self.current.home, interrupt)
    }

    /// Whether the current layer has the untracked `path` in the checkout.
    pub fn holds(&self, path: &Path) -> bool {
        self.current.holds(path)
    }

    /// A job may have left a link in the place of either folder.
    fn make_modules_real(&self) -> Result<()> {
        disk::make_real_folder(&self.root.join(".git"))?;
        Ok(disk::make_real_folder(
            &self.root.join(".git").join(MODULES),
        )?)
    }

    fn new_backups<const COUNT: usize>(&mut self) -> [Arc<Path>; COUNT] {
        std::array::from_fn(|_| {
            self.snapshots_taken += 1;
            let backup = Arc::<Path>::from(self.store.join(self.snapshots_taken.to_string()));
            self.backups.push(backup.clone());
            backup
        })
    }

    /// Frees the disk of copies that no layer needs any more.
    fn remove_unused_backups(&mut self, interrupt: &CancellationToken) -> Result<()> {
        let unused = self
            .backups
            .extract_if(.., |backup| Arc::strong_count(backup) == 1);
        for backup in unused.filter(|backup| backup.exists()) {
            disk::remove_until(&backup, interrupt)?;
        }
        Ok(())
    }
}

/// Restores a place in which git looks after nothing.
fn restore_whole(
    place: &mut Place,
    snapshot: &Snapshot,
    interrupt: &CancellationToken,
) -> Result<()> {
    let survey = place.survey(interrupt)?;
    place.restore(snapshot, &Tracked::default(), survey, interrupt)
}
