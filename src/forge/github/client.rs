//! The one door to GitHub: every request is signed, timed, paced and retried here.
//!
//! Octocrab signs requests, reads GitHub's refusals and follows its pages. Its models are left aside, since they
//! demand many fields that Galley does not use, and one that GitHub changes would fail the whole answer.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use http::header::{ACCEPT, LOCATION, USER_AGENT};
use http::{Method, Response};
use octocrab::service::middleware::retry::RetryConfig;
use octocrab::{FromResponse, GitHubError, OctoBody, Octocrab, Page};
use reqwest::Url;
use secrecy::ExposeSecret;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::error::ApiError;
use super::graphql::Envelope;
use super::json;
use super::retry::{Earlier, Pace, retry};
use crate::secrets::Token;
use crate::text::one_line;

const TIMEOUT: Duration = Duration::from_secs(30);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const PAGE_SIZE: usize = 100;

#[derive(Clone)]
pub struct Client {
    octocrab: Octocrab,
    /// For files, which are on other hosts than the API.
    http: reqwest::Client,
    token: Token,
    pace: Pace,
    /// Both are paths under the host: on GitHub Enterprise Server, GraphQL does not lie under the REST root.
    rest_root: String,
    graphql_path: String,
}

/// Whether a request for a file carries the token.
#[derive(Clone, Copy)]
pub enum Login {
    WithToken,
    Anonymous,
}

struct Request {
    method: Method,
    /// From the host's root.
    path: String,
    body: Option<Value>,
    media_type: Option<&'static str>,
    is_write: bool,
}

impl Client {
    /// `rest_root` is the URL that the paths of REST calls are added to.
    pub fn new(
        rest_root: &str,
        graphql_url: &str,
        token: Token,
        http: reqwest::Client,
    ) -> Result<Self> {
        let rest_root = parse_url(rest_root)?;
        let octocrab = Octocrab::builder()
            .base_uri(rest_root.origin().ascii_serialization())?
            .add_retry_config(RetryConfig::None)
            .build_with_reqwest(http.clone())?;
        Ok(Self {
            octocrab,
            http,
            token,
            pace: Pace::default(),
            rest_root: rest_root.path().trim_end_matches('/').to_owned(),
            graphql_path: parse_url(graphql_url)?.path().to_owned(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.fetch(&self.rest(Method::GET, path, None)).await
    }

    /// Like [`Self::get`], with Markdown fields rendered, as `body_html`.
    pub async fn get_rendered<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let request = Request {
            media_type: Some("application/vnd.github.html+json"),
            ..self.rest(Method::GET, path, None)
        };
        self.fetch(&request).await
    }

    /// All pages of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut request = self.rest(Method::GET, &format!("{path}?per_page={PAGE_SIZE}"), None);
        let mut items = Vec::new();
        loop {
            let response = retry(async |_| self.send(&request).await).await?;
            let page = Page::<T>::from_response(response.map(OctoBody::from))
                .await
                .map_err(|error| ApiError::Unexpected(root_cause(error)))?;
            items.extend(page.items);
            // Only the path is taken from the link, so the token stays with this host.
            match page.next.as_ref().and_then(|next| next.path_and_query()) {
                Some(next) => request.path = next.to_string(),
                None => return Ok(items),
            }
        }
    }

    /// A write that does no harm if it takes effect twice.
    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<T> {
        self.fetch(&self.rest(method, path, Some(body))).await
    }

    /// Like [`Self::write`], for an answer that is of no interest.
    pub async fn update(&self, method: Method, path: &str, body: Value) -> Result<()> {
        self.write::<IgnoredAny>(method, path, body).await?;
        Ok(())
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        let request = self.rest(Method::DELETE, path, None);
        self.fetch::<IgnoredAny>(&request).await?;
        Ok(())
    }

    /// A POST that must take effect once.
    ///
    /// GitHub has no idempotency keys, so after an unsure answer `find` looks for the thing before it is sent again.
    pub async fn create<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Value,
        find: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        let request = self.rest(Method::POST, path, Some(body));
        retry(async |earlier| {
            if earlier == Earlier::MayHaveTakenEffect
                && let Some(found) = find().await?
            {
                return Ok(found);
            }
            decode(self.send(&request).await?.body())
        })
        .await
    }

    /// A write that is sent once, whatever the answer.
    pub async fn try_once(&self, method: Method, path: &str, body: Value) -> Result<()> {
        self.send(&self.rest(method, path, Some(body))).await?;
        Ok(())
    }

    /// The `data` of a GraphQL query.
    pub async fn query<T: DeserializeOwned>(&self, query: &str, variables: Value) -> Result<T> {
        let data = self.run(&self.graphql(query, variables)).await?;
        Ok(json::from_value(data).map_err(ApiError::Unexpected)?)
    }

