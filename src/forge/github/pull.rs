//! The branch, the pull request, its reviews and the commit status.

use std::collections::HashSet;

use anyhow::{Context, Result};
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tracing::warn;

use super::read::{is_marked, open_pull, own_pulls, tip};
use super::{Api, ApiError, needs};
use crate::forge::Branches;
use crate::ids::{CommitId, PullNumber};
use crate::report::{CommitState, PostedReview, PullRequest};
use crate::task::Shown;
use crate::workspace::{Remote, Repository};

const STATUS_CONTEXT: &str = "galley/verdict";
const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }";
const READY: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";
const DRAFT: &str = "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }";

#[derive(Clone, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub node_id: String,
    pub draft: bool,
}

/// What this run knows to be on GitHub.
#[derive(Default)]
pub struct Work {
    branch: String,
    pull: Option<Pull>,
    /// An earlier run opened it, and its reviews have not been read yet.
    may_have_reviews: bool,
    pushed: Option<CommitId>,
    body: Option<String>,
    state: Option<(CommitId, CommitState)>,
    /// The markers of posted reviews and resolved threads.
    done: HashSet<String>,
    /// Some plans of GitHub Enterprise Server have none.
    lacks_drafts: bool,
    asked_reviewers: bool,
}

impl Work {
    /// Takes in what GitHub says of `branch`, and keeps what is still true of what was published.
    pub fn learn(&mut self, branch: &str, repository: &Value) -> Branches {
        let work_tip = tip(&repository["work"]);
        let pull = open_pull(repository).filter(|_| work_tip.is_some());
        if self.branch != branch || work_tip.is_none() {
            self.pushed = None;
        }
        if self.shown().pull != pull.as_ref().map(|pull| PullNumber(pull.number)) {
            *self = Self {
                may_have_reviews: pull.is_some(),
                pushed: self.pushed.take(),
                ..Self::default()
            };
        }
        self.branch = branch.to_owned();
        self.pull = pull;
        Branches {
            base_tip: tip(&repository["base"]),
            work_tip,
            is_closed: self.pull.is_none() && own_pulls(repository).next().is_some(),
            wants_signatures: repository["base"]["refUpdateRule"]["requiresSignatures"] == true,
        }
    }

    pub fn shown(&self) -> Shown {
        Shown {
            pull: self.pull.as_ref().map(|pull| PullNumber(pull.number)),
            pushed: self.pushed.clone(),
        }
    }

    pub async fn push(
        &mut self,
        repository: &Repository,
        remote: &Remote,
        wanted: &PullRequest,
    ) -> Result<()> {
        if wanted.is_tip && self.pushed.as_ref() != Some(&wanted.commit) {
            let fix = "The token needs `contents: write`, and the branch's rules must let it push";
            let pushed = repository
                .push(remote, &wanted.commit, &wanted.branch)
                .await;
            pushed.with_context(|| format!("Galley could not push `{}`. {fix}", wanted.branch))?;
            self.pushed = Some(wanted.commit.clone());
        }
        Ok(())
    }

    /// The pull request becomes ready last, when everything that says why is in place.
    pub async fn reconcile(
        &mut self,
        api: &Api,
        wanted: &PullRequest,
        run_url: Option<&str>,
    ) -> Result<()> {
        let pull = match self.pull.clone() {
            Some(pull) => pull,
            None => self
                .open(api, wanted)
                .await
                .map_err(needs("open the pull request", "pull-requests"))?,
        };
        self.pull = Some(pull.clone());
        if !wanted.is_ready {
            self.set_draft(api, &pull, true).await?;
        }
        self.write_reviews(api, &pull, wanted).await?;
        let verdict = (wanted.commit.clone(), wanted.state);
        let (edited, set) = tokio::join!(
            write_once(
                &mut self.body,
                &wanted.body,
                edit_body(api, &pull, &wanted.body)
            ),
            write_once(&mut self.state, &verdict, set_status(api, wanted, run_url)),
        );
        edited.map_err(needs("edit the pull request", "pull-requests"))?;
        set.map_err(needs("set the commit status", "statuses"))?;
        if wanted.is_ready {
            // One that is ready has had its reviewers asked, and asking again would notify them again.
            if pull.draft || self.lacks_drafts {
                self.ask_reviewers(api, &pull, &wanted.reviewers).await;
            }
            self.set_draft(api, &pull, false).await?;
        }
        Ok(())
    }

    async fn write_reviews(&mut self, api: &Api, pull: &Pull, wanted: &PullRequest) -> Result<()> {
        if self.may_have_reviews && !wanted.reviews.is_empty() {
            let posted = api.reviews(pull.number).await?;
            let markers = wanted.reviews.iter().map(|review| review.marker.clone());
            self.done.extend(
                markers.filter(|marker| posted.iter().any(|review| is_marked(review, marker))),
            );
            self.may_have_reviews = false;
        }
        for review in &wanted.reviews {
            if !self.done.contains(&review.marker) {
                // If this fails, it may have taken effect all the same.
                self.may_have_reviews = true;
                post_review(api, pull, review)
                    .await
                    .map_err(needs("post the review", "pull-requests"))?;
                self.may_have_reviews = false;
                self.done.insert(review.marker.clone());
            }
        }
        if wanted
            .resolved
            .iter()
            .any(|marker| !self.done.contains(marker))
        {
            resolve_threads(api, pull, &wanted.resolved)
                .await
                .map_err(needs("resolve a thread", "contents"))?;
            self.done.extend(wanted.resolved.iter().cloned());
        }
        Ok(())
    }

