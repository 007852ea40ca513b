//! Finds the files that the repository puts under a git filter, such as git-crypt's.
//!
//! Galley runs no filter but that of Git LFS, so it would store such a file as the agent wrote it: in clear.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::Result;

use super::directory::GitDirectory;
use super::entries::Entry;
use super::files;
use super::splice::Index;
use crate::ids::TreeId;

/// A file that was stored without the filter that it is meant to pass through.
pub struct Unfiltered {
    pub path: String,
    pub filter: String,
}

/// The lines of an attributes file that name a filter, with nothing but that filter.
pub(super) fn filter_lines(attributes: &str) -> String {
    let mut lines = String::new();
    for line in attributes.lines() {
        let mut words = line.split_whitespace();
        let pattern = words.next().filter(|word| !word.starts_with('#'));
        let filter = words.rfind(|word| word.starts_with("filter=") && *word != "filter=lfs");
        if let Some((pattern, filter)) = pattern.zip(filter) {
            lines += &format!("{pattern} {filter}\n");
        }
    }
    lines
}

/// The `entries` whose new content skipped its filter, by their index. The attributes of both `trees` count, so that
/// a change cannot lift the filter from its own files.
pub(super) async fn unfiltered(
    directory: &GitDirectory,
    trees: [&TreeId; 2],
    entries: &[Entry],
) -> Result<BTreeMap<usize, Unfiltered>> {
    let old_ids: HashSet<_> = entries
        .iter()
        .flat_map(|entry| &entry.before)
        .map(|blob| &blob.id)
        .collect();
    let mut suspects = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        if let Some(blob) = &entry.after
            && entry.bytes_after > 0
            && !old_ids.contains(&blob.id)
            && was_stored_by_galley(directory, &blob.id)
        {
            suspects.push((index, entry));
        }
    }
    let mut found = BTreeMap::new();
    if suspects.is_empty() || !names_a_filter(directory, trees).await? {
        return Ok(found);
    }
    let paths: Vec<_> = suspects.iter().map(|(_, entry)| &entry.path[..]).collect();
    for tree in trees {
        let filters = filters_of(directory, tree, &paths).await?;
        for ((index, entry), filter) in suspects.iter().zip(filters) {
            if let Some(filter) = filter {
                let path = entry.name();
                found.insert(*index, Unfiltered { path, filter });
            }
        }
    }
    Ok(found)
}

/// What a person committed has passed through their filter, and is borrowed or fetched in a pack. Only what Galley
/// read from the working files is a loose object of its own.
fn was_stored_by_galley(directory: &GitDirectory, id: &str) -> bool {
    let (folder, file) = id.split_at(2);
    directory.join("objects").join(folder).join(file).exists()
}

/// A quick look that spares most repositories the reading of two whole trees into an index.
async fn names_a_filter(directory: &GitDirectory, trees: [&TreeId; 2]) -> Result<bool> {
    let mut attributes = fs::read_to_string(directory.join("info/attributes"))?;
    for tree in trees {
        attributes += &files::attributes(directory, tree).await?;
    }
    Ok(!filter_lines(&attributes).is_empty())
}

/// The filter that `tree` gives each of `paths`, unless it is that of Git LFS.
async fn filters_of(
    directory: &GitDirectory,
    tree: &TreeId,
    paths: &[&[u8]],
) -> Result<Vec<Option<String>>> {
    let index = Index::of(directory, tree).await?;
    let fields = index
        .git(&["check-attr", "--cached", "-z", "--stdin", "filter"])
        .input(paths.join(&0))
        .fields()
        .await?;
    let mut filters = Vec::new();
    for [_path, _attribute, value] in fields.as_chunks().0 {
        let value = String::from_utf8_lossy(value);
        let is_filter = !matches!(&*value, "unspecified" | "unset" | "set" | "lfs" | "");
        filters.push(is_filter.then(|| value.into_owned()));
    }
    Ok(filters)
}
