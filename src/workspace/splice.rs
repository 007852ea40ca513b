//! Builds trees that no commit has, such as the base with the change's tests.

use anyhow::Result;

use super::Repository;
use crate::change::Blob;
use crate::ids::TreeId;

const FILE_MODE: &str = "100644";

/// A path with its new content, or `None` to remove it.
pub type Edit = (String, Option<Blob>);

impl Repository {
    pub async fn store(&self, content: impl AsRef<[u8]>) -> Result<Blob> {
        let id = self
            .git(&["hash-object", "-w", "--no-filters", "--stdin"])
            .input(content.as_ref())
            .text()
            .await?;
        Ok(Blob {
            mode: FILE_MODE.into(),
            id,
        })
    }

    /// `tree` with a patch applied.
    pub async fn apply(&self, tree: &TreeId, patch: &str) -> Result<TreeId> {
        let git = |arguments: &[&str]| {
            self.git(arguments)
                .env("GIT_INDEX_FILE", self.directory.join("apply-index"))
        };
        git(&["read-tree", &tree.0]).run().await?;
        git(&["apply", "--cached", "--allow-empty"])
            .input(patch)
            .run()
            .await?;
        Ok(TreeId(git(&["write-tree"]).text().await?))
    }

    /// The edit that makes `path` a plain file with this text.
    pub async fn edit(&self, path: &str, text: &str) -> Result<Edit> {
        Ok((path.into(), Some(self.store(text).await?)))
    }

    pub async fn splice(&self, tree: &TreeId, edits: &[Edit]) -> Result<TreeId> {
        if edits.is_empty() {
            return Ok(tree.clone());
        }
        let entry = |(path, blob): &Edit| match blob {
            Some(Blob { mode, id }) => format!("{mode} {id}\t{path}\0"),
            None => format!("0 {}\t{path}\0", "0".repeat(tree.0.len())),
        };
        // Removals first, since a new file may take a removed folder's name.
        let (removed, written): (Vec<_>, Vec<_>) =
            edits.iter().partition(|(_, blob)| blob.is_none());
        let entries: String = removed.into_iter().chain(written).map(entry).collect();
        let git = |arguments| {
            self.git(arguments)
                .env("GIT_INDEX_FILE", self.directory.join("splice-index"))
        };
        let read = ["read-tree", &tree.0];
        git(&read[..]).run().await?;
        git(&["update-index", "-z", "--index-info"])
            .input(entries)
            .run()
            .await?;
        Ok(TreeId(git(&["write-tree"]).text().await?))
    }
}
