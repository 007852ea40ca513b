//! Claude on Amazon Bedrock. The path names the model, and a request carries an API key or a signature.

use futures_util::future::BoxFuture;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::access::Access;
use super::denial::Denial;
use super::given::{Given, is_word};
use super::interface::{Api, HostedModel, Provider, Request, Route, Target, Variable, variables};
use super::key::Key;
use super::sign_in::{Attempt, Aws, ROLE_VARIABLE, sign};

pub const SWITCH_VARIABLE: &str = "CLAUDE_CODE_USE_BEDROCK";
const BASE_URL_VARIABLE: &str = "ANTHROPIC_BEDROCK_BASE_URL";
const REGION_VARIABLE: &str = "AWS_REGION";
const KEY_VARIABLE: &str = "AWS_BEARER_TOKEN_BEDROCK";
const SKIP_SIGN_IN_VARIABLE: &str = "CLAUDE_CODE_SKIP_BEDROCK_AUTH";
/// The pinned Claude Code's default, without the area in front of it.
const DEFAULT_MODEL: &str = "anthropic.claude-opus-5-6";
/// What a model costs that is kept to one area, and one in GovCloud, as multiples of the list price.
const REGIONAL_PRICE: f64 = 1.1;
const GOVERNMENT_PRICE: f64 = 1.2;
/// What AWS's own libraries escape in a part of a path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

struct Bedrock {
    region: String,
    credential: Credential,
}

enum Credential {
    Header(Access),
    Signature(Aws),
}

