//! Reads the packages of each kind of lock file.

use regex::Regex;
use serde_json::Value;

use super::package::{Package, urls};
use crate::lang::words::split_path;
use crate::text::compiled;

/// The keys of an entry that say where its package comes from.
const SOURCE_KEYS: [&str; 9] = [
    "resolved", "source", "dist", "sdist", "wheels", "git", "index", "path", "file",
];
/// Below those, the keys that say something else.
const DETAIL_KEYS: [&str; 9] = [
    "hash",
    "hashes",
    "name",
    "reference",
    "resolved_reference",
    "shasum",
    "type",
    "upload-time",
    "upload_time",
];

type Reader = fn(&str) -> Option<Vec<Package>>;

fn reader_of(path: &str) -> Option<Reader> {
    Some(match split_path(path).1 {
        "Cargo.lock" | "uv.lock" | "poetry.lock" | "pdm.lock" | "pylock.toml" => toml_list,
        "package-lock.json" | "npm-shrinkwrap.json" => npm,
        "composer.lock" => composer,
        "Pipfile.lock" => pipenv,
        "yarn.lock" => yarn,
        "pnpm-lock.yaml" => pnpm,
        "bun.lock" => bun,
        "go.sum" | "go.work.sum" => go,
        "Gemfile.lock" => bundler,
        "gradle.lockfile" => gradle,
        _ => return None,
    })
}

/// Whether `path` is a lock file that Galley can read.
pub fn is_lock_file(path: &str) -> bool {
    reader_of(path).is_some()
}

/// The packages that the lock file `path` pins. `None` if `text` is not in its format.
pub fn packages(path: &str, text: &str) -> Option<Vec<Package>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if text.trim().is_empty() {
        return Some(Vec::new());
    }
    reader_of(path)?(&text).filter(|packages| !packages.is_empty())
}

fn toml_list(text: &str) -> Option<Vec<Package>> {
    let lock = serde_json::to_value(toml::from_str::<toml::Table>(text).ok()?).ok()?;
    listed_under(&lock, &["package", "packages"])
}

fn composer(text: &str) -> Option<Vec<Package>> {
    let lock = serde_json::from_str(text).ok()?;
    listed_under(&lock, &["packages", "packages-dev"])
}

/// The packages in the lists at `keys`, whose entries have a `name`.
fn listed_under(lock: &Value, keys: &[&str]) -> Option<Vec<Package>> {
    let entries = keys.iter().filter_map(|key| lock[key].as_array()).flatten();
    entries
        .map(|entry| Some(from_entry(entry["name"].as_str()?, entry)))
        .collect()
}

fn pipenv(text: &str) -> Option<Vec<Package>> {
    let lock: Value = serde_json::from_str(text).ok()?;
    let groups = lock.as_object()?.iter().filter(|(key, _)| *key != "_meta");
    let entries = groups.filter_map(|(_, group)| group.as_object()).flatten();
    Some(
        entries
            .map(|(name, entry)| from_entry(name, entry))
            .collect(),
    )
}

fn npm(text: &str) -> Option<Vec<Package>> {
    let lock: Value = serde_json::from_str(text).ok()?;
    let mut packages = Vec::new();
    if let Some(entries) = lock["packages"].as_object() {
        for (folder, entry) in entries {
            let name = folder.rsplit("node_modules/").next().unwrap_or(folder);
            packages.push(from_entry(if name.is_empty() { "." } else { name }, entry));
        }
        return Some(packages);
    }
    // The first version of the format nests its entries.
    let mut parents = vec![&lock];
    while let Some(parent) = parents.pop() {
        for (name, entry) in parent["dependencies"].as_object().into_iter().flatten() {
            packages.push(from_entry(name, entry));
            parents.push(entry);
        }
    }
    Some(packages)
}

fn from_entry(name: &str, entry: &Value) -> Package {
    let mut addresses = Vec::new();
    let mut pending: Vec<_> = SOURCE_KEYS.iter().map(|key| &entry[key]).collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(address) => addresses.push(address.as_str()),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                let fields = fields.iter();
                let fields = fields.filter(|(key, _)| !DETAIL_KEYS.contains(&key.as_str()));
                pending.extend(fields.map(|(_, value)| value));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    let version = entry["version"].as_str().unwrap_or_default();
    let version = version.trim_start_matches("==");
    Package::new(name, version, &addresses, &entry.to_string())
}

fn yarn(text: &str) -> Option<Vec<Package>> {
    // Since Yarn 2, `resolution` names what is really installed.
    let entry = compiled!(
        r#"(?m)^"?(?<name>@?[^@ \n"\#]+)@.*:\n +version:? "?(?<version>[^"\n]+)"?(?:\n +resolution: "(?<from>[^"\n]+)")?(?:\n .*)*"#
    );
    Some(by_pattern(entry, text))
}

fn pnpm(text: &str) -> Option<Vec<Package>> {
    let entry = compiled!(
        r#"(?m)^  ['"]?/?(?<name>(?:@[^/\n]+/)?[^@/ \n]+)[@/](?<version>[^('"\n]+).*:\n    resolution:.*"#
    );
    Some(by_pattern(entry, text))
}

fn bun(text: &str) -> Option<Vec<Package>> {
    let entry = compiled!(r#"(?m)^    "[^"\n]+": \["(?<name>@?[^@"\n]+)@(?<version>[^"\n]+)".*"#);
    Some(by_pattern(entry, text))
}

fn go(text: &str) -> Option<Vec<Package>> {
    let entry = compiled!(r"(?m)^(?<name>[^ \n]+) (?<version>v[^ /\n]+).*");
    Some(by_pattern(entry, text))
}

fn gradle(text: &str) -> Option<Vec<Package>> {
    let entry = compiled!(r"(?m)^(?<name>[^:\#\n]+:[^:\n]+):(?<version>[^=\n]+)=");
    Some(by_pattern(entry, text))
}

/// Bundler names a source once, above the gems that come from it.
fn bundler(text: &str) -> Option<Vec<Package>> {
    let gem = compiled!(r"(?m)^    ([^ \n]+) \(([^)\n]+)\)$");
    let mut packages = Vec::new();
    for section in text.split("\n\n") {
        let lines = section.lines();
        let remotes: Vec<_> = lines
            .filter_map(|line| line.strip_prefix("  remote: "))
            .collect();
        for found in gem.captures_iter(section) {
            let heading = section.split("  specs:").next().unwrap_or_default();
            packages.push(Package::new(&found[1], &found[2], &remotes, heading));
        }
    }
    Some(packages)
}

/// A package for each match of `entry`, which has the groups `name` and `version`, and may have `from`.
fn by_pattern(entry: &Regex, text: &str) -> Vec<Package> {
    let mut packages = Vec::new();
    for found in entry.captures_iter(text) {
        let name = &found["name"];
        let version = &found["version"];
        let mut addresses = urls(&found[0]);
        let origin = found.name("from").map(|origin| origin.as_str());
        addresses.extend(origin.filter(|origin| *origin != format!("{name}@npm:{version}")));
        packages.push(Package::new(name, version, &addresses, &found[0]));
    }
    packages
}
