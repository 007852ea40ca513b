//! Checks a request's body against the allow-list, and writes what the provider gets.

use axum::body::Bytes;
use serde_json::{Map, Value, json};

use super::allow_list::{self, NESTING_KEYS};
use crate::agent::provider::Api;

/// The keys that hold an image or a file. It must be in the request itself, as a `data:` URL.
const ATTACHMENT_KEYS: &[&str] = &["file_data", "file_id", "file_url", "image_url", "url"];
/// About how much text costs as much as an image, whose own size says little about its cost.
const IMAGE_AS_TEXT_BYTES: usize = 6000;

/// A body that may go to the provider.
///
/// It is written anew from what was checked. So the provider cannot read it differently, as it might with a repeated
/// key or an unusual escape.
pub struct CheckedBody {
    pub bytes: Bytes,
    pub model: String,
    pub text_bytes: usize,
    /// The fields that were left out. That, unlike a refusal, lets a newer program work without its newest option.
    pub dropped_fields: Vec<String>,
}

/// Why a request is not passed on.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Forbidden {
    #[error("the body is not a plain JSON object")]
    NotJson,
    #[error("the request names no model")]
    NoModel,
    #[error("the model {0:?} searches the web")]
    SearchModel(String),
    #[error("the type {0} is not among those that the provider only reads")]
    Type(String),
    #[error("`{0}` refers to something outside the request")]
    Reference(String),
    #[error("the key {0:?} is not in the form that the API documents")]
    Key(String),
}

/// Checks `body`. A cloud that takes the `model_in_path` gets no other in the body.
pub fn check(api: Api, model_in_path: Option<&str>, body: &[u8]) -> Result<CheckedBody, Forbidden> {
    let all_fields: Map<String, Value> =
        serde_json::from_slice(body).map_err(|_| Forbidden::NotJson)?;
    let (mut fields, dropped): (Map<_, _>, Map<_, _>) = all_fields
        .into_iter()
        .partition(|(name, _)| allow_list::allows_field(api, name));
    let model = match model_in_path {
        Some(model) => {
            fields.shift_remove("model");
            model.to_owned()
        }
        None => {
            let model = fields.get("model").and_then(Value::as_str);
            model.ok_or(Forbidden::NoModel)?.to_owned()
        }
    };
    if allow_list::searches_by_itself(&model) {
        return Err(Forbidden::SearchModel(model));
    }
    check_part(api, &fields)?;
    // Further down, `input` holds a tool's arguments.
    if let Some(items) = fields.get("input") {
        check_nested(api, items)?;
    }
    // Unless it is asked to, this API reports no usage in a stream.
    if api == Api::Chat && fields.get("stream") == Some(&Value::Bool(true)) {
        fields.insert("stream_options".into(), json!({"include_usage": true}));
    }
    let body = Value::Object(fields);
    Ok(CheckedBody {
        bytes: body.to_string().into(),
        model,
        text_bytes: text_bytes(&body),
        dropped_fields: dropped.into_iter().map(|(name, _)| name).collect(),
    })
}

fn check_nested(api: Api, value: &Value) -> Result<(), Forbidden> {
    match value {
        Value::Array(parts) => parts.iter().try_for_each(|part| check_nested(api, part)),
        Value::Object(part) => check_part(api, part),
        _ => Ok(()),
    }
}

fn check_part(api: Api, part: &Map<String, Value>) -> Result<(), Forbidden> {
    check_type(api, part)?;
    for (key, value) in part {
        // Some gateways match keys in any case, and would take `Type` for `type`.
        let is_lower_case = key.is_ascii() && *key == key.to_ascii_lowercase();
        if !is_lower_case || (key == "tools" && value.is_object()) {
            return Err(Forbidden::Key(key.clone()));
        }
        let is_outside = value
            .as_str()
            .is_some_and(|text| !text.starts_with("data:"));
        if is_outside && ATTACHMENT_KEYS.contains(&key.as_str()) {
            return Err(Forbidden::Reference(key.clone()));
        }
        if NESTING_KEYS.contains(&key.as_str()) {
            check_nested(api, value)?;
        }
    }
    Ok(())
}

fn check_type(api: Api, part: &Map<String, Value>) -> Result<(), Forbidden> {
    let kind = part.get("type").unwrap_or(&Value::Null);
    let is_allowed = match kind {
        // An `id` alone names an item that is stored in the account.
        Value::Null if part.contains_key("id") && !part.contains_key("role") => {
            return Err(Forbidden::Reference("id".into()));
        }
        Value::Null => true,
        Value::String(name) if name == "tool_search" => {
            part.get("execution") == Some(&json!("client"))
        }
        Value::String(name) => allow_list::allows_type(api, name),
        _ => false,
    };
    if is_allowed {
        Ok(())
    } else {
        Err(Forbidden::Type(kind.to_string()))
    }
}