pub fn read(given: &Given) -> Result<Key, Denial> {
    let region = given.word(&[REGION_VARIABLE, "AWS_DEFAULT_REGION"])?;
    let region = region.ok_or_else(|| given.lacks("Bedrock", REGION_VARIABLE, "us-east-1"))?;
    let has_role = given.setting(ROLE_VARIABLE).is_some();
    let (source, credential) = if !has_role && let Some(key) = given.reserve(KEY_VARIABLE) {
        let access = Access::Bearer(key);
        (format!("`{KEY_VARIABLE}`"), Credential::Header(access))
    } else if let Some(access) = Access::to_gateway(given, SKIP_SIGN_IN_VARIABLE) {
        let source = "the credential for the Bedrock gateway".into();
        (source, Credential::Header(access))
    } else {
        let aws = Aws::find(given, &region)?;
        (aws.source.clone(), Credential::Signature(aws))
    };
    let gateway = given.address(&[BASE_URL_VARIABLE, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"])?;
    Ok(Key::new(Bedrock { region, credential }, source, gateway))
}

impl Bedrock {
    /// The model that Bedrock calls, say, `us.anthropic.claude-haiku-4-5-20251001-v1:0`, or an ARN.
    fn hosted(&self, name: &str) -> Option<HostedModel> {
        if !name
            .split([':', '/'])
            .all(|part| part.is_empty() || is_word(part))
            || name.is_empty()
        {
            return None;
        }
        let id = name.rsplit('/').next()?;
        let (area, model) = id.split_once("anthropic.").unwrap_or(("", id));
        let list_name = match model.rsplit_once("-v") {
            Some((name, version)) if version.starts_with(|first: char| first.is_ascii_digit()) => {
                name
            }
            _ => model,
        };
        let price_factor = if self.region.starts_with("us-gov-") {
            GOVERNMENT_PRICE
        } else if area == "global." {
            1.0
        } else {
            REGIONAL_PRICE
        };
        Some(HostedModel {
            name: name.to_owned(),
            list_name: list_name.to_owned(),
            price_factor,
            is_resource: name.to_lowercase().starts_with("arn:"),
        })
    }

    fn default_model(&self) -> String {
        let area = ["us-gov", "us", "eu"]
            .into_iter()
            .find(|area| self.region.starts_with(&format!("{area}-")));
        format!("{}.{DEFAULT_MODEL}", area.unwrap_or("global"))
    }
}

impl Provider for Bedrock {
    fn base_url(&self, _path: &str) -> String {
        format!("https://bedrock-runtime.{}.amazonaws.com", self.region)
    }

    fn target(&self, path: &str) -> Option<Target> {
        let (model, call) = path.strip_prefix("/model/")?.rsplit_once('/')?;
        if !["invoke", "invoke-with-response-stream"].contains(&call) {
            return None;
        }
        let model = self.hosted(&percent_decode_str(model).decode_utf8().ok()?)?;
        Some(Target {
            route: Route::Reply(Api::Messages),
            path: format!(
                "/model/{}/{call}",
                utf8_percent_encode(&model.name, ESCAPED)
            ),
            model: Some(model),
        })
    }

    fn authorize<'a>(
        &'a self,
        request: &'a mut Request,
        attempt: Attempt<'a>,
    ) -> BoxFuture<'a, Result<(), Denial>> {
        Box::pin(async move {
            match &self.credential {
                Credential::Header(access) => access.add_to(request.headers_mut(), attempt).await,
                Credential::Signature(aws) => {
                    let keys = aws.keys(attempt).await?;
                    sign(request, &keys, "bedrock", &self.region).await
                }
            }
        })
    }

    fn can_renew(&self) -> bool {
        matches!(&self.credential, Credential::Signature(aws) if aws.can_renew())
    }

    fn variables(&self, url: &str, token: &str) -> Vec<Variable> {
        variables([
            (SWITCH_VARIABLE, "1"),
            (SKIP_SIGN_IN_VARIABLE, "1"),
            (BASE_URL_VARIABLE, url),
            ("ANTHROPIC_AUTH_TOKEN", token),
            (REGION_VARIABLE, &self.region),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ])
    }

    fn trial_paths(&self, model: Option<&str>) -> Vec<String> {
        let model = model.map_or_else(|| self.default_model(), String::from);
        vec![format!("/model/{model}/invoke-with-response-stream")]
    }

    fn needs(&self) -> Option<&'static str> {
        Some(
            "It needs `bedrock:InvokeModel` and `bedrock:InvokeModelWithResponseStream` for the model, \
            in each region of its inference profile.",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::provider::given::Place;

    const PROFILE: &str = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1";

    fn key(region: &str) -> Key {
        let variables = format!("AWS_REGION={region} CLAUDE_CODE_SKIP_BEDROCK_AUTH=1");
        read(&Given::of(Place::Machine, &variables)).unwrap()
    }

    #[test]
    fn a_model_is_priced_by_its_vendors_name_and_its_area() {
        #[rustfmt::skip]
        let cases = [
            ("eu-west-1", "eu.anthropic.claude-opus-5-5", "claude-opus-5-5", 1.1),
            ("eu-west-1", "global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", 1.0),
            ("us-gov-west-1", "anthropic.claude-haiku-4-5-20251001-v1%3A0", "claude-haiku-4-5-20251001", 1.2),
        ];
        for (region, name, list_name, price_factor) in cases {
            let target = key(region).target(&format!("/model/{name}/invoke"));
            let model = target.unwrap().model.unwrap();
            assert_eq!(
                (&*model.list_name, model.price_factor),
                (list_name, price_factor)
            );
        }
    }

    #[test]
    fn an_arn_is_served_only_if_the_user_named_it() {
        let path = format!("/model/{}/invoke", PROFILE.replace('/', "%2F"));
        let mut key = key("us-east-1");
        assert_eq!(key.target(&path), None);
        key.model = Some(format!("{PROFILE}[1m]"));
        assert_eq!(key.target(&path).unwrap().path, path.replace(':', "%3A"));
    }

    #[test]
    fn no_other_call_is_served() {
        for path in [
            "/model/m/converse",
            "/model//invoke",
            "/model/../invoke",
            "/model/m%3Fa=b/invoke",
            "/async-invoke",
        ] {
            assert_eq!(key("us-east-1").target(path), None, "{path}");
        }
    }
}
