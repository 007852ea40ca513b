//! Answer schemas, in the subset of JSON Schema that both vendors accept.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// The properties that hold a conclusion. A model writes properties in the schema's order, so these go last, where they
/// can follow from its evidence instead of being justified by it.
const CONCLUSIONS: [&str; 5] = ["severity", "passed", "granted", "summary", "status"];

/// The schema of an answer, as agents get it.
///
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
    // This is how an enum looks when its variants have comments.
    if let Some(Value::Array(variants)) = schema.shift_remove("oneOf") {
        schema.insert("type".into(), "string".into());
        schema.insert(
            "enum".into(),
            variants.iter().flat_map(names_in).cloned().collect(),
        );
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for name in CONCLUSIONS {
            if let Some(conclusion) = properties.shift_remove(name) {
                properties.insert(name.into(), conclusion);
            }
        }
        let required = properties.keys().cloned().collect();
        schema.insert("required".into(), required);
        schema.insert("additionalProperties".into(), false.into());
    }
}

fn names_in(variant: &Value) -> impl Iterator<Item = &Value> {
    let listed = variant["enum"].as_array().into_iter().flatten();
    listed.chain(variant.get("const"))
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
            for property in properties.values() {
                assert_strict(property);
            }
        }
        if let Some(items) = node.get("items") {
            assert_strict(items);
        }
    }

    fn keys_of(schema: &Value) -> Vec<&String> {
        schema["properties"].as_object().unwrap().keys().collect()
    }

    #[test]
    fn every_answer_has_a_strict_schema() {
        assert_strict(&strict_schema::<Plan>());
        assert_strict(&strict_schema::<Claim>());
        assert_strict(&strict_schema::<Verdict>());
    }

    #[test]
    fn evidence_comes_before_verdicts() {
        let verdict = strict_schema::<Verdict>();
        let parts = &verdict["properties"];
        assert_eq!(keys_of(&verdict).last().unwrap().as_str(), "status");
        assert_eq!(
            keys_of(&parts["criteria"]["items"]),
            ["id", "evidence", "passed"]
        );
        assert_eq!(
            keys_of(&parts["waivers"]["items"]),
            ["subject", "reason", "granted"]
        );
    }
}
