//! The one door to GitHub's API: timeouts, retries and paging.
//!
//! Octocrab's own retries are off, since they repeat a POST at once and so post things twice.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use http::{HeaderMap, Method, StatusCode};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracing::warn;

use crate::secrets::Token;
use crate::text::one_line;

const TIMEOUT: Duration = Duration::from_secs(30);
const TRIES: u32 = 8;
const FIRST_DELAY: Duration = Duration::from_millis(125);
/// GitHub asks for a minute when it limits a caller without saying for how long.
const LIMIT_DELAY: Duration = Duration::from_secs(60);
const MAX_DELAY: Duration = Duration::from_secs(15 * 60);
/// GitHub allows 80 writes a minute. One a second, after a burst of this many, stays within that.
const WRITE_BURST: Duration = Duration::from_secs(19);
const PAGE_SIZE: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// The request was understood and turned down. Repeating it is useless.
    #[error("GitHub answered {status}: {message}")]
    Refused { status: u16, message: String },
    /// It was not carried out.
    #[error("GitHub's rate limit is reached for {} more seconds", .0.as_secs())]
    Limited(Duration),
    /// It may or may not have been carried out.
    #[error("GitHub did not answer properly: {0}")]
    Unsure(String),
}

impl ApiError {
    pub fn refusal(error: &anyhow::Error) -> Option<(u16, &str)> {
        match error.downcast_ref()? {
            Self::Refused { status, message } => Some((*status, message)),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Client {
    octocrab: Octocrab,
    http: reqwest::Client,
    token: Token,
    /// When the writes so far will have been paid for, at one a second.
    pace: Arc<Mutex<Option<Instant>>>,
    /// Paths under the host: on GitHub Enterprise Server, GraphQL does not lie under the REST root.
    rest_root: String,
    graphql_path: String,
}

impl Client {
    /// `rest_root` is the URL that relative paths are added to.
    pub fn new(
        rest_root: &str,
        graphql_url: &str,
        token: Token,
        http: reqwest::Client,
    ) -> Result<Self> {
        let parse =
            |url: &str| reqwest::Url::parse(url).with_context(|| format!("{url} is not a URL"));
        let (rest, graphql) = (parse(rest_root)?, parse(graphql_url)?);
        let octocrab = Octocrab::builder()
            .base_uri(rest.origin().ascii_serialization())?
            .add_retry_config(RetryConfig::None)
            .build_with_reqwest(http.clone())?;
        Ok(Self {
            octocrab,
            http,
            token,
            pace: Arc::default(),
            rest_root: rest.path().trim_end_matches('/').into(),
            graphql_path: graphql.path().into(),
        })
    }

    /// A call that does no harm if it takes effect twice.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<T> {
        let path = format!("{}{path}", self.rest_root);
        Ok(serde_json::from_value(
            retry(async |_| self.send(method.clone(), &path, body.as_ref()).await).await?,
        )?)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, None).await
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        self.list_in(path, None).await
    }

    /// All pages of a list, which some calls wrap in an object's `field`.
    pub async fn list_in(&self, path: &str, field: Option<&str>) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for page in 1.. {
            let mut answer: Value = self
                .get(&format!("{path}?per_page={PAGE_SIZE}&page={page}"))
                .await?;
            items.extend(serde_json::from_value::<Vec<_>>(
                if let Some(field) = field {
                    answer[field].take()
                } else {
                    answer
                },
            )?);
            if items.len() < page * PAGE_SIZE {
                break;
            }
        }
        Ok(items)
    }

