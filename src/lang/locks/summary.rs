//! Says in a few lines what a change does to a lock file.

use std::collections::{BTreeMap, BTreeSet};

use super::formats::packages;
use super::package::{Package, urls};
use crate::text::labelled_list;

/// A line for each kind of difference between two versions of the lock file `path`, the most suspect first. `None`
/// if one of them cannot be read.
pub fn summarise_lock(path: &str, old_text: &str, new_text: &str) -> Option<Vec<String>> {
    let old_packages = packages(path, old_text)?;
    let new_packages = packages(path, new_text)?;
    let old = Pins::of(&old_packages);
    let new = Pins::of(&new_packages);

    let mut added = Vec::new();
    let mut changed = Vec::new();
    for name in new.0.keys() {
        if !old.0.contains_key(name) {
            added.push(format!("{name} {}", new.versions(name)));
        } else if old.versions(name) != new.versions(name) {
            let versions = [old.versions(name), new.versions(name)];
            changed.push(format!("{name} {}", versions.join(" → ")));
        }
    }
    let removed = old.0.keys().filter(|name| !new.0.contains_key(*name));
    let removed = removed.map(|name| format!("{name} {}", old.versions(name)));
    let new_hosts = &hosts(new_text) - &hosts(old_text);

    let lists = [
        ("Sources that changed", changed_sources(&old, &new)),
        ("Same version, other checksum", repinned(&old, &new)),
        ("New hosts", new_hosts.into_iter().collect()),
        ("Added", added),
        ("Changed", changed),
        ("Removed", removed.collect()),
    ];
    let lists = lists.iter();
    let mut lines: Vec<_> = lists
        .filter_map(|(label, items)| labelled_list(label, items))
        .collect();
    if lines.is_empty() {
        lines.push("No package, version, source or checksum changed".into());
    }
    Some(lines)
}

/// A lock file's packages by name. One name may be pinned at several versions.
struct Pins<'a>(BTreeMap<&'a str, Vec<&'a Package>>);

impl<'a> Pins<'a> {
    fn of(packages: &'a [Package]) -> Self {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for package in packages {
            by_name.entry(&*package.name).or_default().push(package);
        }
        Self(by_name)
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &'a Package> {
        self.0.get(name).into_iter().flatten().copied()
    }

    fn all(&self) -> impl Iterator<Item = &'a Package> {
        self.0.values().flatten().copied()
    }

    fn versions(&self, name: &str) -> String {
        let versions: BTreeSet<_> = self.named(name).map(|pin| &*pin.version).collect();
        Vec::from_iter(versions).join(" and ")
    }

    fn checksums(&self, package: &Package) -> BTreeSet<&'a String> {
        let namesakes = self.named(&package.name);
        let pins = namesakes.filter(|pin| pin.version == package.version);
        pins.flat_map(|pin| &pin.checksums).collect()
    }
}

/// Each source that is new to a package, or for a new package to the whole file, with the packages that use it.
fn changed_sources(old: &Pins, new: &Pins) -> Vec<String> {
    let in_use: BTreeSet<_> = old.all().flat_map(|pin| &pin.sources).collect();
    let mut users: BTreeMap<&String, BTreeSet<&str>> = BTreeMap::new();
    for package in new.all() {
        for source in &package.sources {
            let is_known = if old.0.contains_key(&*package.name) {
                let mut pins = old.named(&package.name);
                pins.any(|pin| pin.sources.contains(source))
            } else {
                in_use.contains(source)
            };
            if !is_known {
                users.entry(source).or_default().insert(&package.name);
            }
        }
    }
    let mut lines = Vec::new();
    for (source, names) in users {
        lines.push(match Vec::from_iter(names)[..] {
            [name] => format!("{name} from {source}"),
            ref names => format!("{} packages from {source}", names.len()),
        });
    }
    lines
}

/// The packages that keep their version, but would now install other content.
fn repinned(old: &Pins, new: &Pins) -> Vec<String> {
    let mut found = BTreeSet::new();
    for package in new.all() {
        let before = old.checksums(package);
        if !before.is_empty() && before != new.checksums(package) {
            found.insert(format!("{} {}", package.name, package.version));
        }
    }
    found.into_iter().collect()
}

/// The hosts of all URLs, also of those outside any package's entry.
fn hosts(text: &str) -> BTreeSet<String> {
    let hosts = urls(text)
        .into_iter()
        .filter_map(|url| url.split('/').nth(2));
    hosts.map(str::to_owned).collect()
}
