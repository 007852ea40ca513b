//! OpenAI's own API, and gateways that imitate it.

use anyhow::Result;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use secrecy::SecretString;

use super::interface::{Api, Provider, Route, secret_header};

pub const DEFAULT_BASE_URL: &str = "https://api.openai.com/v1";
pub const BASE_URL_VARIABLE: &str = "OPENAI_BASE_URL";
pub const KEY_VARIABLE: &str = "OPENAI_API_KEY";

pub struct OpenAi {
    pub base_url: String,
    pub key: SecretString,
}

impl Provider for OpenAi {
    fn base_url(&self) -> &str {
        &self.base_url
    }

    fn routes(&self) -> &'static [(&'static str, Route)] {
        &[
            ("/responses", Route::Reply(Api::Responses)),
            ("/responses/compact", Route::Reply(Api::Responses)),
            ("/chat/completions", Route::Reply(Api::Chat)),
            ("/models", Route::ListModels),
        ]
    }

    fn authorize(&self, headers: &mut HeaderMap) -> Result<()> {
        headers.insert(AUTHORIZATION, secret_header("Bearer ", &self.key)?);
        Ok(())
    }

    fn variables(&self) -> (&'static str, &'static str) {
        (BASE_URL_VARIABLE, KEY_VARIABLE)
    }
}