    async fn open(&mut self, api: &Api, wanted: &PullRequest) -> Result<Pull> {
        let find = async || {
            Ok(open_pull(
                &api.branches(&wanted.base_branch, &wanted.branch).await?,
            ))
        };
        loop {
            let body = json!({
                "title": wanted.title, "body": wanted.body, "draft": !self.lacks_drafts,
                "head": wanted.branch, "base": wanted.base_branch,
            });
            let error = match api.client.create("/pulls", body, &find).await {
                Ok(pull) => {
                    self.body = Some(wanted.body.clone());
                    return Ok(pull);
                }
                Err(error) => error,
            };
            match ApiError::refusal(&error) {
                Some((422, message)) if message.contains("already exists") => {
                    self.may_have_reviews = true;
                    return find().await?.ok_or(error);
                }
                Some((422, message)) if message.contains("Draft") && !self.lacks_drafts => {
                    self.lacks_drafts = true
                }
                _ => return Err(error),
            }
        }
    }

    async fn set_draft(&mut self, api: &Api, pull: &Pull, draft: bool) -> Result<()> {
        if pull.draft != draft && !self.lacks_drafts {
            let change = api
                .client
                .graphql(
                    if draft { DRAFT } else { READY },
                    json!({"id": pull.node_id}),
                )
                .await;
            change.map_err(needs(
                "change whether the pull request is a draft",
                "contents",
            ))?;
            self.pull = Some(Pull {
                draft,
                ..pull.clone()
            });
        }
        Ok(())
    }

    /// A name that has gone stale in the profile does not undo accepted work.
    async fn ask_reviewers(&mut self, api: &Api, pull: &Pull, names: &[String]) {
        if names.is_empty() || std::mem::replace(&mut self.asked_reviewers, true) {
            return;
        }
        let teams: Vec<_> = names
            .iter()
            .filter_map(|name| Some(name.split_once('/')?.1))
            .collect();
        let people: Vec<_> = names.iter().filter(|name| !name.contains('/')).collect();
        let (path, body) = (
            format!("/pulls/{}/requested_reviewers", pull.number),
            json!({"reviewers": people, "team_reviewers": teams}),
        );
        if let Err(error) = api
            .client
            .call::<IgnoredAny>(Method::POST, &path, Some(body))
            .await
        {
            warn!("The reviewers in `pr.reviewers` could not be asked: {error}");
        }
    }
}

/// Always a comment: the author of a pull request can neither approve it nor request changes.
async fn post_review(api: &Api, pull: &Pull, review: &PostedReview) -> Result<()> {
    let path = format!("/pulls/{}/reviews", pull.number);
    let find = async || {
        Ok(api
            .reviews(pull.number)
            .await?
            .into_iter()
            .find(|it| is_marked(it, &review.marker)))
    };
    let post = async |body: &str, comments: Vec<Value>| {
        let review = json!({"commit_id": review.commit, "event": "COMMENT", "body": body, "comments": comments});
        api.client.create(&path, review, &find).await.map(drop)
    };
    let comments = review
        .comments
        .iter()
        .map(|it| json!({"path": it.path, "line": it.line, "side": "RIGHT", "body": it.body}));
    match post(&review.body, comments.collect()).await {
        // One anchor that GitHub's diff lacks refuses the whole review, without saying which.
        Err(error)
            if !review.comments.is_empty()
                && matches!(ApiError::refusal(&error), Some((422, _))) =>
        {
            post(&review.body_alone, Vec::new()).await
        }
        result => result,
    }
}

async fn resolve_threads(api: &Api, pull: &Pull, markers: &[String]) -> Result<()> {
    for thread in api
        .threads(pull.number)
        .await?
        .iter()
        .filter(|thread| thread["isResolved"] == false)
    {
        if markers
            .iter()
            .any(|marker| is_marked(&thread["comments"]["nodes"][0], marker))
        {
            api.client
                .graphql(RESOLVE, json!({"id": thread["id"]}))
                .await?;
        }
    }
    Ok(())
}

/// Awaits `write`, unless `known` says that `wanted` is in place.
async fn write_once<T: Clone + PartialEq>(
    known: &mut Option<T>,
    wanted: &T,
    write: impl Future<Output = Result<IgnoredAny>>,
) -> Result<()> {
    if known.as_ref() != Some(wanted) {
        write.await?;
        *known = Some(wanted.clone());
    }
    Ok(())
}

async fn edit_body(api: &Api, pull: &Pull, body: &str) -> Result<IgnoredAny> {
    api.client
        .call(
            Method::PATCH,
            &format!("/pulls/{}", pull.number),
            Some(json!({"body": body})),
        )
        .await
}

async fn set_status(api: &Api, wanted: &PullRequest, run_url: Option<&str>) -> Result<IgnoredAny> {
    let (state, description) = match wanted.state {
        CommitState::Pending => ("pending", "Not judged yet"),
        CommitState::Accepted => ("success", "The gates passed and the supervisor accepted"),
        CommitState::NotAccepted => ("failure", "Not accepted"),
    };
    let status = json!({"context": STATUS_CONTEXT, "state": state, "description": description, "target_url": run_url});
    api.client
        .call(
            Method::POST,
            &format!("/statuses/{}", wanted.commit),
            Some(status),
        )
        .await
}
