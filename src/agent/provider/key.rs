//! A provider as the user has set it up. Every request to a provider leaves through here.

use std::sync::Arc;

use axum::body::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use tokio::time::Instant;

use super::address::{Address, shown};
use super::denial::Denial;
use super::interface::{Provider, Target, Variable};
use super::sign_in::{Attempt, refuse_metadata};
use crate::contract::AgentSettings;

/// A provider with its credential, and the address that it is reached at.
#[derive(Clone)]
pub struct Key {
    pub(super) provider: Arc<dyn Provider>,
    /// Where the credential comes from, for a message.
    pub(super) source: String,
    /// An address that takes the place of the provider's own.
    pub(super) gateway: Option<Address>,
    /// The user's own headers for each request.
    pub(super) headers: HeaderMap,
    /// The variables that tell the program which models to use.
    pub(super) model_settings: Vec<Variable>,
    /// The model that the user has chosen.
    pub(super) model: Option<String>,
}

/// A request as the provider gets it, less the credential and the body.
pub struct Outgoing {
    pub target: Target,
    /// The query with its `?`, or nothing.
    pub query: String,
    pub headers: HeaderMap,
}

/// Why a request got no response from the provider.
#[derive(Debug)]
pub enum Unsent {
    Denied(Denial),
    /// What answered is not a model's API.
    Misdirected(Denial),
    Unreachable(reqwest::Error),
}

impl Key {
    pub(super) fn new(
        provider: impl Provider + 'static,
        source: String,
        gateway: Option<Address>,
    ) -> Self {
        Self {
            provider: Arc::new(provider),
            source,
            gateway,
            headers: HeaderMap::new(),
            model_settings: Vec::new(),
            model: None,
        }
    }

    /// The same credential, with the address and the model that an agent's `settings` name.
    pub(super) fn for_agent(&self, settings: &AgentSettings) -> Self {
        let own = settings.base_url.as_deref();
        let own = own.map(|url| Address::new(url, "base_url"));
        Self {
            gateway: own.or(self.gateway.clone()),
            model: settings.model.clone().or(self.model.clone()),
            ..self.clone()
        }
    }

    /// What `path` asks for, if it may be passed on.
    pub fn target(&self, path: &str) -> Option<Target> {
        let target = self.provider.target(path)?;
        match &target.model {
            // What is sent to a resource in somebody else's account could be read there.
            Some(model) if model.is_resource && !self.names(&model.name) => None,
            _ => Some(target),
        }
    }

    /// The variables that point a program at a proxy for this provider.
    pub fn variables(&self, url: &str, token: &str) -> Vec<Variable> {
        let mut variables = self.provider.variables(url, token);
        variables.extend(self.model_settings.iter().cloned());
        variables
    }

    /// Sends a request with the credential. If that is refused and can be renewed, it is sent once more.
    pub async fn send(
        &self,
        http: &reqwest::Client,
        outgoing: &Outgoing,
        body: Bytes,
    ) -> Result<reqwest::Response, Unsent> {
        let mut attempt = Attempt {
            http,
            refused_at: None,
        };
        loop {
            let request = self.authorized(outgoing, body.clone(), attempt).await?;
            let sent_at = Instant::now();
            let response = http.execute(request).await.map_err(Unsent::Unreachable)?;
            if let Some(answer) = foreign_answer(&response) {
                let called = self.describe_call(&outgoing.target.path);
                return Err(Unsent::Misdirected(Denial::new(
                    format!("{called} answered with {answer}"),
                    "Give the address of the API itself, with no sign-in page in front of it.",
                )));
            }
            let may_repeat = self.provider.can_renew() && attempt.refused_at.is_none();
            if !(may_repeat && refuses_credential(&response)) {
                return Ok(response);
            }
            attempt.refused_at = Some(sent_at);
        }
    }

    /// The address that a request to `path` goes to and the setting that chose it, for a message.
    pub fn describe_call(&self, path: &str) -> String {
        let url = shown(&self.url(path));
        match &self.gateway {
            Some(gateway) => format!("{url} (from `{}`)", gateway.setting),
            None => url,
        }
    }

    pub(super) fn url(&self, path: &str) -> String {
        match &self.gateway {
            Some(gateway) => gateway.without(self.provider.surplus_endings()).to_owned() + path,
            None => self.provider.base_url(path) + path,
        }
    }

    /// The model that the user has chosen, as the provider knows it. `None` if that is left to the program.
    pub(super) fn chosen_model(&self) -> Option<&str> {
        let model = without_window_size(self.model.as_deref()?);
        if !["default", "fable", "haiku", "opus", "opusplan", "sonnet"].contains(&model) {
            return Some(model);
        }
        let variable = format!("ANTHROPIC_DEFAULT_{}_MODEL", model.to_uppercase());
        let mut settings = self.model_settings.iter();
        let (_, model) = settings.find(|(name, _)| *name == variable)?;
        Some(without_window_size(model))
    }

    fn names(&self, model: &str) -> bool {
        let in_settings = self.model_settings.iter().map(|(_, value)| value);
        let mut named = in_settings.chain(&self.model);
        named.any(|name| without_window_size(name) == model)
    }

    async fn authorized(
        &self,
        outgoing: &Outgoing,
        body: Bytes,
        attempt: Attempt<'_>,
    ) -> Result<reqwest::Request, Unsent> {
        let url = self.url(&outgoing.target.path) + &outgoing.query;
        let method = outgoing.target.route.method();
        let request = attempt.http.request(method.clone(), url).build();
        let mut request = request.map_err(Unsent::Unreachable)?;
        refuse_metadata(request.url()).map_err(Unsent::Denied)?;

        // A signature has to cover the address as it is sent.
        let unsigned = http::Request::builder().method(method);
        let Ok(mut unsigned) = unsigned.uri(request.url().as_str()).body(body) else {
            let denial = Denial::new("the provider's address is not valid", "Check `base_url`.");
            return Err(Unsent::Denied(denial));
        };
        *unsigned.headers_mut() = request.headers().clone();
        unsigned.headers_mut().extend(outgoing.headers.clone());
        unsigned.headers_mut().extend(self.headers.clone());
        let authorized = self.provider.authorize(&mut unsigned, attempt).await;
        authorized.map_err(Unsent::Denied)?;

        let (head, body) = unsigned.into_parts();
        *request.headers_mut() = head.headers;
        *request.body_mut() = Some(body.into());
        Ok(request)
    }
}

/// The provider's name for a model that Claude Code calls, say, `claude-opus-5-6[1m]`.
pub fn without_window_size(model: &str) -> &str {
    model.split_once('[').map_or(model, |(name, _)| name)
}

/// What `response` is, if it is neither an error nor anything that a model's API sends.
fn foreign_answer(response: &reqwest::Response) -> Option<&'static str> {
    let status = response.status();
    if status.is_redirection() {
        return Some("a redirect");
    }
    (status.is_success() && has_in_type(response.headers(), "html")).then_some("a web page in HTML")
}

/// Whether the content type in `headers` has `word` in it.
pub(super) fn has_in_type(headers: &HeaderMap, word: &str) -> bool {
    let kind = headers
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_lowercase().contains(word))
}

/// Whether the credential itself is refused, and not only what it asks for. AWS says so with a 403.
fn refuses_credential(response: &reqwest::Response) -> bool {
    let aws_error = response.headers().get("x-amzn-errortype");
    response.status() == StatusCode::UNAUTHORIZED
        || aws_error.is_some_and(|kind| kind.as_bytes().starts_with(b"ExpiredToken"))
}
