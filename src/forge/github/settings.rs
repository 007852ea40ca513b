//! The repository's settings that decide whether a run can succeed.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::read::{nodes, segment};
use super::{ApiError, GitHub};

/// `None` stands for what the token may not read.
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

/// The fields of a classic rule with which it refuses a plain push.
const REFUSALS: [&str; 5] = [
    "requiresApprovingReviews",
    "requiresStatusChecks",
    "requiresDeployments",
    "restrictsPushes",
    "lockBranch",
];

impl GitHub {
    pub async fn settings(&self, branch: &str) -> Result<Settings> {
        let client = &self.api.client;
        let repository: Value = client.get("").await.context("cannot read the repository")?;
        let flag = async |path, field| {
            anyhow::Ok(
                if_allowed(client.get::<Value>(path).await)?.and_then(|it| it[field].as_bool()),
            )
        };
        let names = async |path: &str, list, field: &str| {
            let name = |item: &Value| item[field].as_str().map(String::from);
            let items = if_allowed(client.list_in(path, list).await)?;
            anyhow::Ok(items.map(|items| items.iter().filter_map(name).collect::<Vec<_>>()))
        };
        let rules = format!("/rules/branches/{}", segment(branch));
        let (runs_actions, actions_open_pulls, labels, own, shared, rules, protections) = tokio::try_join!(
            flag("/actions/permissions", "enabled"),
            flag(
                "/actions/permissions/workflow",
                "can_approve_pull_request_reviews"
            ),
            names("/labels", None, "name"),
            names("/actions/secrets", Some("secrets"), "name"),
            names("/actions/organization-secrets", Some("secrets"), "name"),
            names(&rules, None, "type"),
            self.protections(),
        )?;
        let secrets = own.map(|own| [own, shared.unwrap_or_default()].concat());
        Ok(Settings {
            has_issues: repository["has_issues"] == true,
            runs_actions,
            actions_open_pulls,
            labels,
            secrets,
            rules,
            protections,
        })
    }

    /// REST tells only of branches that exist, and Galley's do not yet.
    async fn protections(&self) -> Result<Option<Vec<Protection>>> {
        let query = format!(
            "query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ viewerCanAdminister \
             branchProtectionRules(first: 100) {{ nodes {{ databaseId pattern {} }} }} }} }}",
            REFUSALS.join(" ")
        );
        let repository = if_allowed(self.api.query(&query, json!({})).await)?;
        // An empty list shows nothing, unless the reader is an admin.
        Ok(repository
            .filter(|it| it["viewerCanAdminister"] == true)
            .map(|repository| {
                let mut rules = Vec::from_iter(nodes(&repository["branchProtectionRules"]));
                rules.sort_by_key(|rule| rule["databaseId"].as_u64());
                let protection = |rule: &Value| Protection {
                    pattern: rule["pattern"].as_str().unwrap_or_default().into(),
                    refuses_pushes: REFUSALS.iter().any(|field| rule[field] == true),
                };
                rules.into_iter().map(protection).collect()
            }))
    }
}

fn if_allowed<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if ApiError::refusal(&error).is_some() => Ok(None),
        answer => answer.map(Some),
    }
}
