//! Reads YAML as people write it, and turns the parser's errors into advice.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{Error, Location, Spanned, UserMessageFormatter};

use super::problem::{Problem, check_readable, headline, quoted};
use super::{MAX_FILE_BYTES, paths};

const MAX_DEPTH: usize = 16;
const MAX_NODES: usize = 20_000;

/// Reads one document. A file with nothing but comments gives the default.
pub fn read<T: DeserializeOwned + JsonSchema + Default>(text: &str) -> Result<T, Problem> {
    check_readable(text)?;
    parse::<Option<T>>(text).map(Option::unwrap_or_default).map_err(|error| {
        let line = error.location().and_then(line);
        let typo = line.and_then(|line| text.lines().nth(line - 1)).and_then(typo);
        let (cause, fix) = typo.unwrap_or_else(|| explain(error.original_error(), &schema::<T>()));
        Problem::new(cause, fix).on_line(line)
    })
}

/// A cause that shows in the faulty line, but not in what the parser makes of it.
fn typo(line: &str) -> Option<(String, String)> {
    let after_key = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || " -_".contains(c));
    let (cause, fix) = match after_key.chars().next()? {
        '`' if line.starts_with("```") => {
            ("a Markdown code fence is not YAML", "Remove it, or in an issue its indent.")
        }
        '\u{3000}' | '：' => ("the line has a full-width space or colon", "Use the ASCII one."),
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
    settings.into_generator().into_root_schema_for::<T>().to_value()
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
    usize::try_from(location.line()).ok().filter(|&line| line > 0)
}

fn explain(error: &Error, schema: &Value) -> (String, String) {
    let pair = |cause: &str, fix: &str| (cause.to_owned(), fix.to_owned());
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            (format!("unknown key {}", quoted(field)), advise_on_key(field, expected, schema))
        }
        Error::SerdeMissingField { field, .. } => (format!("`{field}` is missing"), "Add it.".into()),
        Error::DuplicateMappingKey { key, .. } => {
            (format!("{} is given twice", key.as_deref().map_or("a key".into(), quoted)), "Keep one.".into())
        }
        Error::NullIntoString { .. } => pair("a value is empty", "Fill it in or remove it."),
        Error::InvalidScalar { ty, .. } => match *ty {
            "boolean" | "bool" => pair("the value is neither true nor false", "Write `true` or `false`."),
            "floating point" => {
                pair("the value is not a number", "Write digits with no unit, such as `2.5`.")
            }
            _ => pair("the value is not a whole number in range", "Write digits with no sign or unit."),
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
        Error::UnknownAnchor { .. } => {
            pair("YAML takes a leading `*` for an alias", "Put the value in quotes.")
        }
        Error::SerdeInvalidType { unexpected, .. } => (
            format!("{} does not fit here", headline(unexpected, 80)),
            "Put it in quotes if it is text.".into(),
        ),
        Error::MultipleDocuments { .. } => {
            pair("there is more than one YAML document", "Remove the `---` between them.")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => (
            "the YAML is too large or too deep".into(),
            format!("Keep it within {MAX_NODES} values and {MAX_DEPTH} levels, aliases included."),
        ),
        _ => {
            use serde_saphyr::MessageFormatter;
            let message = headline(&UserMessageFormatter.format_message(error), 200);
            let fix =
                "Indent with spaces, and put quotes around text that holds `: ` or starts with punctuation.";
            (format!("the YAML cannot be read: {message}"), fix.into())
        }
    }
}

fn advise_on_key(key: &str, expected: &[&str], schema: &Value) -> String {
    let is_phrase = key.contains(' ');
    let key = snake_case(&headline(key, 80));
    let mut known = Vec::new();
    collect_keys(schema, "", &mut known);
    let live = expected.iter().filter(|name| known.iter().any(|(_, known)| known == *name));
    let likeness = |name: &str| {
        let is_part = name.split('_').any(|word| word == key);
        strsim::normalized_damerau_levenshtein(&key, name).max(if is_part { 0.7 } else { 0.0 })
    };
    let nearest = live.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match (nearest, known.iter().find(|(_, name)| *name == key)) {
        (Some(name), _) if likeness(name) >= 0.7 => format!("Did you mean `{name}`?"),
        (_, Some(("", _))) => "It belongs at the top level.".into(),
        (_, Some((parent, _))) => format!("It belongs under `{parent}`."),
        _ if is_phrase => "If this is text, put the whole line in quotes, because it holds a colon.".into(),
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
    let inner = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
    for child in inner.chain(schema["anyOf"].as_array().into_iter().flatten()) {
        collect_keys(child, parent, keys);
    }
}

fn snake_case(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', ' '], "_")
}

// A value and the line it was written on. A doc comment here would end up all over the schemas.
#[derive(Clone, Default, JsonSchema)]
#[schemars(transparent)]
pub struct At<T> {
    pub value: T,
    #[schemars(skip)]
    pub line: Option<usize>,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, referenced, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { value, line: line(referenced) })
    }
}

impl<T> At<T> {
    pub fn problem(&self, cause: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem::new(cause, fix).on_line(self.line)
    }
}

