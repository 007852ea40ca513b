//! Tries the model keys with requests that cost nothing.

use std::time::Duration;

use anyhow::{Context, Result};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};

use super::credentials::{Credentials, Key};
use super::interface::{Provider, Route};
use crate::contract::AgentSettings;

const TIMEOUT: Duration = Duration::from_secs(30);

/// The result of trying one key at one address.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyCheck {
    /// Where the key came from, and the host that was asked.
    pub name: String,
    pub failure: Option<KeyFailure>,
}

/// What went wrong with a key. It quotes nothing from the provider, whose errors may repeat part of the key.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyFailure {
    pub cause: String,
    pub fix: String,
}

/// Tries each key at the address where `agents` would use it, or else at its usual address.
pub async fn check_keys(
    credentials: &Credentials,
    agents: &[&AgentSettings],
    http: &reqwest::Client,
) -> Vec<KeyCheck> {
    let mut checks = Vec::new();
    for key in keys_to_try(credentials, agents) {
        let source = credentials.name(key.kind);
        let failure = match status_for(key.provider().as_ref(), http).await {
            Ok(status) => failure_of(status, &source),
            Err(error) => Some(KeyFailure {
                cause: format!("{error:#}"),
                fix: format!("Check {source}, `base_url` and the runner's network."),
            }),
        };
        checks.push(KeyCheck {
            name: format!("{source} at {}", host_of(&key.base_url)),
            failure,
        });
    }
    checks
}

fn keys_to_try(credentials: &Credentials, agents: &[&AgentSettings]) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    for key in agents.iter().flat_map(|agent| credentials.keys_for(agent)) {
        if !keys
            .iter()
            .any(|known| known.kind == key.kind && known.base_url == key.base_url)
        {
            keys.push(key);
        }
    }
    for key in credentials.all_keys() {
        if !keys.iter().any(|known| known.kind == key.kind) {
            keys.push(key.clone());
        }
    }
    keys
}

/// Asks for the list of models. A gateway may have none, and a restricted key may not read it. Those get an empty
/// request for a completion, which a provider calls malformed only after it has accepted the key.
async fn status_for(provider: &dyn Provider, http: &reqwest::Client) -> Result<StatusCode> {
    let listing = send(provider, |route| route == Route::ListModels, http).await?;
    if listing.is_success() {
        return Ok(listing);
    }
    let status = send(provider, |route| matches!(route, Route::Reply(_)), http).await?;
    Ok(match status {
        StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => StatusCode::OK,
        status => status,
    })
}

/// Sends an empty request along the provider's first route that `is_wanted`.
async fn send(
    provider: &dyn Provider,
    is_wanted: fn(Route) -> bool,
    http: &reqwest::Client,
) -> Result<StatusCode> {
    let Some(&(path, route)) = provider
        .routes()
        .iter()
        .find(|(_, route)| is_wanted(*route))
    else {
        return Ok(StatusCode::NOT_FOUND);
    };
    let mut headers = HeaderMap::new();
    provider.authorize(&mut headers)?;
    let mut request = http
        .request(route.method(), provider.url(path))
        .timeout(TIMEOUT)
        .headers(headers);
    if route != Route::ListModels {
        request = request.header(CONTENT_TYPE, "application/json").body("{}");
    }
    let response = request.send().await.map_err(reqwest::Error::without_url);
    Ok(response.context("the provider cannot be reached")?.status())
}

fn host_of(url: &str) -> String {
    let url = reqwest::Url::parse(url).ok();
    let host = url.as_ref().and_then(reqwest::Url::host_str);
    host.unwrap_or("an invalid address").to_owned()
}

fn failure_of(status: StatusCode, source: &str) -> Option<KeyFailure> {
    let fix = match status.as_u16() {
        200..300 => return None,
        401 | 403 => format!("Put a valid key that may call models in {source}."),
        402 | 429 => format!("Check the credit and the limits of the account behind {source}."),
        500.. => "The provider has trouble of its own. Try again later.".to_owned(),
        _ => "Check `base_url`.".to_owned(),
    };
    Some(KeyFailure {
        cause: format!("the provider answered {status}"),
        fix,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::provider::openai::OpenAi;

    /// The verdict on a key, from a provider that answers a listing and an empty completion with these statuses.
    async fn failure_after(listing: u16, completion: u16) -> Option<KeyFailure> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base_url = format!("http://{}", listener.local_addr().unwrap());
        let app = axum::Router::new().fallback(async move |method: http::Method| {
            StatusCode::from_u16(if method == http::Method::GET {
                listing
            } else {
                completion
            })
            .unwrap()
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        let provider = OpenAi {
            base_url,
            key: "dummy".into(),
        };
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        failure_of(status_for(&provider, &http).await.unwrap(), "`KEY`")
    }

    #[tokio::test]
    async fn a_key_passes_if_it_lists_models_or_gets_as_far_as_a_malformed_request() {
        assert_eq!(failure_after(200, 500).await, None);
        assert_eq!(failure_after(403, 400).await, None);
    }

    #[tokio::test]
    async fn a_failure_comes_with_its_fix() {
        assert_eq!(
            failure_after(401, 401).await.unwrap().fix,
            "Put a valid key that may call models in `KEY`."
        );
        assert_eq!(
            failure_after(404, 404).await.unwrap().fix,
            "Check `base_url`."
        );
    }
}
