//! Builds trees that no commit has, such as the base with the change's tests.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use super::git::Git;
use crate::change::Blob;
use crate::ids::TreeId;

/// A path with its new content, or `None` to remove it.
pub type Edit = (String, Option<Blob>);

/// A throwaway index of a git directory.
pub(super) struct Index {
    directory: PathBuf,
    folder: TempDir,
}

impl Index {
    /// An index that holds `tree`.
    pub(super) async fn of(directory: &Path, tree: &TreeId) -> Result<Self> {
        let index = Self {
            directory: directory.to_owned(),
            folder: tempfile::tempdir_in(directory)?,
        };
        index.git(&["read-tree", &tree.0]).run().await?;
        Ok(index)
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::own(&self.directory, arguments).env("GIT_INDEX_FILE", self.folder.path().join("index"))
    }

    async fn write_tree(self) -> Result<TreeId> {
        Ok(TreeId(self.git(&["write-tree"]).text().await?))
    }
}

/// `tree` with `patch` applied.
pub(super) async fn apply(directory: &Path, tree: &TreeId, patch: &[u8]) -> Result<TreeId> {
    let index = Index::of(directory, tree).await?;
    let apply = index.git(&["apply", "--cached", "--allow-empty"]);
    apply.input(patch).run().await?;
    index.write_tree().await
}

/// `tree` with each path of `edits` replaced or removed.
pub(super) async fn splice(
    directory: &Path,
    tree: &TreeId,
    edits: &[(impl AsRef<[u8]>, Option<Blob>)],
) -> Result<TreeId> {
    if edits.is_empty() {
        return Ok(tree.clone());
    }
    let mut edits: Vec<_> = edits.iter().collect();
    // Removals go first, since a new file may take a removed folder's name.
    edits.sort_by_key(|(_, blob)| blob.is_some());
    let mut entries = Vec::new();
    for (path, blob) in edits {
        let entry = match blob {
            Some(Blob { mode, id }) => format!("{mode} {id}\t"),
            None => format!("0 {}\t", "0".repeat(tree.0.len())),
        };
        entries.extend([entry.as_bytes(), path.as_ref(), b"\0"].concat());
    }
    let index = Index::of(directory, tree).await?;
    let update = index.git(&["update-index", "-z", "--index-info"]);
    update.input(entries).run().await?;
    index.write_tree().await
}
