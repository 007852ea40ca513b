//! What `mode: check` writes in its scratch issue, commit and pull request.

use super::marker;
use super::review::{InlineComment, PostedReview};
use crate::ids::CommitId;

/// The one file that the scratch commit adds.
pub const FILE: &str = ".galley-self-check";
/// With `[skip ci]`, GitHub starts no `push` or `pull_request` workflow for the commit: neither CI nor Galley's own.
pub const COMMIT_MESSAGE: &str = "Galley's self-check [skip ci]\n";
pub const EXPLANATION: &str = "Galley opened this to try its permissions, and closes it in a moment. \
    The results are in the summary of the workflow run.";
pub const COMMENT: &str = "A test of Galley's permissions.";

/// A review with one inline comment. Both start with the review's marker.
pub fn review(commit: CommitId) -> PostedReview {
    let marker = marker::review("self-check", 1);
    let body = format!("{marker}\n\n{COMMENT}");
    PostedReview {
        comments: vec![InlineComment {
            path: FILE.to_owned(),
            line: 1,
            body: body.clone(),
        }],
        body_alone: body.clone(),
        body,
        marker,
        commit,
    }
}
