//! Lists, reads and searches the files of a tree or commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::blobs::{self, Chunk};
use super::directory::GitDirectory;
use super::git::Git;
use super::trees;
use crate::ids::{CommitId, TreeId};

/// Keeps a command line well within the system's limit.
const PATHS_IN_ONE_SEARCH: usize = 500;

pub(super) async fn paths(directory: &GitDirectory, tree: &TreeId) -> Result<BTreeSet<String>> {
    let mut paths = Vec::new();
    trees::walk(directory, tree, |path, _| {
        paths.push(String::from_utf8_lossy(path).into_owned());
    })
    .await?;
    Ok(paths.into_iter().collect())
}

/// The lines of all the `.gitattributes` files in `tree`.
pub(super) async fn attributes(directory: &GitDirectory, tree: &TreeId) -> Result<String> {
    let mut ids = Vec::new();
    trees::walk(directory, tree, |path, file| {
        if path == b".gitattributes" || path.ends_with(b"/.gitattributes") {
            ids.push(file.id);
        }
    })
    .await?;
    let mut lines = String::new();
    read_whole(directory, &ids, usize::MAX, |_, content| {
        lines += &String::from_utf8_lossy(content);
        lines.push('\n');
    })
    .await?;
    Ok(lines)
}

/// Whether the content of every file of `tree` is here.
pub(super) async fn is_complete(directory: &GitDirectory, tree: &TreeId) -> Result<bool> {
    let listing = [
        "rev-list",
        "--objects",
        "--quiet",
        "--missing=print",
        &tree.0,
    ];
    Ok(Git::own(directory, &listing).text().await?.is_empty())
}

/// The first `limit` bytes of each of `paths` that is a file in `tree`.
pub(super) async fn read<'a>(
    directory: &GitDirectory,
    tree: &TreeId,
    paths: impl Iterator<Item = &'a str>,
    limit: usize,
) -> Result<BTreeMap<String, String>> {
    let paths: Vec<_> = paths.filter(|path| !path.contains('\n')).collect();
    let names: Vec<_> = paths.iter().map(|path| format!("{tree}:{path}")).collect();
    let mut files = BTreeMap::new();
    read_whole(directory, &names, limit, |index, content| {
        let text = String::from_utf8_lossy(content).into_owned();
        files.insert(paths[index].to_owned(), text);
    })
    .await?;
    Ok(files)
}

/// Hands `each` the file `name` of each of `commits` in turn, or `None` where there is none.
pub(super) async fn read_in_each(
    directory: &GitDirectory,
    commits: &[&CommitId],
    name: &str,
    mut each: impl FnMut(Option<&[u8]>),
) -> Result<()> {
    let names: Vec<_> = commits
        .iter()
        .map(|commit| format!("{commit}:{name}"))
        .collect();
    let mut answered = 0;
    read_whole(directory, &names, usize::MAX, |index, content| {
        for _ in answered..index {
            each(None);
        }
        each(Some(content));
        answered = index + 1;
    })
    .await?;
    for _ in answered..commits.len() {
        each(None);
    }
    Ok(())
}

/// Hands `each` the index and the first `limit` bytes of those `names` that are blobs.
async fn read_whole(
    directory: &GitDirectory,
    names: &[String],
    limit: usize,
    mut each: impl FnMut(usize, &[u8]),
) -> Result<()> {
    let mut content = Vec::new();
    blobs::read_each(directory, names, |index, chunk| match chunk {
        Chunk::Bytes(bytes) => {
            let room = limit - content.len();
            content.extend_from_slice(&bytes[..bytes.len().min(room)]);
        }
        Chunk::End => {
            each(index, &content);
            content.clear();
        }
    })
    .await
}

/// How many lines match `pattern`, for each of `paths` that has any in `revision`.
pub(super) async fn count_lines(
    directory: &GitDirectory,
    revision: &str,
    pattern: &str,
    paths: &[&str],
) -> Result<BTreeMap<String, usize>> {
    let search = [
        "grep", "--count", "--text", "-z", "-E", pattern, revision, "--",
    ];
    let mut counts = BTreeMap::new();
    for paths in paths.chunks(PATHS_IN_ONE_SEARCH) {
        let git = Git::own(directory, &[&search, paths].concat());
        let listing = git.allowing(1).text().await? + "\n";
        // Each entry is "revision:path", a zero byte, the count and a line end. A path may hold a line end too.
        let mut rest = listing.as_str();
        while let Some((name, after_name)) = rest.split_once('\0') {
            let (count, after_count) = after_name
                .split_once('\n')
                .context("git grep printed no count")?;
            counts.insert(name[revision.len() + 1..].to_owned(), count.parse()?);
            rest = after_count;
        }
    }
    Ok(counts)
}
