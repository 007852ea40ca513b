//! Writes parts of the YAML files that `galley init` proposes.

use anyhow::Result;
use serde::Serialize;

/// `value` as YAML lines that start with `indent`.
pub fn yaml(value: &impl Serialize, indent: &str) -> Result<String> {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    let text = serde_saphyr::to_string_with_options(value, options)?;
    Ok(text
        .lines()
        .map(|line| format!("{indent}{line}\n"))
        .collect())
}
