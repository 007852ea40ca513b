//! A GitHub App that is installed on the repository, and the tokens that it was given.

use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};

use super::Call;
use crate::support::server::Reply;

pub struct App {
    pub private_key: String,
    public_key: DecodingKey,
    pub permissions: Value,
    pub token_lifetime: Duration,
    pub grants: Vec<Grant>,
}

pub struct Grant {
    pub token: String,
    pub request: Value,
    pub expires: Timestamp,
    pub is_revoked: bool,
}

impl Grant {
    pub fn is_valid(&self) -> bool {
        !self.is_revoked && self.expires > Timestamp::now()
    }
}

impl App {
    pub const ID: &str = "4242";

    pub fn new() -> Self {
        let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
        let key = BASE64_STANDARD.encode(pair.as_der().unwrap().as_ref());
        let kind = "PRIVATE KEY";
        let granted = [
            "actions",
            "administration",
            "contents",
            "issues",
            "pull_requests",
            "statuses",
        ];
        Self {
            private_key: format!("-----BEGIN {kind}-----\n{key}\n-----END {kind}-----\n"),
            public_key: DecodingKey::from_rsa_der(pair.public_key().as_ref()),
            permissions: granted.map(|name| (name, "write")).into_iter().collect(),
            token_lifetime: Duration::from_secs(3600),
            grants: Vec::new(),
        }
    }

    /// The calls that the App makes as itself, with a JWT.
    pub(super) fn answer(&mut self, call: Call, jwt: &str, body: &[u8]) -> Reply {
        let mut rules = Validation::new(Algorithm::RS256);
        rules.set_issuer(&[Self::ID]);
        let latest = Timestamp::now().as_second() + 600;
        let claims =
            jsonwebtoken::decode::<Value>(jwt, &self.public_key, &rules).map(|token| token.claims);
        if !claims.is_ok_and(|claims| claims["exp"].as_i64() <= Some(latest)) {
            return Reply::json(
                401,
                &[],
                &json!({"message": "A JSON web token could not be decoded"}),
            );
        }
        if call == Call::ReadInstallation {
            return Reply::json(
                200,
                &[],
                &json!({"id": 7, "app_slug": "acme-bot", "permissions": self.permissions}),
            );
        }
        let token = format!("dummy-app-token-{}", self.grants.len());
        let expires = Timestamp::now() + self.token_lifetime;
        let reply = Reply::json(201, &[], &json!({"token": token, "expires_at": expires}));
        self.grants.push(Grant {
            token,
            request: serde_json::from_slice(body).unwrap(),
            expires,
            is_revoked: false,
        });
        reply
    }
}
