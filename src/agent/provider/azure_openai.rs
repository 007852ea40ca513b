//! OpenAI's models on Azure. Its `v1` API is OpenAI's own, with a deployment's name for the model.

use super::access::Access;
use super::denial::Denial;
use super::given::Given;
use super::key::Key;
use super::openai::OpenAi;
use super::sign_in::Entra;

pub const ENDPOINT_VARIABLE: &str = "AZURE_OPENAI_ENDPOINT";
const KEY_VARIABLE: &str = "AZURE_OPENAI_API_KEY";
const TOKEN_VARIABLE: &str = "AZURE_OPENAI_AD_TOKEN";
const SCOPE: &str = "https://cognitiveservices.azure.com/.default";

pub fn read(given: &Given) -> Result<Key, Denial> {
    let Some(endpoint) = given.url(&[ENDPOINT_VARIABLE])? else {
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
    let resource = endpoint.trim_end_matches("/v1").trim_end_matches("/openai");
    let needs = "It needs the role Cognitive Services OpenAI User on the resource.";
    let provider = OpenAi {
        base_url: format!("{resource}/openai/v1"),
        needs: access.can_renew().then_some(needs),
        access,
    };
    Ok(Key::new(provider, source, None))
}
