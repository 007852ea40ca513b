//! What the proxy needs of a provider.

use anyhow::{Context, Result};
use http::{HeaderMap, HeaderValue, Method};
use secrecy::{ExposeSecret, SecretString};

/// A format of requests and responses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    /// Anthropic's Messages API.
    Messages,
    /// OpenAI's Responses API.
    Responses,
    /// OpenAI's Chat Completions API.
    Chat,
}

/// What a request asks of a provider.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    /// A model's reply, which costs money.
    Reply(Api),
    CountTokens(Api),
    ListModels,
}

/// A service that runs models, with the credential for it.
pub trait Provider: Send + Sync {
    fn base_url(&self) -> &str;

    /// The only requests that are passed on. Each path is below [`Self::base_url`].
    fn routes(&self) -> &'static [(&'static str, Route)];

    /// Adds the credential to a request's headers.
    fn authorize(&self, headers: &mut HeaderMap) -> Result<()>;

    /// The variables that tell a program the address and the token to use, in that order.
    fn variables(&self) -> (&'static str, &'static str);

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url().trim_end_matches('/'))
    }
}

impl Route {
    pub fn method(self) -> Method {
        match self {
            Self::Reply(_) | Self::CountTokens(_) => Method::POST,
            Self::ListModels => Method::GET,
        }
    }
}

/// A header's value that holds `secret` after `prefix`, and that is never logged.
pub fn secret_header(prefix: &str, secret: &SecretString) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{prefix}{}", secret.expose_secret()))
        .context("the key holds characters that no key has")?;
    value.set_sensitive(true);
    Ok(value)
}
