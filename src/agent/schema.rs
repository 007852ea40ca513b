//! Answer schemas, in the subset of JSON Schema that both vendors accept.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// Claude Code exits on a 2020-12 `$schema`. OpenAI's strict mode wants every property required, no others
/// allowed, and no `oneOf` or unknown `format`.
pub fn strict_schema<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    settings
        .with_transform(RecursiveTransform(tighten))
        .into_generator()
        .into_root_schema_for::<A>()
        .to_value()
}

fn tighten(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    schema.retain(|key, _| !["title", "default", "format"].contains(&key.as_str()));
    // An enum whose variants have comments.
    if let Some(Value::Array(variants)) = schema.remove("oneOf") {
        let names = variants.iter().flat_map(|it| {
            it["enum"]
                .as_array()
                .into_iter()
                .flatten()
                .chain(it.get("const"))
        });
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), names.cloned().collect());
    }
    if let Some(Value::Object(properties)) = schema.get("properties") {
        schema.insert("required".into(), properties.keys().cloned().collect());
        schema.insert("additionalProperties".into(), false.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::{Claim, Plan, Verdict};

    fn assert_strict(node: &Value) {
        assert!(
            ["oneOf", "allOf", "$ref", "$schema", "format"]
                .iter()
                .all(|key| node.get(key).is_none()),
            "{node}"
        );
        assert!(node.get("type").is_some(), "{node}");
        if let Some(properties) = node["properties"].as_object() {
            assert_eq!(node["additionalProperties"], false);
            assert_eq!(node["required"].as_array().unwrap().len(), properties.len());
            properties.values().for_each(assert_strict);
        }
        node.get("items").into_iter().for_each(assert_strict);
    }

    #[test]
    fn every_answer_has_a_strict_schema() {
        [
            strict_schema::<Plan>(),
            strict_schema::<Claim>(),
            strict_schema::<Verdict>(),
        ]
        .iter()
        .for_each(assert_strict);
    }
}
