//! Comments on issues and pull requests. Galley finds its own again by a marker at their start.

use std::fmt;

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::json;
use tracing::warn;

use super::advice::{Advise, Permission};
use super::error::if_found;
use super::graphql::Comment;
pub use super::graphql::CommentId;
use super::repository::GitHub;
use super::reviews;
use crate::ids::{IssueNumber, PullNumber};
use crate::report::marker;

/// A place to comment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Conversation {
    Issue(IssueNumber),
    Pull(PullNumber),
    /// The review thread that starts with this comment.
    Thread(PullNumber, CommentId),
}

impl Conversation {
    fn number(self) -> u64 {
        match self {
            Self::Issue(number) => number.0,
            Self::Pull(number) | Self::Thread(number, _) => number.0,
        }
    }

    pub(super) fn permission(self) -> Permission {
        match self {
            Self::Issue(_) => Permission::Issues,
            Self::Pull(_) | Self::Thread(..) => Permission::PullRequests,
        }
    }
}

impl fmt::Display for Conversation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "#{}", self.number())
    }
}

/// The fields of a page of [`Comment`]s.
pub(super) fn page_fields() -> String {
    let fields = Comment::fields();
    format!("nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }}")
}

/// The one of `comments` that Galley wrote under `marker`.
pub(super) fn own_among(comments: &[Comment], marker: &str) -> Result<Option<CommentId>> {
    let mut comments = comments.iter();
    let own = comments.find(|comment| comment.post.is_marked(marker));
    own.map(Comment::id).transpose()
}

/// The comment that Galley wrote under `marker`. Only GraphQL tells which comments are the token's own.
pub(super) async fn find_own(
    github: &GitHub,
    conversation: Conversation,
    marker: &str,
) -> Result<Option<CommentId>> {
    own_among(&list(github, conversation).await?, marker)
}

pub(super) async fn list(github: &GitHub, conversation: Conversation) -> Result<Vec<Comment>> {
    let parent = match conversation {
        Conversation::Issue(_) => "issue",
        Conversation::Pull(_) => "pullRequest",
        Conversation::Thread(pull, first) => return reviews::thread(github, pull, first).await,
    };
    let fields = page_fields();
    let query = format!(
        "query Comments($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    parent: {parent}(number: $number) {{ page: comments(first: 100, after: $after) {{ {fields} }} }}
  }}
}}"
    );
    github.query_list(&query, conversation.number()).await
}

/// Posts `body`, which starts with `marker`.
pub(super) async fn post(
    github: &GitHub,
    conversation: Conversation,
    marker: &str,
    body: &str,
) -> Result<CommentId> {
    #[derive(Deserialize)]
    struct Posted {
        id: CommentId,
    }

    let number = conversation.number();
    let path = match conversation {
        Conversation::Thread(_, first) => format!("/pulls/{number}/comments/{}/replies", first.0),
        Conversation::Issue(_) | Conversation::Pull(_) => format!("/issues/{number}/comments"),
    };
    let posted = github
        .client
        .create(&path, json!({"body": body}), async || {
            let found = find_own(github, conversation, marker).await?;
            Ok(found.map(|id| Posted { id }))
        })
        .await?;
    Ok(posted.id)
}

/// Replaces a comment's text. False if somebody has deleted the comment.
pub(super) async fn edit(github: &GitHub, comment: CommentId, body: &str) -> Result<bool> {
    let path = format!("/issues/comments/{}", comment.0);
    let body = json!({"body": body});
    let edited = github.client.update(Method::PATCH, &path, body).await;
    Ok(if_found(edited)?.is_some())
}

/// Shows that a command was seen. A failure stops nothing.
pub async fn acknowledge(github: &GitHub, conversation: Conversation, comment: CommentId) {
    let kind = match conversation {
        Conversation::Thread(..) => "pulls",
        Conversation::Issue(_) | Conversation::Pull(_) => "issues",
    };
    let path = format!("/{kind}/comments/{}/reactions", comment.0);
    let reaction = json!({"content": "eyes"});
    if let Err(error) = github.client.update(Method::POST, &path, reaction).await {
        warn!("Galley could not react to the comment: {error}");
    }
}

/// Whether Galley has answered the command `command_id`.
pub async fn has_answered(
    github: &GitHub,
    conversation: Conversation,
    command_id: &str,
) -> Result<bool> {
    let answer = find_own(github, conversation, &marker::answer(command_id))
        .await
        .trying_to("read the comments", conversation.permission())?;
    Ok(answer.is_some())
}

/// Answers the command `command_id`, unless it has its answer already.
pub async fn answer(
    github: &GitHub,
    conversation: Conversation,
    command_id: &str,
    text: &str,
) -> Result<()> {
    if !has_answered(github, conversation, command_id).await? {
        let marker = marker::answer(command_id);
        post(github, conversation, &marker, &format!("{marker}\n{text}"))
            .await
            .trying_to("answer the command", conversation.permission())?;
    }
    Ok(())
}
