//! What only GitHub can say of commits or do with them: common history, signatures and statuses.

use anyhow::Result;
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::advice::{Advise, Permission};
use super::error::is_refusal;
use super::repository::GitHub;
use crate::ids::{CommitId, TreeId};

/// The best common ancestor of two commits, which a shallow checkout cannot tell. `None` if they share no history.
pub async fn merge_base(
    github: &GitHub,
    one: &CommitId,
    other: &CommitId,
) -> Result<Option<CommitId>> {
    #[derive(Deserialize)]
    struct Comparison {
        merge_base_commit: Commit,
    }
    #[derive(Deserialize)]
    struct Commit {
        sha: CommitId,
    }

    let path = format!("/compare/{one}...{other}?per_page=1");
    match github.client.get::<Comparison>(&path).await {
        Ok(comparison) => Ok(Some(comparison.merge_base_commit.sha)),
        Err(error) if is_refusal(&error, 404, "No common ancestor") => Ok(None),
        Err(error) => Err(error.context(format!("Galley could not compare {one} with {other}"))),
    }
}

/// A commit that GitHub has made.
#[derive(Deserialize)]
pub struct MadeCommit {
    #[serde(rename = "sha")]
    pub id: CommitId,
    verification: Verification,
}

#[derive(Deserialize)]
struct Verification {
    verified: bool,
}

impl MadeCommit {
    pub fn is_signed(&self) -> bool {
        self.verification.verified
    }
}

/// Has GitHub make a commit of a tree that it holds. It signs one that a bot asks for without naming an author.
pub async fn make(
    github: &GitHub,
    tree: &TreeId,
    parents: &[CommitId],
    message: &str,
) -> Result<MadeCommit> {
    let commit = json!({"tree": tree, "parents": parents, "message": message});
    github
        .client
        .write(Method::POST, "/git/commits", commit)
        .await
        .trying_to("make a commit", Permission::Contents)
}

pub struct CommitStatus<'a> {
    pub context: &'a str,
    pub state: StatusState,
    pub description: &'a str,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StatusState {
    Pending,
    Success,
    Failure,
}

pub async fn set_status(
    github: &GitHub,
    commit: &CommitId,
    status: &CommitStatus<'_>,
) -> Result<()> {
    let body = json!({
        "context": status.context, "state": status.state, "description": status.description,
        "target_url": github.run_url,
    });
    github
        .client
        .update(Method::POST, &format!("/statuses/{commit}"), body)
        .await
        .trying_to("set the commit status", Permission::Statuses)
}
