//! A credential that travels in a header.

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use super::denial::Denial;
use super::given::Given;
use super::sign_in::{Attempt, Issuer, Renewing};

/// The variable of a gateway's bearer token.
pub const GATEWAY_TOKEN_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

pub enum Access {
    /// A gateway that asks for nothing, or for a custom header only.
    Open,
    ApiKey(SecretString),
    Bearer(SecretString),
    /// A bearer token that is obtained when it is first needed, and again before it expires.
    Renewing(Renewing<SecretString>),
}

impl Access {
    pub fn issued_by(issuer: impl Issuer<SecretString> + 'static) -> Self {
        Self::Renewing(Renewing::new(issuer))
    }

    /// The access to a gateway that signs in to a cloud by itself, if the variable `switch` says that there is one.
    pub fn to_gateway(given: &Given, switch: &str) -> Option<Self> {
        if !given.is_on(switch) {
            return None;
        }
        let token = given.key(GATEWAY_TOKEN_VARIABLE);
        Some(token.map_or(Self::Open, Self::Bearer))
    }

    pub fn can_renew(&self) -> bool {
        matches!(self, Self::Renewing(_))
    }

    pub async fn add_to(
        &self,
        headers: &mut HeaderMap,
        attempt: Attempt<'_>,
    ) -> Result<(), Denial> {
        match self {
            Self::Open => {}
            Self::ApiKey(key) => {
                headers.insert("x-api-key", secret_header("", key)?);
            }
            Self::Bearer(token) => {
                headers.insert(AUTHORIZATION, secret_header("Bearer ", token)?);
            }
            Self::Renewing(token) => {
                let token = token.get(attempt).await?;
                headers.insert(AUTHORIZATION, secret_header("Bearer ", &token)?);
            }
        }
        Ok(())
    }
}

/// A header's value that holds `secret` after `prefix`, and that is never logged.
fn secret_header(prefix: &str, secret: &SecretString) -> Result<HeaderValue, Denial> {
    let Ok(mut value) = HeaderValue::try_from(format!("{prefix}{}", secret.expose_secret())) else {
        return Err(Denial::new(
            "the key holds characters that no key has",
            "Store it again, on one line.",
        ));
    };
    value.set_sensitive(true);
    Ok(value)
}
