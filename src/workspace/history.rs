//! Makes commits, merges and bundles, without touching the working files.

use std::path::Path;

use anyhow::{Context, Result};

use super::directory::{GitDirectory, Service};
use super::git::{Author, Git};
use super::objects;
use crate::change::path_text;
use crate::host::now;
use crate::ids::{CommitId, TreeId};

/// The result of a merge.
pub struct Merge {
    /// It holds conflict markers in the files of `conflicts`.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
}

pub(super) async fn commit(
    directory: &Path,
    tree: &TreeId,
    parents: &[CommitId],
    author: &Author,
    message: &str,
) -> Result<CommitId> {
    let mut arguments = vec!["commit-tree", &tree.0];
    for parent in parents {
        arguments.extend(["-p", &parent.0]);
    }
    let id = Git::own(directory, &arguments)
        .input(message)
        .by(author)
        .text()
        .await?;
    Ok(CommitId(id))
}

/// Like [`commit`], for a commit of Galley's own that no branch will have. It starts no program.
pub(super) async fn scratch_commit(
    directory: &GitDirectory,
    tree: &TreeId,
    parents: &[CommitId],
    message: &str,
) -> Result<CommitId> {
    // `hash-object` checks only the form, and a state that points to nothing would fail much later.
    let mut names = vec![&tree.0];
    names.extend(parents.iter().map(|parent| &parent.0));
    for (name, header) in names.iter().zip(objects::headers(directory, &names).await?) {
        header.with_context(|| format!("git has no object {name}"))?;
    }
    let Author { name, email } = Author::galley();
    let signature = format!("{name} <{email}> {} +0000", now());
    let mut text = format!("tree {tree}\n");
    for parent in parents {
        text += &format!("parent {parent}\n");
    }
    text += &format!("author {signature}\ncommitter {signature}\n\n{message}\n");
    let id = objects::store(directory, Service::WriteCommits, text.as_bytes());
    Ok(CommitId(id.await?))
}

/// Merges what two trees each made of `origin`.
pub(super) async fn merge(
    directory: &GitDirectory,
    origin: &TreeId,
    ours: &TreeId,
    theirs: &TreeId,
) -> Result<Merge> {
    if origin == ours || origin == theirs {
        let changed = if origin == ours { theirs } else { ours };
        return Ok(Merge {
            tree: changed.clone(),
            conflicts: Vec::new(),
        });
    }
    // A shallow clone has no history to find `origin` in, so the three trees are given one of their own.
    let root = [scratch_commit(directory, origin, &[], "origin").await?];
    // The conflict markers are labelled with these names.
    for (name, tree) in [("ours", ours), ("theirs", theirs)] {
        let tip = scratch_commit(directory, tree, &root, name).await?;
        set_branch(directory, name, &tip).await?;
    }
    let arguments = [
        "merge-tree",
        "--write-tree",
        "--name-only",
        "--no-messages",
        "-z",
        "ours",
        "theirs",
    ];
    let fields = Git::own(directory, &arguments).allowing(1).fields().await?;
    let mut fields = fields.iter().map(|field| path_text(field));
    Ok(Merge {
        tree: TreeId(fields.next().context("git merge-tree printed no tree")?),
        conflicts: fields.collect(),
    })
}

/// Writes the commits from `base` to `tip` to a file that `git fetch FILE work` reads.
pub(super) async fn bundle(
    directory: &Path,
    base: &CommitId,
    tip: &CommitId,
    file: &Path,
) -> Result<()> {
    set_branch(directory, "work", tip).await?;
    let range = format!("{base}..work");
    Git::own(
        directory,
        &[
            "bundle",
            "create",
            "--quiet",
            &file.to_string_lossy(),
            &range,
        ],
    )
    .run()
    .await
}

async fn set_branch(directory: &Path, name: &str, tip: &CommitId) -> Result<()> {
    Git::own(
        directory,
        &["update-ref", &format!("refs/heads/{name}"), &tip.0],
    )
    .run()
    .await
}
