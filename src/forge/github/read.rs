//! What Galley asks GitHub before it starts.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::issue::Issue;
use super::pull::Pull;
use super::{Api, ApiError, GitHub, needs};
use crate::report::STATUS_MARKER;
use crate::state::CommitId;

const ISSUE: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    defaultBranchRef { name target { oid } }
    issue(number: $number) {
      state
      labels(first: 100) { nodes { name } }
      comments(first: 100, after: $after) {
        nodes { fullDatabaseId viewerDidAuthor body }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}";
const BRANCHES: &str =
    "query($owner: String!, $name: String!, $base: String!, $ref: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    base: ref(qualifiedName: $base) { target { oid } }
    work: ref(qualifiedName: $ref) { target { oid } }
    pullRequests(headRefName: $branch, last: 20) { nodes { id number state isDraft isCrossRepository } }
  }
}";

pub struct IssueState {
    pub is_open: bool,
    pub labels: Vec<String>,
    /// Whether the person who labelled it has write permission.
    pub sender_may_ask: bool,
    pub default_branch: String,
    pub default_tip: CommitId,
}

pub struct Branches {
    pub base_tip: Option<CommitId>,
    pub work_tip: Option<CommitId>,
    /// Whether the branch has had a pull request, and none is open.
    pub is_closed: bool,
}

impl GitHub {
    /// Reads the issue, which from then on is where the status goes.
    pub async fn read_issue(&mut self, number: u64, sender: &str) -> Result<IssueState> {
        let ((repository, comment), sender_may_ask) =
            tokio::try_join!(self.api.issue(number), self.api.may_write(sender))
                .map_err(needs("read the issue", "issues"))?;
        let labels: Vec<_> =
            nodes(&repository["issue"]["labels"]).filter_map(|it| string(&it["name"])).collect();
        self.issue = Some(Issue { number, labels: labels.clone(), comment, body: None });
        let default = &repository["defaultBranchRef"];
        Ok(IssueState {
            is_open: repository["issue"]["state"] == "OPEN",
            labels,
            sender_may_ask,
            default_branch: string(&default["name"]).context("the repository has no commit yet")?,
            default_tip: tip(default).context("the repository has no commit yet")?,
        })
    }

    /// Reads both branches. An open pull request of `branch` is the one that Galley goes on with.
    pub async fn read_branches(&mut self, base: &str, branch: &str) -> Result<Branches> {
        let (repository, pull) =
            self.api.branches(base, branch).await.map_err(needs("read branches", "pull-requests"))?;
        let is_closed = pull.is_none() && own_pulls(&repository).next().is_some();
        self.work.pull = pull;
        Ok(Branches { base_tip: tip(&repository["base"]), work_tip: tip(&repository["work"]), is_closed })
    }

    /// A shallow checkout cannot tell.
    pub async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<CommitId> {
        let comparison: Value = self.api.client.get(&format!("/compare/{one}...{other}?per_page=1")).await?;
        string(&comparison["merge_base_commit"]["sha"]).map(CommitId).context("the branch has no merge base")
    }
}

impl Api {
    /// Runs a query that takes `$owner` and `$name`, and returns its `repository`.
    pub(super) async fn query(&self, query: &str, mut variables: Value) -> Result<Value> {
        (variables["owner"], variables["name"]) = (json!(self.owner), json!(self.name));
        Ok(self.client.graphql(query, variables).await?["repository"].take())
    }

    /// The repository with its issue, and the id of the status comment.
    pub(super) async fn issue(&self, number: u64) -> Result<(Value, Option<u64>)> {
        let mut after = Value::Null;
        loop {
            let repository = self.query(ISSUE, json!({"number": number, "after": after})).await?;
            let comments = &repository["issue"]["comments"];
            let ours = nodes(comments).find(|comment| is_marked(comment, STATUS_MARKER));
            let id = ours.and_then(|comment| comment["fullDatabaseId"].as_str()?.parse().ok());
            match next_page(comments) {
                Some(cursor) if id.is_none() => after = cursor,
                _ => return Ok((repository, id)),
            }
        }
    }

    /// The repository with both refs, and the open pull request.
    pub(super) async fn branches(&self, base: &str, branch: &str) -> Result<(Value, Option<Pull>)> {
        let variables = json!({"base": format!("refs/heads/{base}"), "ref": format!("refs/heads/{branch}"), "branch": branch});
        let repository = self.query(BRANCHES, variables).await?;
        let pull = own_pulls(&repository).find(|pull| pull["state"] == "OPEN").and_then(|pull| {
            Some(Pull {
                number: pull["number"].as_u64()?,
                node_id: string(&pull["id"])?,
                draft: pull["isDraft"] == true,
            })
        });
        Ok((repository, pull))
    }

    /// `author_association` does not tell: members and collaborators may be read-only.
    async fn may_write(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        match self.client.get::<Access>(&format!("/collaborators/{}/permission", segment(login))).await {
            Ok(access) => Ok(matches!(access.permission.as_str(), "admin" | "write")),
            Err(error) if matches!(ApiError::refusal(&error), Some((404, _))) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

/// A fork may have a branch of the same name.
fn own_pulls(repository: &Value) -> impl Iterator<Item = &Value> {
    nodes(&repository["pullRequests"]).filter(|pull| pull["isCrossRepository"] == false)
}

/// Anyone can copy a marker, so the author counts too.
pub(super) fn is_marked(comment: &Value, marker: &str) -> bool {
    comment["viewerDidAuthor"] == true
        && comment["body"].as_str().is_some_and(|body| body.starts_with(marker))
}

pub(super) fn nodes(connection: &Value) -> impl Iterator<Item = &Value> {
    connection["nodes"].as_array().into_iter().flatten()
}

pub(super) fn next_page(connection: &Value) -> Option<Value> {
    (connection["pageInfo"]["hasNextPage"] == true).then(|| connection["pageInfo"]["endCursor"].clone())
}

pub(super) fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

fn tip(reference: &Value) -> Option<CommitId> {
    string(&reference["target"]["oid"]).map(CommitId)
}
