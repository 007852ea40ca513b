//! The entries of a job's matrix, with the most ordinary first.

use serde_json::{Map, Value};

use super::expression::{is_truthy, is_unknown, text_of};
use super::naming::{is_for_linting, is_listed, oddity, words_of};

/// GitHub's own limit.
const MAX_ENTRIES: usize = 256;
const PYTHON_KEYS: &str = "py python pyver pyv";
const NODE_KEYS: &str = "node nodejs";
const OTHER_TOOLCHAIN_KEYS: &str = "channel dotnet go golang java jdk php ruby rust toolchain";
/// The versions in Galley's container.
const PYTHON_VERSION: &str = "3.13";
const NODE_VERSION: &str = "24";
/// Keys whose values build the same tests in another way.
const VARIANT_KEYS: &str =
    "arch build cc compiler config configuration cxx mode os platform profile runner shared type";
/// More than any difference between two versions.
const FAR: u64 = 1 << 40;

/// The values of one run of a job, by key.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry(pub Map<String, Value>);

/// The entries of `matrix`, whose expressions are filled in. A job without one has a single, empty entry.
pub fn entries(matrix: &Value) -> Vec<Entry> {
    let mut entries = product(matrix);
    for excluded in listed(&matrix["exclude"]) {
        entries.retain(|entry| {
            excluded
                .iter()
                .any(|(key, value)| entry.0.get(key) != Some(value))
        });
    }
    let combinations = entries.len();
    for included in listed(&matrix["include"]).take(MAX_ENTRIES) {
        let mut is_merged = false;
        for entry in &mut entries[..combinations] {
            let mut on_axes = included.iter().filter(|(key, _)| matrix.get(key).is_some());
            if on_axes.all(|(key, value)| entry.0.get(key) == Some(value)) {
                entry.0.extend(included.clone());
                is_merged = true;
            }
        }
        if !is_merged {
            entries.push(Entry(included.clone()));
        }
    }
    if entries.is_empty() {
        entries.push(Entry::default());
    }
    entries.sort_by_cached_key(|entry| {
        (
            entry.oddity(),
            entry.distance(),
            !entry.has_all_features(),
            entry.settings(),
        )
    });
    entries
}

fn listed(list: &Value) -> impl Iterator<Item = &Map<String, Value>> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_object)
}

fn product(matrix: &Value) -> Vec<Entry> {
    let axes = matrix.as_object().into_iter().flatten();
    let mut entries = Vec::new();
    for (key, values) in axes.filter(|(key, _)| !is_listed("include exclude", key)) {
        let values = match values {
            Value::Array(values) => values.clone(),
            // Another job computes the list.
            _ if names(key, PYTHON_KEYS) => vec![PYTHON_VERSION.into()],
            unknown => vec![unknown.clone()],
        };
        if entries.is_empty() {
            entries.push(Entry::default());
        }
        let pairs = entries
            .iter()
            .flat_map(|entry| values.iter().map(move |value| (entry, value)));
        let extended = pairs.take(MAX_ENTRIES).map(|(entry, value)| {
            let mut entry = entry.clone();
            entry.0.insert(key.clone(), value.clone());
            entry
        });
        entries = extended.collect();
    }
    entries
}

fn names(key: &str, list: &str) -> bool {
    words_of(key).iter().any(|word| is_listed(list, word))
}

impl Entry {
    /// How many signs there are that this is not the ordinary run of the tests.
    pub fn oddity(&self) -> usize {
        let of_settings = self.0.iter().map(|(key, value)| match value {
            Value::Bool(true) => oddity(key),
            other => {
                let text = text_of(other);
                oddity(&text) + usize::from(is_for_linting(&text))
            }
        });
        of_settings.sum()
    }

    /// How far its toolchains are from the usual ones.
    fn distance(&self) -> u64 {
        self.0
            .iter()
            .map(|(key, value)| distance(key, &text_of(value)))
            .sum()
    }

    fn has_all_features(&self) -> bool {
        let mut values = self.0.values().map(text_of);
        values.any(|value| value.contains("all-features") || is_listed("all full", &value))
    }

    fn settings(&self) -> usize {
        self.0.values().filter(|value| is_truthy(value)).count()
    }

    pub fn python_version(&self) -> Option<String> {
        let (_, version) = self.0.iter().find(|(key, _)| names(key, PYTHON_KEYS))?;
        Some(text_of(version))
    }

    /// Whether `other` may run another part of the tests, such as a package, a feature or a shard, rather than the
    /// same tests with another version or compiler.
    pub fn shares_the_tests_with(&self, other: &Self) -> bool {
        let mut differing = other
            .0
            .iter()
            .filter(|(key, value)| self.0.get(*key) != Some(value));
        other.oddity() <= self.oddity()
            && other.distance() == self.distance()
            && differing.all(|(key, value)| {
                let is_version = text_of(value).contains(|letter: char| letter.is_ascii_digit());
                names(key, "shard partition group") || !(is_version || names(key, VARIANT_KEYS))
            })
    }

    /// Its plain values, as GitHub puts them after a job's name.
    pub fn label(&self) -> String {
        let values = self
            .0
            .values()
            .filter(|value| value.is_string() || value.is_number());
        let known: Vec<_> = values
            .map(text_of)
            .filter(|text| !text.is_empty() && !is_unknown(text))
            .collect();
        known.join(", ")
    }
}

/// It is 0 for a key that names no toolchain. Without a usual version, the newest is the closest.
fn distance(key: &str, version: &str) -> u64 {
    let usual = if names(key, PYTHON_KEYS) {
        ordinal(PYTHON_VERSION)
    } else if names(key, NODE_KEYS) {
        ordinal(NODE_VERSION)
    } else if names(key, OTHER_TOOLCHAIN_KEYS) || key == "version" {
        Some(FAR / 2)
    } else {
        return 0;
    };
    match (ordinal(version), usual) {
        _ if is_listed("stable lts/*", version) || is_unknown(version) => 0,
        (Some(version), Some(usual)) => version.abs_diff(usual),
        _ => FAR,
    }
}

/// A number that orders versions such as `3.12` and `22.x`. `None` for a name such as `pypy3.10` or `3.14t`.
fn ordinal(version: &str) -> Option<u64> {
    let mut parts = version
        .trim_start_matches(['v', '^', '~'])
        .trim_end_matches(".x")
        .split('.');
    let major: u16 = parts.next()?.parse().ok()?;
    let minor: u16 = parts.next().unwrap_or("0").parse().ok()?;
    parts
        .all(|patch| patch.parse::<u16>().is_ok())
        .then_some(u64::from(major) * 1000 + u64::from(minor))
}
