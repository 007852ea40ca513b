//! Tries the model keys with requests that cost nothing.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};

use super::credentials::Credentials;
use super::denial::Denial;
use super::interface::{Route, Target};
use super::key::{Key, Outgoing, Unsent};
use crate::contract::AgentSettings;

/// Enough for a sign-in of several steps.
const TIMEOUT: Duration = Duration::from_secs(60);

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

impl From<Denial> for KeyFailure {
    fn from(Denial { cause, fix, .. }: Denial) -> Self {
        Self { cause, fix }
    }
}

/// Tries each key at the address where `agents` would use it, or else at its usual address.
pub async fn check_keys(
    credentials: &Credentials,
    agents: &[&AgentSettings],
    http: &reqwest::Client,
) -> Vec<KeyCheck> {
    let mut checks = Vec::new();
    for (cli, denial) in credentials.mistakes() {
        checks.push(KeyCheck {
            name: format!("the provider of `{cli}`"),
            failure: Some(denial.clone().into()),
        });
    }
    for key in keys_to_try(credentials, agents) {
        let failure = tokio::time::timeout(TIMEOUT, try_key(&key, http)).await;
        let silence = Denial::transient("the provider does not answer");
        checks.push(KeyCheck {
            name: format!("{} at {}", key.source, host_of(&key.url(""))),
            failure: failure.unwrap_or(Err(silence.into())).err(),
        });
    }
    checks
}

fn keys_to_try(credentials: &Credentials, agents: &[&AgentSettings]) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    for key in agents.iter().flat_map(|agent| credentials.keys_for(agent)) {
        let urls = trial_urls(&key);
        if !keys
            .iter()
            .any(|known| is_same_credential(known, &key) && trial_urls(known) == urls)
        {
            keys.push(key);
        }
    }
    for key in credentials.all_keys() {
        if !keys.iter().any(|known| is_same_credential(known, key)) {
            keys.push(key.clone());
        }
    }
    keys
}

fn is_same_credential(one: &Key, other: &Key) -> bool {
    Arc::ptr_eq(&one.provider, &other.provider)
}

fn trial_urls(key: &Key) -> Vec<String> {
    let paths = key.provider.trial_paths(key.chosen_model());
    paths.iter().map(|path| key.url(path)).collect()
}

/// Asks for the list of models. A cloud or a gateway may have none, and a restricted key may not read it. Those get an
/// empty request for a completion, which a provider calls malformed only after it has accepted the key.
async fn try_key(key: &Key, http: &reqwest::Client) -> Result<(), KeyFailure> {
    let mut status = StatusCode::NOT_FOUND;
    for path in key.provider.trial_paths(key.chosen_model()) {
        let Some(target) = key.target(&path) else {
            continue;
        };
        let is_completion = target.route != Route::ListModels;
        status = send_empty(key, target, http).await?;
        let is_malformed = matches!(status.as_u16(), 400 | 422);
        if status.is_success() || (is_completion && is_malformed) {
            return Ok(());
        }
    }
    Err(failure_of(status, key))
}

async fn send_empty(
    key: &Key,
    target: Target,
    http: &reqwest::Client,
) -> Result<StatusCode, KeyFailure> {
    let mut headers = HeaderMap::new();
    let mut body = Bytes::new();
    if target.route != Route::ListModels {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        body = "{}".into();
    }
    let outgoing = Outgoing {
        target,
        query: String::new(),
        headers,
    };
    match key.send(http, &outgoing, body).await {
        Ok(response) => Ok(response.status()),
        Err(Unsent::Denied(denial)) => Err(denial.into()),
        Err(Unsent::Unreachable(error)) => {
            let error = anyhow::Error::from(error.without_url());
            Err(KeyFailure {
                cause: format!("the provider cannot be reached: {error:#}"),
                fix: "Check its address and the runner's network.".into(),
            })
        }
    }
}

fn host_of(url: &str) -> String {
    let url = reqwest::Url::parse(url).ok();
    let host = url.as_ref().and_then(reqwest::Url::host_str);
    host.unwrap_or("an invalid address").to_owned()
}

fn failure_of(status: StatusCode, key: &Key) -> KeyFailure {
    let source = &key.source;
    let fix = match (status.as_u16(), key.provider.needs()) {
        (401 | 403, Some(needs)) => format!("Check {source}. {needs}"),
        (401 | 403, None) => format!("Put a valid key that may call models in {source}."),
        (402 | 429, _) => {
            format!("Check the credit and the limits of the account behind {source}.")
        }
        (500.., _) => "The provider has trouble of its own. Try again later.".to_owned(),
        _ => "Check the provider's address, and that it offers the `model` there.".to_owned(),
    };
    KeyFailure {
        cause: format!("the provider answered {status}"),
        fix,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::provider::given::{Given, Place};
    use crate::agent::provider::openai;

    /// The verdict on a key, from a provider that answers a listing and an empty completion with these statuses.
    async fn failure_after(listing: u16, completion: u16) -> Option<KeyFailure> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let app = axum::Router::new().fallback(async move |method: http::Method| {
            StatusCode::from_u16(if method == http::Method::GET {
                listing
            } else {
                completion
            })
            .unwrap()
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        let variables = format!("OPENAI_API_KEY=dummy OPENAI_BASE_URL=http://{address}");
        let key = openai::read(&Given::of(Place::Machine, &variables));
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        try_key(&key.unwrap().unwrap(), &http).await.err()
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
            "Put a valid key that may call models in `OPENAI_API_KEY`."
        );
        assert_eq!(
            failure_after(404, 404).await.unwrap().fix,
            "Check the provider's address, and that it offers the `model` there."
        );
    }
}
