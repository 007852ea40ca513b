//! Reading somebody's pull request: in one request, all that a review of it needs.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::branches::{BRANCH, Branch, NO_COMMIT, OpenPull};
use super::comments;
use super::graphql::{Actor, Comment, Nodes, Page, Post, person};
use super::json::nullable;
use super::repository::GitHub;
use super::reviews::{self, Thread};
use super::trust::writers_among;
use crate::contract::visible_text;
use crate::ids::{CommitId, IssueNumber, PullNumber};
use crate::secrets::Secrets;
use crate::task::Reply;
use crate::text::clip;

const MAX_REVIEWS: usize = 5;
const MAX_REVIEW_BYTES: usize = 3000;

/// A pull request as it was read.
pub struct Pull {
    pub default_branch: Branch,
    pub facts: PullFacts,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullFacts {
    id: String,
    pub number: PullNumber,
    state: String,
    pub is_draft: bool,
    pub title: String,
    pub body: String,
    pub created_at: Timestamp,
    #[serde(deserialize_with = "nullable")]
    pub last_edited_at: Option<Timestamp>,
    #[serde(deserialize_with = "nullable")]
    author: Option<Actor>,
    #[serde(rename = "isCrossRepository")]
    pub is_from_fork: bool,
    #[serde(rename = "headRefName")]
    pub branch: String,
    #[serde(rename = "headRefOid")]
    pub head: CommitId,
    #[serde(rename = "baseRef", deserialize_with = "nullable")]
    pub base: Option<Branch>,
    #[serde(deserialize_with = "nullable")]
    head_repository: Option<HeadRepository>,
    commits: Nodes<PullCommit>,
    closing_issues_references: Nodes<ClosedIssue>,
    pub(super) comments: Page<Comment>,
    pub(super) reviews: Page<Post>,
    pub(super) review_threads: Page<Thread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HeadRepository {
    #[serde(deserialize_with = "nullable")]
    pushed_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct PullCommit {
    commit: DatedCommit,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DatedCommit {
    committed_date: Timestamp,
}

/// An issue that the pull request closes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClosedIssue {
    pub number: IssueNumber,
    pub title: String,
    pub body: String,
    #[serde(deserialize_with = "nullable")]
    pub last_edited_at: Option<Timestamp>,
    #[serde(deserialize_with = "nullable")]
    editor: Option<Actor>,
}

impl ClosedIssue {
    /// Who edited it last, if that is a person.
    pub fn editor(&self) -> Option<&str> {
        person(self.editor.as_ref())
    }
}

impl PullFacts {
    pub fn is_open(&self) -> bool {
        self.state == "OPEN"
    }

    /// The login of its author, if that is a person.
    pub fn author(&self) -> Option<&str> {
        person(self.author.as_ref())
    }

    pub fn is_by_bot(&self) -> bool {
        self.author.is_some() && self.author().is_none()
    }

    pub fn closed_issues(&self) -> &[ClosedIssue] {
        &self.closing_issues_references.nodes
    }

    /// When anything was last pushed to the fork that it comes from. GitHub keeps no such time for one branch.
    pub fn fork_pushed_at(&self) -> Option<Timestamp> {
        let pushed_at = self.head_repository.as_ref()?.pushed_at;
        pushed_at.filter(|_| self.is_from_fork)
    }

    /// The date that its head gives itself, which its author chooses.
    pub fn committed_at(&self) -> Option<Timestamp> {
        Some(self.commits.nodes.last()?.commit.committed_date)
    }

    pub(super) fn open_pull(&self) -> Option<OpenPull> {
        self.is_open().then(|| OpenPull {
            number: self.number,
            node_id: self.id.clone(),
            is_draft: self.is_draft,
        })
    }
}

pub async fn read(github: &GitHub, pull: PullNumber) -> Result<Pull> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Answer {
        #[serde(deserialize_with = "nullable")]
        default_branch_ref: Option<Branch>,
        pull_request: PullFacts,
    }

    let comment_fields = comments::page_fields();
    let thread_fields = reviews::thread_fields();
    let post = Post::FIELDS;
    let query = format!(
        "query Contribution($owner: String!, $name: String!, $number: Int!) {{
  viewer {{ login }}
  repository(owner: $owner, name: $name) {{
    defaultBranchRef {{ ...Branch }}
    pullRequest(number: $number) {{
      id number state isDraft title body createdAt lastEditedAt author {{ __typename login }}
      isCrossRepository headRefName headRefOid baseRef {{ ...Branch }} headRepository {{ pushedAt }}
      commits(last: 1) {{ nodes {{ commit {{ committedDate }} }} }}
      closingIssuesReferences(first: 5) {{ nodes {{ number title body lastEditedAt editor {{ __typename login }} }} }}
      comments(first: 100) {{ {comment_fields} }}
      reviews(first: 100) {{ nodes {{ {post} }} pageInfo {{ hasNextPage endCursor }} }}
      reviewThreads(first: 100) {{ nodes {{ {thread_fields} }} pageInfo {{ hasNextPage endCursor }} }}
    }}
  }}
}}{BRANCH}"
    );
    let answer: Answer = github
        .query(&query, json!({"number": pull}))
        .await
        .trying_to("read the pull request", Permission::PullRequests)?;
    Ok(Pull {
        default_branch: answer.default_branch_ref.context(NO_COMMIT)?,
        facts: answer.pull_request,
    })
}

/// What writers have said in their latest reviews, outside any thread.
pub(super) async fn writers_reviews(github: &GitHub, pull: &PullFacts) -> Result<Vec<Reply>> {
    let mut posts: Vec<_> = pull.reviews.nodes.iter().collect();
    posts.retain(|post| post.marker().is_none() && !post.body.trim().is_empty());
    let people: Vec<_> = posts.iter().filter_map(|post| post.person()).collect();
    let writers = writers_among(github, &people).await?;
    posts.retain(|post| post.person().is_some_and(|login| writers.contains(login)));

    let mut replies = Vec::new();
    for post in &posts[posts.len().saturating_sub(MAX_REVIEWS)..] {
        let text = visible_text(&post.body);
        replies.push(Reply {
            about: "the pull request as a whole".into(),
            text: clip(&Secrets::default().redact(&text), MAX_REVIEW_BYTES).into_owned(),
            thread: None,
            comment: None,
        });
    }
    Ok(replies)
}
