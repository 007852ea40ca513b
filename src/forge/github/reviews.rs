//! Reviews of a pull request, and their threads.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::error::has_status;
use super::graphql::{Nodes, Post};
use super::repository::GitHub;
use crate::ids::PullNumber;
use crate::report::{InlineComment, PostedReview};

const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }";

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct ReviewId(pub u64);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    id: String,
    pub is_resolved: bool,
    pub path: String,
    pub comments: Nodes<Post>,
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

pub(super) async fn threads(github: &GitHub, pull: PullNumber) -> Result<Vec<Thread>> {
    let post = Post::FIELDS;
    let fields = format!("id isResolved path comments(first: 100) {{ nodes {{ {post} }} }}");
    github
        .query_list(&list_query("reviewThreads", &fields), pull.0)
        .await
        .trying_to("read the review threads", Permission::PullRequests)
}

/// Posts a review. If GitHub cannot place its inline comments, they go into its body.
pub async fn post(github: &GitHub, pull: PullNumber, review: &PostedReview) -> Result<()> {
    let mut posted = create(github, pull, review, &review.body, &review.comments).await;
    // One anchor that GitHub's diff lacks refuses the whole review, without saying which.
    if !review.comments.is_empty() && posted.as_ref().is_err_and(|error| has_status(error, 422)) {
        posted = create(github, pull, review, &review.body_alone, &[]).await;
    }
    posted.trying_to("post the review", Permission::PullRequests)
}

async fn create(
    github: &GitHub,
    pull: PullNumber,
    review: &PostedReview,
    body: &str,
    comments: &[InlineComment],
) -> Result<()> {
    let comments: Vec<_> = comments
        .iter()
        .map(|comment| {
            json!({"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.body})
        })
        .collect();
    // Always a comment: the author of a pull request can neither approve it nor request changes.
    let request =
        json!({"commit_id": review.commit, "event": "COMMENT", "body": body, "comments": comments});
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

/// Resolves the open threads that Galley started under one of `markers`, and tells how many there were.
pub async fn resolve_threads(
    github: &GitHub,
    pull: PullNumber,
    markers: &[String],
) -> Result<usize> {
    let mut resolved = 0;
    for thread in threads(github, pull).await? {
        let Some(first) = thread.comments.nodes.first() else {
            continue;
        };
        if !thread.is_resolved && markers.iter().any(|marker| first.is_marked(marker)) {
            github
                .client
                .mutate(RESOLVE, json!({"id": thread.id}))
                .await
                .trying_to("resolve a thread", Permission::Contents)?;
            resolved += 1;
        }
    }
    Ok(resolved)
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
    pub fn line(&self) -> Option<u64> {
        self.line.or(self.original_line)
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
