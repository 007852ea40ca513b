//! Lists, reads and searches the files of a tree or commit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Context, Result};

use super::blobs::{self, Chunk};
use super::directory::GitDirectory;
use super::git::Git;
use super::{tracked_trees, trees};
use crate::change::{path_bytes, path_text};
use crate::ids::{CommitId, TreeId};

/// Keeps a command line well within the system's limit.
const PATHS_IN_ONE_SEARCH: usize = 500;

pub(super) async fn paths(directory: &GitDirectory, tree: &TreeId) -> Result<BTreeSet<String>> {
    let mut paths = Vec::new();
    let tracked = tracked_trees::read(directory, tree).await?;
    tracked.each_file(&mut Vec::new(), &mut |path| paths.push(path_text(path)));
    let submodules = tracked.submodules().iter();
    paths.extend(submodules.map(|path| path_text(path.as_os_str().as_bytes())));
    Ok(paths.into_iter().collect())
}

/// The lines of all the `.gitattributes` files in `tree`.
pub(super) async fn attributes(directory: &GitDirectory, tree: &TreeId) -> Result<String> {
    let tracked = tracked_trees::read(directory, tree).await?;
    let mut lines = String::new();
    read_whole(directory, tracked.attributes(), usize::MAX, |_, content| {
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
    let (paths, names): (Vec<_>, Vec<_>) = object_names(directory, tree, paths)
        .await?
        .into_iter()
        .unzip();
    let mut files = BTreeMap::new();
    read_whole(directory, &names, limit, |index, content| {
        let text = String::from_utf8_lossy(content).into_owned();
        files.insert(paths[index].to_owned(), text);
    })
    .await?;
    Ok(files)
}

/// Each of `paths` with a name by which git finds it in `tree`. Names are lines of text, so a file whose path is not
/// one goes by its id.
async fn object_names<'a>(
    directory: &GitDirectory,
    tree: &TreeId,
    paths: impl Iterator<Item = &'a str>,
) -> Result<Vec<(&'a str, String)>> {
    let mut names = Vec::new();
    let mut odd = HashMap::new();
    for path in paths {
        let bytes = path_bytes(path);
        if bytes == path.as_bytes() && !path.contains(['\n', '\r']) {
            names.push((path, format!("{tree}:{path}")));
        } else {
            odd.insert(bytes, path);
        }
    }
    if !odd.is_empty() {
        trees::walk(directory, tree, |path, file| {
            names.extend(odd.get(path).map(|path| (*path, file.id)));
        })
        .await?;
    }
    Ok(names)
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
        let paths = paths
            .iter()
            .map(|path| OsString::from_vec(path_bytes(path)));
        let git = Git::own(directory, &search).arguments(paths);
        // Each entry is "revision:path", a zero byte, the count and a line end. A path may hold a line end too.
        let fields = git.allowing(1).fields().await?;
        let mut name = fields.first().map_or(&[][..], Vec::as_slice);
        for field in fields.iter().skip(1) {
            let end = field.iter().position(|&byte| byte == b'\n');
            let (count, rest) = field.split_at(end.context("git grep printed no count")?);
            let path = path_text(&name[revision.len() + 1..]);
            counts.insert(path, str::from_utf8(count)?.parse()?);
            name = &rest[1..];
        }
    }
    Ok(counts)
}
