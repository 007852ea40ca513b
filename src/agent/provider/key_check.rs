//! Tries the model keys with requests that cost nothing.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};

use super::credentials::Credentials;
use super::denial::Denial;
use super::interface::{Route, Target};
use super::key::{Key, Outgoing, Unsent, has_in_type};
use crate::agent::provider_error::ProviderError;
use crate::contract::AgentSettings;
use crate::host::now;

/// Enough for a sign-in of several steps.
const TIMEOUT: Duration = Duration::from_secs(60);

/// The result of trying one key at one address.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyCheck {
    /// Where the key came from, and the host that was asked.
    pub name: String,
    pub failure: Option<KeyFailure>,
}

/// What went wrong with a key. What it quotes from the provider is redacted.
#[derive(Debug, Clone, PartialEq)]
pub struct KeyFailure {
    pub cause: String,
    pub fix: String,
    /// Whether the settings may be right all the same: the provider is down, or the credential is on another machine.
    pub is_inconclusive: bool,
}

impl From<Denial> for KeyFailure {
    fn from(denial: Denial) -> Self {
        Self {
            cause: denial.cause,
            fix: denial.fix,
            is_inconclusive: denial.is_transient || denial.is_absence,
        }
    }
}

/// The providers that are set up wrongly. None is asked.
pub fn check_settings(credentials: &Credentials) -> Vec<KeyCheck> {
    let mistakes = credentials.mistakes();
    mistakes
        .map(|(cli, denial)| KeyCheck {
            name: format!("the provider of `{cli}`"),
            failure: Some(denial.clone().into()),
        })
        .collect()
}

/// Checks the settings, and tries each key at the address where `agents` would use it, or else at its usual address.
pub async fn check_keys(
    credentials: &Credentials,
    agents: &[&AgentSettings],
    http: &reqwest::Client,
) -> Vec<KeyCheck> {
    let mut checks = check_settings(credentials);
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
    let mut failure = Denial::new("the provider has no model of that name", "Check `model`.");
    for path in key.provider.trial_paths(key.chosen_model()) {
        let Some(target) = key.target(&path) else {
            continue;
        };
        failure = match send_empty(key, target.clone(), http).await {
            Ok(answer) if answer.accepts_key(target.route) => return Ok(()),
            Ok(answer) => answer.failure(key, &target.path),
            // A gateway may show its own page at a path that it does not serve.
            Err(Unsent::Misdirected(denial)) => denial,
            Err(Unsent::Denied(denial)) => return Err(denial.into()),
            Err(Unsent::Unreachable(error)) => {
                let error = anyhow::Error::from(error.without_url());
                let cause = format!(
                    "{} cannot be reached: {error:#}",
                    key.describe_call(&target.path)
                );
                return Err(
                    Denial::new(cause, "Check its address and the runner's network.").into(),
                );
            }
        };
    }
    Err(failure.into())
}

async fn send_empty(key: &Key, target: Target, http: &reqwest::Client) -> Result<Answer, Unsent> {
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
    let response = key.send(http, &outgoing, body).await?;
    Ok(Answer {
        status: response.status(),
        headers: response.headers().clone(),
        body: response.bytes().await.map_err(Unsent::Unreachable)?,
    })
}

fn host_of(url: &str) -> String {
    let url = reqwest::Url::parse(url).ok();
    let host = url.as_ref().and_then(reqwest::Url::host_str);
    host.unwrap_or("an invalid address").to_owned()
}

/// A response to an empty request.
struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
}

impl Answer {
    fn accepts_key(&self, route: Route) -> bool {
        match self.status.as_u16() {
            200..300 => {
                serde_json::from_slice::<serde_json::Value>(&self.body).is_ok()
                    || has_in_type(&self.headers, "stream")
            }
            400 | 422 => route != Route::ListModels && !has_in_type(&self.headers, "html"),
            _ => false,
        }
    }

    fn failure(&self, key: &Key, path: &str) -> Denial {
        let source = &key.source;
        let status = self.status.as_u16();
        let fix = match (status, key.provider.needs()) {
            (401 | 403, Some(needs)) => format!("Check {source}. {needs}"),
            (401 | 403, None) => format!("Put a valid key that may call models in {source}."),
            (402 | 429, _) => {
                format!("Check the credit and the limits of the account behind {source}.")
            }
            (500.., _) => "The provider has trouble of its own. Try again later.".to_owned(),
            _ => "Check the provider's address, and that it offers the `model` there.".to_owned(),
        };
        let cause = format!("{} answered {}", key.describe_call(path), self.reason());
        Denial {
            is_transient: status >= 500,
            ..Denial::new(cause, fix)
        }
    }

