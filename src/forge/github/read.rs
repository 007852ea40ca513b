//! What Galley asks GitHub about one task.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::issue::Issue;
use super::pull::Pull;
use super::trust::{HISTORY, vouchers};
use super::{Api, GitHub, needs};
use crate::contract::{PrSettings, Task};
use crate::ids::CommitId;
use crate::report::STATUS_MARKER;
use crate::task::TaskText;

const ISSUE: &str =
    "query($owner: String!, $name: String!, $number: Int!, $after: String, $ref: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    base: defaultBranchRef { ...Base } ...Work
    issue(number: $number) {
      state title body ...History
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
    base: ref(qualifiedName: $base) { ...Base } ...Work
  }
}";
const STANDING: &str = "query Standing($owner: String!, $name: String!, $number: Int!, $base: String!, $ref: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    base: ref(qualifiedName: $base) { ...Base } ...Work
    issue(number: $number) { state labels(first: 100) { nodes { name } } }
  }
}";
const BRANCH_FIELDS: &str =
    "fragment Base on Ref { name target { oid } refUpdateRule { requiresSignatures } }
fragment Work on Repository {
  work: ref(qualifiedName: $ref) { target { oid } }
  pullRequests(headRefName: $branch, last: 20) { nodes { id number state isDraft isCrossRepository } }
}";
const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { id isResolved path comments(first: 100) { nodes { viewerDidAuthor body author { __typename login } } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}";

const REVIEWS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviews(first: 100, after: $after) { nodes { viewerDidAuthor body } pageInfo { hasNextPage endCursor } }
    }
  }
}";

pub struct IssueState {
    pub is_open: bool,
    pub has_label: bool,
    /// Its text as it is now, which only [`GitHub::all_write`] of `vouchers` makes trustworthy.
    pub brief: TaskText,
    pub vouchers: Option<Vec<String>>,
}

impl GitHub {
    /// Reads the issue, which from then on is where the status goes. `sender`'s permission is learnt meanwhile.
    pub async fn read_issue(
        &mut self,
        number: u64,
        label: &str,
        sender: Option<&String>,
    ) -> Result<IssueState> {
        let read = tokio::try_join!(
            self.api.issue(number),
            self.writers.learn(&self.api, sender.into_iter())
        );
        let ((repository, comment), ()) = read.map_err(needs("read the issue", "issues"))?;
        let issue = &repository["issue"];
        let labels: Vec<_> = nodes(&issue["labels"])
            .filter_map(|it| string(&it["name"]))
            .collect();
        let has_label = labels
            .iter()
            .any(|it| it.to_lowercase() == label.to_lowercase());
        self.label = label.to_owned();
        self.issue = Some(Issue::new(number, labels, comment));
        (self.default, self.work) = (default_of(&repository), Default::default());
        let state = IssueState {
            is_open: issue["state"] == "OPEN",
            has_label,
            brief: brief(issue),
            vouchers: vouchers(issue, label),
        };
        self.prefetched = Some((usual_branch(number), repository));
        Ok(state)
    }

    pub async fn all_write(&mut self, people: Option<Vec<String>>) -> Result<bool> {
        match people {
            Some(people) => self.writers.include(&self.api, &people).await,
            None => Ok(false),
        }
    }
}

impl Api {
    /// Runs a query that takes `$owner` and `$name`, and returns its `repository`.
    pub(super) async fn query(&self, query: &str, mut variables: Value) -> Result<Value> {
        (variables["owner"], variables["name"]) = (json!(self.owner), json!(self.name));
        let repository = self.client.graphql(query, variables).await?["repository"].take();
        Some(repository)
            .filter(Value::is_object)
            .context("GitHub does not know the repository. Check the token")
    }

    /// The repository with its issue, and the id of the status comment.
    pub(super) async fn issue(&self, number: u64) -> Result<(Value, Option<u64>)> {
        let mut after = Value::Null;
        loop {
            let branch = usual_branch(number);
            let variables = json!({"number": number, "after": after, "ref": format!("refs/heads/{branch}"), "branch": branch});
            let repository = self
                .query(&format!("{ISSUE}{HISTORY}{BRANCH_FIELDS}"), variables)
                .await?;
            let comments = &repository["issue"]["comments"];
            let ours = nodes(comments).find(|comment| is_marked(comment, STATUS_MARKER));
            let id = ours.and_then(|comment| comment["fullDatabaseId"].as_str()?.parse().ok());
            match next_page(comments) {
                Some(cursor) if id.is_none() => after = cursor,
                _ => return Ok((repository, id)),
            }
        }
    }

