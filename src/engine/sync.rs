//! Keeps a task in step with what people do meanwhile to its branch, its base and its issue.

use anyhow::{Context, Result};
use tracing::info;

use super::merge::{Merger, is_ancestor, unrelated};
use crate::forge::{Branches, Forge, IssueStanding};
use crate::ids::CommitId;
use crate::input::InvalidInput;
use crate::task::{Attempt, Ending, Event, Outcome, Record};
use crate::workspace::Repository;

const WORKFLOWS: &str = ".github/workflows/";

/// Whether to merge a base that has moved. That costs a run of the gates and a review, so it takes a reason.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BaseMerge {
    Merge,
    Leave,
}

/// Whether finished work may be published as it is.
pub enum Readiness {
    Ready,
    /// The issue no longer asks for it, so it stays a draft.
    Unwanted(Ending),
    /// Its pull request is closed or its branch deleted, so nothing more is published.
    Closed(Ending),
    /// It has to be merged with what has happened since, and judged again.
    Behind(BaseMerge),
}

pub struct BranchSync<'a, F> {
    pub forge: &'a mut F,
    pub repository: &'a Repository,
}

impl<F: Forge> BranchSync<'_, F> {
    /// Reads the branches of a record that was made earlier, and fetches the commits that it builds on.
    pub async fn fetch_branches(&mut self, record: &mut Record) -> Result<Branches> {
        let own = [record.origin.base.commit.clone(), record.head().commit];
        for commit in own.iter().chain(&record.parents) {
            self.repository.obtain(self.forge.remote(), commit).await?;
        }
        let (base_branch, branches) = self.read_branches(record).await?;
        if base_branch != record.origin.base_branch {
            info!(
                "`{}` is gone, so the base is now `{base_branch}`",
                record.origin.base_branch
            );
            record.apply(Event::BaseRenamed(base_branch));
        }
        Ok(branches)
    }

    /// The base's name and both branches. A base that is gone was renamed to what the profile or the forge names now.
    async fn read_branches(&mut self, record: &Record) -> Result<(String, Branches)> {
        let origin = &record.origin;
        let branches = self
            .forge
            .read_branches(&origin.base_branch, &origin.branch)
            .await?;
        if branches.base_tip.is_some() {
            return Ok((origin.base_branch.clone(), branches));
        }
        let (default_branch, _) = self.forge.default_branch()?;
        let named = record.contract.standards.environment.pr.base.clone();
        let base_branch = named.unwrap_or(default_branch);
        let branches = self
            .forge
            .read_branches(&base_branch, &origin.branch)
            .await?;
        Ok((base_branch, branches))
    }

    /// Merges into the record's work what people pushed to its branch and, if asked or needed, to its base.
    pub async fn catch_up(
        &mut self,
        record: &mut Record,
        branches: &Branches,
        base_merge: BaseMerge,
    ) -> Result<()> {
        let base_tip = base_tip(branches, &record.origin.base_branch)?;
        let goes_on = record.halt.is_none() || base_merge == BaseMerge::Merge;
        let is_base_rewritten = goes_on && self.is_base_rewritten(record, base_tip).await?;
        if is_base_rewritten {
            if let Some(ending) = self.purged_ending(record, branches).await? {
                record.apply(Event::Halted(ending));
                return Ok(());
            }
            if branches.work_tip.is_none() {
                record.apply(Event::BranchReplaced);
            }
        }
        if let Some(ending) = closed_ending(record, branches) {
            record.apply(Event::Halted(ending));
            return Ok(());
        }

        let origin = &record.origin;
        let mut merger = Merger::new(&*self.forge, self.repository, record);
        if is_base_rewritten {
            info!(
                "`{}` was rewritten, so the work is moved onto its new history",
                origin.base_branch
            );
            merger.merge_base_branch(base_tip).await?;
            merger.leave_old_commits();
        }
        if let Some(tip) = &branches.work_tip
            && (is_base_rewritten || record.is_changed_by_others(tip))
        {
            info!(
                "Taking in the commits that were pushed to `{}`",
                origin.branch
            );
            merger.merge_work_branch(tip, base_tip).await?;
        }
        if is_base_rewritten || base_merge == BaseMerge::Merge {
            if *base_tip != origin.base.commit {
                info!("Merging `{}`", origin.base_branch);
            }
            merger.merge_base_branch(base_tip).await?;
        }
        let merge = merger.finish();
        let replies = self.forge.replies().await?;
        record.apply(Event::Merged(merge));
        record.apply(Event::RepliesRead(replies));
        Ok(())
    }

    /// Looks once more at all that may have changed while the work was judged.
    pub async fn readiness(&mut self, record: &Record) -> Result<Readiness> {
        let origin = &record.origin;
        let standing = self
            .forge
            .look_again(&origin.base_branch, &origin.branch)
            .await?;
        let branches = &standing.branches;
        if let Some(ending) = closed_ending(record, branches) {
            return Ok(Readiness::Closed(ending));
        }
        let unwanted = match standing.issue {
            IssueStanding::Closed => Some("The issue was closed."),
            IssueStanding::Unlabelled => Some("The label was removed."),
            IssueStanding::Wanted => None,
        };
        if let Some(reason) = unwanted {
            return Ok(Readiness::Unwanted(Outcome::Stopped.because(reason)));
        }
        let Some(base_tip) = &branches.base_tip else {
            return Ok(Readiness::Behind(BaseMerge::Leave));
        };
        if branches
            .work_tip
            .as_ref()
            .is_some_and(|tip| record.is_changed_by_others(tip))
        {
            return Ok(Readiness::Behind(BaseMerge::Leave));
        }
        if self.is_base_rewritten(record, base_tip).await?
            || self.conflicts_with(record, base_tip).await?
        {
            return Ok(Readiness::Behind(BaseMerge::Merge));
        }
        Ok(Readiness::Ready)
    }

    /// The ending for work that must not be pushed, since its pull request was closed or its branch deleted. A push
    /// would bring such a branch back. It asks the forge only if there is a pull request, and something to push.
    pub async fn refuse_closed_branch(&mut self, record: &Record) -> Result<Option<Ending>> {
        if record.shown.pull.is_none() || record.shown.pushed == Some(record.head().commit) {
            return Ok(None);
        }
        let origin = &record.origin;
        let standing = self
            .forge
            .look_again(&origin.base_branch, &origin.branch)
            .await?;
        Ok(closed_ending(record, &standing.branches))
    }

    /// The ending for a restart that would keep, as the branch's history, commits that were purged from the base.
    pub async fn refuse_purged_branch(&mut self, record: &Record) -> Result<Option<Ending>> {
        let (base_branch, branches) = self.read_branches(record).await?;
        if self
            .is_base_rewritten(record, base_tip(&branches, &base_branch)?)
            .await?
        {
            return self.purged_ending(record, &branches).await;
        }
        Ok(None)
    }

    /// The commit at which `branch`, which stands at `tip`, left its base.
    pub async fn fork_from_base(
        &self,
        base_tip: &CommitId,
        tip: &CommitId,
        branch: &str,
    ) -> Result<CommitId> {
        let fork = self.forge.merge_base(base_tip, tip).await?;
        fork.with_context(|| unrelated(branch))
    }

    /// Whether the base has lost the commit that the work builds on, as it does when a leak is purged from it.
    async fn is_base_rewritten(&self, record: &Record, base_tip: &CommitId) -> Result<bool> {
        Ok(!is_ancestor(&*self.forge, &record.origin.base.commit, base_tip).await?)
    }

    /// The ending for a branch that holds commits which its rewritten base has lost. A merge of the pull request
    /// would bring them back, and Galley never rewrites a branch.
    async fn purged_ending(&self, record: &Record, branches: &Branches) -> Result<Option<Ending>> {
        let origin = &record.origin;
        let (Some(tip), Some(base_tip)) = (&branches.work_tip, &branches.base_tip) else {
            return Ok(None);
        };
        let Some(from_old_base) = self.forge.merge_base(&origin.base.commit, tip).await? else {
            return Ok(None);
        };
        if is_ancestor(&*self.forge, &from_old_base, base_tip).await? {
            return Ok(None);
        }
        Ok(Some(Outcome::NeedsHuman.because(format!(
            "`{base}` was rewritten, and `{branch}` still holds commits that were taken off it. Merging would \
             bring them back. Delete `{branch}` or rebase it, then retry: Galley keeps the work, and moves it \
             onto the new `{base}`.",
            base = origin.base_branch,
            branch = origin.branch,
        ))))
    }

    async fn conflicts_with(&self, record: &Record, base_tip: &CommitId) -> Result<bool> {
        let mut merger = Merger::new(&*self.forge, self.repository, record);
        merger.merge_base_branch(base_tip).await?;
        Ok(!merger.finish().conflicts.is_empty())
    }
}

