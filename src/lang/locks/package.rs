//! One pinned package, in the terms that all lock files share.

use std::collections::BTreeSet;

use crate::text::compiled;

pub struct Package {
    pub name: String,
    pub version: String,
    /// Where it is fetched from. It is empty for the package manager's default.
    pub sources: BTreeSet<String>,
    pub checksums: BTreeSet<String>,
}

impl Package {
    /// The package whose whole entry reads `entry`, and which is fetched from `addresses`.
    pub fn new(name: &str, version: &str, addresses: &[&str], entry: &str) -> Self {
        let checksum = compiled!(r"(?:sha[0-9]+[-:]|h1:)[A-Za-z0-9+/=]+|[0-9a-f]{40,}");
        let checksums = checksum.find_iter(entry);
        Self {
            name: name.to_owned(),
            version: version.to_owned(),
            sources: addresses
                .iter()
                .map(|address| source_of(name, address).to_owned())
                .collect(),
            checksums: checksums.map(|found| found.as_str().to_owned()).collect(),
        }
    }
}

/// The registry that `address` lies in, if it is where a registry keeps the package `name`. Any other address is a
/// source by itself, so another package's archive stands out.
fn source_of<'a>(name: &str, address: &'a str) -> &'a str {
    if let Some((registry, _)) = address.split_once(&format!("/{name}/-/")) {
        return registry;
    }
    let Some((registry, path)) = address.split_once("/packages/") else {
        return address;
    };
    let file = path.rsplit('/').next().unwrap_or_default();
    let own_start = format!("{}-", normalised(name));
    let rest = normalised(file).strip_prefix(&own_start).map(str::to_owned);
    if rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit())) {
        registry
    } else {
        address
    }
}

/// Python's packages spell their names in several ways.
fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// The URLs in `text`.
pub fn urls(text: &str) -> Vec<&str> {
    let url = compiled!(r#"[a-z][a-z+]*://[^ \t\r\n"',}]+"#);
    url.find_iter(text).map(|found| found.as_str()).collect()
}
