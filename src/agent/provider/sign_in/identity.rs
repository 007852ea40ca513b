//! The OIDC token that says who the job is.

use std::path::{Path, PathBuf};

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::exchange::{Exchange, token};
use crate::agent::provider::denial::Denial;
use crate::agent::provider::given::Given;

const REQUEST_URL_VARIABLE: &str = "ACTIONS_ID_TOKEN_REQUEST_URL";
pub const REQUEST_TOKEN_VARIABLE: &str = "ACTIONS_ID_TOKEN_REQUEST_TOKEN";
const PERMISSION_FIX: &str = "Add `id-token: write` to its `permissions`.";

pub enum Identity {
    /// GitHub's service, which makes a new token each time. One lasts five minutes, and may work only once.
    Job {
        url: Url,
        request_token: SecretString,
    },
    /// A file that something else keeps fresh, as Kubernetes does.
    File(PathBuf),
}

impl Identity {
    /// The job's identity, or else the file that `file_variable` names.
    pub fn find(given: &Given, file_variable: &str) -> Result<Self, Denial> {
        let identity = Self::of_job(given).or_else(|| Self::in_file(given, file_variable));
        identity.ok_or_else(|| {
            if given.is_on_machine() {
                let fix = format!("Name a file that holds one in `{file_variable}`, or use a key.");
                Denial::new("there is no OIDC token to sign in with", fix)
            } else {
                let fix =
                    format!("{PERMISSION_FIX} A `pull_request` run from a fork never gets one.");
                Denial::new("the job has no OIDC identity", fix)
            }
        })
    }

    pub fn in_file(given: &Given, variable: &str) -> Option<Self> {
        given.reserve_file(variable).map(Self::File)
    }

    fn of_job(given: &Given) -> Option<Self> {
        Some(Self::Job {
            url: given.variable(REQUEST_URL_VARIABLE)?.parse().ok()?,
            request_token: given.reserve(REQUEST_TOKEN_VARIABLE)?,
        })
    }

    /// A token for `audience`. One from a file has the audience that its writer chose.
    pub async fn token(
        &self,
        audience: &str,
        http: &reqwest::Client,
    ) -> Result<SecretString, Denial> {
        match self {
            Self::Job { url, request_token } => {
                let mut url = url.clone();
                url.query_pairs_mut().append_pair("audience", audience);
                let request = http.get(url).bearer_auth(request_token.expose_secret());
                let fix = format!("The job may not ask for its identity. {PERMISSION_FIX}");
                Exchange::new("GitHub's OIDC service", request, fix)
                    .read(|text| token_in(text, Some("value")))
                    .await
            }
            Self::File(path) => token_in_file(path, None),
        }
    }
}

/// The token that is `text`, or that is its `field` if it is JSON.
pub fn token_in(text: &str, field: Option<&str>) -> Option<SecretString> {
    match field {
        Some(field) => token(serde_json::from_str::<Value>(text).ok()?[field].as_str()?),
        None => token(text),
    }
}

pub fn token_in_file(path: &Path, field: Option<&str>) -> Result<SecretString, Denial> {
    let flaw = match std::fs::read_to_string(path) {
        Ok(text) => match token_in(&text, field) {
            Some(token) => return Ok(token),
            None => "holds no token".to_owned(),
        },
        Err(error) => format!("cannot be read: {error}"),
    };
    Err(Denial::new(
        format!("the OIDC token's file {} {flaw}", path.display()),
        "Keep a fresh token in it, outside the checkout.",
    ))
}