    /// Like [`Self::query`], with the names of the repository's fields of which GitHub says that they do not exist.
    pub async fn query_with_absences<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
    ) -> Result<(T, BTreeSet<String>)> {
        let request = self.graphql(query, variables);
        retry(async |_| {
            let response = self.send(&request).await?;
            let mut envelope: Envelope = decode(response.body())?;
            let absent = envelope.take_absences();
            let data = json::from_value(data_of(envelope, &response)?);
            Ok((data.map_err(ApiError::Unexpected)?, absent))
        })
        .await
    }

    /// A GraphQL mutation that does no harm if it takes effect twice.
    pub async fn mutate(&self, mutation: &str, variables: Value) -> Result<()> {
        let request = Request {
            is_write: true,
            ..self.graphql(mutation, variables)
        };
        self.run(&request).await?;
        Ok(())
    }

    /// Streams the file that the API redirects to. The token does not go along.
    pub async fn download(&self, path: &str, mut sink: impl FnMut(&[u8])) -> Result<()> {
        let request = self.rest(Method::GET, path, None);
        let redirect = retry(async |_| self.send(&request).await).await?;
        let location = redirect.headers().get(LOCATION);
        let location = location.context("GitHub did not say where the file is")?;
        let url = parse_url(location.to_str()?)?;
        let file = self.get_file(url, Login::Anonymous).await?;
        let mut file = file.error_for_status().map_err(without_url)?;
        while let Some(chunk) = file.chunk().await.map_err(without_url)? {
            sink(&chunk);
        }
        Ok(())
    }

    /// Asks for a file outside the API. A redirect is returned, not followed.
    pub async fn get_file(&self, url: Url, login: Login) -> Result<reqwest::Response> {
        let request = self.http.get(url).header(USER_AGENT, "galley");
        let request = match login {
            Login::WithToken => request.bearer_auth(self.token.get().expose_secret()),
            Login::Anonymous => request,
        };
        let response = request.timeout(DOWNLOAD_TIMEOUT).send().await;
        Ok(response.map_err(without_url)?)
    }

    fn rest(&self, method: Method, path: &str, body: Option<Value>) -> Request {
        Request {
            is_write: method != Method::GET,
            method,
            path: format!("{}{path}", self.rest_root),
            body,
            media_type: None,
        }
    }

    fn graphql(&self, query: &str, variables: Value) -> Request {
        Request {
            method: Method::POST,
            path: self.graphql_path.clone(),
            body: Some(json!({"query": query, "variables": variables})),
            media_type: None,
            is_write: false,
        }
    }

    /// Sends a REST request until it is answered.
    async fn fetch<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let response = retry(async |_| self.send(request).await).await?;
        decode(response.body())
    }

    /// Sends a GraphQL request until it is answered, and gives its `data`.
    async fn run(&self, request: &Request) -> Result<Value> {
        retry(async |_| {
            let response = self.send(request).await?;
            data_of(decode(response.body())?, &response)
        })
        .await
    }

    /// One try. An answer that is returned is a success with a whole body, or a redirect to a file.
    async fn send(&self, request: &Request) -> Result<Response<String>> {
        if request.is_write {
            self.pace.wait_for_turn().await;
        }
        let exchanged = tokio::time::timeout(TIMEOUT, self.exchange(request))
            .await
            .map_err(|_| ApiError::Unsure("it timed out".into()))?;
        let response = exchanged.map_err(convert_error)?;
        let has_json = response.status().is_success() && !response.body().is_empty();
        if has_json && serde_json::from_str::<IgnoredAny>(response.body()).is_err() {
            return Err(ApiError::Unsure("it was cut short".into()).into());
        }
        Ok(response)
    }

    async fn exchange(&self, request: &Request) -> octocrab::Result<Response<String>> {
        // An App's token is replaced during a run, so it is read for each request.
        let octocrab = self.octocrab.user_access_token(self.token.get())?;
        let mut builder = http::Request::builder()
            .method(&request.method)
            .uri(&request.path);
        if let Some(media_type) = request.media_type {
            builder = builder.header(ACCEPT, media_type);
        }
        let built = octocrab.build_request(builder, request.body.as_ref())?;
        let mut response = octocrab.execute(built).await?;
        let is_download = !request.is_write && response.status() == http::StatusCode::FOUND;
        if !is_download {
            response = octocrab::map_github_error(response).await?;
        }
        let mut read = Response::new(String::new());
        *read.status_mut() = response.status();
        *read.headers_mut() = response.headers().clone();
        *read.body_mut() = octocrab.body_to_string(response).await?;
        Ok(read)
    }
}

fn parse_url(url: &str) -> Result<Url> {
    Url::parse(url).with_context(|| format!("{url} is not a URL"))
}

/// A file's URL may hold a signature.
pub fn without_url(error: reqwest::Error) -> reqwest::Error {
    error.without_url()
}

fn decode<T: DeserializeOwned>(body: &str) -> Result<T> {
    let body = if body.is_empty() { "null" } else { body };
    Ok(json::from_str(body).map_err(ApiError::Unexpected)?)
}

fn data_of(envelope: Envelope, response: &Response<String>) -> Result<Value> {
    match envelope.error(response.headers()) {
        Some(error) => Err(error.into()),
        None if envelope.data.is_null() => {
            Err(ApiError::Unexpected("missing field `data`".into()).into())
        }
        None => Ok(envelope.data),
    }
}

fn convert_error(error: octocrab::Error) -> anyhow::Error {
    match error {
        octocrab::Error::GitHub { source, .. } => convert_refusal(*source).into(),
        octocrab::Error::Http { .. } => {
            anyhow!("The GitHub token, or the repository's name, holds characters that none has")
        }
        other => ApiError::Unsure(root_cause(other)).into(),
    }
}

fn convert_refusal(error: GitHubError) -> ApiError {
    let mut parts = vec![error.message.as_str()];
    parts.extend(error.errors.iter().flatten().filter_map(detail));
    ApiError::of_answer(
        error.status_code.as_u16(),
        &parts.join(": "),
        &error.headers.unwrap_or_default(),
        SystemTime::now(),
    )
}

/// A refusal's details are plain strings in some calls, and objects in others.
fn detail(error: &Value) -> Option<&str> {
    let field = error.get("message").or(error.get("code"));
    field.unwrap_or(error).as_str()
}

/// Octocrab's own message may carry a backtrace.
fn root_cause(error: octocrab::Error) -> String {
    one_line(&anyhow::Error::from(error).root_cause().to_string(), 200)
}
