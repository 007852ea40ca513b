//! Reads a YAML document into one of Galley's formats.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::advice::problem_of;
use super::keys::{schema, snake_case};
use super::parser::parse;
use crate::input::problem::{Problem, check_readable};

/// Reads one document. A file with nothing but comments gives the default.
pub fn read<T: DeserializeOwned + JsonSchema + Default>(text: &str) -> Result<T, Problem> {
    check_readable(text)?;
    match parse::<Option<T>>(text) {
        Ok(document) => Ok(document.unwrap_or_default()),
        Err(error) => Err(problem_of(&error, text, &schema::<T>())),
    }
}

/// The top-level keys in `snake_case`, or nothing if `text` is not a well-formed mapping.
pub fn top_keys(text: &str) -> Option<BTreeSet<String>> {
    let map: BTreeMap<String, IgnoredAny> = parse(text).ok()?;
    Some(map.keys().map(|key| snake_case(key)).collect())
}
