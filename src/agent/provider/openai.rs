//! OpenAI's own API, and gateways that imitate it.

use futures_util::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tracing::warn;

use super::access::Access;
use super::denial::Denial;
use super::given::Given;
use super::interface::{Api, Provider, Request, Route, Target, Variable, variables};
use super::key::Key;
use super::sign_in::{Attempt, Exchange, Identity, Issued, Issuer, JWT_TYPE, TOKEN_EXCHANGE};

const DEFAULT_BASE_URL: &str = "https://api.openai.com/v1";
const DEFAULT_TOKEN_URL: &str = "https://auth.openai.com/oauth/token";
pub const BASE_URL_VARIABLE: &str = "OPENAI_BASE_URL";
pub const KEY_VARIABLE: &str = "OPENAI_API_KEY";
const IDENTITY_PROVIDER_VARIABLE: &str = "OPENAI_IDENTITY_PROVIDER_ID";
const SERVICE_ACCOUNT_VARIABLE: &str = "OPENAI_SERVICE_ACCOUNT_ID";

const ROUTES: &[(&str, Route)] = &[
    ("/responses", Route::Reply(Api::Responses)),
    ("/responses/compact", Route::Reply(Api::Responses)),
    ("/chat/completions", Route::Reply(Api::Chat)),
    ("/models", Route::ListModels),
];

pub struct OpenAi {
    pub base_url: String,
    pub access: Access,
    pub needs: Option<&'static str>,
}

/// The key that the user has given, if any. A stored key comes before federation.
pub fn read(given: &Given) -> Result<Option<Key>, Denial> {
    let is_federated = given.choice(IDENTITY_PROVIDER_VARIABLE).is_some()
        || given.as_input(SERVICE_ACCOUNT_VARIABLE).is_some();
    let (name, access) = match given.chosen_key(KEY_VARIABLE) {
        Some(key) => (KEY_VARIABLE, Access::Bearer(key)),
        None if is_federated => (
            IDENTITY_PROVIDER_VARIABLE,
            Access::issued_by(Federation::read(given)?),
        ),
        None => return Ok(None),
    };
    let source = given.name(name);
    if is_federated && name == KEY_VARIABLE {
        warn!("Galley does not use federation with OpenAI, since {source} is set");
    }
    let needs = "The mapping's service account has to be allowed to call models.";
    let provider = OpenAi {
        base_url: DEFAULT_BASE_URL.into(),
        needs: access.can_renew().then_some(needs),
        access,
    };
    let gateway = given.address(&[BASE_URL_VARIABLE])?;
    Ok(Some(Key::new(provider, source, gateway)))
}

impl Provider for OpenAi {
    fn base_url(&self, _path: &str) -> String {
        self.base_url.clone()
    }

    fn surplus_endings(&self) -> &'static [&'static str] {
        &["/responses", "/chat/completions"]
    }

    fn target(&self, path: &str) -> Option<Target> {
        Target::among(ROUTES, path)
    }

    fn authorize<'a>(
        &'a self,
        request: &'a mut Request,
        attempt: Attempt<'a>,
    ) -> BoxFuture<'a, Result<(), Denial>> {
        Box::pin(self.access.add_to(request.headers_mut(), attempt))
    }

    fn can_renew(&self) -> bool {
        self.access.can_renew()
    }

    fn variables(&self, url: &str, token: &str) -> Vec<Variable> {
        variables([(BASE_URL_VARIABLE, url), (KEY_VARIABLE, token)])
    }

    fn trial_paths(&self, _model: Option<&str>) -> Vec<String> {
        vec!["/models".into(), "/responses".into()]
    }

    fn needs(&self) -> Option<&'static str> {
        self.needs
    }
}

/// The exchange of the job's identity for a service account's token.
struct Federation {
    identity: Identity,
    audience: String,
    url: String,
    identity_provider: String,
    service_account: String,
}

impl Federation {
    fn read(given: &Given) -> Result<Self, Denial> {
        let audience = given.setting("OPENAI_OIDC_AUDIENCE");
        let url = given.url(&["OPENAI_TOKEN_URL"])?;
        Ok(Self {
            identity_provider: required_id(given, IDENTITY_PROVIDER_VARIABLE)?,
            service_account: required_id(given, SERVICE_ACCOUNT_VARIABLE)?,
            identity: Identity::find(given, "OPENAI_IDENTITY_TOKEN_FILE")?,
            audience: audience.unwrap_or(DEFAULT_BASE_URL.into()),
            url: url.unwrap_or(DEFAULT_TOKEN_URL.into()),
        })
    }
}

fn required_id(given: &Given, name: &str) -> Result<String, Denial> {
    given.setting(name).ok_or_else(|| {
        Denial::new(
            format!("federation with OpenAI needs {}", given.name(name)),
            "Copy it from your organization's settings at OpenAI.",
        )
    })
}

impl Issuer<SecretString> for Federation {
    fn issue<'a>(
        &'a self,
        http: &'a reqwest::Client,
    ) -> BoxFuture<'a, Result<Issued<SecretString>, Denial>> {
        Box::pin(async move {
            let jwt = self.identity.token(&self.audience, http).await?;
            let body = json!({
                "grant_type": TOKEN_EXCHANGE,
                "subject_token": jwt.expose_secret(),
                "subject_token_type": JWT_TYPE,
                "identity_provider_id": self.identity_provider,
                "service_account_id": self.service_account,
            });
            let fix = "Check the ids, and that the identity provider and its mapping at OpenAI accept this job.";
            let exchange = Exchange::new("OpenAI", http.post(&self.url), fix).showing(&jwt);
            exchange.with_json(&body).access_token().await
        })
    }
}
