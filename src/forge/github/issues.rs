//! Reading, opening and closing one issue.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::advice::{Advise, Permission};
use super::branches::{BRANCH, Branch, BranchPair, WORK, full_name};
use super::comments::{self, CommentId, Conversation};
use super::discussion::{self, Remark};
use super::error::ApiError;
use super::graphql::{Comment, Nodes, Page};
use super::json::nullable;
use super::labels::{self, Label};
use super::repository::GitHub;
use super::trust::{self, HISTORY, History};
use crate::contract::{PrSettings, Task};
use crate::forge::interface::IssueStanding;
use crate::ids::IssueNumber;
use crate::report::marker;
use crate::task::TaskText;

const STANDING: &str = "query Standing(
  $owner: String!, $name: String!, $number: Int!, $base: String!, $ref: String!, $branch: String!
) {
  repository(owner: $owner, name: $name) {
    base: ref(qualifiedName: $base) { ...Branch } ...Work
    issue(number: $number) { state labels(first: 100) { nodes { name } } }
  }
}";
const NEWEST: &str = "query Newest($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    issues(states: [OPEN], orderBy: {field: CREATED_AT, direction: DESC}, first: 100) {
      nodes { number title viewerDidAuthor }
    }
  }
}";

/// An issue as it was read, with what a task on it will need first.
pub struct Issue {
    pub number: IssueNumber,
    pub is_open: bool,
    text: TaskText,
    pub(super) history: History,
    pub(super) comments: Vec<Comment>,
    pub(super) status_comment: Option<CommentId>,
    /// The default branch, and the issue's [`usual_branch`].
    pub(super) branches: BranchPair,
}

impl Issue {
    pub fn has_label(&self, name: &str) -> bool {
        labels::include(self.history.labels(), name)
    }

    /// The repository's default branch. `None` if that has no commit.
    pub fn default_branch(&self) -> Option<&Branch> {
        self.branches.base.as_ref()
    }

    /// Whether it is open and has `label`.
    pub fn asks_for_work(&self, label: &str) -> bool {
        self.is_open && self.has_label(label)
    }

    /// What writers and Galley have said under it.
    pub async fn remarks(&self, github: &GitHub) -> Result<Vec<Remark>> {
        discussion::remarks_in(github, &self.comments).await
    }

    /// Its present text, if writers vouch for it: see [`History::vouchers`].
    pub async fn vouched_text(&self, github: &GitHub, label: &str) -> Result<Option<TaskText>> {
        let is_vouched = trust::is_vouched(github, &self.history, label).await?;
        Ok(is_vouched.then(|| self.text.clone()))
    }

    /// Its present text, unless that was last changed by somebody who is no writer.
    pub async fn text_as_writers_left_it(&self, github: &GitHub) -> Result<Option<TaskText>> {
        let is_trusted = trust::are_writers(github, self.history.editors()).await?;
        Ok(is_trusted.then(|| self.text.clone()))
    }

    /// Whether it is worth looking for a series that lists it. Only that makes it a part.
    pub fn may_be_a_part(&self) -> bool {
        let is_marked =
            matches!(&self.text, TaskText::Issue { body, .. } if body.contains(marker::START));
        is_marked || self.history.is_own()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum IssueState {
    Open,
    Closed,
}

/// The answer to a query for an issue and a pair of branches.
#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
struct WithBranches<T> {
    #[serde(deserialize_with = "nullable")]
    issue: Option<T>,
    #[serde(flatten)]
    branches: BranchPair,
}

#[derive(Deserialize)]
struct WholeIssue {
    state: IssueState,
    title: String,
    body: String,
    comments: Page<Comment>,
    #[serde(flatten)]
    history: History,
}

#[derive(Deserialize)]
struct BriefIssue {
    state: IssueState,
    labels: Nodes<Label>,
}

pub async fn read(github: &GitHub, number: IssueNumber) -> Result<Issue> {
    let issue = find(github, number).await?;
    issue.with_context(|| format!("GitHub has no issue {number} in this repository"))
}

/// The issue, or `None` if GitHub says that there is no such one.
pub async fn find(github: &GitHub, number: IssueNumber) -> Result<Option<Issue>> {
    query_issue(github, number)
        .await
        .trying_to("read the issue", Permission::Issues)
}

async fn query_issue(github: &GitHub, number: IssueNumber) -> Result<Option<Issue>> {
    let comment_fields = comments::page_fields();
    let query = format!(
        "query Issue($owner: String!, $name: String!, $number: Int!, $ref: String!, $branch: String!) {{
  viewer {{ login }}
  repository(owner: $owner, name: $name) {{
    base: defaultBranchRef {{ ...Branch }} ...Work
    issue(number: $number) {{ state title body ...History comments(first: 100) {{ {comment_fields} }} }}
  }}
}}{HISTORY}{WORK}{BRANCH}"
    );
    let branch = usual_branch(number);
    let variables = json!({"number": number, "ref": full_name(&branch), "branch": branch});
    let (answer, absent): (WithBranches<WholeIssue>, _) =
        github.query_with_absences(&query, variables).await?;
    let Some(issue) = unless_absent(answer.issue, "issue", &absent)? else {
        return Ok(None);
    };

