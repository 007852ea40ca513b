//! Where branches point, and which pull requests they have.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::graphql::Nodes;
use super::json::nullable;
use super::repository::GitHub;
use crate::forge::interface::Branches;
use crate::ids::{CommitId, PullNumber};
use crate::report::PullText;

/// The fields of a [`Branch`].
pub(super) const BRANCH: &str =
    "fragment Branch on Ref { name target { oid } refUpdateRule { requiresSignatures } }";
/// The fields of a [`BranchPair`] other than `base`. It takes `$ref` and `$branch`.
pub(super) const WORK: &str = "fragment Work on Repository {
  work: ref(qualifiedName: $ref) { ...Branch }
  pullRequests(headRefName: $branch, last: 100) { nodes { id number state isDraft isCrossRepository title body } }
}";
const PAIR: &str =
    "query Branches($owner: String!, $name: String!, $base: String!, $ref: String!, $branch: String!) {
  viewer { login }
  repository(owner: $owner, name: $name) { base: ref(qualifiedName: $base) { ...Branch } ...Work }
}";
const DEFAULT: &str = "query DefaultBranch($owner: String!, $name: String!) {
  viewer { login }
  repository(owner: $owner, name: $name) { base: defaultBranchRef { ...Branch } }
}";
pub(super) const NO_COMMIT: &str = "The repository has no commit yet";

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Branch {
    pub name: String,
    target: Target,
    #[serde(deserialize_with = "nullable")]
    ref_update_rule: Option<UpdateRule>,
}

#[derive(Clone, Deserialize)]
struct Target {
    oid: CommitId,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UpdateRule {
    requires_signatures: bool,
}

impl Branch {
    pub fn tip(&self) -> &CommitId {
        &self.target.oid
    }

    /// Whether its protection takes only signed commits. A ruleset does not show here.
    pub fn wants_signatures(&self) -> bool {
        let rule = self.ref_update_rule.as_ref();
        rule.is_some_and(|rule| rule.requires_signatures)
    }
}

/// A branch of work and its base, either of which may not exist.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BranchPair {
    #[serde(deserialize_with = "nullable")]
    pub base: Option<Branch>,
    #[serde(deserialize_with = "nullable")]
    pub work: Option<Branch>,
    pull_requests: Nodes<PullNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullNode {
    id: String,
    number: PullNumber,
    state: PullState,
    is_draft: bool,
    is_cross_repository: bool,
    title: String,
    body: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum PullState {
    Open,
    Closed,
    Merged,
}

/// An open pull request, in the shape that the REST API gives it.
#[derive(Clone, Deserialize)]
pub struct OpenPull {
    pub number: PullNumber,
    pub(super) node_id: String,
    /// A server that has no drafts may leave it out.
    #[serde(rename = "draft", default)]
    pub is_draft: bool,
}

impl BranchPair {
    /// The work's pull request. GitHub closes one whose branch is deleted, but not at once.
    pub fn open_pull(&self) -> Option<OpenPull> {
        self.work.as_ref()?;
        let pull = self
            .own_pulls()
            .find(|pull| pull.state == PullState::Open)?;
        Some(OpenPull {
            number: pull.number,
            node_id: pull.id.clone(),
            is_draft: pull.is_draft,
        })
    }

    /// Forgets the branch's other pull requests, which lead to other bases.
    pub(super) fn keep_only(&mut self, number: PullNumber) {
        self.pull_requests
            .nodes
            .retain(|pull| pull.number == number);
    }

    /// The title and description of the pull request `number`.
    pub(super) fn text_of(&self, number: PullNumber) -> Option<PullText> {
        let pull = self.own_pulls().find(|pull| pull.number == number)?;
        Some(PullText {
            title: pull.title.clone(),
            body: pull.body.clone(),
        })
    }

    pub(super) fn summary(&self) -> Branches {
        Branches {
            base_tip: self.base.as_ref().map(Branch::tip).cloned(),
            work_tip: self.work.as_ref().map(Branch::tip).cloned(),
            is_closed: self.open_pull().is_none() && self.own_pulls().next().is_some(),
            wants_signatures: self.base.as_ref().is_some_and(Branch::wants_signatures),
        }
    }

    /// A fork may have a branch of the same name.
    fn own_pulls(&self) -> impl Iterator<Item = &PullNode> {
        let pulls = self.pull_requests.nodes.iter();
        pulls.filter(|pull| !pull.is_cross_repository)
    }
}

pub async fn read(github: &GitHub, base: &str, branch: &str) -> Result<BranchPair> {
    let variables = json!({"base": full_name(base), "ref": full_name(branch), "branch": branch});
    github
        .query(&format!("{PAIR}{WORK}{BRANCH}"), variables)
        .await
        .trying_to("read branches", Permission::PullRequests)
}

pub async fn default_branch(github: &GitHub) -> Result<Branch> {
    #[derive(Deserialize)]
    struct Answer {
        #[serde(deserialize_with = "nullable")]
        base: Option<Branch>,
    }

    let answer: Answer = github
        .query(&format!("{DEFAULT}{BRANCH}"), json!({}))
        .await
        .trying_to("read the default branch", Permission::Contents)?;
    answer.base.context(NO_COMMIT)
}

pub(super) fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
