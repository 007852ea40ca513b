//! Finds the packages that a change adds to the project's manifests. They fail nothing, but bring in code that no
//! diff shows.

use anyhow::Result;

use super::change::{ChangeAnalysis, ChangedFile};
use crate::lang::{MAX_SOURCE_BYTES, declares_dependencies, dependencies_in};
use crate::task::{Names, NewDependencies};
use crate::workspace::Repository;

/// The most manifests that are read.
const MAX_MANIFESTS: usize = 100;

pub async fn added(
    repository: &Repository,
    change: &ChangeAnalysis,
) -> Result<Vec<NewDependencies>> {
    let changed = change.files.iter().map(ChangedFile::path);
    let manifests = changed.filter(|path| declares_dependencies(path));
    let paths: Vec<_> = manifests.take(MAX_MANIFESTS).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let (old, new) = tokio::try_join!(
        repository.read(&change.base, paths.iter().copied(), MAX_SOURCE_BYTES),
        repository.read(&change.tree, paths.iter().copied(), MAX_SOURCE_BYTES)
    )?;
    let mut added = Vec::new();
    for (manifest, text) in new {
        let before = dependencies_in(&manifest, old.get(&manifest).map_or("", String::as_str));
        let after = dependencies_in(&manifest, &text);
        let names = Names::among(after.difference(&before));
        if names.total > 0 {
            added.push(NewDependencies { manifest, names });
        }
    }
    Ok(added)
}
