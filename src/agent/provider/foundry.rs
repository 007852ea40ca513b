//! Claude on Microsoft Foundry. It speaks Anthropic's API, with a deployment's name for the model.

use futures_util::future::BoxFuture;

use super::access::Access;
use super::address::Address;
use super::anthropic;
use super::denial::Denial;
use super::given::Given;
use super::interface::{Provider, Request, Target, Variable, variables};
use super::key::Key;
use super::sign_in::{Attempt, Entra};

pub const SWITCH_VARIABLE: &str = "CLAUDE_CODE_USE_FOUNDRY";
const BASE_URL_VARIABLE: &str = "ANTHROPIC_FOUNDRY_BASE_URL";
const RESOURCE_VARIABLE: &str = "ANTHROPIC_FOUNDRY_RESOURCE";
const KEY_VARIABLE: &str = "ANTHROPIC_FOUNDRY_API_KEY";
const TOKEN_VARIABLE: &str = "ANTHROPIC_FOUNDRY_AUTH_TOKEN";
const DOMAIN: &str = ".services.ai.azure.com";
const SCOPE: &str = "https://ai.azure.com/.default";

struct Foundry {
    base_url: String,
    access: Access,
}

pub fn read(given: &Given) -> Result<Key, Denial> {
    let address = address(given)?;
    let (source, access) = if let Some(key) = given.reserve(KEY_VARIABLE) {
        (format!("`{KEY_VARIABLE}`"), Access::ApiKey(key))
    } else if let Some(token) = given.reserve(TOKEN_VARIABLE) {
        (format!("`{TOKEN_VARIABLE}`"), Access::Bearer(token))
    } else if let Some(access) = Access::to_gateway(given, "CLAUDE_CODE_SKIP_FOUNDRY_AUTH") {
        ("the credential for the Foundry gateway".into(), access)
    } else {
        let entra = Entra::find(given, SCOPE, KEY_VARIABLE)?;
        (entra.source(), Access::issued_by(entra))
    };
    let base_url = address.url.clone();
    Ok(Key::new(
        Foundry { base_url, access },
        source,
        Some(address),
    ))
}

fn address(given: &Given) -> Result<Address, Denial> {
    match given.address(&[BASE_URL_VARIABLE])? {
        // The portal shows a resource's address without the API's folder.
        Some(Address { url, setting }) if url.ends_with(DOMAIN) => {
            Ok(Address::new(&format!("{url}/anthropic"), setting))
        }
        Some(address) => Ok(address),
        None => match given.word(&[RESOURCE_VARIABLE])? {
            Some(resource) => Ok(Address::new(
                &format!("https://{resource}{DOMAIN}/anthropic"),
                RESOURCE_VARIABLE,
            )),
            None => Err(given.lacks("Foundry", RESOURCE_VARIABLE, "my-resource")),
        },
    }
}

impl Provider for Foundry {
    fn base_url(&self, _path: &str) -> String {
        self.base_url.clone()
    }

    fn surplus_endings(&self) -> &'static [&'static str] {
        anthropic::SURPLUS_ENDINGS
    }

    fn target(&self, path: &str) -> Option<Target> {
        Target::among(anthropic::ROUTES, path)
    }

    fn authorize<'a>(
        &'a self,
        request: &'a mut Request,
        attempt: Attempt<'a>,
    ) -> BoxFuture<'a, Result<(), Denial>> {
        anthropic::add_version(request.headers_mut());
        Box::pin(self.access.add_to(request.headers_mut(), attempt))
    }

    fn can_renew(&self) -> bool {
        self.access.can_renew()
    }

    fn variables(&self, url: &str, token: &str) -> Vec<Variable> {
        variables([
            (SWITCH_VARIABLE, "1"),
            (BASE_URL_VARIABLE, url),
            (KEY_VARIABLE, token),
        ])
    }

    fn trial_paths(&self, _model: Option<&str>) -> Vec<String> {
        vec!["/v1/messages".into()]
    }

    fn needs(&self) -> Option<&'static str> {
        let needs = "It needs the role Cognitive Services User on the resource.";
        self.access.can_renew().then_some(needs)
    }
}
