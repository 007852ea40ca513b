//! Anthropic's own API, and gateways that imitate it.

use anyhow::Result;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use secrecy::SecretString;

use super::interface::{Api, Provider, Route, secret_header};

pub const DEFAULT_BASE_URL: &str = "https://api.anthropic.com";
pub const BASE_URL_VARIABLE: &str = "ANTHROPIC_BASE_URL";
pub const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
pub const SUBSCRIPTION_VARIABLE: &str = "CLAUDE_CODE_OAUTH_TOKEN";
/// The flag without which a subscription's token is not accepted.
const OAUTH_BETA: &str = "oauth-2025-04-20";

pub struct Anthropic {
    pub base_url: String,
    pub credential: Credential,
}

pub enum Credential {
    ApiKey(SecretString),
    Subscription(SecretString),
}

impl Provider for Anthropic {
    fn base_url(&self) -> &str {
        &self.base_url
    }

    fn routes(&self) -> &'static [(&'static str, Route)] {
        &[
            ("/v1/messages", Route::Reply(Api::Messages)),
            (
                "/v1/messages/count_tokens",
                Route::CountTokens(Api::Messages),
            ),
            ("/v1/models", Route::ListModels),
        ]
    }

    fn authorize(&self, headers: &mut HeaderMap) -> Result<()> {
        headers
            .entry("anthropic-version")
            .or_insert(HeaderValue::from_static("2023-06-01"));
        match &self.credential {
            Credential::ApiKey(key) => {
                headers.insert("x-api-key", secret_header("", key)?);
            }
            Credential::Subscription(token) => {
                headers.insert(AUTHORIZATION, secret_header("Bearer ", token)?);
                headers
                    .entry("anthropic-beta")
                    .or_insert(HeaderValue::from_static(OAUTH_BETA));
            }
        }
        Ok(())
    }

    fn variables(&self) -> (&'static str, &'static str) {
        match self.credential {
            Credential::ApiKey(_) => (BASE_URL_VARIABLE, KEY_VARIABLE),
            Credential::Subscription(_) => (BASE_URL_VARIABLE, SUBSCRIPTION_VARIABLE),
        }
    }
}
