//! Reads an answer or an event into a type, so that a field which is missing or mistyped is named.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::text::one_line;

/// Reads `text`. An error is one line, such as "issue.labels[0]: missing field `name`".
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    from_value(serde_json::from_str(text).map_err(|error| error.to_string())?)
}

pub fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| one_line(&error.to_string(), 300))
}

/// For `deserialize_with`: a field that may be null, but has to be there. A plain `Option` may also be missing.
pub fn nullable<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    Option::deserialize(deserializer)
}
