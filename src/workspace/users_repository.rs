//! What a workspace takes from the user's own repository.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::Git;

/// Git follows a chain of borrowed objects this far.
const MAX_ALTERNATES_DEPTH: usize = 5;

/// The user's repository, which Galley only reads.
pub struct UsersRepository {
    pub git_directory: PathBuf,
    /// What jobs must not read: its work trees, whose files are not the run's, and settings that may hold a token.
    pub private_paths: Vec<PathBuf>,
    /// The refs that jobs see, as `packed-refs`. Tools take a version from `git describe`, for one.
    pub refs: String,
}

impl UsersRepository {
    /// The repository that `folder` lies in.
    pub async fn at(folder: &Path) -> Result<Self> {
        let listing = Git::at(folder, &["worktree", "list", "--porcelain"]);
        // Only its tags, since an eval on an old commit must not find the solution on a branch.
        let tags = packed_refs(folder, &["refs/tags"]);
        let (git_directory, listing, refs) =
            tokio::try_join!(Git::directory_of(folder), listing.text(), tags)?;
        let work_trees = listing
            .lines()
            .filter_map(|line| line.strip_prefix("worktree "));
        let mut private_paths: Vec<_> = work_trees.map(PathBuf::from).collect();
        private_paths.push(git_directory.join("config"));
        Ok(Self {
            git_directory,
            private_paths,
            refs,
        })
    }

    /// The branch that is checked out in it.
    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.git_directory.join("HEAD")).ok()?;
        Some(head.trim().strip_prefix("ref: refs/heads/")?.to_owned())
    }

    /// The folders with its objects: its own, those that it borrows, and those of Git LFS.
    pub fn object_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.git_directory.join("lfs/objects")];
        let mut level = vec![self.git_directory.join("objects")];
        for _ in 0..=MAX_ALTERNATES_DEPTH {
            let next = level.iter().flat_map(|folder| alternates(folder)).collect();
            folders.append(&mut level);
            level = next;
        }
        folders
    }
}

/// The refs in these `namespaces` of the repository at `folder`, as the text of a `packed-refs` file.
pub async fn packed_refs(folder: &Path, namespaces: &[&str]) -> Result<String> {
    let mut arguments = vec!["for-each-ref", "--format=%(objectname) %(refname)"];
    arguments.extend(namespaces);
    let lines = Git::at(folder, &arguments).text().await?;
    Ok(lines.lines().flat_map(|line| [line, "\n"]).collect())
}

fn alternates(objects: &Path) -> Vec<PathBuf> {
    let list = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    list.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| objects.join(line))
        .collect()
}
