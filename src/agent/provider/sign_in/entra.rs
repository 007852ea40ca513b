//! Microsoft Entra's access tokens: for an application that variables name, or for whoever `az` is logged in as.

use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::exchange::{Exchange, claim, token};
use super::identity::Identity;
use super::program::Program;
use super::renewing::{Issued, Issuer};
use crate::agent::provider::denial::Denial;
use crate::agent::provider::given::{Given, is_word};
use crate::host::now;
use crate::secrets::reserved;

const CLIENT_VARIABLE: &str = "AZURE_CLIENT_ID";
const TENANT_VARIABLE: &str = "AZURE_TENANT_ID";
const TOKEN_FILE_VARIABLE: &str = "AZURE_FEDERATED_TOKEN_FILE";
const DEFAULT_AUTHORITY: &str = "https://login.microsoftonline.com";
const DEFAULT_AUDIENCE: &str = "api://AzureADTokenExchange";

pub struct Entra {
    scope: &'static str,
    source: &'static str,
    caller: Caller,
}

enum Caller {
    Application(Application),
    /// Whoever `az` is logged in as.
    Az(Program),
}

struct Application {
    client: String,
    token_url: String,
    proof: Proof,
}

enum Proof {
    Secret(SecretString),
    Federated {
        identity: Identity,
        audience: String,
    },
}

impl Entra {
    /// Finds who is to ask for `scope`. `key_variable` is what the user could set instead.
    pub fn find(given: &Given, scope: &'static str, key_variable: &str) -> Result<Self, Denial> {
        let in_variables = Application::in_variables(given);
        if let Ok(Some(application)) = in_variables {
            return Ok(Self {
                scope,
                source: "the Entra application in `AZURE_CLIENT_ID`",
                caller: Caller::Application(application),
            });
        }
        // Ids with nothing to prove them may be there for another program.
        if let Some(caller) = login_of_az(given)? {
            return Ok(Self {
                scope,
                source: "the Azure login",
                caller,
            });
        }
        in_variables?;
        let choices = format!("`{CLIENT_VARIABLE}` and `{TENANT_VARIABLE}`, or `{key_variable}`");
        let fix = if given.is_on_machine() {
            format!("Run `az login`, or set {choices}.")
        } else {
            format!(
                "Set {choices}, under `env`. Only the native action can see what azure/login has left on the runner."
            )
        };
        Err(Denial::no_credential("Azure", fix))
    }

    pub fn source(&self) -> String {
        self.source.into()
    }
}

/// The login in `az`'s folder.
///
/// That of azure/login holds an OIDC token that ends after five minutes, and `az` cannot get another. So Galley takes
/// only the application's ids from it, and signs in by itself.
fn login_of_az(given: &Given) -> Result<Option<Caller>, Denial> {
    let Some(folder) = given.folder("AZURE_CONFIG_DIR", ".azure") else {
        return Ok(None);
    };
    let profile = read_json(&folder.join("azureProfile.json"));
    let mut subscriptions = profile["subscriptions"].as_array().into_iter().flatten();
    let Some(subscription) = subscriptions.find(|entry| entry["isDefault"] == true) else {
        return Ok(None);
    };
    let user = &subscription["user"];
    if user.get("assignedIdentityInfo").is_some() || user.get("cloudShellID").is_some() {
        return Err(Denial::new(
            "the Azure login is the machine's own identity, whose metadata service Galley never asks",
            "Log in with OIDC, as an application or a user-assigned identity that trusts this job.",
        ));
    }
    reserved::add_file(&folder);
    let entries = read_json(&folder.join("service_principal_entries.json"));
    let mut entries = entries.as_array().into_iter().flatten();
    if let Some(entry) = entries.find(|entry| entry["client_id"] == user["name"])
        && let Some(application) = Application::in_entry(given, entry)?
    {
        return Ok(Some(Caller::Application(application)));
    }
    Ok(Program::find(given, "az").map(Caller::Az))
}

