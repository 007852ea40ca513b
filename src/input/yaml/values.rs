//! The types that a format is declared with: values that know their line, and the short forms that people use.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{line, schema, snake_case};
use crate::input::{Problem, paths, quoted};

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
        let Spanned {
            value, referenced, ..
        } = Spanned::deserialize(deserializer)?;
        Ok(Self {
            value,
            line: line(referenced),
        })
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
        let is_odd =
            |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
        if path.split('/').any(is_odd) || path.contains(char::is_control) {
            let cause = format!("{} is not a file in the repository", quoted(&path));
            return Err(self.problem(
                cause,
                "Write it from the repository's root, without `..` or `.git`.",
            ));
        }
        Ok(path)
    }

    /// A name that can stand in a file name, a prompt or a table, and is not yet in `taken`.
    pub fn id(&self, taken: &mut BTreeSet<String>) -> Result<String, Problem> {
        let id = self.filled("an id")?;
        let plain = id
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.: ".contains(c));
        if !plain || !id.starts_with(char::is_alphanumeric) || id.chars().count() > 64 {
            let fix = "Use up to 64 letters, digits, `-`, `_`, `.` and `:`, and start with a letter or digit.";
            return Err(self.problem(format!("{} cannot be an id", quoted(&id)), fix));
        }
        if !taken.insert(id.to_lowercase()) {
            return Err(self.problem(
                format!("the id {} is used twice", quoted(&id)),
                "Give each its own id.",
            ));
        }
        Ok(id)
    }

    /// The variant of `T` that the text names, in any letter case.
    pub fn choice<T: DeserializeOwned + JsonSchema>(&self, key: &str) -> Result<T, Problem> {
        serde_json::from_value(snake_case(&self.value).into()).map_err(|_| {
            let schema = schema::<T>();
            // Variants with a doc comment are listed one by one.
            let parts = schema["oneOf"]
                .as_array()
                .map_or(std::slice::from_ref(&schema), Vec::as_slice);
            let names = parts.iter().flat_map(|part| {
                part["enum"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(part.get("const"))
            });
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
    text.map(|text| At {
        value: text.value.trim().to_owned(),
        ..text
    })
    .filter(|text| !text.value.is_empty())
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
            OrText::Text(value) => from_text(At {
                value,
                line: self.line,
            }),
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
        At {
            line: self.line,
            value: OrText::Text(self.value),
        }
    }
}

impl Texts {
    pub fn each<T>(
        self,
        read: impl FnMut(&At<String>) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        self.expand(|text| vec![text]).iter().map(read).collect()
    }

    pub fn paths(self) -> Result<Vec<String>, Problem> {
        if let OrText::Text(text) = &self.value
            && text.contains([',', ' '])
            && !text.contains('{')
        {
            return Err(self.problem(
                format!("{} may be one path or several", quoted(text)),
                "Write a list: `[a, b]`.",
            ));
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
