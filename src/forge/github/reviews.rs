//! Reviews of a pull request, and their threads.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::advice::{Advise, Permission};
use super::error::has_status;
use super::graphql::{Comment, CommentId, Nodes, Post};
use super::repository::GitHub;
use crate::ids::PullNumber;
use crate::report::{InlineComment, PostedReview};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct ReviewId(pub u64);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    id: String,
    pub is_resolved: bool,
    pub path: String,
    pub comments: Nodes<Comment>,
}

/// The query for the list `field` of a pull request, as [`GitHub::query_list`] takes it.
fn list_query(field: &str, node_fields: &str) -> String {
    format!(
        "query($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    parent: pullRequest(number: $number) {{
      page: {field}(first: 100, after: $after) {{ nodes {{ {node_fields} }} pageInfo {{ hasNextPage endCursor }} }}
    }}
  }}
}}"
    )
}

pub(super) async fn list(github: &GitHub, pull: PullNumber) -> Result<Vec<Post>> {
    github
        .query_list(&list_query("reviews", Post::FIELDS), pull.0)
        .await
        .trying_to("read the reviews", Permission::PullRequests)
}

/// The fields of a [`Thread`].
pub(super) fn thread_fields() -> String {
    let comment = Comment::fields();
    format!("id isResolved path comments(first: 100) {{ nodes {{ {comment} }} }}")
}

pub(super) async fn threads(github: &GitHub, pull: PullNumber) -> Result<Vec<Thread>> {
    github
        .query_list(&list_query("reviewThreads", &thread_fields()), pull.0)
        .await
        .trying_to("read the review threads", Permission::PullRequests)
}

/// The comments of the thread that starts with the comment `first`.
pub(super) async fn thread(
    github: &GitHub,
    pull: PullNumber,
    first: CommentId,
) -> Result<Vec<Comment>> {
    let all = threads(github, pull).await?.into_iter();
    let mut comments = all.map(|thread| thread.comments.nodes);
    let found = comments.find(|said| said.iter().any(|one| one.id().is_ok_and(|id| id == first)));
    Ok(found.unwrap_or_default())
}

/// Posts a review. If GitHub cannot place its inline comments, they go into its body.
pub async fn post(github: &GitHub, pull: PullNumber, review: &PostedReview) -> Result<()> {
    // Always a comment: the author of a pull request can neither approve it nor request changes.
    let anywhere = json!({"event": "COMMENT", "body": review.body_alone});
    let mut on_commit = anywhere.clone();
    on_commit["commit_id"] = json!(review.commit);
    let mut whole = on_commit.clone();
    whole["body"] = json!(review.body);
    whole["comments"] = review.comments.iter().map(inline_comment).collect();

    let is_refused =
        |posted: &Result<()>| posted.as_ref().is_err_and(|error| has_status(error, 422));
    let mut posted = create(github, pull, review, whole).await;
    // One anchor that GitHub's diff lacks refuses the whole review, without saying which.
    if !review.comments.is_empty() && is_refused(&posted) {
        posted = create(github, pull, review, on_commit).await;
    }
    // A force-push may have taken the commit out of the pull request.
    if is_refused(&posted) {
        posted = create(github, pull, review, anywhere).await;
    }
    posted.trying_to("post the review", Permission::PullRequests)
}

fn inline_comment(comment: &InlineComment) -> Value {
    json!({"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.body})
}

async fn create(
    github: &GitHub,
    pull: PullNumber,
    review: &PostedReview,
    request: Value,
) -> Result<()> {
    github
        .client
        .create(&format!("/pulls/{pull}/reviews"), request, async || {
            let posted = list(github, pull).await?;
            let is_there = posted.iter().any(|post| post.is_marked(&review.marker));
            Ok(is_there.then_some(IgnoredAny))
        })
        .await?;
    Ok(())
}

/// The threads that Galley started, by their markers. One that is resolved has no id here.
pub(super) type OwnThreads = HashMap<String, Option<String>>;

pub(super) fn own_threads(threads: &[Thread]) -> OwnThreads {
    let mut own = OwnThreads::new();
    for thread in threads {
        if let Some(marker) = thread
            .comments
            .nodes
            .first()
            .and_then(|first| first.post.marker())
        {
            let open_id = (!thread.is_resolved).then(|| thread.id.clone());
            own.insert(marker.to_owned(), open_id);
        }
    }
    own
}

/// Resolves the open threads that Galley started under one of `markers`, and tells how many there were.
pub async fn resolve_threads(
    github: &GitHub,
    pull: PullNumber,
    markers: &[String],
) -> Result<usize> {
    resolve_among(github, &own_threads(&threads(github, pull).await?), markers).await
}

/// The same for threads that are known already. It takes one request, however many they are.
pub(super) async fn resolve_among(
    github: &GitHub,
    threads: &OwnThreads,
    markers: &[String],
) -> Result<usize> {
    let open_ids = markers
        .iter()
        .filter_map(|marker| threads.get(marker)?.as_ref());
    let mut parameters = Vec::new();
    let mut fields = String::new();
    let mut variables = Map::new();
    for (index, id) in open_ids.enumerate() {
        let name = format!("thread{index}");
        parameters.push(format!("${name}: ID!"));
        fields += &format!(
            "{name}: resolveReviewThread(input: {{threadId: ${name}}}) {{ clientMutationId }} "
        );
        variables.insert(name, json!(id));
    }
    if !parameters.is_empty() {
        let mutation = format!("mutation({}) {{ {fields}}}", parameters.join(", "));
        github
            .client
            .mutate(&mutation, variables.into())
            .await
            .trying_to("resolve a thread", Permission::Contents)?;
    }
    Ok(parameters.len())
}

/// An inline comment of somebody's review.
#[derive(Deserialize)]
pub struct ReviewComment {
    pub path: String,
    pub body: String,
    /// Absent if the line has changed since, and for a comment on the whole file.
    line: Option<u64>,
    original_line: Option<u64>,
}

impl ReviewComment {
    /// Its file, and its line if it has one.
    pub fn place(&self) -> String {
        match self.line.or(self.original_line) {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.clone(),
        }
    }
}

pub async fn comments_of(
    github: &GitHub,
    pull: PullNumber,
    review: ReviewId,
) -> Result<Vec<ReviewComment>> {
    github
        .client
        .list(&format!("/pulls/{pull}/reviews/{}/comments", review.0))
        .await
        .trying_to("read the review's comments", Permission::PullRequests)
}