/// A file of `az`'s, or null.
fn read_json(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

impl Application {
    fn in_variables(given: &Given) -> Result<Option<Self>, Denial> {
        let Some(client) = given.variable(CLIENT_VARIABLE) else {
            return Ok(None);
        };
        let Some(tenant) = given.word(&[TENANT_VARIABLE])? else {
            return Err(given.lacks("Entra", TENANT_VARIABLE, "TENANT"));
        };
        let proof = match given.reserve("AZURE_CLIENT_SECRET") {
            Some(secret) => Proof::Secret(secret),
            None => Proof::Federated {
                identity: Identity::find(given, TOKEN_FILE_VARIABLE)?,
                audience: DEFAULT_AUDIENCE.into(),
            },
        };
        Self::new(given, client, &tenant, proof).map(Some)
    }

    /// The application in an entry of `az`'s. `None` if it proves itself with a certificate.
    fn in_entry(given: &Given, entry: &Value) -> Result<Option<Self>, Denial> {
        let tenant = entry["tenant"].as_str().filter(|tenant| is_word(tenant));
        let (Some(client), Some(tenant)) = (entry["client_id"].as_str(), tenant) else {
            return Ok(None);
        };
        let proof = if let Some(secret) = entry["client_secret"].as_str() {
            let secret = secret.into();
            reserved::add_secret(&secret);
            Proof::Secret(secret)
        } else if let Some(jwt) = entry["client_assertion"].as_str().and_then(token) {
            Proof::Federated {
                identity: Identity::find(given, TOKEN_FILE_VARIABLE)?,
                audience: claim(&jwt, "aud").unwrap_or(DEFAULT_AUDIENCE.into()),
            }
        } else {
            return Ok(None);
        };
        Self::new(given, client.into(), tenant, proof).map(Some)
    }

    fn new(given: &Given, client: String, tenant: &str, proof: Proof) -> Result<Self, Denial> {
        let authority = given.url(&["AZURE_AUTHORITY_HOST"])?;
        let authority = authority.as_deref().unwrap_or(DEFAULT_AUTHORITY);
        Ok(Self {
            client,
            token_url: format!("{authority}/{tenant}/oauth2/v2.0/token"),
            proof,
        })
    }

    async fn token(
        &self,
        scope: &str,
        http: &reqwest::Client,
    ) -> Result<Issued<SecretString>, Denial> {
        let request = http.post(&self.token_url);
        let mut fields = vec![
            ("grant_type", "client_credentials"),
            ("client_id", &self.client),
            ("scope", scope),
        ];
        let exchange = match &self.proof {
            Proof::Secret(secret) => {
                fields.push(("client_secret", secret.expose_secret()));
                let fix = "Check the application's ids and its secret.";
                Exchange::new("Entra", request, fix).with_form(&fields)
            }
            Proof::Federated { identity, audience } => {
                let jwt = identity.token(audience, http).await?;
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
                fields.push(("client_assertion_type", kind));
                fields.push(("client_assertion", jwt.expose_secret()));
                let fix = "Check the application's ids, and that one of its federated credentials accepts this job.";
                let exchange = Exchange::new("Entra", request, fix).showing(&jwt);
                exchange.with_form(&fields)
            }
        };
        exchange.access_token().await
    }
}

impl Issuer<SecretString> for Entra {
    fn issue<'a>(
        &'a self,
        http: &'a reqwest::Client,
    ) -> BoxFuture<'a, Result<Issued<SecretString>, Denial>> {
        Box::pin(async move {
            match &self.caller {
                Caller::Application(application) => application.token(self.scope, http).await,
                Caller::Az(program) => {
                    let arguments = [
                        "account",
                        "get-access-token",
                        "--output",
                        "json",
                        "--scope",
                        self.scope,
                    ];
                    program
                        .read(&arguments, "Run `az login`.", token_from_az)
                        .await
                }
            }
        })
    }
}

fn token_from_az(answer: &Value) -> Option<Issued<SecretString>> {
    let seconds = answer["expires_on"].as_u64()?.saturating_sub(now());
    Some(Issued {
        credential: token(answer["accessToken"].as_str()?)?,
        lifetime: Duration::from_secs(seconds),
    })
}
