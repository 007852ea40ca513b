//! Google's access tokens, from a file of application default credentials.
//!
//! The file is read once, at the start. google-github-actions/auth leaves it in the checkout, which it then has to leave.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use http::HeaderValue;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::exchange::{Exchange, TOKEN_EXCHANGE, time_until, token};
use super::identity::{token_in, token_in_file};
use super::renewing::{Issued, Issuer};
use crate::agent::provider::denial::Denial;
use crate::agent::provider::given::Given;
use crate::host::now;
use crate::secrets::reserved;

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const DEFAULT_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const LOGIN_FIX: &str = "Run `gcloud auth application-default login`.";
/// The longest life that Google allows the JWT of a service account.
const ASSERTION_SECONDS: u64 = 3600;

type Token = Result<Issued<SecretString>, Denial>;

pub struct Google {
    file: File,
    /// Whether the file is the one that [`FILE_VARIABLE`] names, and not `gcloud`'s own.
    is_named: bool,
}

#[derive(Deserialize)]
struct File {
    #[serde(flatten)]
    account: Account,
    /// Where the account's token is traded for that of a service account.
    service_account_impersonation_url: Option<String>,
    quota_project_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Account {
    #[serde(rename = "external_account")]
    Federated(Federated),
    #[serde(rename = "service_account")]
    Service(ServiceKey),
    #[serde(rename = "authorized_user")]
    Person(Person),
    #[serde(rename = "impersonated_service_account")]
    Impersonated { source_credentials: Box<Account> },
}

/// An identity from outside Google, such as the job's.
#[derive(Deserialize)]
struct Federated {
    audience: String,
    subject_token_type: String,
    token_url: String,
    credential_source: IdentitySource,
}

#[derive(Deserialize)]
struct IdentitySource {
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, SecretString>,
    file: Option<PathBuf>,
    #[serde(default)]
    format: Value,
}

#[derive(Deserialize)]
struct ServiceKey {
    client_email: String,
    private_key: SecretString,
    private_key_id: Option<String>,
    token_uri: Option<String>,
}

#[derive(Deserialize)]
struct Person {
    client_id: String,
    client_secret: SecretString,
    refresh_token: SecretString,
    token_uri: Option<String>,
}

impl Google {
    pub fn find(given: &Given) -> Result<Self, Denial> {
        let named = given.variable(FILE_VARIABLE).map(PathBuf::from);
        let is_named = named.is_some();
        let of_gcloud = given
            .folder("CLOUDSDK_CONFIG", ".config/gcloud")
            .map(|folder| folder.join("application_default_credentials.json"))
            .filter(|path| path.exists());
        let fix = if given.is_on_machine() {
            format!(
                "Run `gcloud auth application-default login`, or name a file in `{FILE_VARIABLE}`."
            )
        } else {
            "Run google-github-actions/auth after the checkout and before Galley. \
            Galley does not use the machine's own service account."
                .into()
        };
        let Some(path) = named.or(of_gcloud) else {
            return Err(Denial::no_credential("Google Cloud", fix));
        };
        reserved::add_file(&path);
        match read_file(&path) {
            Ok(file) => Ok(Self { file, is_named }),
            Err(flaw) => {
                let cause = format!("Google's credentials file {} {flaw}", path.display());
                Err(Denial::new(cause, fix))
            }
        }
    }

    pub fn source(&self) -> String {
        if self.is_named {
            format!("the Google account in `{FILE_VARIABLE}`")
        } else {
            "the Google account of `gcloud`".into()
        }
    }

    pub fn quota_project(&self) -> Option<HeaderValue> {
        self.file.quota_project_id.as_ref()?.parse().ok()
    }
}

fn read_file(path: &Path) -> Result<File, String> {
    let text = std::fs::read(path).map_err(|error| format!("cannot be read: {error}"))?;
    // The parser's error is not shown, since it may quote a secret.
    let file: File = serde_json::from_slice(&text).map_err(|_| {
        "is not that of a federated identity, a service account or a person".to_owned()
    })?;
    file.account.reserve_secrets()?;
    Ok(file)
}

impl Account {
    fn reserve_secrets(&self) -> Result<(), String> {
        match self {
            Self::Federated(federated) => {
                let source = &federated.credential_source;
                // The other kinds run a program, or take the machine's role from AWS.
                let is_from_aws = federated.subject_token_type.contains(":aws:");
                if is_from_aws || (source.url.is_none() && source.file.is_none()) {
                    return Err("takes its identity from neither an OIDC service nor a file".into());
                }
                for value in source.headers.values() {
                    if let Some(token) = value.expose_secret().strip_prefix("Bearer ") {
                        reserved::add_secret(&token.into());
                    }
                }
                if let Some(file) = &source.file {
                    reserved::add_file(file);
                }
            }
            Self::Service(key) => {
                let lines = key.private_key.expose_secret().lines();
                for line in lines.filter(|line| !line.starts_with("-----")) {
                    reserved::add_secret(&line.into());
                }
            }
            Self::Person(person) => reserved::add_secret(&person.refresh_token),
            Self::Impersonated { source_credentials } => source_credentials.reserve_secrets()?,
        }
        Ok(())
    }