    /// Streams a file that the API redirects to. The token does not go along.
    pub async fn download(&self, path: &str, mut sink: impl FnMut(&[u8])) -> Result<()> {
        let read = async {
            let response = self
                .octocrab
                .execute(self.request(Method::GET, &format!("{}{path}", self.rest_root), None)?)
                .await?;
            let location = response
                .headers()
                .get("location")
                .and_then(|it| it.to_str().ok());
            let location =
                location.with_context(|| format!("GitHub answered {}", response.status()))?;
            let mut file = self
                .http
                .get(location)
                .send()
                .await
                .and_then(|it| it.error_for_status())
                .map_err(|it| it.without_url())?;
            while let Some(chunk) = file.chunk().await.map_err(|it| it.without_url())? {
                sink(&chunk);
            }
            Ok(())
        };
        tokio::time::timeout(4 * TIMEOUT, read).await?
    }

    /// A POST that must take effect once. GitHub has no idempotency keys, so after an unsure answer `find` looks
    /// for the thing before it is sent again.
    pub async fn create<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Value,
        find: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        let path = format!("{}{path}", self.rest_root);
        retry(async |is_unsure| {
            if is_unsure && let Some(found) = find().await? {
                return Ok(found);
            }
            Ok(serde_json::from_value(
                self.send(Method::POST, &path, Some(&body)).await?,
            )?)
        })
        .await
    }

    /// The `data` of a query, or of a mutation that does no harm if it takes effect twice.
    pub async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let body = json!({"query": query, "variables": variables});
        let mut answer = retry(async |_| {
            self.send(Method::POST, &self.graphql_path, Some(&body))
                .await
        })
        .await?;
        Ok(answer["data"].take())
    }

    fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<http::Request<octocrab::OctoBody>> {
        let login = format!("Bearer {}", self.token.get().expose_secret());
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(http::header::AUTHORIZATION, login);
        self.octocrab
            .build_request(request, body)
            .ok()
            .context("The GitHub token holds characters that no token has")
    }

    fn wait_to_write(&self) -> Duration {
        let (mut paid_for, now) = (self.pace.lock().expect("no holder panics"), Instant::now());
        let turn = paid_for.unwrap_or(now).max(now);
        *paid_for = Some(turn + Duration::from_secs(1));
        (turn - now).saturating_sub(WRITE_BURST)
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let is_query = body.is_some_and(|body| {
            body["query"]
                .as_str()
                .is_some_and(|query| query.starts_with("query"))
        });
        if method != Method::GET && !is_query {
            tokio::time::sleep(self.wait_to_write()).await;
        }
        let request = self.request(method, path, body)?;
        let exchange = async {
            let response = self.octocrab.execute(request).await?;
            let (status, headers) = (response.status(), response.headers().clone());
            Ok::<_, octocrab::Error>((
                status,
                headers,
                self.octocrab.body_to_string(response).await?,
            ))
        };
        let (status, headers, text) = match tokio::time::timeout(TIMEOUT, exchange).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(error)) => {
                // Octocrab's own message carries a backtrace.
                let cause = anyhow::Error::from(error).root_cause().to_string();
                return Err(ApiError::Unsure(one_line(&cause, 200)).into());
            }
            Err(_) => return Err(ApiError::Unsure("it timed out".into()).into()),
        };
        Ok(interpret(status, &headers, &text, SystemTime::now())?)
    }
}

/// `once` is told whether an earlier try may have taken effect.
async fn retry<T>(once: impl AsyncFn(bool) -> Result<T>) -> Result<T> {
    let (mut tries, mut is_unsure) = (1, false);
    loop {
        let error = match once(is_unsure).await {
            Err(error) if tries < TRIES => error,
            result => return result,
        };
        let delay = match error.downcast_ref() {
            Some(ApiError::Limited(delay)) if *delay <= MAX_DELAY => *delay,
            Some(ApiError::Unsure(_)) => {
                is_unsure = true;
                FIRST_DELAY * 2u32.pow(tries - 1)
            }
            _ => return Err(error),
        };
        warn!("{error}. Trying again");
        tokio::time::sleep(delay).await;
        tries += 1;
    }
}

