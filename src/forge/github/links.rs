//! Sub-issues and "blocked by" links. An older server has neither, and then there are none to read or to make.
//!
//! They go through REST, since a GraphQL field that the server lacks would fail the whole query around it.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::info;

use super::error::{if_allowed, refusal};
use super::repository::GitHub;
use crate::ids::IssueNumber;
use crate::task::{Blocker, PartIssue};

/// The open issues that `issue` is marked as blocked by.
pub async fn blockers(github: &GitHub, issue: IssueNumber) -> Result<Vec<Blocker>> {
    #[derive(Deserialize)]
    struct Linked {
        number: IssueNumber,
        state: String,
        html_url: String,
    }

    let path = format!("/issues/{issue}/dependencies/blocked_by");
    let linked = if_allowed(github.client.list::<Linked>(&path).await)?;
    let own_issues = format!("{}/issues/", github.web_url).to_lowercase();
    let mut blockers = Vec::new();
    for issue in linked.unwrap_or_default() {
        if issue.state != "open" {
            continue;
        }
        blockers.push(if issue.html_url.to_lowercase().starts_with(&own_issues) {
            Blocker::Here(issue.number)
        } else {
            Blocker::Elsewhere(issue.html_url)
        });
    }
    Ok(blockers)
}

pub(super) async fn add_sub_issue(
    github: &GitHub,
    parent: IssueNumber,
    part: PartIssue,
) -> Result<()> {
    let path = format!("/issues/{parent}/sub_issues");
    link(github, &path, json!({"sub_issue_id": part.id})).await
}

pub(super) async fn add_blocker(
    github: &GitHub,
    issue: IssueNumber,
    blocker: PartIssue,
) -> Result<()> {
    let path = format!("/issues/{issue}/dependencies/blocked_by");
    link(github, &path, json!({"issue_id": blocker.id})).await
}

/// A refusal stops nothing: either the link is there already, or the plain one in the issue's text has to do.
async fn link(github: &GitHub, path: &str, body: Value) -> Result<()> {
    match github.client.update(Method::POST, path, body).await {
        Err(error) if refusal(&error).is_some() => {
            info!("No link was added at {path}: {error}");
            Ok(())
        }
        linked => linked,
    }
}