pub fn base_tip<'a>(branches: &'a Branches, name: &str) -> Result<&'a CommitId, InvalidInput> {
    let tip = branches.base_tip.as_ref();
    tip.ok_or_else(|| {
        InvalidInput(format!(
            "There is no branch `{name}` to base the work on. Check `pr.base`."
        ))
    })
}

/// Whether the work must not be pushed as it is, so that gating and reviewing it would be wasted. That is so if the
/// base was rewritten, or has changed a workflow: GitHub refuses a branch that has the old one.
pub async fn must_merge_base(
    forge: &impl Forge,
    repository: &Repository,
    record: &Record,
) -> Result<bool> {
    if record.attempts.last().is_some_and(Attempt::is_contributed) {
        return Ok(false);
    }
    let origin = &record.origin;
    let remote = forge.remote();
    let tip = repository
        .remote_tip(remote, &format!("refs/heads/{}", origin.base_branch))
        .await?;
    let Some(tip) = tip.filter(|tip| *tip != origin.base.commit) else {
        return Ok(false);
    };
    if !is_ancestor(forge, &origin.base.commit, &tip).await? {
        return Ok(true);
    }
    let tip = repository.obtain(remote, &tip).await?;
    let changes = repository.changes(&origin.base.tree, &tip.tree).await?;
    let mut of_old_files = changes.iter().filter(|change| change.before.is_some());
    let is_on_github = remote.connection.is_some();
    Ok(is_on_github && of_old_files.any(|change| change.path.starts_with(WORKFLOWS)))
}

/// The ending for a task whose pull request somebody closed, by itself or by deleting its branch.
fn closed_ending(record: &Record, branches: &Branches) -> Option<Ending> {
    record.shown.pull?;
    let reason = if branches.work_tip.is_none() {
        "The branch was deleted. Restore it and reopen the pull request, or restart the task."
    } else if branches.is_closed {
        "The pull request is closed. Reopen it, or restart the task."
    } else {
        return None;
    };
    Some(Outcome::Stopped.because(reason))
}
