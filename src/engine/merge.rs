//! Merges the work with other people's commits. It builds trees only: the loop gates and commits the result.

use anyhow::{Context, Result};

use crate::forge::Forge;
use crate::ids::{CommitId, Revision};
use crate::task::{Merge, Record};
use crate::workspace::Repository;

/// The work of one record, on its way through the merges.
pub struct Merger<'a, F> {
    forge: &'a F,
    repository: &'a Repository,
    record: &'a Record,
    work: Merge,
}

impl<'a, F: Forge> Merger<'a, F> {
    pub fn new(forge: &'a F, repository: &'a Repository, record: &'a Record) -> Self {
        let work = Merge {
            tree: record.working_tree().clone(),
            conflicts: Vec::new(),
            parents: record.next_parents(),
            base: record.origin.base.clone(),
            inherited: record.origin.inherited.clone(),
            attempts_on_branch: record.attempts.len(),
        };
        Self {
            forge,
            repository,
            record,
            work,
        }
    }

    pub fn finish(self) -> Merge {
        self.work
    }

    /// Takes in the base up to `tip`.
    pub async fn merge_base_branch(&mut self, tip: &CommitId) -> Result<()> {
        if *tip == self.work.base.commit {
            return Ok(());
        }
        let new_base = self.obtain(tip).await?;
        let old_base = self.work.base.clone();
        self.merge_files(&old_base, &new_base).await?;
        self.move_base(new_base).await
    }

    /// Leaves behind all commits so far, and with them any history that the base no longer has.
    pub fn leave_old_commits(&mut self) {
        self.work.parents = vec![self.work.base.commit.clone()];
        self.work.inherited = None;
        self.work.attempts_on_branch = 0;
    }

    /// Takes in what people did to Galley's branch, which now stands at `tip`.
    pub async fn merge_work_branch(&mut self, tip: &CommitId, base_tip: &CommitId) -> Result<()> {
        let record = self.record;
        let tip = self.obtain(tip).await?;
        let ours = match &record.disowned {
            Some(disowned) if record.published().is_none() => disowned.clone(),
            Some(_) | None => record.head().commit,
        };
        let fork = self.forge.merge_base(&ours, &tip.commit).await?;
        // What was pushed and is no longer there was taken off on purpose, so only later work is carried over.
        let removed = match &fork {
            Some(fork) => record.pushed_and_removed(fork),
            None => record.shown.pushed.as_ref(),
        };
        let common = removed
            .or(fork.as_ref())
            .with_context(|| unrelated(&record.origin.branch))?;
        let common = self.obtain(common).await?;
        self.merge_files(&common, &tip).await?;
        self.work.parents = vec![tip.commit.clone()];
        self.work.attempts_on_branch = fork.map_or(0, |fork| record.attempts_up_to(&fork));

        // The branch may have a newer base, or lack the one that Galley had merged and not yet pushed.
        let their_base = self.forge.merge_base(base_tip, &tip.commit).await?;
        let their_base = their_base.with_context(|| unrelated(&record.origin.branch))?;
        let our_base = self.work.base.clone();
        self.work.base = self.obtain(&their_base).await?;
        self.work.inherited = Some(tip);
        if removed.is_none()
            && their_base != our_base.commit
            && is_ancestor(self.forge, &their_base, &our_base.commit).await?
        {
            self.move_base(our_base).await?;
        }
        Ok(())
    }

    /// Adds to the work's files what `theirs` made of `common`.
    async fn merge_files(&mut self, common: &Revision, theirs: &Revision) -> Result<()> {
        let merged = self
            .repository
            .merge(&common.tree, &self.work.tree, &theirs.tree)
            .await?;
        self.work.tree = merged.tree;
        self.work.conflicts.extend(merged.conflicts);
        Ok(())
    }

    /// Makes `new_base` the base of work that has its changes already.
    async fn move_base(&mut self, new_base: Revision) -> Result<()> {
        let old_base = &self.work.base;
        if let Some(inherited) = &mut self.work.inherited {
            let merged = self
                .repository
                .merge(&old_base.tree, &inherited.tree, &new_base.tree)
                .await?;
            inherited.tree = merged.tree;
        }
        self.work
            .parents
            .retain(|parent| *parent != old_base.commit);
        self.work.parents.push(new_base.commit.clone());
        self.work.base = new_base;
        Ok(())
    }

    async fn obtain(&self, commit: &CommitId) -> Result<Revision> {
        self.repository.obtain(self.forge.remote(), commit).await
    }
}

/// Whether `descendant` is `ancestor` or builds on it.
pub async fn is_ancestor(
    forge: &impl Forge,
    ancestor: &CommitId,
    descendant: &CommitId,
) -> Result<bool> {
    if ancestor == descendant {
        return Ok(true);
    }
    let fork = forge.merge_base(ancestor, descendant).await?;
    Ok(fork.as_ref() == Some(ancestor))
}

pub fn unrelated(branch: &str) -> String {
    format!("`{branch}` shares no history with its base. Rename or delete that branch")
}
