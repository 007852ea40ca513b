//! The repository's settings that decide whether a run can succeed.

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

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
}

impl GitHub {
    pub async fn settings(&self, branch: &str) -> Result<Settings> {
        let client = &self.api.client;
        let repository: Value = client.get("").await.context("cannot read the repository")?;
        let flag = async |path, field| {
            anyhow::Ok(if_allowed(client.get::<Value>(path).await)?.and_then(|it| it[field].as_bool()))
        };
        let names = async |path: &str, list, field: &str| {
            let name = |item: &Value| item[field].as_str().map(String::from);
            let items = if_allowed(client.list_in(path, list).await)?;
            anyhow::Ok(items.map(|items| items.iter().filter_map(name).collect::<Vec<_>>()))
        };
        let rules = format!("/rules/branches/{}", utf8_percent_encode(branch, NON_ALPHANUMERIC));
        let (runs_actions, actions_open_pulls, labels, own, shared, rules) = tokio::try_join!(
            flag("/actions/permissions", "enabled"),
            flag("/actions/permissions/workflow", "can_approve_pull_request_reviews"),
            names("/labels", None, "name"),
            names("/actions/secrets", Some("secrets"), "name"),
            names("/actions/organization-secrets", Some("secrets"), "name"),
            names(&rules, None, "type"),
        )?;
        let secrets = own.map(|own| [own, shared.unwrap_or_default()].concat());
        Ok(Settings {
            has_issues: repository["has_issues"] == true,
            runs_actions,
            actions_open_pulls,
            labels,
            secrets,
            rules,
        })
    }
}

fn if_allowed<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if ApiError::refusal(&error).is_some() => Ok(None),
        answer => answer.map(Some),
    }
}
