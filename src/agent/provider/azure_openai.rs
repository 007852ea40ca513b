//! OpenAI's models on Azure. Its `v1` API is OpenAI's own, with a deployment's name for the model.

use super::access::Access;
use super::address::Address;
use super::denial::Denial;
use super::given::Given;
use super::key::Key;
use super::openai::OpenAi;
use super::sign_in::Entra;

pub const ENDPOINT_VARIABLE: &str = "AZURE_OPENAI_ENDPOINT";
const KEY_VARIABLE: &str = "AZURE_OPENAI_API_KEY";
const TOKEN_VARIABLE: &str = "AZURE_OPENAI_AD_TOKEN";
const SCOPE: &str = "https://cognitiveservices.azure.com/.default";
/// How the call starts in what Azure's portal shows as a "Target URI".
const CALLS: [&str; 3] = ["/openai/deployments/", "/openai/responses", "/openai/v1/"];

pub fn read(given: &Given) -> Result<Key, Denial> {
    let Some(endpoint) = given.address(&[ENDPOINT_VARIABLE])? else {
        let example = "https://NAME.openai.azure.com";
        return Err(given.lacks("Azure OpenAI", ENDPOINT_VARIABLE, example));
    };
    let stored = [KEY_VARIABLE, TOKEN_VARIABLE]
        .into_iter()
        .find_map(|name| Some((name, given.reserve(name)?)));
    let (source, access) = match stored {
        Some((name, secret)) => (format!("`{name}`"), Access::Bearer(secret)),
        None => {
            let entra = Entra::find(given, SCOPE, KEY_VARIABLE)?;
            (entra.source(), Access::issued_by(entra))
        }
    };
    let base_url = format!("{}/openai/v1", resource_in(&endpoint));
    let address = Address::new(&base_url, ENDPOINT_VARIABLE);
    let needs = "It needs the role Cognitive Services OpenAI User on the resource.";
    let provider = OpenAi {
        base_url,
        needs: access.can_renew().then_some(needs),
        access,
    };
    Ok(Key::new(provider, source, Some(address)))
}

/// The resource's own address, whichever of its APIs `endpoint` leads into.
fn resource_in(endpoint: &Address) -> &str {
    match CALLS.iter().find_map(|call| endpoint.url.split_once(call)) {
        Some((resource, _)) => resource,
        None => endpoint.without(&["/openai/v1", "/openai", "/v1"]),
    }
}
