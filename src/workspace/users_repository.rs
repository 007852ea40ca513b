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
    /// Its work trees, whose files are not the run's.
    pub work_trees: Vec<PathBuf>,
    /// Its tags as `packed-refs`, for tools that take a version from `git describe`.
    pub tags: String,
}

impl UsersRepository {
    /// The repository that `folder` lies in.
    pub async fn at(folder: &Path) -> Result<Self> {
        let listing = Git::at(folder, &["worktree", "list", "--porcelain"]);
        let (git_directory, listing, tags) =
            tokio::try_join!(Git::directory_of(folder), listing.text(), tags(folder))?;
        let work_trees = listing
            .lines()
            .filter_map(|line| line.strip_prefix("worktree "));
        Ok(Self {
            git_directory,
            work_trees: work_trees.map(PathBuf::from).collect(),
            tags,
        })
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

    /// What jobs must not read. Its settings may hold a token.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        let mut paths = self.work_trees.clone();
        paths.push(self.git_directory.join("config"));
        paths
    }
}

/// The tags of the repository at `folder`, as the text of a `packed-refs` file.
pub async fn tags(folder: &Path) -> Result<String> {
    let arguments = [
        "for-each-ref",
        "--format=%(objectname) %(refname)",
        "refs/tags",
    ];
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
