//! Fills in the expressions of a CI job from its matrix, since Galley's workflow runs only one of its entries.

use serde_json::{Map, Value};

/// A job's `strategy.matrix`. It is null if the job has none.
pub struct Matrix<'a>(pub &'a Value);

impl Matrix<'_> {
    /// `value` for the newest entry of the matrix. `None` if another expression is left in it, such as a secret.
    pub fn resolve(&self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.resolve_text(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Value::Object(map) => {
                let resolved = self.resolve_entries(value);
                (resolved.len() == map.len()).then_some(Value::Object(resolved))
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => Some(value.clone()),
        }
    }

    /// Those entries of `mapping` that can be resolved.
    pub fn resolve_entries(&self, mapping: &Value) -> Map<String, Value> {
        let entries = mapping.as_object().into_iter().flatten();
        entries
            .filter_map(|(key, value)| Some((key.clone(), self.resolve(value)?)))
            .collect()
    }

    fn resolve_text(&self, mut text: &str) -> Option<String> {
        let mut resolved = String::new();
        while let Some((before, rest)) = text.split_once("${{") {
            let (expression, after) = rest.split_once("}}")?;
            let key = expression.trim().strip_prefix("matrix.")?;
            resolved += before;
            resolved += &self.newest(key)?;
            text = after;
        }
        Some(resolved + text)
    }

    /// The value of `key` that is `stable`, or else the highest version number, or else the first.
    fn newest(&self, key: &str) -> Option<String> {
        let listed = self.0[key].as_array().into_iter().flatten();
        let included = self.0["include"].as_array().into_iter().flatten();
        let choices = listed.chain(included.map(|entry| &entry[key]));
        // Among equals `max_by_key` takes the last, so the order is reversed.
        choices
            .rev()
            .filter_map(as_text)
            .filter(|choice| !choice.contains("${{"))
            .max_by_key(|choice| (choice == "stable", version_numbers(choice)))
    }
}

fn as_text(choice: &Value) -> Option<String> {
    match choice {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The parts of a version such as `3.12` or `22.x`. `None` for a name such as `pypy3.10`.
fn version_numbers(choice: &str) -> Option<Vec<u32>> {
    let parts = choice.trim_end_matches(".x").split('.');
    parts.map(|part| part.parse().ok()).collect()
}
