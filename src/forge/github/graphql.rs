//! The shapes that GitHub's GraphQL answers have in common.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Context, Result};
use http::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::error::ApiError;
use super::json::nullable;
use crate::report::marker;

/// A whole answer. GraphQL reports refusals and limits in `errors`, under status 200.
#[derive(Deserialize)]
pub struct Envelope {
    #[serde(default)]
    pub data: Value,
    #[serde(default)]
    errors: Vec<QueryError>,
}

#[derive(Deserialize)]
struct QueryError {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    message: String,
    #[serde(default)]
    path: Vec<Value>,
}

impl Envelope {
    /// Takes out the errors that say that a field of the repository does not exist, and gives those fields' names.
    pub fn take_absences(&mut self) -> BTreeSet<String> {
        let absent = self
            .errors
            .iter()
            .filter_map(QueryError::absent_field)
            .map(String::from)
            .collect();
        self.errors.retain(|error| error.absent_field().is_none());
        absent
    }

    /// What the answer's errors amount to, if it has any.
    pub fn error(&self, headers: &HeaderMap) -> Option<ApiError> {
        let first = self.errors.first()?;
        let status = match first.kind.as_deref() {
            Some("RATE_LIMITED" | "RATE_LIMIT") => 429,
            Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => 403,
            Some("NOT_FOUND") => 404,
            _ if first.message.starts_with("Something went wrong") => 500,
            _ => 422,
        };
        let messages: Vec<_> = self.errors.iter().map(|error| &*error.message).collect();
        let now = SystemTime::now();
        Some(ApiError::of_answer(
            status,
            &messages.join(": "),
            headers,
            now,
        ))
    }
}

impl QueryError {
    fn absent_field(&self) -> Option<&str> {
        match (self.kind.as_deref(), &self.path[..]) {
            (Some("NOT_FOUND"), [_repository, field]) => field.as_str(),
            _ => None,
        }
    }
}

/// A list that is read in one piece.
#[derive(Deserialize)]
pub struct Nodes<T> {
    pub nodes: Vec<T>,
}

/// One page of a list.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    #[serde(deserialize_with = "nullable")]
    end_cursor: Option<String>,
}

impl<T> Page<T> {
    /// The `after` of the next page, if there is one.
    pub fn next_cursor(&self) -> Option<String> {
        let cursor = self.page_info.end_cursor.clone();
        cursor.filter(|_| self.page_info.has_next_page)
    }
}

/// Who did something. An account that was deleted is a null in its place.
#[derive(Deserialize)]
pub struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

/// The login of `actor`, if that is a person. GraphQL drops a bot's `[bot]`, so its login could be taken for one's.
pub fn person(actor: Option<&Actor>) -> Option<&str> {
    let actor = actor?;
    (actor.kind == "User").then_some(&actor.login)
}

/// A comment, a review or a description.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Post {
    pub body: String,
    pub viewer_did_author: bool,
    #[serde(deserialize_with = "nullable")]
    author: Option<Actor>,
}

impl Post {
    /// The fields to ask for.
    pub const FIELDS: &str = "body viewerDidAuthor author { __typename login }";

    /// Whether Galley wrote it under `marker`. Anyone can copy a marker, so the author counts too.
    pub fn is_marked(&self, marker: &str) -> bool {
        self.viewer_did_author && self.body.starts_with(marker)
    }

    /// The marker under which Galley wrote it.
    pub fn marker(&self) -> Option<&str> {
        let first_line = self.body.lines().next();
        first_line.filter(|_| self.is_marked(marker::START))
    }

    /// The login of its author, if that is a person.
    pub fn person(&self) -> Option<&str> {
        person(self.author.as_ref())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct CommentId(pub u64);

/// A comment on an issue or a pull request, or in a review thread.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    /// GraphQL gives a number of this size as a string.
    #[serde(deserialize_with = "nullable")]
    full_database_id: Option<String>,
    /// Whether a maintainer has hidden it, as spam or as outdated.
    pub is_minimized: bool,
    #[serde(flatten)]
    pub post: Post,
}

impl Comment {
    pub fn fields() -> String {
        format!("fullDatabaseId isMinimized {}", Post::FIELDS)
    }

    pub fn id(&self) -> Result<CommentId> {
        let id = self.full_database_id.as_deref().unwrap_or_default().parse();
        let id = id.context("GitHub gave a comment no number in `fullDatabaseId`")?;
        Ok(CommentId(id))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn envelope(errors: Value) -> Envelope {
        serde_json::from_value(json!({"data": null, "errors": errors})).unwrap()
    }

    fn error(errors: Value) -> String {
        let error = envelope(errors).error(&HeaderMap::new());
        error.unwrap().to_string()
    }

    #[test]
    fn errors_count_although_the_status_is_200() {
        assert_eq!(
            error(json!([{"type": "FORBIDDEN", "message": "No"}])),
            "GitHub answered 403: No"
        );
        assert!(error(json!([{"type": "RATE_LIMITED"}])).contains("rate limit"));
    }

    #[test]
    fn only_a_field_that_is_said_not_to_exist_is_absent() {
        let mut answer = envelope(json!([
            {"type": "NOT_FOUND", "path": ["repository", "i1"]},
            {"type": "NOT_FOUND", "path": ["repository"]},
            {"type": "FORBIDDEN", "path": ["repository", "i2"]},
        ]));
        assert_eq!(Vec::from_iter(answer.take_absences()), ["i1"]);
        assert_eq!(answer.errors.len(), 2);
    }
}