/// The length of all the text in `value`, from which tokens are estimated when a provider reports none.
pub fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(url) if url.starts_with("data:image/") => url.len().min(IMAGE_AS_TEXT_BYTES),
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(_) if value["type"] == "image" => IMAGE_AS_TEXT_BYTES,
        Value::Object(fields) => fields.values().map(text_bytes).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const URL: &str = "https://example.invalid/a";

    fn passed_on(api: Api, mut body: Value) -> Result<Value, Forbidden> {
        body["model"] = "m".into();
        let checked = check(api, None, body.to_string().as_bytes())?;
        Ok(serde_json::from_slice(&checked.bytes).unwrap())
    }

    fn saying(key: &str, block: Value) -> Value {
        json!({key: [{"role": "user", "content": [block]}]})
    }

    #[test]
    fn nothing_that_makes_the_provider_act_gets_through() {
        let fetch = json!({"type": "web_fetch_20250910", "name": "web_fetch"});
        let linked_image = json!({"type": "image", "source": {"type": "url", "url": URL}});
        let cases = [
            (Api::Messages, json!({"tools": [fetch]})),
            (
                Api::Messages,
                json!({"tools": [{"type": "invented_next_year"}]}),
            ),
            (
                Api::Messages,
                json!({"tools": [{"Type": "web_fetch_20250910"}]}),
            ),
            (
                Api::Messages,
                json!({"tools": [{"type": ["web_fetch_20250910"]}]}),
            ),
            (Api::Messages, saying("messages", linked_image.clone())),
            (
                Api::Messages,
                saying(
                    "messages",
                    json!({"type": "tool_result", "content": [linked_image]}),
                ),
            ),
            (
                Api::Messages,
                saying(
                    "messages",
                    json!({"type": "document", "source": {"type": "file", "file_id": "f"}}),
                ),
            ),
            (
                Api::Messages,
                saying(
                    "messages",
                    json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": fetch}}),
                ),
            ),
            (
                Api::Responses,
                json!({"tools": [{"type": "namespace", "tools": [{"type": "web_search"}]}]}),
            ),
            (Api::Responses, json!({"tools": [{"type": "tool_search"}]})),
            (
                Api::Responses,
                json!({"tool_choice": {"type": "web_search_preview"}}),
            ),
            (
                Api::Responses,
                json!({"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}),
            ),
            (
                Api::Responses,
                json!({"input": [{"type": "configuration_update", "tools": {"add": [{"type": "mcp"}]}}]}),
            ),
            (Api::Responses, json!({"input": [{"id": "msg_1"}]})),
            (
                Api::Responses,
                saying("input", json!({"type": "input_file", "file_url": URL})),
            ),
            (
                Api::Responses,
                json!({"input": [{"type": "function_call_output", "output": [{"type": "input_image", "image_url": URL}]}]}),
            ),
            (
                Api::Chat,
                saying(
                    "messages",
                    json!({"type": "image_url", "image_url": {"url": URL}}),
                ),
            ),
        ];
        for (api, body) in cases {
            assert!(passed_on(api, body.clone()).is_err(), "{body}");
        }
        assert!(check(Api::Chat, None, br#"{"model": "gpt-5-search-api"}"#).is_err());
    }

    #[test]
    fn options_that_are_not_listed_are_left_out() {
        let options = json!({
            "mcp_servers": [{"url": URL}], "container": "c", "speed": "fast", "fallbacks": [], "Tools": [],
            "background": true, "prompt": {"id": "p"}, "service_tier": "priority", "web_search_options": {},
        });
        for api in [Api::Messages, Api::Responses, Api::Chat] {
            assert_eq!(passed_on(api, options.clone()), Ok(json!({"model": "m"})));
        }
    }

    #[test]
    fn a_tools_schema_and_arguments_are_only_data() {
        let data =
            json!({"type": "url", "url": URL, "camelCase": {"tools": [{"type": "web_search"}]}});
        let mut body = saying(
            "messages",
            json!({"type": "tool_use", "id": "t", "name": "a", "input": data}),
        );
        body["tools"] = json!([{"name": "a", "input_schema": data}]);
        body["model"] = "m".into();
        assert_eq!(passed_on(Api::Messages, body.clone()), Ok(body));
    }

    #[test]
    fn the_provider_gets_only_the_reading_that_was_checked() {
        let repeated =
            br#"{"model": "a", "tools": [{"type": "web_search"}], "tools": [], "model": "b"}"#;
        let checked = check(Api::Responses, None, repeated).unwrap();
        assert_eq!(checked.bytes, r#"{"model":"b","tools":[]}"#);
        assert_eq!(checked.model, "b");

        let escaped = br#"{"model": "a", "t\u006fols": [{"\u0074ype": "web_search"}]}"#;
        assert!(check(Api::Responses, None, escaped).is_err());
        let gzip = b"\x1f\x8b\x08\x00";
        assert_eq!(
            check(Api::Responses, None, gzip).err(),
            Some(Forbidden::NotJson)
        );
    }

    #[test]
    fn a_model_in_the_path_is_the_only_one() {
        let body = br#"{"model": "cheap", "anthropic_version": "v"}"#;
        let checked = check(Api::Messages, Some("dear"), body).unwrap();
        assert_eq!(checked.model, "dear");
        assert_eq!(checked.bytes, r#"{"anthropic_version":"v"}"#);
    }

    #[test]
    fn a_chat_stream_is_made_to_report_its_usage() {
        let body = json!({"stream": true, "stream_options": {"include_usage": false}});
        assert_eq!(
            passed_on(Api::Chat, body).unwrap()["stream_options"]["include_usage"],
            true
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_forbidden_type_is_found_at_any_depth(path in prop::collection::vec(prop::sample::select(NESTING_KEYS), 0..6)) {
            let mut part = json!({"type": "web_search"});
            for key in path {
                part = json!({key: [{"type": "text"}, part]});
            }
            let body = json!({"input": [part]});
            prop_assert!(passed_on(Api::Responses, body).is_err());
        }
    }
}
