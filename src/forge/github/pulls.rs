//! Opening and changing a pull request.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::branches::{self, OpenPull};
use super::error::is_refusal;
use super::json::nullable;
use super::repository::GitHub;
use crate::ids::PullNumber;
use crate::report::PullText;

const READY: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";
const DRAFT: &str = "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }";

pub struct NewPull<'a> {
    pub base: &'a str,
    pub branch: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Readiness {
    Draft,
    Ready,
}

impl Readiness {
    pub fn of(pull: &OpenPull) -> Self {
        if pull.is_draft {
            Self::Draft
        } else {
            Self::Ready
        }
    }
}

/// How a pull request came to be open.
#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    AsAsked,
    /// The server has no drafts, as on some plans of GitHub Enterprise Server.
    NotAsDraft,
    /// The branch had one, whose title and description were left as they are.
    AlreadyOpen,
}

pub async fn open(
    github: &GitHub,
    new: &NewPull<'_>,
    readiness: Readiness,
) -> Result<(OpenPull, Opening)> {
    let opened = match create(github, new, readiness).await {
        Ok(pull) => Ok((pull, Opening::AsAsked)),
        Err(error) if is_refusal(&error, 422, "Draft") => create(github, new, Readiness::Ready)
            .await
            .map(|pull| (pull, Opening::NotAsDraft)),
        Err(error) => Err(error),
    };
    if let Err(error) = &opened
        && is_refusal(error, 422, "already exists")
        && let Some(pull) = find(github, new).await?
    {
        return Ok((pull, Opening::AlreadyOpen));
    }
    opened.trying_to("open the pull request", Permission::PullRequests)
}

async fn create(github: &GitHub, new: &NewPull<'_>, readiness: Readiness) -> Result<OpenPull> {
    let pull = json!({
        "title": new.title, "body": new.body, "head": new.branch, "base": new.base,
        "draft": readiness == Readiness::Draft,
    });
    github
        .client
        .create("/pulls", pull, async || find(github, new).await)
        .await
}

async fn find(github: &GitHub, new: &NewPull<'_>) -> Result<Option<OpenPull>> {
    let pair = branches::read(github, new.base, new.branch).await?;
    Ok(pair.open_pull())
}

pub(super) async fn read_text(github: &GitHub, pull: PullNumber) -> Result<PullText> {
    #[derive(Deserialize)]
    struct Pull {
        title: String,
        /// An empty description is null.
        #[serde(deserialize_with = "nullable")]
        body: Option<String>,
    }

    let Pull { title, body } = github
        .client
        .get(&format!("/pulls/{pull}"))
        .await
        .trying_to("read the pull request", Permission::PullRequests)?;
    let body = body.unwrap_or_default();
    Ok(PullText { title, body })
}

pub async fn set_text(github: &GitHub, pull: PullNumber, text: &PullText) -> Result<()> {
    let path = format!("/pulls/{pull}");
    github
        .client
        .update(
            Method::PATCH,
            &path,
            json!({"title": text.title, "body": text.body}),
        )
        .await
        .trying_to("edit the pull request", Permission::PullRequests)
}

/// Only GraphQL can do this, and it takes `contents: write` too.
pub async fn set_readiness(github: &GitHub, pull: &OpenPull, readiness: Readiness) -> Result<()> {
    let (mutation, action) = match readiness {
        Readiness::Draft => (DRAFT, "make the pull request a draft"),
        Readiness::Ready => (READY, "mark the pull request as ready"),
    };
    github
        .client
        .mutate(mutation, json!({"id": pull.node_id}))
        .await
        .trying_to(action, Permission::Contents)
}

pub async fn close(github: &GitHub, pull: PullNumber) -> Result<()> {
    let path = format!("/pulls/{pull}");
    github
        .client
        .update(Method::PATCH, &path, json!({"state": "closed"}))
        .await
        .trying_to("close the pull request", Permission::PullRequests)
}

/// Asks people, and teams written `org/team`, for a review. One name that GitHub refuses fails the whole request.
pub(super) async fn request_reviewers(
    github: &GitHub,
    pull: PullNumber,
    names: &[String],
) -> Result<()> {
    let mut people = Vec::new();
    let mut teams = Vec::new();
    for name in names {
        match name.split_once('/') {
            Some((_, team)) => teams.push(team),
            None => people.push(name),
        }
    }
    let path = format!("/pulls/{pull}/requested_reviewers");
    let request = json!({"reviewers": people, "team_reviewers": teams});
    github.client.update(Method::POST, &path, request).await
}

/// The two ends of a pull request, as the REST API and events describe them.
#[derive(Deserialize)]
pub struct PullEnds {
    pub number: PullNumber,
    head: End,
    base: End,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    /// `None` for a fork that was deleted.
    #[serde(deserialize_with = "nullable")]
    repo: Option<RepositoryId>,
}

/// A repository, where only its identity matters.
#[derive(PartialEq, Deserialize)]
pub struct RepositoryId {
    id: u64,
}

impl PullEnds {
    /// Its branch, unless that is in a fork.
    pub fn own_branch(&self) -> Option<String> {
        let is_own = self.head.repo.is_some() && self.head.repo == self.base.repo;
        is_own.then(|| self.head.branch.clone())
    }
}

pub async fn read_ends(github: &GitHub, pull: PullNumber) -> Result<PullEnds> {
    github
        .client
        .get(&format!("/pulls/{pull}"))
        .await
        .trying_to("read the pull request", Permission::PullRequests)
}