    /// The status, and what the provider says.
    fn reason(&self) -> String {
        let error = ProviderError::from_response(self.status, &self.headers, &self.body, now());
        let status = self.status.to_string();
        let message = error.message.trim_start_matches(&status).trim();
        // OpenAI repeats both ends of a wrong key, with stars between them. Redaction knows only the whole.
        let words = message.split(' ');
        let words: Vec<_> = words
            .map(|word| {
                if word.contains("***") {
                    "[redacted]"
                } else {
                    word
                }
            })
            .collect();
        if message.is_empty() {
            status
        } else {
            format!("{status}: {}", words.join(" "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "dummy-k3Vq8ZpL2mX9wR4t";
    const JSON: &str = "application/json";

    /// A status, a content type and a body.
    type Reply = (u16, &'static str, &'static str);

    /// The verdict on a key, from a provider that answers a listing and an empty completion with these replies.
    async fn failure_after(listing: Reply, completion: Reply) -> Option<KeyFailure> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let app = axum::Router::new().fallback(async move |method: http::Method| {
            let (status, kind, body) = if method == http::Method::GET {
                listing
            } else {
                completion
            };
            let status = StatusCode::from_u16(status).unwrap();
            (status, [(CONTENT_TYPE, kind)], body.replace("KEY", KEY))
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        let variables =
            format!("OPENAI_API_KEY={KEY} OPENAI_BASE_URL=http://me:password@{address}");
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut checks = check_keys(&Credentials::of(&variables), &[], &http).await;
        let mut failure = checks.remove(0).failure?;
        failure.cause = failure.cause.replace(&address, "HOST");
        Some(failure)
    }

    #[tokio::test]
    async fn a_key_passes_if_it_lists_models_or_gets_as_far_as_a_malformed_request() {
        let malformed = (400, JSON, "{}");
        assert_eq!(
            failure_after((200, JSON, "{}"), (500, JSON, "")).await,
            None
        );
        assert_eq!(failure_after((403, JSON, ""), malformed).await, None);
        assert_eq!(
            failure_after((200, "text/html", "<p>"), malformed).await,
            None
        );
    }

    #[tokio::test]
    async fn a_failure_names_the_address_the_reason_and_the_fix() {
        let replies = [
            (
                401,
                JSON,
                r#"{"error": {"message": "Not KEY or dum***R4t"}}"#,
            ),
            (404, JSON, ""),
            (200, "text/html", "<p>Sign in"),
            (200, "text/plain", "Hello"),
            (503, JSON, ""),
        ];
        let mut lines = Vec::new();
        for reply in replies {
            let KeyFailure {
                cause,
                fix,
                is_inconclusive,
            } = failure_after(reply, reply).await.unwrap();
            assert_eq!(is_inconclusive, reply.0 == 503);
            let answer = cause.strip_prefix("http://HOST/responses (from `OPENAI_BASE_URL`) ");
            lines.push(format!("{}. {fix}", answer.expect(&cause)));
        }
        insta::assert_snapshot!(lines.join("\n"), @r"
        answered 401 Unauthorized: Not [redacted] or [redacted]. Put a valid key that may call models in `OPENAI_API_KEY`.
        answered 404 Not Found. Check the provider's address, and that it offers the `model` there.
        answered with a web page in HTML. Give the address of the API itself, with no sign-in page in front of it.
        answered 200 OK: Hello. Check the provider's address, and that it offers the `model` there.
        answered 503 Service Unavailable. The provider has trouble of its own. Try again later.
        ");
    }

    #[test]
    fn a_wrong_setting_is_conclusive_and_a_missing_credential_is_not() {
        for (region, is_inconclusive) in [("", false), ("us-east-1", true)] {
            let variables = format!("CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION={region}");
            let check = check_settings(&Credentials::of(&variables)).remove(0);
            assert_eq!(check.failure.unwrap().is_inconclusive, is_inconclusive);
        }
    }
}
