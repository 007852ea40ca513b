//! Reads YAML as people write it, and turns the parser's errors into advice.

mod values;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_saphyr::{Error, Location, UserMessageFormatter};

pub use values::{At, Ignored, OrText, Texts, given};

use super::MAX_FILE_BYTES;
use super::problem::{Problem, check_readable, headline, quoted};

const MAX_DEPTH: usize = 16;
const MAX_NODES: usize = 20_000;

/// Reads one document. A file with nothing but comments gives the default.
pub fn read<T: DeserializeOwned + JsonSchema + Default>(text: &str) -> Result<T, Problem> {
    check_readable(text)?;
    parse::<Option<T>>(text)
        .map(Option::unwrap_or_default)
        .map_err(|error| {
            let line = error.location().and_then(line);
            let typo = line
                .and_then(|line| text.lines().nth(line - 1))
                .and_then(typo);
            let (cause, fix) =
                typo.unwrap_or_else(|| explain(error.original_error(), &schema::<T>()));
            Problem::new(cause, fix).on_line(line)
        })
}

/// A cause that shows in the faulty line, but not in what the parser makes of it.
fn typo(line: &str) -> Option<(String, String)> {
    let after_key =
        line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || " -_".contains(c));
    let (cause, fix) = match after_key.chars().next()? {
        '`' if line.starts_with("```") => (
            "a Markdown code fence is not YAML",
            "Remove it, or in an issue its indent.",
        ),
        '\u{3000}' | '：' => (
            "the line has a full-width space or colon",
            "Use the ASCII one.",
        ),
        _ => return None,
    };
    Some((cause.into(), fix.into()))
}

/// The top-level keys in `snake_case`, or nothing if `text` is not a well-formed mapping.
pub fn top_keys(text: &str) -> Option<BTreeSet<String>> {
    let map: std::collections::BTreeMap<String, IgnoredAny> = parse(text).ok()?;
    Some(map.keys().map(|key| snake_case(key)).collect())
}

pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Box<Error>> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        coerce_quoted_scalars: true,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_events: 4 * MAX_NODES,
            max_total_scalar_bytes: 2 * MAX_FILE_BYTES,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_NODES },
    };
    // Text pasted from a web page or a chat often has no-break spaces, which YAML takes for letters.
    serde_saphyr::from_str_with_options(&text.replace('\u{a0}', " "), options).map_err(Box::new)
}

fn line(location: Location) -> Option<usize> {
    usize::try_from(location.line())
        .ok()
        .filter(|&line| line > 0)
}

fn explain(error: &Error, schema: &Value) -> (String, String) {
    let pair = |cause: &str, fix: &str| (cause.to_owned(), fix.to_owned());
    match error {
        Error::SerdeUnknownField {
            field, expected, ..
        } => (
            format!("unknown key {}", quoted(field)),
            advise_on_key(field, expected, schema),
        ),
        Error::SerdeMissingField { field, .. } => {
            (format!("`{field}` is missing"), "Add it.".into())
        }
        Error::DuplicateMappingKey { key, .. } => (
            format!(
                "{} is given twice",
                key.as_deref().map_or("a key".into(), quoted)
            ),
            "Keep one.".into(),
        ),
        Error::NullIntoString { .. } => pair("a value is empty", "Fill it in or remove it."),
        Error::InvalidScalar { ty, .. } => match *ty {
            "boolean" | "bool" => pair(
                "the value is neither true nor false",
                "Write `true` or `false`.",
            ),
            "floating point" => pair(
                "the value is not a number",
                "Write digits with no unit, such as `2.5`.",
            ),
            _ => pair(
                "the value is not a whole number in range",
                "Write digits with no sign or unit.",
            ),
        },
        Error::Unexpected { expected, .. } if expected.contains("sequence") => {
            pair("a list is expected here", "Start each entry with `- `.")
        }
        Error::Unexpected { expected, .. } if expected.contains("mapping") => pair(
            "`key: value` pairs are expected here",
            "Put a space after each colon and check the indentation.",
        ),
        Error::Unexpected { .. } => pair(
            "a single value is expected here",
            "Put it in quotes if it holds `: ` or starts with `[` or `{`.",
        ),
        Error::UnknownAnchor { .. } => pair(
            "YAML takes a leading `*` for an alias",
            "Put the value in quotes.",
        ),
        Error::SerdeInvalidType { unexpected, .. } => (
            format!("{} does not fit here", headline(unexpected, 80)),
            "Put it in quotes if it is text.".into(),
        ),
        Error::MultipleDocuments { .. } => pair(
            "there is more than one YAML document",
            "Remove the `---` between them.",
        ),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => (
            "the YAML is too large or too deep".into(),
            format!("Keep it within {MAX_NODES} values and {MAX_DEPTH} levels, aliases included."),
        ),
        _ => {
            use serde_saphyr::MessageFormatter;
            let message = headline(&UserMessageFormatter.format_message(error), 200);
            let fix = "Indent with spaces, and put quotes around text that holds `: ` or starts with punctuation.";
            (format!("the YAML cannot be read: {message}"), fix.into())
        }
    }
}

fn advise_on_key(key: &str, expected: &[&str], schema: &Value) -> String {
    let is_phrase = key.contains(' ');
    let key = snake_case(&headline(key, 80));
    let mut known = Vec::new();
    collect_keys(schema, "", &mut known);
    let live = expected
        .iter()
        .filter(|name| known.iter().any(|(_, known)| known == *name));
    let likeness = |name: &str| {
        let is_part = name.split('_').any(|word| word == key);
        strsim::normalized_damerau_levenshtein(&key, name).max(if is_part { 0.7 } else { 0.0 })
    };
    let nearest = live.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match (nearest, known.iter().find(|(_, name)| *name == key)) {
        (Some(name), _) if likeness(name) >= 0.7 => format!("Did you mean `{name}`?"),
        (_, Some(("", _))) => "It belongs at the top level.".into(),
        (_, Some((parent, _))) => format!("It belongs under `{parent}`."),
        _ if is_phrase => {
            "If this is text, put the whole line in quotes, because it holds a colon.".into()
        }
        (Some(name), None) => format!("Remove it; the nearest known key is `{name}`."),
        (None, None) => "Remove it.".into(),
    }
}

/// Every key in `schema` that has an effect, with its parent.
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

fn snake_case(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', ' '], "_")
}
