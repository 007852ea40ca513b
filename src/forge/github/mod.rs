//! GitHub and GitHub Enterprise Server.

mod address;
mod client;
mod issue;
mod pull;
mod read;

use anyhow::{Context, Result};
use secrecy::SecretString;

pub use address::Address;
pub use client::ApiError;
use client::Client;
pub use read::{Branches, IssueState};

use super::Forge;
use crate::report::{PullRequest, Status};
use crate::workspace::{Remote, Repository};

/// One repository, and what is known to be on it for one task.
pub struct GitHub {
    api: Api,
    remote: Remote,
    run_url: Option<String>,
    issue: Option<issue::Issue>,
    work: pull::Work,
}

/// The calls of one repository.
struct Api {
    client: Client,
    owner: String,
    name: String,
}

impl GitHub {
    pub fn new(
        address: &Address,
        token: SecretString,
        http: reqwest::Client,
        run_url: Option<String>,
    ) -> Result<Self> {
        let Address { server_url, api_url, graphql_url, repository } = address;
        let (owner, name) = repository.split_once('/').context("a repository is written owner/name")?;
        let client = Client::new(&format!("{api_url}/repos/{repository}"), graphql_url, token.clone(), http)?;
        Ok(Self {
            api: Api { client, owner: owner.into(), name: name.into() },
            remote: Remote { url: format!("{server_url}/{repository}.git"), token: Some(token) },
            run_url,
            issue: None,
            work: pull::Work::default(),
        })
    }

    pub fn remote(&self) -> &Remote {
        &self.remote
    }
}

impl Forge for GitHub {
    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()> {
        self.work.push(repository, &self.remote, wanted).await?;
        self.work.reconcile(&self.api, wanted, self.run_url.as_deref()).await
    }

    async fn publish_status(&mut self, wanted: &Status) -> Result<()> {
        match &mut self.issue {
            Some(issue) => {
                issue.reconcile(&self.api, wanted).await.map_err(needs("write on the issue", "issues"))
            }
            None => Ok(()),
        }
    }

    fn pull(&self) -> Option<u64> {
        self.work.number()
    }
}

/// Says what was being done, and for a refusal which permission it takes.
fn needs(action: &'static str, permission: &'static str) -> impl Fn(anyhow::Error) -> anyhow::Error {
    move |error| {
        let fix = match ApiError::refusal(&error) {
            Some((403, message)) if message.contains("not permitted to create") => {
                ". Under Settings > Actions > General, turn on \"Allow GitHub Actions to create and approve pull requests\"".into()
            }
            Some((401, _)) => ". Check the GitHub token".into(),
            Some((403 | 404, _)) => format!(". The token needs the permission `{permission}: write`"),
            _ => String::new(),
        };
        error.context(format!("Galley could not {action}{fix}"))
    }
}
