//! Saves what set-up leaves as a layer, and checks a tree out with one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use super::baseline::{Baseline, Layer};
use super::disk;
use super::reads::Entries;
use super::run_files::{Workspace, lock};
use super::set_up_edits::SetUpEdits;
use super::splice::Edit;
use super::work_tree::Phase;
use crate::ids::{Revision, TreeId};

impl Workspace {
    /// Checks the base out as it is before any set-up, and returns that layer. Of an earlier set-up only the caches stay.
    pub async fn start_afresh(&mut self, base: &Revision) -> Result<Layer> {
        if self.baseline.is_some() {
            let layer = self.read_baseline(|known| known.found.with_caches_of(&known.base))?;
            self.check_out_layer(base, &base.tree, &layer).await?;
            return Ok(layer);
        }
        self.undo_edits(&base.tree).await?;
        self.show_to_git(base, &base.tree).await?;
        let store = self.private_folder("baseline")?;
        let tracked = self.work_tree.tracked().await?;
        let mut baseline = Baseline::empty(self.root(), &self.home, store, self.account());
        let baseline = disk::in_background(&self.interrupt(), move |interrupt| {
            baseline.save(&Layer::default(), &tracked, interrupt)?;
            baseline.found = baseline.current.clone();
            baseline.base = baseline.current.clone();
            Ok(baseline)
        })
        .await?;
        let found = baseline.found.clone();
        self.baseline = Some(Arc::new(Mutex::new(baseline)));
        Ok(found)
    }

    /// Makes every tracked file newer than what an earlier step of the workflow may have built from it. A build tool
    /// would otherwise read none of them, and they would not be known as inputs.
    pub async fn outdate_earlier_builds(&self, base: &Revision) -> Result<()> {
        if !self.read_baseline(|known| known.current.has_files_in_checkout())? {
            return Ok(());
        }
        let mut files = Vec::from_iter(self.tracked_entries().await?.files);
        let work_tree = self.work_tree.clone();
        disk::in_background(&self.interrupt(), move |interrupt| {
            // Git writes them in this order too, and `make` may go by it.
            files.sort();
            for file in files {
                disk::check(interrupt)?;
                work_tree.touch(file.strip_prefix(&work_tree.root)?)?;
            }
            Ok(())
        })
        .await?;
        self.work_tree.refresh_all().await?;
        self.show_to_git(base, &base.tree).await
    }

    /// The tracked files and their folders.
    pub async fn tracked_entries(&self) -> Result<Entries> {
        let mut entries = Entries::default();
        let listing = self.work_tree.git(&["ls-files", "-z"]);
        listing
            .records(0, |path| {
                entries.add(self.root().join(OsStr::from_bytes(path)), self.root());
            })
            .await?;
        Ok(entries)
    }

    /// Dates the index in the jobs' `.git` a second ahead, and returns its path. Git reads each file that is from the
    /// same second as its index, so `git describe --dirty` would otherwise make an input of every one.
    pub fn settle_jobs_index(&self) -> PathBuf {
        let index = self.root().join(".git/index");
        let soon = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + Duration::from_secs(1);
        let soon = TimeSpec::from_duration(soon);
        let flag = UtimensatFlags::NoFollowSymlink;
        let _ = utimensat(AT_FDCWD, &index, &soon, &soon, flag);
        index
    }

    /// What jobs have made of the tracked files of `tree`, which is checked out.
    pub async fn edits_to(&self, tree: &TreeId) -> Result<Vec<Edit>> {
        let mut status = self.work_tree.status(Phase::AfterJobs).await?;
        status.retain_untracked(|_| false);
        if status.changed.is_empty() {
            return Ok(Vec::new());
        }
        let edited = self.work_tree.stage_for_a_look(status).await?;
        let changes = self.repository.changes(tree, &edited).await?.into_iter();
        Ok(changes.map(|change| (change.path, change.after)).collect())
    }

    /// What now lies outside the tracked files, as a layer with no edits. It shares with `similar` what is alike.
    pub async fn save_layer(&mut self, similar: &Layer) -> Result<Layer> {
        let tracked = self.work_tree.tracked().await?;
        let similar = similar.clone();
        self.with_baseline(&self.interrupt(), move |baseline, interrupt| {
            baseline.save(&similar, &tracked, interrupt)
        })
        .await?;
        self.read_baseline(|known| known.current.clone())
    }

    /// Takes `layer` as what set-up leaves on the base. The checkout returns to it when the run ends.
    pub fn keep_as_base(&mut self, layer: Layer) {
        if let Some(baseline) = &self.baseline {
            lock(baseline).base = layer;
        }
    }

    /// Adds the build caches to the base's layer, and returns that. Call it only when nothing but the base's code has
    /// run since a clean checkout.
    pub async fn keep_caches(&mut self) -> Result<Layer> {
        let tracked = self.work_tree.tracked().await?;
        self.with_baseline(&self.interrupt(), move |baseline, interrupt| {
            baseline.save_caches(&tracked, interrupt)
        })
        .await?;
        self.read_baseline(|known| known.base.clone())
    }

    /// Checks `tree` out with `layer`, and nothing else that a job has left. Git shows the layer's edits as changes
    /// that are not staged, as it would after set-up itself.
    pub async fn check_out_layer(
        &mut self,
        base: &Revision,
        tree: &TreeId,
        layer: &Layer,
    ) -> Result<()> {
        if let Some(baseline) = &self.baseline {
            lock(baseline).current = layer.clone();
        }
        self.set_up_edits = None;
        self.restore_files(tree).await?;
        if !layer.edits.is_empty() {
            let edited = self.repository.splice(tree, &layer.edits).await?;
            self.work_tree.reset_to(&edited).await?;
            let unstage = self.work_tree.git(&["read-tree", "--reset", &tree.0]);
            unstage.run().await?;
            self.set_up_edits = Some(SetUpEdits {
                edits: layer.edits.clone(),
                plain: tree.clone(),
                edited,
            });
        }
        self.show_to_git(base, tree).await
    }

    /// Checks `tree` out with what set-up left on the base, but without its edits to tracked files.
    pub async fn check_out_clean(&mut self, base: &Revision, tree: &TreeId) -> Result<()> {
        let layer = self.baseline.as_ref().map(|known| lock(known).base.clone());
        let layer = layer.unwrap_or_default().with_edits(Vec::new());
        self.check_out_layer(base, tree, &layer).await
    }

    fn read_baseline<T>(&self, read: impl FnOnce(&Baseline) -> T) -> Result<T> {
        let baseline = self.baseline.as_ref().context("set-up has not started")?;
        Ok(read(&lock(baseline)))
    }
}
