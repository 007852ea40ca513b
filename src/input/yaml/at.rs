//! Values that know the line they were written on, and the checks that turn them into plain values.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use super::keys::{snake_case, variant_names};
use super::or_text::OrText;
use super::parser::line_of;
use crate::input::paths;
use crate::input::problem::{Problem, quoted};
use crate::text::without_invisible;

const MAX_PATTERNS: usize = 500;

// A value and the line it was written on. A doc comment here would end up all over the schemas.
#[derive(Clone, Default, JsonSchema)]
#[schemars(transparent)]
pub struct At<T> {
    pub value: T,
    #[schemars(skip)]
    pub line: Option<usize>,
}

/// A list of strings, or one string alone.
pub type Texts = At<OrText<Vec<At<String>>>>;

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned {
            value, referenced, ..
        } = Spanned::deserialize(deserializer)?;
        Ok(Self {
            value,
            line: line_of(referenced),
        })
    }
}

impl<T> At<T> {
    /// A problem on this value's line.
    pub fn problem(&self, cause: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem::new(cause, fix).on_line(self.line)
    }
}

impl<T: PartialOrd + fmt::Display> At<T> {
    /// The number under `key`, which must be in `range`.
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
        let has_odd_part = path
            .split('/')
            .any(|part| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git"));
        if has_odd_part || path.contains(char::is_control) {
            let cause = format!("{} is not a file in the repository", quoted(&path));
            return Err(self.problem(
                cause,
                "Write it from the repository's root, without `..` or `.git`.",
            ));
        }
        Ok(path)
    }

    /// A pattern for a [`PathSet`](crate::input::PathSet), in its normal form.
    pub fn path_pattern(&self) -> Result<String, Problem> {
        let visible = Self {
            value: without_invisible(&self.value),
            line: self.line,
        };
        paths::validate(&visible.filled("a path")?).map_err(|error| {
            let cause = format!("the path {} {error}", quoted(&self.value));
            self.problem(cause, error.fix())
        })
    }

    /// A name that can stand in a file name, a prompt or a table, and is not yet in `taken`.
    pub fn id(&self, taken: &mut BTreeSet<String>) -> Result<String, Problem> {
        let id = self.filled("an id")?;
        let is_plain = id
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.: ".contains(c));
        if !is_plain || !id.starts_with(char::is_alphanumeric) || id.chars().count() > 64 {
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
            let cause = format!("`{key}` cannot be {}", quoted(&self.value));
            let fix = format!("Use one of: {}.", variant_names::<T>().join(", "));
            self.problem(cause, fix)
        })
    }

    /// The text as the short form of a list.
    pub fn into_texts(self) -> Texts {
        At {
            line: self.line,
            value: OrText::Text(self.value),
        }
    }
}

impl<T> At<OrText<T>> {
    /// The full form, which `from_text` makes if the short one was written.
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

impl Texts {
    /// Reads each entry.
    pub fn each<T>(
        self,
        read: impl FnMut(&At<String>) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        self.expand(|text| vec![text]).iter().map(read).collect()
    }

    /// The entries as path patterns.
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
        path_patterns(&self.expand(|text| vec![text]))
    }
}

/// Checks a list of path patterns, and gives each in its normal form.
pub fn path_patterns(written: &[At<String>]) -> Result<Vec<String>, Problem> {
    if let Some(extra) = written.get(MAX_PATTERNS) {
        let cause = format!("there are more than {MAX_PATTERNS} paths");
        return Err(extra.problem(cause, "Name folders or use globs."));
    }
    written.iter().map(At::path_pattern).collect()
}

/// The trimmed text, or `None` for `""`, which means "the default".
pub fn given(text: Option<At<String>>) -> Option<At<String>> {
    let At { value, line } = text?;
    let value = value.trim().to_owned();
    (!value.is_empty()).then_some(At { value, line })
}
