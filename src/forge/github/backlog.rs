//! Many issues at once, in few requests, for the schedule.

use std::collections::HashMap;
use std::fmt::Display;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::branches::{BRANCH, Branch, NO_COMMIT};
use super::graphql::Page;
use super::issues::unless_absent;
use super::json::nullable;
use super::repository::GitHub;
use super::trust::{HISTORY, History, writers_among};
use crate::ids::{IssueNumber, PullNumber};

const LABELLED: &str = "query Labelled($owner: String!, $name: String!, $label: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    base: defaultBranchRef { ...Branch }
    issues(labels: [$label], states: [OPEN], orderBy: {field: CREATED_AT, direction: ASC}, first: 100, after: $after) {
      nodes { number ...History }
      pageInfo { hasNextPage endCursor }
    }
  }
}";
const ISSUES_IN_A_QUERY: usize = 100;

pub struct Backlog {
    /// The open issues that have the label, oldest first.
    pub issues: Vec<LabelledIssue>,
    pub default_branch: Branch,
}

pub struct LabelledIssue {
    pub number: IssueNumber,
    /// Whether writers stand behind its present text.
    pub is_vouched: bool,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(deserialize_with = "nullable")]
    base: Option<Branch>,
    issues: Page<ListedIssue>,
}

#[derive(Deserialize)]
struct ListedIssue {
    number: IssueNumber,
    #[serde(flatten)]
    history: History,
}

pub async fn read(github: &GitHub, label: &str) -> Result<Backlog> {
    let query = format!("{LABELLED}{HISTORY}{BRANCH}");
    let mut listed = Vec::new();
    let mut after: Option<String> = None;
    loop {
        let listing: Listing = github
            .query(&query, json!({"label": label, "after": after}))
            .await
            .trying_to("list the issues", Permission::Issues)?;
        after = listing.issues.next_cursor();
        listed.extend(listing.issues.nodes);
        if after.is_none() {
            return Ok(Backlog {
                issues: judge(github, &listed, label).await?,
                default_branch: listing.base.context(NO_COMMIT)?,
            });
        }
    }
}

async fn judge(github: &GitHub, listed: &[ListedIssue], label: &str) -> Result<Vec<LabelledIssue>> {
    let vouchers: Vec<_> = listed
        .iter()
        .map(|issue| issue.history.vouchers(label))
        .collect();
    let everyone: Vec<_> = vouchers.iter().flatten().flatten().copied().collect();
    let writers = writers_among(github, &everyone).await?;
    let mut issues = Vec::new();
    for (issue, people) in listed.iter().zip(vouchers) {
        issues.push(LabelledIssue {
            number: issue.number,
            is_vouched: people
                .is_some_and(|people| people.iter().all(|login| writers.contains(login))),
        });
    }
    Ok(issues)
}

/// Those of `numbers` of which GitHub says that they are closed, or do not exist.
pub async fn closed_among(github: &GitHub, numbers: &[IssueNumber]) -> Result<Vec<IssueNumber>> {
    not_open_among(github, "issue", numbers).await
}

/// The same for pull requests. One that is merged is closed.
pub async fn closed_pulls_among(
    github: &GitHub,
    numbers: &[PullNumber],
) -> Result<Vec<PullNumber>> {
    not_open_among(github, "pullRequest", numbers).await
}

async fn not_open_among<N: Copy + Display>(
    github: &GitHub,
    kind: &str,
    numbers: &[N],
) -> Result<Vec<N>> {
    #[derive(Deserialize)]
    struct Stated {
        state: String,
    }

    let mut closed = Vec::new();
    for numbers in numbers.chunks(ISSUES_IN_A_QUERY) {
        let fields: String = numbers
            .iter()
            .map(|number| format!("i{number}: {kind}(number: {number}) {{ state }} "))
            .collect();
        let query = format!(
            "query States($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields}}} }}"
        );
        let (mut issues, absent): (HashMap<String, Option<Stated>>, _) =
            github.query_with_absences(&query, json!({})).await?;
        for number in numbers {
            let field = format!("i{number}");
            let issue = unless_absent(issues.remove(&field).flatten(), &field, &absent)?;
            if issue.is_none_or(|issue| matches!(&*issue.state, "CLOSED" | "MERGED")) {
                closed.push(*number);
            }
        }
    }
    Ok(closed)
}