fn interpret(
    status: StatusCode,
    headers: &HeaderMap,
    text: &str,
    now: SystemTime,
) -> Result<Value, ApiError> {
    let body: Value = match serde_json::from_str(text) {
        Ok(body) => body,
        Err(_) if status.is_success() && !text.is_empty() => {
            return Err(ApiError::Unsure("it was cut short".into()));
        }
        Err(_) => Value::Null,
    };
    // GraphQL reports refusals and limits as `errors` under status 200.
    let errors = body["errors"].as_array().map_or(&[][..], Vec::as_slice);
    // In a query, what does not exist is simply null.
    let is_absence =
        |error: &Value| error["type"] == "NOT_FOUND" && body["data"]["repository"].is_object();
    if status.is_success() && errors.iter().all(is_absence) {
        return Ok(body);
    }
    let details = errors.iter().filter_map(|error| {
        error
            .as_str()
            .or(error["message"].as_str())
            .or(error["code"].as_str())
    });
    let message = one_line(
        &body["message"]
            .as_str()
            .into_iter()
            .chain(details)
            .collect::<Vec<_>>()
            .join(": "),
        500,
    );
    let status = match errors
        .first()
        .and_then(|error| error["type"].as_str())
        .filter(|_| status.is_success())
    {
        Some("RATE_LIMITED" | "RATE_LIMIT") => 429,
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => 403,
        Some("NOT_FOUND") => 404,
        _ if status.is_success() && message.starts_with("Something went wrong") => 500,
        _ if status.is_success() => 422,
        _ => status.as_u16(),
    };
    let number = |name: &str| {
        headers
            .get(name)?
            .to_str()
            .ok()?
            .parse()
            .ok()
            .map(Duration::from_secs)
    };
    let reset = number("x-ratelimit-reset")
        .filter(|_| number("x-ratelimit-remaining") == Some(Duration::ZERO));
    let until_reset = reset.map(|at| {
        (SystemTime::UNIX_EPOCH + at)
            .duration_since(now)
            .unwrap_or_default()
            + FIRST_DELAY
    });
    let is_limit = status == 429 || message.to_lowercase().contains("rate limit");
    Err(match (status, number("retry-after").or(until_reset)) {
        (500.., _) => ApiError::Unsure(format!("status {status}")),
        (403 | 429, Some(delay)) => ApiError::Limited(delay),
        _ if is_limit => ApiError::Limited(LIMIT_DELAY),
        _ => ApiError::Refused { status, message },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(status: u16, headers: &[(&'static str, &str)], body: &str) -> String {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
        interpret(StatusCode::from_u16(status).unwrap(), &headers, body, now)
            .unwrap_err()
            .to_string()
    }

    #[test]
    fn a_403_is_a_limit_only_if_its_headers_or_message_say_so() {
        let spent = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "1090"),
        ];
        let left = [
            ("x-ratelimit-remaining", "7"),
            ("x-ratelimit-reset", "1090"),
        ];
        assert_eq!(
            error(403, &spent, "{}"),
            "GitHub's rate limit is reached for 90 more seconds"
        );
        assert_eq!(
            error(403, &[("retry-after", "2")], "{}"),
            "GitHub's rate limit is reached for 2 more seconds"
        );
        assert!(
            error(403, &left, r#"{"message": "secondary rate limit"}"#)
                .ends_with("60 more seconds")
        );
        assert_eq!(
            error(403, &left, r#"{"message": "Not accessible"}"#),
            "GitHub answered 403: Not accessible"
        );
    }

    #[test]
    fn graphql_errors_count_although_the_status_is_200() {
        let forbidden = r#"{"data": null, "errors": [{"type": "FORBIDDEN", "message": "No"}]}"#;
        assert_eq!(error(200, &[], forbidden), "GitHub answered 403: No");
        assert!(
            error(200, &[], r#"{"errors": [{"type": "RATE_LIMITED"}]}"#).contains("rate limit")
        );
    }
}
