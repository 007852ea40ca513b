//! GitHub as the forge of one task.

use anyhow::{Context, Result};

use super::branches::{self, Branch, BranchPair, NO_COMMIT};
use super::courtesies::Courtesies;
use super::graphql::Comment;
use super::issue_publisher::IssuePublisher;
use super::issues::{self, Issue};
use super::pull_publisher::PullPublisher;
use super::repository::GitHub;
use super::{commits, discussion, labels, links, parts, permissions, runs, series, uploads};
use crate::contract::{Discussion, UploadKind};
use crate::forge::interface::{Branches, Forge, IssueStanding, Standing};
use crate::forge::store::Store;
use crate::ids::{CommitId, IssueNumber, TreeId};
use crate::report::{Courtesy, PartText, PullRequest, Status};
use crate::task::{Blocker, Holder, Membership, PartIssue, Progress, Reply, Series, Shown};
use crate::workspace::{Remote, Repository};

/// One task's issue and pull request.
pub struct GitHubForge {
    github: GitHub,
    issue: Option<TaskIssue>,
    work: PullPublisher,
    courtesies: Courtesies,
}

/// The issue that a task comes from and reports to.
struct TaskIssue {
    /// The label that asks for work.
    label: String,
    publisher: IssuePublisher,
    may_be_a_part: bool,
    comments: Vec<Comment>,
    default_branch: Option<Branch>,
    /// The default branch and the issue's usual branch, which came with the issue. They are used once.
    prefetched: Option<BranchPair>,
}

impl TaskIssue {
    fn new(issue: Issue, label: &str) -> Self {
        Self {
            label: label.to_owned(),
            publisher: IssuePublisher::new(&issue),
            may_be_a_part: issue.may_be_a_part(),
            comments: issue.comments,
            default_branch: issue.branches.base.clone(),
            prefetched: Some(issue.branches),
        }
    }

    fn number(&self) -> IssueNumber {
        self.publisher.number
    }

    fn take_prefetched(&mut self, base: &str, branch: &str) -> Option<BranchPair> {
        let pair = self.prefetched.take()?;
        let is_default = pair
            .base
            .as_ref()
            .is_some_and(|default| default.name == base);
        (is_default && branch == issues::usual_branch(self.number())).then_some(pair)
    }
}

impl GitHubForge {
    /// The forge of the task in `issue`, for which `label` asks.
    pub fn for_issue(github: GitHub, issue: Issue, label: &str) -> Self {
        Self {
            issue: Some(TaskIssue::new(issue, label)),
            ..Self::without_issue(github)
        }
    }

    /// The forge of a task that has only a pull request.
    pub fn without_issue(github: GitHub) -> Self {
        Self {
            github,
            issue: None,
            work: PullPublisher::default(),
            courtesies: Courtesies::default(),
        }
    }

    /// Puts the label that asks for work on the issue.
    pub async fn add_label(&mut self) -> Result<()> {
        if let Some(issue) = &self.issue {
            let add = labels::add(&self.github, issue.number(), &issue.label);
            self.courtesies.attempt(Courtesy::AddLabel, add).await?;
        }
        Ok(())
    }

    fn issue(&self) -> Result<&TaskIssue> {
        self.issue.as_ref().context("The task has no issue")
    }

    fn learn(&mut self, branch: &str, pair: &BranchPair) -> Branches {
        self.work.learn(branch, pair);
        pair.summary()
    }
}

impl Forge for GitHubForge {
    fn remote(&self) -> &Remote {
        self.github.remote()
    }

    async fn check_permissions(&self) -> Result<()> {
        permissions::check(&self.github).await
    }

    async fn refresh(&mut self) -> Result<()> {
        if let Some(known) = &mut self.issue {
            let issue = issues::read(&self.github, known.number()).await?;
            *known = TaskIssue::new(issue, &known.label);
            self.work = PullPublisher::default();
        }
        Ok(())
    }

    fn default_branch(&self) -> Result<(String, CommitId)> {
        let branch = self.issue()?.default_branch.as_ref().context(NO_COMMIT)?;
        Ok((branch.name.clone(), branch.tip().clone()))
    }

