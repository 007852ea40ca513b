//! Anthropic's own API, and gateways that imitate it.

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};
use tracing::warn;

use super::access::{Access, GATEWAY_TOKEN_VARIABLE};
use super::denial::Denial;
use super::given::Given;
use super::interface::{Api, Provider, Request, Route, Target, Variable, variables};
use super::key::Key;
use super::sign_in::{Attempt, Exchange, Identity, Issued, Issuer};

const DEFAULT_BASE_URL: &str = "https://api.anthropic.com";
pub const BASE_URL_VARIABLE: &str = "ANTHROPIC_BASE_URL";
pub const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
pub const SUBSCRIPTION_VARIABLE: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const RULE_VARIABLE: &str = "ANTHROPIC_FEDERATION_RULE_ID";
const ORGANIZATION_VARIABLE: &str = "ANTHROPIC_ORGANIZATION_ID";
/// The flag without which a subscription's or a federated token is not accepted.
const OAUTH_BETA: &str = "oauth-2025-04-20";
const FEDERATION_BETAS: &str = "oauth-2025-04-20,oidc-federation-2026-04-01";

pub const ROUTES: &[(&str, Route)] = &[
    ("/v1/messages", Route::Reply(Api::Messages)),
    (
        "/v1/messages/count_tokens",
        Route::CountTokens(Api::Messages),
    ),
    ("/v1/models", Route::ListModels),
];

pub const SURPLUS_ENDINGS: &[&str] = &["/v1/messages", "/v1"];

struct Anthropic {
    access: Access,
    is_subscription: bool,
}

/// The key that the user has given, if any. A stored secret comes before federation, as it does in Claude Code.
pub fn read(given: &Given) -> Result<Option<Key>, Denial> {
    let stored = [GATEWAY_TOKEN_VARIABLE, KEY_VARIABLE, SUBSCRIPTION_VARIABLE]
        .into_iter()
        .find_map(|name| Some((name, given.chosen_key(name)?)));
    let is_federated =
        given.choice(RULE_VARIABLE).is_some() || given.as_input(ORGANIZATION_VARIABLE).is_some();
    let (name, access) = match stored {
        Some((KEY_VARIABLE, key)) => (KEY_VARIABLE, Access::ApiKey(key)),
        Some((name, token)) => (name, Access::Bearer(token)),
        None if is_federated => (RULE_VARIABLE, Access::issued_by(Federation::read(given)?)),
        None => return Ok(None),
    };
    let source = given.name(name);
    if is_federated && name != RULE_VARIABLE {
        warn!("Galley does not use federation with Anthropic, since {source} is set");
    }
    let provider = Anthropic {
        access,
        is_subscription: name == SUBSCRIPTION_VARIABLE,
    };
    let gateway = given.address(&[BASE_URL_VARIABLE])?;
    Ok(Some(Key::new(provider, source, gateway)))
}

impl Provider for Anthropic {
    fn base_url(&self, _path: &str) -> String {
        DEFAULT_BASE_URL.into()
    }

    fn surplus_endings(&self) -> &'static [&'static str] {
        SURPLUS_ENDINGS
    }

    fn target(&self, path: &str) -> Option<Target> {
        Target::among(ROUTES, path)
    }

    fn authorize<'a>(
        &'a self,
        request: &'a mut Request,
        attempt: Attempt<'a>,
    ) -> BoxFuture<'a, Result<(), Denial>> {
        let headers = request.headers_mut();
        add_version(headers);
        if self.is_subscription || self.access.can_renew() {
            add_oauth_beta(headers);
        }
        Box::pin(self.access.add_to(headers, attempt))
    }

    fn can_renew(&self) -> bool {
        self.access.can_renew()
    }

    /// Only a subscription is announced as one, since Claude Code then picks a smaller model.
    fn variables(&self, url: &str, token: &str) -> Vec<Variable> {
        let token_variable = if self.is_subscription {
            SUBSCRIPTION_VARIABLE
        } else {
            KEY_VARIABLE
        };
        variables([(BASE_URL_VARIABLE, url), (token_variable, token)])
    }

    fn trial_paths(&self, _model: Option<&str>) -> Vec<String> {
        vec!["/v1/models".into(), "/v1/messages".into()]
    }

    fn needs(&self) -> Option<&'static str> {
        let needs = "The federation rule's service account has to be allowed to call models in the workspace.";
        self.access.can_renew().then_some(needs)
    }
}

/// Names the API's version, for a request that does not.
pub fn add_version(headers: &mut HeaderMap) {
    headers
        .entry("anthropic-version")
        .or_insert(HeaderValue::from_static("2023-06-01"));
}

fn add_oauth_beta(headers: &mut HeaderMap) {
    let lists = headers.get_all("anthropic-beta").iter();
    let lists = lists.filter_map(|list| list.to_str().ok());
    let mut flags: Vec<&str> = lists.flat_map(|list| list.split(',')).collect();
    if !flags.iter().any(|flag| flag.trim() == OAUTH_BETA) {
        flags.push(OAUTH_BETA);
    }
    let flags = HeaderValue::try_from(flags.join(",")).expect("the flags came from a header");
    headers.insert("anthropic-beta", flags);
}

/// The exchange of the job's identity for a token, under a rule that the organization has made.
struct Federation {
    identity: Identity,
    audience: String,
    url: String,
    fields: Map<String, Value>,
}

impl Federation {
    fn read(given: &Given) -> Result<Self, Denial> {
        let mut fields = Map::new();
        for (field, name) in [
            ("federation_rule_id", RULE_VARIABLE),
            ("organization_id", ORGANIZATION_VARIABLE),
            ("service_account_id", "ANTHROPIC_SERVICE_ACCOUNT_ID"),
            ("workspace_id", "ANTHROPIC_WORKSPACE_ID"),
        ] {
            if let Some(value) = given.setting(name) {
                fields.insert(field.into(), value.into());
            } else if [RULE_VARIABLE, ORGANIZATION_VARIABLE].contains(&name) {
                return Err(Denial::new(
                    format!("federation with Anthropic needs {}", given.name(name)),
                    "Copy it from the Claude Console.",
                ));
            }
        }
        let gateway = given.address(&[BASE_URL_VARIABLE])?;
        let base_url = gateway
            .as_ref()
            .map_or(DEFAULT_BASE_URL, |gateway| gateway.without(SURPLUS_ENDINGS));
        let audience = given.setting("ANTHROPIC_OIDC_AUDIENCE");
        Ok(Self {
            identity: Identity::find(given, "ANTHROPIC_IDENTITY_TOKEN_FILE")?,
            audience: audience.unwrap_or(DEFAULT_BASE_URL.into()),
            url: format!("{base_url}/v1/oauth/token"),
            fields,
        })
    }
}

impl Issuer<SecretString> for Federation {
    fn issue<'a>(
        &'a self,
        http: &'a reqwest::Client,
    ) -> BoxFuture<'a, Result<Issued<SecretString>, Denial>> {
        Box::pin(async move {
            let jwt = self.identity.token(&self.audience, http).await?;
            let mut fields = self.fields.clone();
            let grant = "urn:ietf:params:oauth:grant-type:jwt-bearer";
            fields.insert("grant_type".into(), grant.into());
            fields.insert("assertion".into(), jwt.expose_secret().into());
            let request = http
                .post(&self.url)
                .header("anthropic-beta", FEDERATION_BETAS);
            let fix = "Check the ids, and that the federation rule in the Claude Console accepts this job.";
            let exchange = Exchange::new("Anthropic", request, fix).showing(&jwt);
            exchange.with_json(&fields.into()).access_token().await
        })
    }
}
