//! GitHub and GitHub Enterprise Server.

mod address;
mod app;
mod backlog;
mod client;
mod images;
mod issue;
mod proposal;
mod pull;
mod read;
mod runs;
mod settings;
mod talk;
mod trust;

use anyhow::{Context, Result};
use http::Method;
use serde_json::{Value, json};

pub use address::Address;
pub use app::App;
pub use client::ApiError;
use client::Client;
pub use read::{IssueState, brief};
pub use settings::{Protection, Settings};
pub use talk::own_branch;

use super::{Branches, Forge, IssueStanding, Standing};
use crate::ids::{CommitId, TreeId};
use crate::report::{PullRequest, Status};
use crate::secrets::Token;
use crate::task::{Holder, Reply, Shown};
use crate::workspace::{Remote, Repository};

/// One repository, and what is known to be on it for the task at hand.
pub struct GitHub {
    api: Api,
    remote: Remote,
    web_url: reqwest::Url,
    api_url: String,
    http: reqwest::Client,
    run_url: Option<String>,
    writers: trust::Writers,
    default: Option<(String, CommitId)>,
    /// The answer about the usual branch, which came with the issue.
    prefetched: Option<(String, Value)>,
    issue: Option<issue::Issue>,
    /// The label that asks for work.
    label: String,
    work: pull::Work,
}

/// The calls of one repository.
struct Api {
    client: Client,
    owner: String,
    name: String,
}

impl Api {
    /// Fails only if the call is forbidden.
    async fn probe(&self, method: Method, path: &str, body: Value) -> Result<()> {
        match self.client.call::<Value>(method, path, Some(body)).await {
            Err(error) if matches!(ApiError::refusal(&error), Some((403, _))) => Err(error),
            _ => Ok(()),
        }
    }
}

impl GitHub {
    pub fn new(
        address: &Address,
        token: Token,
        http: reqwest::Client,
        run_url: Option<String>,
    ) -> Result<Self> {
        let Address {
            server_url,
            api_url,
            graphql_url,
            repository,
        } = address;
        let (owner, name) = repository
            .split_once('/')
            .context("a repository is written owner/name")?;
        let client = Client::new(
            &format!("{api_url}/repos/{repository}"),
            graphql_url,
            token.clone(),
            http.clone(),
        )?;
        Ok(Self {
            api: Api {
                client,
                owner: owner.into(),
                name: name.into(),
            },
            remote: Remote {
                url: format!("{server_url}/{repository}.git"),
                token: Some(token),
            },
            web_url: format!("{server_url}/{repository}").parse()?,
            api_url: format!("{api_url}/repos/{repository}"),
            http,
            run_url,
            writers: Default::default(),
            default: None,
            prefetched: None,
            issue: None,
            label: String::new(),
            work: Default::default(),
        })
    }
}

impl Forge for GitHub {
    fn remote(&self) -> &Remote {
        &self.remote
    }

    /// No call tells a token's permissions. A write to something that cannot exist does, and changes nothing.
    async fn check_permissions(&self) -> Result<()> {
        let no_commit = format!("/statuses/{}", "0".repeat(40));
        let (pulls, statuses) = tokio::join!(
            self.api
                .probe(Method::PATCH, "/pulls/comments/0", json!({"body": "-"})),
            self.api
                .probe(Method::POST, &no_commit, json!({"state": "pending"})),
        );
        pulls.map_err(needs("write to pull requests", "pull-requests"))?;
        statuses.map_err(needs("set a commit status", "statuses"))
    }

    async fn refresh(&mut self) -> Result<()> {
        if let Some(issue) = &self.issue {
            self.read_issue(issue.number, &self.label.clone(), None)
                .await?;
        }
        Ok(())
    }

    fn default_branch(&self) -> Result<(String, CommitId)> {
        self.default
            .clone()
            .context("The repository has no commit yet")
    }

    async fn read_branches(&mut self, base: &str, branch: &str) -> Result<Branches> {
        let is_default = self.default.as_ref().is_some_and(|(name, _)| name == base);
        let repository = match self
            .prefetched
            .take()
            .filter(|(name, _)| is_default && name == branch)
        {
            Some((_, repository)) => repository,
            None => self
                .api
                .branches(base, branch)
                .await
                .map_err(needs("read branches", "pull-requests"))?,
        };
        Ok(self.work.learn(branch, &repository))
    }

    async fn look_again(&mut self, base: &str, branch: &str) -> Result<Standing> {
        let Some(issue) = &self.issue else {
            return Ok(Standing {
                issue: IssueStanding::Wanted,
                branches: self.read_branches(base, branch).await?,
            });
        };
        let repository = self.api.standing(issue.number, base, branch).await?;
        let issue = &repository["issue"];
        let has_label = read::nodes(&issue["labels"])
            .filter_map(|label| label["name"].as_str())
            .any(|name| name.to_lowercase() == self.label.to_lowercase());
        let issue = match issue["state"].as_str().context("the issue has no state")? {
            "OPEN" if has_label => IssueStanding::Wanted,
            "OPEN" => IssueStanding::Unlabelled,
            _ => IssueStanding::Closed,
        };
        let branches = self.work.learn(branch, &repository);
        Ok(Standing { issue, branches })
    }

    /// A shallow checkout cannot tell.
    async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        let path = format!("/compare/{one}...{other}?per_page=1");
        let comparison: Value = match self.api.client.get(&path).await {
            Err(error) if matches!(ApiError::refusal(&error), Some((404, message)) if message.contains("No common ancestor")) =>
            {
                return Ok(None);
            }
            comparison => comparison?,
        };
        let fork = read::string(&comparison["merge_base_commit"]["sha"]);
        Ok(Some(CommitId(
            fork.context("the comparison has no merge base")?,
        )))
    }

    /// GitHub signs a commit that a bot makes through the API without naming an author.
    async fn signed_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<Option<CommitId>> {
        let commit = json!({"tree": tree, "parents": parents, "message": message});
        let commit: Value = self
            .api
            .client
            .call(Method::POST, "/git/commits", Some(commit))
            .await
            .map_err(needs("make a commit", "contents"))?;
        Ok(read::string(&commit["sha"]).map(CommitId))
    }

    fn hosts_image(&self, link: &str) -> bool {
        self.attachment(link).is_some()
    }

    async fn image(&self, link: &str) -> Result<Vec<u8>> {
        self.download_image(self.attachment(link).context("it is not on GitHub")?)
            .await
    }

    async fn replies(&mut self) -> Result<Vec<Reply>> {
        match self.shown().pull {
            Some(pull) => self.read_replies(pull.0).await,
            None => Ok(Vec::new()),
        }
    }

    async fn has_ended(&self, holder: &Holder) -> bool {
        self.run_has_ended(holder).await.unwrap_or(false)
    }

    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()> {
        self.work.push(repository, &self.remote, wanted).await?;
        self.work
            .reconcile(&self.api, wanted, self.run_url.as_deref())
            .await
    }

    async fn publish_status(&mut self, wanted: &Status) -> Result<()> {
        match &mut self.issue {
            Some(issue) => issue
                .reconcile(&self.api, wanted)
                .await
                .map_err(needs("write on the issue", "issues")),
            None => Ok(()),
        }
    }

    fn shown(&self) -> Shown {
        self.work.shown()
    }
}

/// Says what was being done, and for a refusal which permission it takes.
fn needs(
    action: &'static str,
    permission: &'static str,
) -> impl Fn(anyhow::Error) -> anyhow::Error {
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
