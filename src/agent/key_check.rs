//! Tries the model keys with requests that cost nothing.

use std::time::Duration;

use anyhow::{Context, Result};
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};

use super::credentials::{Credentials, Key, KeyKind};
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
        let failure = match status_for(&key, http).await {
            Ok(status) => failure_of(status, &source),
            Err(error) => Some(KeyFailure {
                cause: format!("{error:#}"),
                fix: format!("Check {source}, `base_url` and the runner's network."),
            }),
        };
        checks.push(KeyCheck {
            name: format!("{source} at {}", key.host()),
            failure,
        });
    }
    checks
}

fn keys_to_try(credentials: &Credentials, agents: &[&AgentSettings]) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    for key in agents.iter().flat_map(|agent| credentials.keys(agent)) {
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
async fn status_for(key: &Key, http: &reqwest::Client) -> Result<StatusCode> {
    let (models, completions) = match key.kind {
        KeyKind::Anthropic | KeyKind::ClaudeSubscription => ("/v1/models", "/v1/messages"),
        KeyKind::OpenAi => ("/models", "/responses"),
    };
    let listing = send(key, Method::GET, models, http).await?;
    if listing.is_success() {
        return Ok(listing);
    }
    Ok(match send(key, Method::POST, completions, http).await? {
        StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => StatusCode::OK,
        status => status,
    })
}

async fn send(key: &Key, method: Method, path: &str, http: &reqwest::Client) -> Result<StatusCode> {
    let (name, value) = key.header()?;
    let mut request = http
        .request(method.clone(), key.url(path))
        .timeout(TIMEOUT)
        .header(name, value);
    if key.kind != KeyKind::OpenAi {
        request = request.header("anthropic-version", "2023-06-01");
    }
    if key.kind == KeyKind::ClaudeSubscription {
        request = request.header("anthropic-beta", "oauth-2025-04-20");
    }
    if method == Method::POST {
        request = request.header(CONTENT_TYPE, "application/json").body("{}");
    }
    let response = request.send().await.map_err(reqwest::Error::without_url);
    Ok(response.context("the provider cannot be reached")?.status())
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
