//! The repository's settings that decide whether a run can succeed.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::error::if_allowed;
use super::graphql::Nodes;
use super::repository::{GitHub, segment};

const PROTECTIONS: &str = "query Protections($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    viewerCanAdminister
    branchProtectionRules(first: 100) {
      nodes {
        databaseId pattern
        requiresApprovingReviews requiresStatusChecks requiresDeployments restrictsPushes lockBranch
      }
    }
  }
}";

/// The settings. `None` stands for what the token may not read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub has_issues: bool,
    pub runs_actions: Option<bool>,
    pub actions_open_pulls: Option<bool>,
    pub labels: Option<Vec<String>>,
    /// The names of the secrets that workflows get, an organisation's included.
    pub secrets: Option<Vec<String>>,
    /// The types of the rules that hold for the branch.
    pub rules: Option<Vec<String>>,
    /// The classic branch protection rules, oldest first.
    pub protections: Option<Vec<Protection>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Protection {
    pub pattern: String,
    pub refuses_pushes: bool,
}

#[derive(Deserialize)]
struct Features {
    has_issues: bool,
}

#[derive(Deserialize)]
struct ActionsPermissions {
    enabled: bool,
}

#[derive(Deserialize)]
struct WorkflowPermissions {
    can_approve_pull_request_reviews: bool,
}

/// The settings, with the rules that would hold for `branch`.
pub async fn read(github: &GitHub, branch: &str) -> Result<Settings> {
    let features = github.client.get::<Features>("").await;
    let features = features.context("cannot read the repository")?;
    let (actions, workflows, labels, own_secrets, shared_secrets, rules, protections) = tokio::try_join!(
        setting::<ActionsPermissions>(github, "/actions/permissions"),
        setting::<WorkflowPermissions>(github, "/actions/permissions/workflow"),
        names(github, "/labels"),
        names(github, "/actions/secrets"),
        names(github, "/actions/organization-secrets"),
        rule_types(github, branch),
        protections(github),
    )?;
    Ok(Settings {
        has_issues: features.has_issues,
        runs_actions: actions.map(|actions| actions.enabled),
        actions_open_pulls: workflows.map(|workflows| workflows.can_approve_pull_request_reviews),
        labels,
        secrets: own_secrets.map(|own| [own, shared_secrets.unwrap_or_default()].concat()),
        rules,
        protections,
    })
}

async fn setting<T: DeserializeOwned>(github: &GitHub, path: &str) -> Result<Option<T>> {
    if_allowed(github.client.get(path).await)
}

async fn names(github: &GitHub, path: &str) -> Result<Option<Vec<String>>> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }

    let items = if_allowed(github.client.list::<Named>(path).await)?;
    Ok(items.map(|items| items.into_iter().map(|item| item.name).collect()))
}

async fn rule_types(github: &GitHub, branch: &str) -> Result<Option<Vec<String>>> {
    #[derive(Deserialize)]
    struct Rule {
        #[serde(rename = "type")]
        kind: String,
    }

    let path = format!("/rules/branches/{}", segment(branch));
    let rules = if_allowed(github.client.list::<Rule>(&path).await)?;
    Ok(rules.map(|rules| rules.into_iter().map(|rule| rule.kind).collect()))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProtectionRule {
    database_id: Option<u64>,
    pattern: String,
    requires_approving_reviews: bool,
    requires_status_checks: bool,
    requires_deployments: bool,
    restricts_pushes: bool,
    lock_branch: bool,
}

impl From<ProtectionRule> for Protection {
    fn from(rule: ProtectionRule) -> Self {
        Self {
            pattern: rule.pattern,
            refuses_pushes: rule.requires_approving_reviews
                || rule.requires_status_checks
                || rule.requires_deployments
                || rule.restricts_pushes
                || rule.lock_branch,
        }
    }
}

/// The classic rules. REST tells only of branches that exist, and Galley's do not yet.
async fn protections(github: &GitHub) -> Result<Option<Vec<Protection>>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Answer {
        viewer_can_administer: bool,
        branch_protection_rules: Nodes<ProtectionRule>,
    }

    let answer = if_allowed(github.query::<Answer>(PROTECTIONS, json!({})).await)?;
    // An empty list shows nothing, unless the reader is an admin.
    let Some(answer) = answer.filter(|answer| answer.viewer_can_administer) else {
        return Ok(None);
    };
    let mut rules = answer.branch_protection_rules.nodes;
    rules.sort_by_key(|rule| rule.database_id);
    Ok(Some(rules.into_iter().map(Protection::from).collect()))
}
