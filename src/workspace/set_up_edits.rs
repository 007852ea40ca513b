//! Keeps what set-up did to tracked files out of an agent's change.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::repository::Repository;
use super::splice::Edit;
use super::work_tree::WorkTree;
use crate::change::path_text;
use crate::ids::TreeId;

/// Set-up's edits to the tree that is checked out.
pub struct SetUpEdits {
    pub edits: Vec<Edit>,
    /// The tree without them, and with them.
    pub plain: TreeId,
    pub edited: TreeId,
}

impl SetUpEdits {
    /// Whether set-up changed the file at `path`, and nobody has since `time`.
    pub fn is_as_left(&self, path: &Path, work_tree: &WorkTree, time: SystemTime) -> bool {
        let name = text_of(path);
        let Some((_, content)) = self.edits.iter().find(|(edited, _)| *edited == name) else {
            return false;
        };
        content.is_some() == work_tree.is_real_file(path)
            && !work_tree.was_written_since(path, time)
    }

    /// `work`, which an agent made of the edited tree, as if it had been made of the plain one.
    ///
    /// A file stays as the agent left it if both changed the same lines, or if the agent has itself written and
    /// `staged` what set-up would.
    pub async fn take_out_of(
        &self,
        work: &TreeId,
        staged: &HashSet<PathBuf>,
        repository: &Repository,
    ) -> Result<TreeId> {
        let staged: HashSet<_> = staged.iter().map(|path| text_of(path)).collect();
        let merge = repository.merge(&self.edited, &self.plain, work).await?;
        let mut as_left = Vec::new();
        for change in repository.changes(&merge.tree, work).await? {
            let edit = (change.path, change.after);
            let is_meant = staged.contains(&edit.0) && self.edits.contains(&edit);
            if is_meant || merge.conflicts.contains(&edit.0) {
                as_left.push(edit);
            }
        }
        repository.splice(&merge.tree, &as_left).await
    }
}

fn text_of(path: &Path) -> String {
    path_text(path.as_os_str().as_bytes())
}
