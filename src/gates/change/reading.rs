//! Reads a change's files from git, within limits, and parses them on another thread.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::file::ChangedFile;
use crate::ids::TreeId;
use crate::lang::{MAX_SOURCE_BYTES, ParsedFile};
use crate::workspace::Repository;

/// Past this much code, files are marked as unread. A file that may hold inline tests is always parsed.
const MAX_PARSED_BYTES: u64 = 32 << 20;
/// Files are read and parsed in batches, which bounds the memory, and the wait after an interrupt.
const BATCH_BYTES: u64 = 2 << 20;
const BATCH_FILES: usize = 100;

/// Parses both sides of each of `files` that is code, source first.
pub async fn parse_files(
    repository: &Repository,
    base: &TreeId,
    tree: &TreeId,
    mut files: Vec<ChangedFile>,
) -> Result<Vec<ChangedFile>> {
    files.sort_by_cached_key(|file| (file.rank(), file.change.bytes));
    let mut parsed = Vec::new();
    let mut budget = MAX_PARSED_BYTES;
    let mut files = files.into_iter();
    while files.len() > 0 {
        let (mut batch, to_read) = next_batch(&mut files, &mut budget);
        let (mut old, mut new) = tokio::try_join!(
            read_sources(repository, base, &to_read),
            read_sources(repository, tree, &to_read)
        )?;
        let parsing = spawn_blocking(move || {
            for file in &mut batch {
                file.parse(old.remove(file.path()), new.remove(file.path()));
            }
            batch
        });
        parsed.extend(parsing.await?);
    }
    parsed.sort_by(|one, other| one.path().cmp(other.path()));
    Ok(parsed)
}

/// The next files, and the paths of those among them whose text is needed.
fn next_batch(
    files: impl Iterator<Item = ChangedFile>,
    budget: &mut u64,
) -> (Vec<ChangedFile>, Vec<String>) {
    let mut batch = Vec::new();
    let mut to_read = Vec::new();
    let mut bytes = 0;
    for file in files {
        if file.inline_test_language().is_some() || (file.has_lines_to_parse() && *budget > 0) {
            to_read.push(file.path().to_owned());
            bytes += file.change.bytes;
            *budget = budget.saturating_sub(file.change.bytes);
        }
        batch.push(file);
        if bytes >= BATCH_BYTES || to_read.len() == BATCH_FILES {
            break;
        }
    }
    (batch, to_read)
}

/// Parses one text without holding up the async thread.
pub async fn parse(path: &str, text: String) -> Result<ParsedFile> {
    let path = path.to_owned();
    Ok(spawn_blocking(move || ParsedFile::new(&path, text)).await?)
}

/// A file's text. It is empty if the file is absent or too large.
pub async fn read_source(repository: &Repository, tree: &TreeId, path: &str) -> Result<String> {
    let mut texts = read_sources(repository, tree, &[path.to_owned()]).await?;
    Ok(texts.remove(path).unwrap_or_default())
}

/// The text of each of `paths` that is in `tree` and not too large.
async fn read_sources(
    repository: &Repository,
    tree: &TreeId,
    paths: &[String],
) -> Result<BTreeMap<String, String>> {
    if paths.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut texts = repository
        .read(tree, paths.iter().map(String::as_str), MAX_SOURCE_BYTES + 1)
        .await?;
    texts.retain(|_, text| text.len() <= MAX_SOURCE_BYTES);
    Ok(texts)
}