    async fn read_branches(&mut self, base: &str, branch: &str) -> Result<Branches> {
        let issue = self.issue.as_mut();
        let pair = match issue.and_then(|issue| issue.take_prefetched(base, branch)) {
            Some(pair) => pair,
            None => branches::read(&self.github, base, branch).await?,
        };
        Ok(self.learn(branch, &pair))
    }

    async fn look_again(&mut self, base: &str, branch: &str) -> Result<Standing> {
        let (mut issue, pair) = match &mut self.issue {
            Some(known) => {
                known.prefetched = None;
                issues::standing(&self.github, known.number(), &known.label, base, branch).await?
            }
            None => {
                let pair = branches::read(&self.github, base, branch).await?;
                (IssueStanding::Wanted, pair)
            }
        };
        // Nobody took off a label that Galley could not put on.
        if issue == IssueStanding::Unlabelled && self.courtesies.was_refused(Courtesy::AddLabel) {
            issue = IssueStanding::Wanted;
        }
        let branches = self.learn(branch, &pair);
        Ok(Standing { issue, branches })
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
        let comments = self.issue.as_ref().map_or(&[][..], |issue| &issue.comments);
        discussion::under_issue(&self.github, comments).await
    }

    fn upload_kind(&self, link: &str) -> Option<UploadKind> {
        uploads::find(&self.github, link).map(|(_, kind)| kind)
    }

    async fn upload(&self, link: &str) -> Result<Vec<u8>> {
        let issue = self.issue.as_ref().map(TaskIssue::number);
        uploads::download(&self.github, link, issue).await
    }

    async fn replies(&mut self) -> Result<Vec<Reply>> {
        match self.shown().pull {
            Some(pull) => discussion::replies(&self.github, pull).await,
            None => Ok(Vec::new()),
        }
    }

    async fn blockers(&self) -> Result<Vec<Blocker>> {
        match &self.issue {
            Some(issue) => links::blockers(&self.github, issue.number()).await,
            None => Ok(Vec::new()),
        }
    }

    async fn membership(
        &self,
        repository: &Repository,
        known: Option<&Membership>,
    ) -> Result<Option<Membership>> {
        let issue = self.issue.as_ref();
        let Some(issue) = issue.filter(|issue| issue.may_be_a_part || known.is_some()) else {
            return Ok(None);
        };
        let states = Store::list_by_number(repository, self.remote())
            .await?
            .issues;
        series::membership(&self.github, &issue.label, issue.number(), &states, known).await
    }

    async fn survey(&self, repository: &Repository, series: &Series) -> Result<Vec<Progress>> {
        let states = Store::list_by_number(repository, self.remote())
            .await?
            .issues;
        series::survey(&self.github, &self.issue()?.label, series, &states).await
    }

    async fn open_part(
        &self,
        wanted: &PartText,
        previous: Option<IssueNumber>,
    ) -> Result<PartIssue> {
        let older = previous.unwrap_or(self.issue()?.number());
        parts::open(&self.github, wanted, older).await
    }

    async fn link_part(&self, series: &Series, index: usize) -> Result<()> {
        let parent = self.issue()?;
        parts::link(&self.github, parent.number(), series, index, &parent.label).await
    }

    async fn has_ended(&self, holder: &Holder) -> bool {
        let has_ended = runs::has_ended(&self.github, holder.run, holder.run_attempt).await;
        has_ended.unwrap_or(false)
    }

    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()> {
        let github = &self.github;
        self.work.push(github, repository, wanted).await?;
        self.work
            .publish(github, wanted, &mut self.courtesies)
            .await
    }

    async fn publish_status(&mut self, wanted: &Status) -> Result<()> {
        let Some(TaskIssue { publisher, .. }) = &mut self.issue else {
            return Ok(());
        };
        publisher
            .publish(&self.github, wanted, &mut self.courtesies)
            .await
    }

    fn shown(&self) -> Shown {
        self.work.shown()
    }
}