    /// The repository with both refs and the branch's pull requests.
    pub(super) async fn branches(&self, base: &str, branch: &str) -> Result<Value> {
        let variables = json!({"base": format!("refs/heads/{base}"), "ref": format!("refs/heads/{branch}"), "branch": branch});
        self.query(&format!("{BRANCHES}{BRANCH_FIELDS}"), variables)
            .await
    }

    /// The same, with the issue's state and labels.
    pub(super) async fn standing(&self, issue: u64, base: &str, branch: &str) -> Result<Value> {
        let variables = json!({"number": issue, "base": format!("refs/heads/{base}"), "ref": format!("refs/heads/{branch}"), "branch": branch});
        self.query(&format!("{STANDING}{BRANCH_FIELDS}"), variables)
            .await
    }

    pub(super) async fn threads(&self, pull: u64) -> Result<Vec<Value>> {
        self.all_of_pull(pull, THREADS, "reviewThreads").await
    }

    pub(super) async fn reviews(&self, pull: u64) -> Result<Vec<Value>> {
        self.all_of_pull(pull, REVIEWS, "reviews").await
    }

    async fn all_of_pull(&self, pull: u64, query: &str, field: &str) -> Result<Vec<Value>> {
        let (mut all, mut page) = (Vec::new(), Some(Value::Null));
        while let Some(after) = page {
            let repository = self
                .query(query, json!({"number": pull, "after": after}))
                .await?;
            all.extend(nodes(&repository["pullRequest"][field]).cloned());
            page = next_page(&repository["pullRequest"][field]);
        }
        Ok(all)
    }

    /// The item of the REST list at `path` whose body starts with `marker`.
    pub(super) async fn find_marked(&self, path: &str, marker: &str) -> Result<Option<Value>> {
        let is_it = |item: &Value| {
            item["body"]
                .as_str()
                .is_some_and(|body| body.starts_with(marker))
        };
        Ok(self.client.list(path).await?.into_iter().find(is_it))
    }
}

/// An issue's text, as GraphQL and events alike give it.
pub fn brief(issue: &Value) -> TaskText {
    TaskText::Issue {
        title: string(&issue["title"]).unwrap_or_default(),
        body: string(&issue["body"]).unwrap_or_default(),
    }
}

pub(super) fn default_of(repository: &Value) -> Option<(String, CommitId)> {
    string(&repository["base"]["name"]).zip(tip(&repository["base"]))
}

/// Asking about this branch along with the issue saves a request unless `pr.branch` is set.
fn usual_branch(issue: u64) -> String {
    PrSettings::default().branch(&issue.to_string(), &Task::default())
}

pub(super) fn open_pull(repository: &Value) -> Option<Pull> {
    let pull = own_pulls(repository).find(|pull| pull["state"] == "OPEN")?;
    Some(Pull {
        number: pull["number"].as_u64()?,
        node_id: string(&pull["id"])?,
        draft: pull["isDraft"] == true,
    })
}

/// A fork may have a branch of the same name.
pub(super) fn own_pulls(repository: &Value) -> impl Iterator<Item = &Value> {
    nodes(&repository["pullRequests"]).filter(|pull| pull["isCrossRepository"] == false)
}

/// Anyone can copy a marker, so the author counts too.
pub(super) fn is_marked(comment: &Value, marker: &str) -> bool {
    comment["viewerDidAuthor"] == true
        && comment["body"]
            .as_str()
            .is_some_and(|body| body.starts_with(marker))
}

pub(super) fn nodes(connection: &Value) -> impl Iterator<Item = &Value> {
    connection["nodes"].as_array().into_iter().flatten()
}

pub(super) fn next_page(connection: &Value) -> Option<Value> {
    (connection["pageInfo"]["hasNextPage"] == true)
        .then(|| connection["pageInfo"]["endCursor"].clone())
}

pub(super) fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}

pub(super) fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

pub(super) fn tip(reference: &Value) -> Option<CommitId> {
    string(&reference["target"]["oid"]).map(CommitId)
}
