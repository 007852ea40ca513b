//! Finds a missing permission before any money is spent.
//!
//! No call tells a token's permissions, but a write that cannot succeed may: it is refused for the permission before
//! it is refused for being impossible. GitHub does not document that order. So a permission counts as missing only if
//! two different writes are both refused for it, and in any doubt the work goes on.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::advice::{Advise, Permission};
use super::branches;
use super::error::is_refusal;
use super::repository::GitHub;

/// Fails if the token surely may not write pull requests or commit statuses.
pub async fn check(github: &GitHub) -> Result<()> {
    let (pulls, statuses) = tokio::join!(check_pulls(github), check_statuses(github));
    pulls.trying_to("write to pull requests", Permission::PullRequests)?;
    statuses.trying_to("set a commit status", Permission::Statuses)
}

async fn check_pulls(github: &GitHub) -> Result<()> {
    let no_comment = "/pulls/comments/0";
    if probe(github, Method::PATCH, no_comment, json!({"body": "-"}))
        .await
        .is_ok()
    {
        return Ok(());
    }
    // A pull request that names no branches.
    probe(github, Method::POST, "/pulls", json!({})).await
}

async fn check_statuses(github: &GitHub) -> Result<()> {
    let no_commit = format!("/statuses/{}", "0".repeat(40));
    if probe(
        github,
        Method::POST,
        &no_commit,
        json!({"state": "pending"}),
    )
    .await
    .is_ok()
    {
        return Ok(());
    }
    let Ok(branch) = branches::default_branch(github).await else {
        return Ok(());
    };
    // A real commit, and a status that has no state.
    let real_commit = format!("/statuses/{}", branch.tip());
    probe(github, Method::POST, &real_commit, json!({})).await
}

/// Fails only if the write is refused in the words that GitHub uses for a missing permission.
async fn probe(github: &GitHub, method: Method, path: &str, body: Value) -> Result<()> {
    match github.client.try_once(method, path, body).await {
        Err(error) if is_refusal(&error, 403, "Resource not accessible") => Err(error),
        _ => Ok(()),
    }
}
