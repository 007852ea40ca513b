//! Acting as a GitHub App: a token for this repository alone, renewed while the run lasts and revoked at its end.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use http::Method;
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use super::Address;
use super::client::Client;
use crate::secrets::Token;
use crate::task::Outcome;

const WRITES: [&str; 4] = ["contents", "issues", "pull_requests", "statuses"];

pub struct App {
    pub token: Token,
    /// The login of its bot, without `[bot]`.
    pub slug: String,
    mint: Arc<Mint>,
    _renewal: AbortOnDropHandle<()>,
}

struct Mint {
    address: Address,
    http: reqwest::Client,
    id: String,
    key: EncodingKey,
    issued: Mutex<Vec<Grant>>,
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
        // A secret that was pasted on one line has its line ends spelt out.
        let key = EncodingKey::from_rsa_pem(key.expose_secret().replace("\\n", "\n").as_bytes());
        let key = key.ok().context(
            "The `app_private_key` input is not a private key. Give the whole .pem file",
        )?;
        let mint = Arc::new(Mint {
            address: address.clone(),
            http: http.clone(),
            id: id.into(),
            key,
            issued: Mutex::default(),
        });
        let installation: Value = mint.as_app()?.get(&format!("/repos/{}/installation", address.repository)).await.context(
            "Galley could not sign in as the App. Check `app_id` and `app_private_key`, and that the App is installed here",
        )?;
        let granted = &installation["permissions"];
        if let Some(lacking) = WRITES.iter().find(|name| granted[name] != "write") {
            return Err(Outcome::Failed
                .because(format!("The App needs the permission `{lacking}: write`."))
                .into());
        }
        let reads = granted.get("actions").map(|_| ("actions", "read"));
        let permissions: Value = WRITES
            .iter()
            .map(|name| (*name, "write"))
            .chain(reads)
            .collect();
        let request = json!({"repositories": [address.repository.rsplit('/').next()], "permissions": permissions});
        let path = format!("/app/installations/{}/access_tokens", installation["id"]);

        let mut grant = mint.grant(&path, &request).await?;
        let token = Token::new(grant.token.clone());
        let (renewed, minter) = (token.clone(), mint.clone());
        let renewal = tokio::task::spawn_local(async move {
            loop {
                let left = Duration::try_from(grant.expires_at.duration_since(Timestamp::now()))
                    .unwrap_or_default();
                tokio::time::sleep((left / 3).max(Duration::from_secs(1))).await;
                match minter.grant(&path, &request).await {
                    Ok(new) => grant = new,
                    Err(error) => warn!("The App's token could not be renewed: {error:#}"),
                }
                renewed.set(grant.token.clone());
            }
        });
        let slug = installation["app_slug"]
            .as_str()
            .unwrap_or("galley")
            .to_owned();
        Ok(Self {
            token,
            slug,
            mint,
            _renewal: AbortOnDropHandle::new(renewal),
        })
    }

    pub async fn sign_out(self) {
        let Self { mint, .. } = self;
        let issued = std::mem::take(&mut *mint.issued.lock().expect("no holder panics"));
        for grant in issued
            .into_iter()
            .filter(|grant| grant.expires_at > Timestamp::now())
        {
            let revoke = async {
                mint.client(grant.token)?
                    .call::<Value>(Method::DELETE, "/installation/token", None)
                    .await
            };
            if let Err(error) = revoke.await {
                warn!(
                    "The App's token could not be revoked, and expires within the hour: {error:#}"
                );
            }
        }
    }
}

impl Mint {
    async fn grant(&self, path: &str, request: &Value) -> Result<Grant> {
        let grant: Grant = self
            .as_app()?
            .call(Method::POST, path, Some(request.clone()))
            .await?;
        self.issued
            .lock()
            .expect("no holder panics")
            .push(grant.clone());
        Ok(grant)
    }

    fn as_app(&self) -> Result<Client> {
        // Backdated and short, for a clock that is off.
        let now = Timestamp::now().as_second();
        let claims = json!({"iss": self.id, "iat": now - 60, "exp": now + 540});
        self.client(
            jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)?.into(),
        )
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