    fn token<'a>(&'a self, http: &'a reqwest::Client) -> BoxFuture<'a, Token> {
        match self {
            Self::Federated(federated) => Box::pin(federated.token(http)),
            Self::Service(key) => Box::pin(key.token(http)),
            Self::Person(person) => Box::pin(person.token(http)),
            Self::Impersonated { source_credentials } => source_credentials.token(http),
        }
    }
}

impl Federated {
    async fn token(&self, http: &reqwest::Client) -> Token {
        let jwt = self.credential_source.token(http).await?;
        let fix = "Check that the workload identity provider and its condition accept this job.";
        let exchange = Exchange::new("Google's STS", http.post(&self.token_url), fix).showing(&jwt);
        let exchange = exchange.with_form(&[
            ("grant_type", TOKEN_EXCHANGE),
            ("audience", &self.audience),
            ("scope", SCOPE),
            (
                "requested_token_type",
                "urn:ietf:params:oauth:token-type:access_token",
            ),
            ("subject_token_type", &self.subject_token_type),
            ("subject_token", jwt.expose_secret()),
        ]);
        exchange.access_token().await
    }
}

impl IdentitySource {
    async fn token(&self, http: &reqwest::Client) -> Result<SecretString, Denial> {
        let field = self.format["subject_token_field_name"].as_str();
        if let Some(file) = &self.file {
            return token_in_file(file, field);
        }
        let mut request = http.get(self.url.as_deref().unwrap_or_default());
        for (name, value) in &self.headers {
            request = request.header(name, value.expose_secret());
        }
        let fix = "Run google-github-actions/auth in this job, with `id-token: write`.";
        Exchange::new("the OIDC service", request, fix)
            .read(|text| token_in(text, field))
            .await
    }
}

impl ServiceKey {
    async fn token(&self, http: &reqwest::Client) -> Token {
        let url = self.token_uri.as_deref().unwrap_or(DEFAULT_TOKEN_URL);
        let fix = "Make a new key for the service account.";
        let assertion = self.assertion(url).map_err(|error| {
            Denial::new(
                format!("the service account's key cannot sign: {error}"),
                fix,
            )
        })?;
        let exchange = Exchange::new("Google", http.post(url), fix).with_form(&[
            ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
            ("assertion", &assertion),
        ]);
        exchange.access_token().await
    }

    fn assertion(&self, audience: &str) -> jsonwebtoken::errors::Result<String> {
        let key = EncodingKey::from_rsa_pem(self.private_key.expose_secret().as_bytes())?;
        let mut header = Header::new(Algorithm::RS256);
        header.kid.clone_from(&self.private_key_id);
        let issued_at = now();
        let claims = json!({
            "iss": self.client_email, "aud": audience, "scope": SCOPE,
            "iat": issued_at, "exp": issued_at + ASSERTION_SECONDS,
        });
        jsonwebtoken::encode(&header, &claims, &key)
    }
}

impl Person {
    async fn token(&self, http: &reqwest::Client) -> Token {
        let url = self.token_uri.as_deref().unwrap_or(DEFAULT_TOKEN_URL);
        let exchange = Exchange::new("Google", http.post(url), LOGIN_FIX).with_form(&[
            ("grant_type", "refresh_token"),
            ("client_id", &self.client_id),
            ("client_secret", self.client_secret.expose_secret()),
            ("refresh_token", self.refresh_token.expose_secret()),
        ]);
        exchange.access_token().await
    }
}

impl Issuer<SecretString> for Google {
    fn issue<'a>(&'a self, http: &'a reqwest::Client) -> BoxFuture<'a, Token> {
        Box::pin(async move {
            let own = self.file.account.token(http).await?;
            let Some(url) = &self.file.service_account_impersonation_url else {
                return Ok(own);
            };
            let request = http.post(url).bearer_auth(own.credential.expose_secret());
            let fix = "Give the identity `roles/iam.workloadIdentityUser` on the service account, \
                and enable the IAM Service Account Credentials API.";
            let exchange = Exchange::new("Google's IAM", request, fix);
            let exchange = exchange.with_json(&json!({"scope": [SCOPE]}));
            exchange.read(impersonated_token).await
        })
    }
}

fn impersonated_token(text: &str) -> Option<Issued<SecretString>> {
    let answer: Value = serde_json::from_str(text).ok()?;
    Some(Issued {
        credential: token(answer["accessToken"].as_str()?)?,
        lifetime: time_until(answer["expireTime"].as_str()?)?,
    })
}