impl<T: PartialOrd + fmt::Display> At<T> {
    pub fn within(self, key: &str, range: RangeInclusive<T>) -> Result<T, Problem> {
        if range.contains(&self.value) {
            return Ok(self.value);
        }
        let fix = format!("Give a number from {} to {}.", range.start(), range.end());
        Err(self.problem(format!("`{key}` is {}", self.value), fix))
    }
}

impl At<String> {
    /// The trimmed text, which must not be empty.
    pub fn filled(&self, what: &str) -> Result<String, Problem> {
        match self.value.trim() {
            "" => Err(self.problem(format!("{what} is empty"), "Fill it in or remove it.")),
            text => Ok(text.to_owned()),
        }
    }

    /// The path of one file in a repository.
    pub fn file(&self) -> Result<String, Problem> {
        let path = self.filled("a path")?.trim_start_matches("./").to_owned();
        let is_odd = |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
        if path.split('/').any(is_odd) || path.contains(char::is_control) {
            let cause = format!("{} is not a file in the repository", quoted(&path));
            return Err(self.problem(cause, "Write it from the repository's root, without `..` or `.git`."));
        }
        Ok(path)
    }

    /// A name that can stand in a file name, a prompt or a table, and is not yet in `taken`.
    pub fn id(&self, taken: &mut BTreeSet<String>) -> Result<String, Problem> {
        let id = self.filled("an id")?;
        let plain = id.chars().all(|c| c.is_alphanumeric() || "-_.: ".contains(c));
        if !plain || !id.starts_with(char::is_alphanumeric) || id.chars().count() > 64 {
            let fix =
                "Use up to 64 letters, digits, `-`, `_`, `.` and `:`, and start with a letter or digit.";
            return Err(self.problem(format!("{} cannot be an id", quoted(&id)), fix));
        }
        if !taken.insert(id.to_lowercase()) {
            return Err(
                self.problem(format!("the id {} is used twice", quoted(&id)), "Give each its own id.")
            );
        }
        Ok(id)
    }

    /// The variant of `T` that the text names, in any letter case.
    pub fn choice<T: DeserializeOwned + JsonSchema>(&self, key: &str) -> Result<T, Problem> {
        serde_json::from_value(snake_case(&self.value).into()).map_err(|_| {
            let schema = schema::<T>();
            // Variants with a doc comment are listed one by one.
            let parts = schema["oneOf"].as_array().map_or(std::slice::from_ref(&schema), Vec::as_slice);
            let names = parts
                .iter()
                .flat_map(|part| part["enum"].as_array().into_iter().flatten().chain(part.get("const")));
            let names: Vec<_> = names.filter_map(Value::as_str).collect();
            self.problem(
                format!("`{key}` cannot be {}", quoted(&self.value)),
                format!("Use one of: {}.", names.join(", ")),
            )
        })
    }
}

/// Drops a value that is only `""`, which means "the default".
pub fn given(text: Option<At<String>>) -> Option<At<String>> {
    text.map(|text| At { value: text.value.trim().to_owned(), ..text }).filter(|text| !text.value.is_empty())
}

// A list or mapping, for which a single word or line may stand: `executor: codex`.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum OrText<T> {
    Text(String),
    Full(T),
}

impl<T> At<OrText<T>> {
    pub fn expand(self, from_text: impl FnOnce(At<String>) -> T) -> T {
        match self.value {
            OrText::Text(value) => from_text(At { value, line: self.line }),
            OrText::Full(full) => full,
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OrText<T> {
    // `#[serde(untagged)]` would lose both the line and the cause of an error inside `T`.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = OrText<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("text, a list or `key: value` pairs")
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(OrText::Text(text.to_owned()))
            }

            fn visit_unit<E>(self) -> Result<Self::Value, E> {
                Ok(OrText::Text(String::new()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
                T::deserialize(SeqAccessDeserializer::new(seq)).map(OrText::Full)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(OrText::Full)
            }
        }

        deserializer.deserialize_any(Visitor(PhantomData))
    }
}

/// A list of strings, or one string alone.
pub type Texts = At<OrText<Vec<At<String>>>>;

impl At<String> {
    pub fn into_texts(self) -> Texts {
        At { line: self.line, value: OrText::Text(self.value) }
    }
}

impl Texts {
    pub fn each<T>(self, read: impl FnMut(&At<String>) -> Result<T, Problem>) -> Result<Vec<T>, Problem> {
        self.expand(|text| vec![text]).iter().map(read).collect()
    }

    pub fn paths(self) -> Result<Vec<String>, Problem> {
        if let OrText::Text(text) = &self.value
            && text.contains([',', ' '])
            && !text.contains('{')
        {
            return Err(self
                .problem(format!("{} may be one path or several", quoted(text)), "Write a list: `[a, b]`."));
        }
        paths::validate_all(&self.expand(|text| vec![text]))
    }
}

/// A key of the Go tool shinpr/galley that means nothing here.
pub type Ignored = Option<Unread>;

pub struct Unread;

impl<'de> Deserialize<'de> for Unread {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

impl JsonSchema for Unread {
    fn schema_name() -> Cow<'static, str> {
        "Unread".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "description": "Accepted and ignored.", "deprecated": true })
    }
}
