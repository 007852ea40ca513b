//! Builds trees that no commit has, such as the base with the change's tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use super::directory::GitDirectory;
use super::git::Git;
use super::trees::{self, FOLDER_MODE, Folder};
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

/// `tree` with each path of `edits` replaced or removed. Only the folders on the way to those are read.
///
/// A file takes the place of a folder with its name, and the reverse. A path that git would not store is passed over.
pub(super) async fn splice(
    directory: &GitDirectory,
    tree: &TreeId,
    edits: &[(impl AsRef<[u8]>, Option<Blob>)],
) -> Result<TreeId> {
    let edits: Vec<_> = edits
        .iter()
        .map(|(path, blob)| (path.as_ref(), blob.as_ref()))
        .filter(|(path, _)| is_storable(path))
        .collect();
    if edits.is_empty() {
        return Ok(tree.clone());
    }
    let mut top = trees::read(directory, &tree.0).await?;
    edit_folder(directory, &mut top, edits).await?;
    trees::write(directory, &top).await
}

/// Makes `edits`, whose paths are relative to `folder`.
async fn edit_folder(
    directory: &GitDirectory,
    folder: &mut Folder,
    edits: Vec<(&[u8], Option<&Blob>)>,
) -> Result<()> {
    let mut written = Folder::new();
    let mut further_down: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, blob) in edits {
        if let Some(slash) = path.iter().position(|&byte| byte == b'/') {
            let inner_edits = further_down.entry(&path[..slash]).or_default();
            inner_edits.push((&path[slash + 1..], blob));
        } else if let Some(blob) = blob {
            written.insert(path.to_owned(), blob.clone());
        } else if subfolder(folder, path).is_none() {
            folder.remove(path);
        }
    }
    for (name, edits) in further_down {
        let mut inner = Folder::new();
        if let Some(id) = subfolder(folder, name) {
            inner = trees::read(directory, id).await?;
            folder.remove(name);
        }
        Box::pin(edit_folder(directory, &mut inner, edits)).await?;
        // Git has no empty folders.
        if !inner.is_empty() {
            let entry = Blob {
                mode: FOLDER_MODE.into(),
                id: trees::write(directory, &inner).await?.0,
            };
            folder.insert(name.to_owned(), entry);
        }
    }
    folder.append(&mut written);
    Ok(())
}

/// The id of the tree of `name`, if that is a folder.
fn subfolder<'a>(folder: &'a Folder, name: &[u8]) -> Option<&'a str> {
    let entry = folder.get(name)?;
    (entry.mode == FOLDER_MODE).then_some(&entry.id)
}

fn is_storable(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/').all(|name| {
        !matches!(name, b"" | b"." | b"..")
            && !name.eq_ignore_ascii_case(b".git")
            && !name.contains(&0)
    })
}

#[cfg(test)]
mod tests {
    use super::super::directory::Service;
    use super::super::git::{Output, read_line};
    use super::super::layout::{Format, lay_out};
    use super::super::{blobs, files, objects};
    use super::*;

    const NAMES: [&str; 6] = ["a", "a.b", "a/b", "a/b/c", "a0/\n", "d/e/f"];

    async fn empty_repository() -> (TempDir, GitDirectory, TreeId) {
        let temp = tempfile::tempdir().unwrap();
        lay_out(temp.path(), temp.path(), "ref: refs/heads/main").unwrap();
        let directory = GitDirectory::new(temp.path().into(), Format::of(temp.path()));
        let tree = trees::write(&directory, &Folder::new()).await.unwrap();
        (temp, directory, tree)
    }

    async fn file(directory: &GitDirectory, text: &str) -> Option<Blob> {
        Some(Blob {
            mode: "100644".into(),
            id: blobs::store(directory, text.as_bytes()).await.unwrap(),
        })
    }

    #[tokio::test]
    async fn each_edit_gives_the_tree_that_gits_own_index_gives() {
        let (_temp, directory, mut tree) = empty_repository().await;
        let index = Index::of(&directory, &tree).await.unwrap();
        // The two strides meet each name with a removal, and with files and folders in its way.
        for step in 0..30 {
            let path = NAMES[(step * 5 + step / 6) % NAMES.len()];
            let blob = file(&directory, &step.to_string()).await;
            let blob = blob.filter(|_| step % 4 != 3);
            let entry = match &blob {
                Some(Blob { mode, id }) => format!("{mode} {id}\t{path}\0"),
                None => format!("0 {}\t{path}\0", "0".repeat(40)),
            };
            let update = index.git(&["update-index", "-z", "--index-info"]);
            update.input(entry).run().await.unwrap();
            tree = splice(&directory, &tree, &[(path, blob)]).await.unwrap();
            assert_eq!(tree.0, index.git(&["write-tree"]).text().await.unwrap());
        }
    }

    #[tokio::test]
    async fn no_edit_leads_out_of_the_tree_or_into_git() {
        let (_temp, directory, empty) = empty_repository().await;
        let blob = file(&directory, "text").await;
        let paths = ["../a", "/a", "a//b", "a/.GIT/config", "./a", "kept/a"];
        let edits = paths.map(|path| (path, blob.clone()));
        let tree = splice(&directory, &empty, &edits).await.unwrap();
        let stored = files::paths(&directory, &tree).await.unwrap();
        assert_eq!(Vec::from_iter(stored), ["kept/a"]);
    }

    #[tokio::test]
    async fn git_answers_again_after_a_failure_and_after_a_cancel() {
        let (_temp, directory, empty) = empty_repository().await;
        let missing = "1".repeat(40);
        let error = trees::read(&directory, &missing).await.unwrap_err();
        assert!(error.to_string().contains(&missing), "{error}");

        let id = file(&directory, "text").await.unwrap().id;
        let has_begun = tokio::sync::Notify::new();
        let read_half = async |output: &mut Output| {
            read_line(output).await?;
            has_begun.notify_one();
            std::future::pending::<Result<()>>().await
        };
        let request = objects::request("contents", &[id]);
        tokio::select! {
            () = has_begun.notified() => {}
            answer = directory.ask(Service::ReadObjects, &request, read_half) => answer.unwrap(),
        }
        assert!(trees::read(&directory, &empty.0).await.unwrap().is_empty());
    }
}
