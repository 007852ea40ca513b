//! What a format's JSON Schema says of its keys and choices.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// The JSON Schema of `T`, in one piece.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// Adds every key in `schema` that has an effect to `keys`, after the name of its parent.
pub fn collect_keys<'a>(schema: &'a Value, parent: &'a str, keys: &mut Vec<(&'a str, &'a str)>) {
    for (name, child) in schema["properties"].as_object().into_iter().flatten() {
        if child["deprecated"] != true {
            keys.push((parent, name));
            collect_keys(child, name, keys);
        }
    }
    let inner = ["items", "additionalProperties"]
        .into_iter()
        .filter_map(|key| schema.get(key));
    for child in inner.chain(schema["anyOf"].as_array().into_iter().flatten()) {
        collect_keys(child, parent, keys);
    }
}

/// The names of the variants of the enum `T`.
pub fn variant_names<T: JsonSchema>() -> Vec<String> {
    let schema = schema::<T>();
    // Variants with a doc comment are listed one by one.
    let parts = match schema["oneOf"].as_array() {
        Some(parts) => parts.as_slice(),
        None => std::slice::from_ref(&schema),
    };
    let mut names = Vec::new();
    for part in parts {
        let listed = part["enum"].as_array().into_iter().flatten();
        names.extend(listed.chain(part.get("const")).filter_map(Value::as_str));
    }
    names.into_iter().map(String::from).collect()
}

/// `word` as a key is spelled.
pub fn snake_case(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', ' '], "_")
}
