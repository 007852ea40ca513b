//! Opens and links the issues of a series' parts. None is opened twice, whenever a run dies.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::graphql::{Nodes, Page, Post};
use super::json::nullable;
use super::repository::GitHub;
use super::{labels, links};
use crate::ids::IssueNumber;
use crate::report::PartText;
use crate::task::{PartIssue, Series};

/// Opens the issue `wanted`, unless an earlier run did. If one did, it is newer than the issue `older`.
///
/// It has no label yet. Under a personal token the label would start a workflow, before any record knows the issue.
pub(super) async fn open(
    github: &GitHub,
    wanted: &PartText,
    older: IssueNumber,
) -> Result<PartIssue> {
    let find = async || find(github, &wanted.marker, older).await;
    let opening = async {
        if let Some(issue) = find().await? {
            return Ok(issue);
        }
        let body = json!({"title": wanted.title, "body": wanted.body});
        github.client.create("/issues", body, find).await
    };
    opening.await.trying_to("open an issue", Permission::Issues)
}

/// Makes the part at `index` a sub-issue of `parent`, marks what blocks it, and then gives it `label`.
pub(super) async fn link(
    github: &GitHub,
    parent: IssueNumber,
    series: &Series,
    index: usize,
    label: &str,
) -> Result<()> {
    let issue_at = |place: usize| series.parts[place].issue.context("The part has no issue");
    let issue = issue_at(index)?;
    links::add_sub_issue(github, parent, issue).await?;
    for &earlier in &series.parts[index].after {
        links::add_blocker(github, issue.number, issue_at(earlier)?).await?;
    }
    labels::add(github, issue.number, label).await
}

/// The issue, open or closed, that Galley opened under `marker` after the issue `older`.
///
/// Somebody may have rewritten it since, marker and all. Its first text is then in the history of its edits.
async fn find(github: &GitHub, marker: &str, older: IssueNumber) -> Result<Option<PartIssue>> {
    #[derive(Deserialize)]
    struct Answer {
        issues: Page<Listed>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Listed {
        number: IssueNumber,
        #[serde(deserialize_with = "nullable")]
        full_database_id: Option<String>,
        #[serde(deserialize_with = "nullable")]
        user_content_edits: Option<Nodes<Version>>,
        #[serde(flatten)]
        post: Post,
    }
    #[derive(Deserialize)]
    struct Version {
        /// The whole text, despite its name. `None` if it was deleted from the history.
        #[serde(deserialize_with = "nullable")]
        diff: Option<String>,
    }

    let is_wanted = |issue: &&Listed| {
        let versions = issue
            .user_content_edits
            .iter()
            .flat_map(|edits| &edits.nodes);
        let mut texts = versions
            .flat_map(|version| &version.diff)
            .chain([&issue.post.body]);
        issue.post.viewer_did_author && texts.any(|text| text.starts_with(marker))
    };
    // Edits are listed newest first.
    let post = Post::FIELDS;
    let query = format!(
        "query Parts($owner: String!, $name: String!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    issues(orderBy: {{field: CREATED_AT, direction: DESC}}, first: 100, after: $after) {{
      nodes {{ number fullDatabaseId userContentEdits(last: 3) {{ nodes {{ diff }} }} {post} }}
      pageInfo {{ hasNextPage endCursor }}
    }}
  }}
}}"
    );
    let mut after: Option<String> = None;
    loop {
        let Answer { issues } = github.query(&query, json!({"after": after})).await?;
        if let Some(found) = issues.nodes.iter().find(is_wanted) {
            let id = found
                .full_database_id
                .as_deref()
                .unwrap_or_default()
                .parse();
            return Ok(Some(PartIssue {
                number: found.number,
                id: id.context("GitHub gave an issue no number in `fullDatabaseId`")?,
            }));
        }
        after = issues.next_cursor();
        if after.is_none() || issues.nodes.iter().any(|issue| issue.number <= older) {
            return Ok(None);
        }
    }
}
