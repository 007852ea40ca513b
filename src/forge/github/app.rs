//! Acting as a GitHub App: a token for this repository alone, renewed while the run lasts and revoked at its end.
//!
//! Octocrab's own App login is not used: it takes no client id, and cannot narrow a token's permissions.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::Method;
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use super::address::Address;
use super::client::Client;
use crate::host::wait;
use crate::secrets::Token;

const NEEDED_WRITES: [&str; 4] = ["contents", "issues", "pull_requests", "statuses"];
/// Galley reads it if the App may, and does without otherwise.
const OPTIONAL_READ: &str = "actions";
const MIN_RENEWAL_DELAY: Duration = Duration::from_secs(1);

pub struct App {
    pub token: Token,
    /// The login of its bot, without `[bot]`.
    pub slug: String,
    issuer: Arc<TokenIssuer>,
    renewal: AbortOnDropHandle<()>,
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
    app_slug: String,
    permissions: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
struct Grant {
    token: SecretString,
    expires_at: Timestamp,
}

impl App {
    pub async fn sign_in(
        address: &Address,
        http: &reqwest::Client,
        id: &str,
        key: &SecretString,
    ) -> Result<Self> {
        let identity = Identity {
            address: address.clone(),
            http: http.clone(),
            id: id.to_owned(),
            key: read_key(key)?,
        };
        let installation = identity.installation().await?;
        let issuer = Arc::new(TokenIssuer {
            identity,
            installation: installation.id,
            permissions: permissions_to_ask_for(&installation)?,
            issued: Mutex::default(),
        });
        let grant = issuer.issue().await?;
        let token = Token::new(grant.token);
        let renewal = keep_renewing(issuer.clone(), token.clone(), grant.expires_at);
        Ok(Self {
            token,
            slug: installation.app_slug,
            issuer,
            renewal: AbortOnDropHandle::new(tokio::task::spawn_local(renewal)),
        })
    }

    pub async fn sign_out(self) {
        self.renewal.abort();
        self.issuer.revoke_all().await;
    }
}

fn read_key(pem: &SecretString) -> Result<EncodingKey> {
    // A secret that was pasted on one line has its line ends spelt out.
    let pem = pem.expose_secret().replace("\\n", "\n");
    EncodingKey::from_rsa_pem(pem.as_bytes())
        .ok()
        .context("The `app_private_key` input is not a private key. Give the whole .pem file")
}

fn permissions_to_ask_for(
    installation: &Installation,
) -> Result<BTreeMap<&'static str, &'static str>> {
    let granted = &installation.permissions;
    let mut wanted = BTreeMap::new();
    for name in NEEDED_WRITES {
        ensure!(
            granted.get(name).is_some_and(|level| level == "write"),
            "The App needs the permission `{name}: write`."
        );
        wanted.insert(name, "write");
    }
    if granted.contains_key(OPTIONAL_READ) {
        wanted.insert(OPTIONAL_READ, "read");
    }
    Ok(wanted)
}

/// Replaces `token` each time that a third of its remaining life has passed.
async fn keep_renewing(issuer: Arc<TokenIssuer>, token: Token, mut expires_at: Timestamp) {
    loop {
        let left = Duration::try_from(expires_at.duration_since(Timestamp::now()));
        wait((left.unwrap_or_default() / 3).max(MIN_RENEWAL_DELAY)).await;
        match issuer.issue().await {
            Ok(grant) => {
                token.set(grant.token);
                expires_at = grant.expires_at;
            }
            Err(error) => warn!("The App's token could not be renewed: {error:#}"),
        }
    }
}

/// What it takes to call GitHub as the App itself.
struct Identity {
    address: Address,
    http: reqwest::Client,
    id: String,
    key: EncodingKey,
}

impl Identity {
    async fn installation(&self) -> Result<Installation> {
        let path = format!("/repos/{}/installation", self.address.repository);
        self.app_client()?.get(&path).await.context(
            "Galley could not sign in as the App. \
             Check `app_id` and `app_private_key`, and that the App is installed here",
        )
    }

    fn app_client(&self) -> Result<Client> {
        // Backdated and short, for a clock that is off.
        let now = Timestamp::now().as_second();
        let claims = json!({"iss": self.id, "iat": now - 60, "exp": now + 540});
        let jwt = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)?;
        self.client(jwt.into())
    }

    fn client(&self, token: SecretString) -> Result<Client> {
        Client::new(
            &self.address.api_url,
            &self.address.graphql_url,
            Token::new(token),
            self.http.clone(),
        )
    }
}

/// The source of an installation's tokens. It remembers them, so as to revoke them.
struct TokenIssuer {
    identity: Identity,
    installation: u64,
    permissions: BTreeMap<&'static str, &'static str>,
    issued: Mutex<Vec<Grant>>,
}

impl TokenIssuer {
    async fn issue(&self) -> Result<Grant> {
        let repository = self.identity.address.repository.rsplit('/').next();
        let request = json!({"repositories": [repository], "permissions": self.permissions});
        let path = format!("/app/installations/{}/access_tokens", self.installation);
        let client = self.identity.app_client()?;
        let grant: Grant = client.write(Method::POST, &path, request).await?;
        let mut issued = self.issued.lock().expect("no holder panics");
        issued.push(grant.clone());
        Ok(grant)
    }

    async fn revoke_all(&self) {
        let issued = std::mem::take(&mut *self.issued.lock().expect("no holder panics"));
        for grant in issued {
            if grant.expires_at > Timestamp::now()
                && let Err(error) = self.revoke(grant).await
            {
                warn!(
                    "The App's token could not be revoked, and expires within the hour: {error:#}"
                );
            }
        }
    }

    async fn revoke(&self, grant: Grant) -> Result<()> {
        let client = self.identity.client(grant.token)?;
        client.delete("/installation/token").await
    }
}
