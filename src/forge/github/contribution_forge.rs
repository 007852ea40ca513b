//! GitHub as the forge of somebody else's pull request, whose title, description and draft state are left alone.

use anyhow::{Result, ensure};

use super::comments::{self, Conversation};
use super::contributions::{self, Pull};
use super::courtesies::Courtesies;
use super::issue_publisher::StatusComment;
use super::pull_publisher::PullPublisher;
use super::repository::GitHub;
use super::{branches, commits, discussion, permissions, runs};
use crate::contract::Discussion;
use crate::forge::interface::{Branches, Forge};
use crate::ids::{CommitId, TreeId};
use crate::report::{PullRequest, Status, marker, with_notices};
use crate::task::{Holder, Purpose, Reply, Shown};
use crate::workspace::{Remote, Repository};

pub struct ContributionForge {
    github: GitHub,
    pull: Pull,
    purpose: Purpose,
    /// A commit whose `galley/verdict` belongs to a task of Galley's own.
    judged_elsewhere: Option<CommitId>,
    work: PullPublisher,
    /// `None` until it is first needed.
    comment: Option<StatusComment>,
    courtesies: Courtesies,
}

impl ContributionForge {
    pub fn new(
        github: GitHub,
        pull: Pull,
        purpose: Purpose,
        judged_elsewhere: Option<CommitId>,
    ) -> Self {
        Self {
            work: PullPublisher::of_contribution(&pull.facts),
            github,
            pull,
            purpose,
            judged_elsewhere,
            comment: None,
            courtesies: Courtesies::default(),
        }
    }

    async fn status_comment(&mut self) -> Result<StatusComment> {
        if let Some(known) = self.comment.take() {
            return Ok(known);
        }
        let facts = &self.pull.facts;
        let conversation = Conversation::Pull(facts.number);
        let mut id = comments::own_among(&facts.comments.nodes, marker::STATUS)?;
        if id.is_none() && facts.comments.next_cursor().is_some() {
            id = comments::find_own(&self.github, conversation, marker::STATUS).await?;
        }
        Ok(StatusComment::new(conversation, id))
    }
}

impl Forge for ContributionForge {
    fn remote(&self) -> &Remote {
        self.github.remote()
    }

    async fn check_permissions(&self) -> Result<()> {
        // An earlier review shows that the token may write one, and the pending status comes before any spend.
        let mut reviews = self.pull.facts.reviews.nodes.iter();
        if self.purpose == Purpose::Review && reviews.any(|post| post.is_marked(marker::START)) {
            return Ok(());
        }
        permissions::check(&self.github).await
    }

    async fn refresh(&mut self) -> Result<()> {
        self.pull = contributions::read(&self.github, self.pull.facts.number).await?;
        self.work = PullPublisher::of_contribution(&self.pull.facts);
        self.comment = None;
        Ok(())
    }

    fn default_branch(&self) -> Result<(String, CommitId)> {
        let branch = &self.pull.default_branch;
        Ok((branch.name.clone(), branch.tip().clone()))
    }

    async fn read_branches(&mut self, base: &str, branch: &str) -> Result<Branches> {
        let mut pair = branches::read(&self.github, base, branch).await?;
        pair.keep_only(self.pull.facts.number);
        self.work.learn(branch, &pair);
        Ok(pair.summary())
    }

    async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        commits::merge_base(&self.github, one, other).await
    }

    async fn signed_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<Option<CommitId>> {
        let commit = commits::make(&self.github, tree, parents, message).await?;
        Ok(Some(commit.id))
    }

    async fn discussion(&self) -> Result<Discussion> {
        // A review makes few requests, and each person who has commented would be one more.
        if self.purpose == Purpose::Review {
            return Ok(Discussion::default());
        }
        discussion::under_issue(&self.github, &self.pull.facts.comments.nodes).await
    }

    async fn replies(&mut self) -> Result<Vec<Reply>> {
        let threads = &self.pull.facts.review_threads;
        if self.purpose == Purpose::Review && threads.next_cursor().is_none() {
            return discussion::replies_in(&self.github, &threads.nodes).await;
        }
        let mut replies = discussion::replies(&self.github, self.pull.facts.number).await?;
        if self.purpose == Purpose::Fix {
            replies.extend(contributions::writers_reviews(&self.github, &self.pull.facts).await?);
        }
        Ok(replies)
    }

    async fn has_ended(&self, holder: &Holder) -> bool {
        let has_ended = runs::has_ended(&self.github, holder.run, holder.run_attempt).await;
        has_ended.unwrap_or(false)
    }

    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()> {
        // A fork's branch may have a namesake in this repository.
        ensure!(
            !wanted.is_tip || !self.pull.facts.is_from_fork,
            "Galley never pushes for a fork"
        );
        let github = &self.github;
        self.work.push(github, repository, wanted).await?;
        if wanted.is_tip && wanted.has_ci {
            self.courtesies.note_unstarted_ci(github);
        }
        self.work
            .publish_reviews(github, wanted, &mut self.courtesies)
            .await?;
        if self.judged_elsewhere.as_ref() == Some(&wanted.commit) {
            return Ok(());
        }
        self.work.publish_verdict(github, wanted).await
    }

    async fn publish_status(&mut self, wanted: &Status) -> Result<()> {
        let body = with_notices(&wanted.body, self.courtesies.notices());
        let comment = self.status_comment().await?;
        self.comment
            .insert(comment)
            .write(&self.github, &body)
            .await
    }

    async fn revise_status(&mut self, wanted: &Status) -> Result<()> {
        let comment = self.status_comment().await?;
        if self.comment.insert(comment).exists() {
            self.publish_status(wanted).await?;
        }
        Ok(())
    }

    fn shown(&self) -> Shown {
        self.work.shown()
    }
}
