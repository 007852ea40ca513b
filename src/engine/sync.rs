//! Catches up with what people did to the branches: their commits on Galley's, and a base that moved.

use anyhow::{Context, Result};
use tracing::info;

use super::shift::Shift;
use crate::forge::{Branches, Forge};
use crate::ids::{CommitId, Revision, TreeId};
use crate::task::{Ending, Origin, Outcome, Record};

pub fn base_tip<'a>(branches: &'a Branches, name: &str) -> Result<&'a CommitId, Ending> {
    let missing = || format!("There is no branch `{name}` to base the work on. Check `pr.base`.");
    branches
        .base_tip
        .as_ref()
        .ok_or_else(|| Outcome::Invalid.because(missing()))
}

/// The work on its way through the merges.
struct Merged {
    tree: TreeId,
    parents: Vec<CommitId>,
    conflicts: Vec<String>,
}

impl<F: Forge> Shift<'_, F> {
    /// Starts a new record from what its branch holds already, or, if `disowns`, from the base in spite of that.
    pub(super) async fn inherit(
        &mut self,
        record: &mut Record,
        branches: &Branches,
        disowns: bool,
    ) -> Result<()> {
        let base = record.origin.base.commit.clone();
        let Some(tip) = branches.work_tip.as_ref().filter(|tip| **tip != base) else {
            return Ok(());
        };
        if disowns {
            // Pushes only fast-forward, so the old work stays as history.
            self.obtain(tip).await?;
            (record.parents, record.disowned) = (vec![tip.clone(), base], Some(tip.clone()));
            return Ok(());
        }
        record.origin.base = self.obtain(&self.merge_base(&base, tip).await?).await?;
        self.catch_up(record, branches, true).await
    }

    /// Reads the branches of a record that an earlier run left, and fetches the commits that it builds on.
    pub(super) async fn look_up(&mut self, record: &Record) -> Result<Branches> {
        for commit in [&record.origin.base.commit, &record.head().commit]
            .into_iter()
            .chain(&record.parents)
        {
            self.obtain(commit).await?;
        }
        self.forge
            .read_branches(&record.origin.base_branch, &record.origin.branch)
            .await
    }

    pub(super) async fn catch_up(
        &mut self,
        record: &mut Record,
        branches: &Branches,
        merges_base: bool,
    ) -> Result<()> {
        let base_tip = base_tip(branches, &record.origin.base_branch)?;
        if branches.is_closed && record.shown.pull.is_some() {
            return Err(Outcome::Stopped
                .because("The pull request is closed. Reopen it, or restart the task.")
                .into());
        }
        let mut work = Merged {
            tree: record.working_tree().clone(),
            parents: record.next_parents(),
            conflicts: Vec::new(),
        };
        if let Some(tip) = branches.work_tip.as_ref().filter(|tip| record.is_news(tip)) {
            info!(
                "Taking in the commits that were pushed to `{}`",
                record.origin.branch
            );
            self.merge_branch(record, &mut work, tip, base_tip).await?;
        }
        if merges_base && *base_tip != record.origin.base.commit {
            info!("Merging `{}`", record.origin.base_branch);
            let new = self.obtain(base_tip).await?;
            let merge = self
                .repository
                .merge(&record.origin.base.tree, &work.tree, &new.tree)
                .await?;
            work.conflicts.extend(merge.conflicts);
            work.tree = merge.tree;
            self.move_base(record, &mut work, new).await?;
        }
        // With nothing committed yet the parents follow the base by themselves, and only the tree tells.
        if work.tree != *record.working_tree() || work.parents != record.next_parents() {
            record.adopt(work.tree, work.parents, work.conflicts);
        }
        record.replies = self.forge.replies().await?;
        Ok(())
    }

    async fn merge_branch(
        &self,
        record: &mut Record,
        work: &mut Merged,
        tip: &CommitId,
        base_tip: &CommitId,
    ) -> Result<()> {
        let (tip, base) = (self.obtain(tip).await?, record.origin.base.clone());
        let ours = record
            .disowned
            .clone()
            .filter(|_| record.published().is_none())
            .unwrap_or(record.head().commit);
        let fork = self.merge_base(&ours, &tip.commit).await?;
        // What was pushed and is no longer there was taken off on purpose, so only later work is carried over.
        let rewritten = record.rewritten(&fork).cloned();
        let origin = self.obtain(rewritten.as_ref().unwrap_or(&fork)).await?;
        let merge = self
            .repository
            .merge(&origin.tree, &work.tree, &tip.tree)
            .await?;
        *work = Merged {
            tree: merge.tree,
            parents: vec![tip.commit.clone()],
            conflicts: merge.conflicts,
        };
        record.drop_commits_after(&fork);

        // They may have merged a newer base, or lack the one that Galley had merged and not yet pushed.
        let theirs = self.merge_base(base_tip, &tip.commit).await?;
        (record.origin.base, record.origin.inherited) = (self.obtain(&theirs).await?, Some(tip));
        if rewritten.is_none()
            && theirs != base.commit
            && self.merge_base(&theirs, &base.commit).await? == theirs
        {
            self.move_base(record, work, base).await?;
        }
        Ok(())
    }

    /// Makes `new` the base of work that has its changes already.
    async fn move_base(&self, record: &mut Record, work: &mut Merged, new: Revision) -> Result<()> {
        let Origin {
            base, inherited, ..
        } = &mut record.origin;
        if let Some(Revision { tree, .. }) = inherited {
            *tree = self
                .repository
                .merge(&base.tree, tree, &new.tree)
                .await?
                .tree;
        }
        work.parents.retain(|parent| *parent != base.commit);
        work.parents.push(new.commit.clone());
        *base = new;
        Ok(())
    }

    async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<CommitId> {
        let fork = self.forge.merge_base(one, other).await?;
        fork.context("the branch has no merge base")
    }

    pub(super) async fn obtain(&self, commit: &CommitId) -> Result<Revision> {
        match self
            .groundwork
            .standards
            .as_ref()
            .filter(|(known, _)| known.commit == *commit)
        {
            Some((known, _)) => Ok(known.clone()),
            None => self.repository.obtain(self.forge.remote(), commit).await,
        }
    }
}