    let comments = match issue.comments.next_cursor() {
        Some(_) => comments::list(github, Conversation::Issue(number)).await?,
        None => issue.comments.nodes,
    };
    Ok(Some(Issue {
        number,
        is_open: issue.state == IssueState::Open,
        text: TaskText::Issue {
            title: issue.title,
            body: issue.body,
        },
        history: issue.history,
        status_comment: comments::own_among(&comments, marker::STATUS)?,
        comments,
        branches: answer.branches,
    }))
}

/// The branch that an issue's work is on unless `pr.branch` is set. Reading it with the issue saves a request.
pub(super) fn usual_branch(issue: IssueNumber) -> String {
    PrSettings::default().branch(&issue.to_string(), &Task::default())
}

/// How an issue and a pair of branches stand, in one request. An issue that was deleted counts as closed.
pub(super) async fn standing(
    github: &GitHub,
    number: IssueNumber,
    label: &str,
    base: &str,
    branch: &str,
) -> Result<(IssueStanding, BranchPair)> {
    let variables = json!({
        "number": number, "base": full_name(base), "ref": full_name(branch), "branch": branch,
    });
    let (answer, absent): (WithBranches<BriefIssue>, _) = github
        .query_with_absences(&format!("{STANDING}{WORK}{BRANCH}"), variables)
        .await
        .trying_to("read the issue", Permission::Issues)?;
    let standing = match unless_absent(answer.issue, "issue", &absent)? {
        None => IssueStanding::Closed,
        Some(issue) if issue.state == IssueState::Closed => IssueStanding::Closed,
        Some(issue) if labels::include(&issue.labels.nodes, label) => IssueStanding::Wanted,
        Some(_) => IssueStanding::Unlabelled,
    };
    Ok((standing, answer.branches))
}

/// A field's value, or `None` if it is among the `absent`. A null alone does not show that an issue is gone.
pub(super) fn unless_absent<T>(
    value: Option<T>,
    field: &str,
    absent: &BTreeSet<String>,
) -> Result<Option<T>> {
    if value.is_none() && !absent.contains(field) {
        return Err(ApiError::Unexpected(format!("repository.{field} has no value")).into());
    }
    Ok(value)
}

pub struct NewIssue<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub labels: &'a [&'a str],
}

#[derive(Deserialize)]
pub(super) struct Numbered {
    pub number: IssueNumber,
}

/// Opens an issue. After an unsure answer, `find` looks whether it is there.
pub async fn open(
    github: &GitHub,
    issue: &NewIssue<'_>,
    find: impl AsyncFn() -> Result<Option<IssueNumber>>,
) -> Result<IssueNumber> {
    let body = json!({"title": issue.title, "body": issue.body, "labels": issue.labels});
    let opened = github
        .client
        .create("/issues", body, async || {
            Ok(find().await?.map(|number| Numbered { number }))
        })
        .await
        .trying_to("open an issue", Permission::Issues)?;
    Ok(opened.number)
}

/// Why an issue is closed.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    Completed,
    NotPlanned,
}

pub async fn close(github: &GitHub, number: IssueNumber, reason: Closing) -> Result<()> {
    let change = json!({"state": "closed", "state_reason": reason});
    github
        .client
        .update(Method::PATCH, &format!("/issues/{number}"), change)
        .await
        .trying_to("close an issue", Permission::Issues)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TitledIssue {
    pub number: IssueNumber,
    pub title: String,
    viewer_did_author: bool,
}

/// Those of the hundred newest open issues that Galley opened itself.
pub async fn newest_own(github: &GitHub) -> Result<Vec<TitledIssue>> {
    #[derive(Deserialize)]
    struct Answer {
        issues: Nodes<TitledIssue>,
    }

    let answer: Answer = github
        .query(NEWEST, json!({}))
        .await
        .trying_to("list the issues", Permission::Issues)?;
    let issues = answer.issues.nodes.into_iter();
    Ok(issues.filter(|issue| issue.viewer_did_author).collect())
}
