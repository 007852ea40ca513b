//! One repository on GitHub.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::address::Address;
use super::client::Client;
use super::graphql::Page;
use crate::secrets::Token;
use crate::workspace::{Connection, Remote};

/// Whose token `GITHUB_TOKEN` is.
const ACTIONS_BOT: &str = "github-actions[bot]";

/// A repository, and the token that reaches it. It knows nothing of any task, and clones share all that it learns.
#[derive(Clone)]
pub struct GitHub {
    pub(super) client: Client,
    pub(super) web_url: Url,
    /// The workflow run that commit statuses link to.
    pub(super) run_url: Option<String>,
    /// Whether each person who was looked up may write.
    pub(super) writers: Arc<Mutex<HashMap<String, bool>>>,
    /// Whose the token is, once a query has asked for `viewer`.
    viewer: Arc<OnceLock<String>>,
    remote: Remote,
    owner: String,
    name: String,
}

#[derive(Deserialize)]
struct Data<T> {
    repository: T,
    viewer: Option<Viewer>,
}

#[derive(Deserialize)]
struct Viewer {
    login: String,
}

impl GitHub {
    pub fn new(
        address: &Address,
        token: Token,
        http: reqwest::Client,
        run_url: Option<String>,
    ) -> Result<Self> {
        let repository = &address.repository;
        let (owner, name) = repository
            .split_once('/')
            .context("a repository is written owner/name")?;
        let rest_root = format!("{}/repos/{repository}", address.api_url);
        let web_url = format!("{}/{repository}", address.server_url);
        Ok(Self {
            client: Client::new(
                &rest_root,
                &address.graphql_url,
                token.clone(),
                http.clone(),
            )?,
            web_url: web_url.parse()?,
            run_url,
            writers: Arc::default(),
            viewer: Arc::default(),
            remote: Remote {
                url: format!("{web_url}.git"),
                connection: Some(Connection { http, token }),
            },
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }

    /// The repository as git reaches it.
    pub fn remote(&self) -> &Remote {
        &self.remote
    }

    /// Whether the token is known to be the job's own, which starts no workflow and can change none.
    pub fn has_jobs_token(&self) -> bool {
        self.viewer.get().is_some_and(|login| login == ACTIONS_BOT)
    }

    /// Runs a query that takes `$owner` and `$name`, and gives its `repository`.
    pub(super) async fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
    ) -> Result<T> {
        let data: Data<T> = self.client.query(query, self.with_name(variables)).await?;
        Ok(self.repository_in(data))
    }

    /// Like [`Self::query`], with the names of the fields that are null because they do not exist.
    pub(super) async fn query_with_absences<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
    ) -> Result<(T, BTreeSet<String>)> {
        let variables = self.with_name(variables);
        let (data, absent): (Data<T>, _) =
            self.client.query_with_absences(query, variables).await?;
        Ok((self.repository_in(data), absent))
    }

    /// All pages of a list of the issue or pull request `number`.
    ///
    /// The query takes `$number` and `$after`, and names the one `parent` and the list `page`.
    pub(super) async fn query_list<T: DeserializeOwned>(
        &self,
        query: &str,
        number: u64,
    ) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        struct Answer<T> {
            parent: Parent<T>,
        }
        #[derive(Deserialize)]
        struct Parent<T> {
            page: Page<T>,
        }

        let mut items = Vec::new();
        let mut after: Option<String> = None;
        loop {
            let variables = json!({"number": number, "after": after});
            let answer: Answer<T> = self.query(query, variables).await?;
            let page = answer.parent.page;
            after = page.next_cursor();
            items.extend(page.nodes);
            if after.is_none() {
                return Ok(items);
            }
        }
    }

    fn repository_in<T>(&self, data: Data<T>) -> T {
        if let Some(viewer) = data.viewer {
            self.viewer.get_or_init(|| viewer.login);
        }
        data.repository
    }

    fn with_name(&self, mut variables: Value) -> Value {
        if let Some(variables) = variables.as_object_mut() {
            variables.insert("owner".into(), json!(self.owner));
            variables.insert("name".into(), json!(self.name));
        }
        variables
    }
}

/// `text` as one segment of a path.
pub fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}
