//! Reads somebody else's change into a record, and keeps a review on its newest commit.

use anyhow::{Result, bail};
use tracing::info;

use super::context::nonce;
use super::merge::unrelated;
use super::sync::{BaseMerge, BranchSync};
use crate::contract::{Contract, Task, Trespass};
use crate::forge::Forge;
use crate::ids::CommitId;
use crate::input::InvalidInput;
use crate::task::{
    ContributedHead, Contribution, Event, FixRequest, Origin, Provenance, Purpose, Record,
    ReviewRequest, Submission, TaskKey, TaskState, TaskText,
};
use crate::workspace::Repository;

/// The record keeps no more paths in one list.
const MAX_PATHS: usize = 20;

pub struct ContributionReader<'a, F> {
    pub forge: &'a mut F,
    pub repository: &'a Repository,
    pub key: &'a TaskKey,
}

/// The task that a change sets itself. Its text is only background, so it can set no limit and choose no agent.
pub fn task_of(submission: &Submission) -> Task {
    Task {
        title: submission.title.clone(),
        background: submission.description.clone(),
        ..Task::default()
    }
}

impl<F: Forge> ContributionReader<'_, F> {
    pub async fn start_review(
        &mut self,
        state: &mut TaskState,
        review: &ReviewRequest,
        contract: Contract,
    ) -> Result<()> {
        if let Some(reason) = state.why_no_review(review, false) {
            info!("{reason}");
            return Ok(());
        }
        self.take_head(state, &review.submission, contract, Purpose::Review)
            .await?;
        state.apply(Event::Retried { request: None });
        Ok(())
    }

    pub async fn start_fix(
        &mut self,
        state: &mut TaskState,
        fix: &FixRequest,
        mut contract: Contract,
    ) -> Result<()> {
        let unfinished = state.unfinished_fix().filter(|_| !fix.is_restart);
        if let Some(record) = unfinished {
            contract.task.criteria = record.contract.task.criteria.clone();
            state.apply(Event::ContractRenewed(Box::new(contract)));
        } else {
            self.take_head(state, &fix.submission, contract, Purpose::Fix)
                .await?;
        }
        state.apply(Event::Retried {
            request: fix.request.clone(),
        });
        state.apply(Event::FixAsked(fix.failed_ci.clone()));
        Ok(())
    }

    /// Catches up with the branches. A fix merges the base only to settle a conflict, or if `base_merge` asks for it.
    pub async fn catch_up(&mut self, record: &mut Record, base_merge: BaseMerge) -> Result<()> {
        if record.only_reviews() {
            return self.follow_head(record).await;
        }
        let contribution = record.contribution.as_ref();
        let has_conflicts = contribution.is_some_and(|known| !known.conflicts.is_empty());
        let is_untouched = record
            .attempts
            .last()
            .is_some_and(|last| last.is_contributed());
        let base_merge = if has_conflicts && is_untouched {
            BaseMerge::Merge
        } else {
            base_merge
        };
        let mut sync = BranchSync {
            forge: self.forge,
            repository: self.repository,
        };
        let branches = sync.fetch_branches(record).await?;
        if branches.wants_signatures {
            record.apply(Event::SignaturesDemanded);
        }
        sync.catch_up(record, &branches, base_merge).await
    }

    /// Moves a review that is not finished to the newest commit, and fetches all that it needs.
    async fn follow_head(&mut self, record: &mut Record) -> Result<()> {
        let is_finished = record
            .attempts
            .last()
            .is_some_and(|last| last.is_reviewed());
        if record.halt.is_some() || is_finished {
            return Ok(());
        }
        if let Some(head) = newer_head(&*self.forge, self.repository, record).await? {
            info!(
                "`{}` has moved, so the review starts over",
                record.origin.branch
            );
            let origin = &record.origin;
            let base_tip = tip_of(&*self.forge, self.repository, &origin.base_branch).await?;
            let submission = Submission {
                title: record.contract.task.title.clone(),
                description: record.contract.task.background.clone(),
                branch: origin.branch.clone(),
                head,
                base_branch: origin.base_branch.clone(),
                base_tip: base_tip.unwrap_or_else(|| origin.base.commit.clone()),
                provenance: Provenance::Insider,
            };
            let head = self.read(&submission, &record.contract, Purpose::Review);
            record.apply(Event::Contributed(Box::new(head.await?)));
        }
        for commit in [&record.origin.base.commit, &record.head().commit] {
            self.repository.obtain(self.forge.remote(), commit).await?;
        }
        self.fetch_last_reviewed(record).await;
        Ok(())
    }

    /// Fetches what the last review saw, so that the next can be shown what is new. A force-push may have taken it.
    async fn fetch_last_reviewed(&self, record: &Record) {
        let mut attempts = record.attempts.iter();
        let Some(reviewed) = attempts.rfind(|attempt| attempt.review.is_some()) else {
            return;
        };
        let base = reviewed.contributed_on.iter().map(|base| &base.commit);
        for commit in base.chain(&reviewed.commit) {
            let _ = self.repository.obtain(self.forge.remote(), commit).await;
        }
    }

    async fn take_head(
        &mut self,
        state: &mut TaskState,
        submission: &Submission,
        contract: Contract,
        purpose: Purpose,
    ) -> Result<()> {
        let head = self.read(submission, &contract, purpose).await?;
        let mut record = match state.record.take() {
            Some(mut record) => {
                record.apply(Event::ContractRenewed(Box::new(contract)));
                record
            }
            None => {
                let origin = Origin {
                    key: self.key.clone(),
                    nonce: nonce(),
                    base: head.base.clone(),
                    base_branch: submission.base_branch.clone(),
                    branch: submission.branch.clone(),
                    inherited: None,
                };
                Record::new(origin, contract)
            }
        };
        record.apply(Event::Contributed(Box::new(head)));
        if purpose == Purpose::Fix {
            self.fetch_last_reviewed(&record).await;
        }
        let text = TaskText::Issue {
            title: submission.title.clone(),
            body: String::new(),
        };
        state.start(record, text);
        Ok(())
    }

    /// Fetches the change, and finds where it left its base.
    async fn read(
        &self,
        submission: &Submission,
        contract: &Contract,
        purpose: Purpose,
    ) -> Result<ContributedHead> {
        let remote = self.forge.remote();
        let fork = self
            .forge
            .merge_base(&submission.base_tip, &submission.head);
        let Some(fork) = fork.await? else {
            bail!(InvalidInput(unrelated(&submission.branch)));
        };
        let base = self.repository.obtain(remote, &fork).await?;
        let head = self.repository.obtain(remote, &submission.head).await?;
        if head.tree == base.tree {
            bail!(InvalidInput(format!(
                "`{}` changes nothing on `{}`, so there is nothing to work on.",
                submission.branch, submission.base_branch
            )));
        }

        let base_tip = self.repository.obtain(remote, &submission.base_tip).await?;
        let merged = self
            .repository
            .merge(&base.tree, &head.tree, &base_tip.tree);
        let conflicts = merged.await?.conflicts;
        let scope = contract.scope();
        let changes = self.repository.changes(&base.tree, &head.tree).await?;
        let paths = changes.into_iter().map(|change| change.path);
        let protected =
            paths.filter(|path| matches!(scope.trespass(path), Some(Trespass::Protected(_))));
        Ok(ContributedHead {
            contribution: Contribution {
                purpose,
                provenance: submission.provenance,
                conflicts: conflicts.into_iter().take(MAX_PATHS).collect(),
                protected: protected.take(MAX_PATHS).collect(),
            },
            base_branch: submission.base_branch.clone(),
            base,
            head,
        })
    }
}

/// The commit that has taken the place of the one under review. An outsider's has to wait for a writer's command.
pub async fn newer_head(
    forge: &impl Forge,
    repository: &Repository,
    record: &Record,
) -> Result<Option<CommitId>> {
    if !record.only_reviews() || record.is_outsiders() {
        return Ok(None);
    }
    let tip = tip_of(forge, repository, &record.origin.branch).await?;
    Ok(tip.filter(|tip| *tip != record.head().commit))
}

/// Asks git, which costs no API request.
async fn tip_of(
    forge: &impl Forge,
    repository: &Repository,
    branch: &str,
) -> Result<Option<CommitId>> {
    let name = format!("refs/heads/{branch}");
    repository.remote_tip(forge.remote(), &name).await
}
