//! Galley's own git directory. It borrows the objects of the user's repository and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Git, lfs};
use crate::contract::{Files, Standards};
use crate::ids::{CommitId, Revision, TreeId};
use crate::input::MAX_FILE_BYTES;

pub(super) const CONFIG: &str = "\
[core]
repositoryformatversion = 0
bare = false
quotePath = false
excludesFile = /dev/null
attributesFile = /dev/null
[advice]
pushUpdateRejected = false
[gc]
auto = 0
[maintenance]
auto = false
[http]
lowSpeedLimit = 1
lowSpeedTime = 60
[diff]
ignoreSubmodules = dirty
";
/// Outranks any `.gitattributes`, so that a change cannot hide a file from the diff.
const ATTRIBUTES: &str = "* !diff\n";

#[derive(Clone)]
pub struct Repository {
    pub(super) directory: PathBuf,
    pub(super) lfs: lfs::Source,
}

impl Repository {
    /// Makes the git directory `directory`, on top of the objects of the git directory `source`.
    pub(super) fn create(directory: PathBuf, source: &Path) -> Result<Self> {
        lay_out(&directory, source, "ref: refs/heads/galley")?;
        fs::write(directory.join("info/attributes"), ATTRIBUTES)?;
        Ok(Self {
            directory,
            lfs: lfs::Source::default(),
        })
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::own(&self.directory, arguments)
    }

    pub async fn revision(&self, commit: &CommitId) -> Result<Revision> {
        let tree = self
            .git(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
            .text()
            .await?;
        Ok(Revision {
            commit: commit.clone(),
            tree: TreeId(tree),
        })
    }

    pub async fn paths(&self, tree: &TreeId) -> Result<BTreeSet<String>> {
        let mut paths = Vec::new();
        let listing = self.git(&["ls-tree", "-r", "-z", "--name-only", &tree.0]);
        listing
            .records(0, |path| {
                paths.push(String::from_utf8_lossy(path).into_owned())
            })
            .await?;
        Ok(paths.into_iter().collect())
    }

    pub async fn standards(&self, tree: &TreeId) -> Result<Standards> {
        Ok(Standards::read(&self.standards_files(tree).await?)?)
    }

    /// The files of `tree` that the repository's standards are read from.
    pub async fn standards_files(&self, tree: &TreeId) -> Result<Files> {
        let paths = self.paths(tree).await?;
        let wanted = paths
            .iter()
            .map(String::as_str)
            .filter(|path| Standards::reads(path));
        Ok(Files {
            text: self.read(tree, wanted, MAX_FILE_BYTES + 1).await?,
            paths,
        })
    }

    /// The first `limit` bytes of each of `paths` that is a file in `tree`, following links inside the tree.
    pub async fn read<'a>(
        &self,
        tree: &TreeId,
        paths: impl Iterator<Item = &'a str>,
        limit: usize,
    ) -> Result<BTreeMap<String, String>> {
        let paths: Vec<_> = paths.filter(|path| !path.contains('\n')).collect();
        let request: String = paths
            .iter()
            .map(|path| format!("{tree}:{path}\n"))
            .collect();
        let (mut names, mut files) = (paths.into_iter(), BTreeMap::new());
        let mut reading: Option<(Option<&str>, usize, Vec<u8>)> = None;
        // Each answer is a header that ends in a size, then that many bytes and a line end.
        let each = |line: &[u8]| match &mut reading {
            None => {
                let (name, header) = (names.next(), String::from_utf8_lossy(line));
                let size = header
                    .rsplit(' ')
                    .next()
                    .and_then(|size| size.parse::<usize>().ok());
                reading = size.map(|size| {
                    (
                        name.filter(|_| header.contains(" blob ")),
                        size + 1,
                        Vec::new(),
                    )
                });
            }
            Some((name, left, content)) => {
                *left = left.saturating_sub(line.len() + 1);
                let end: &[u8] = if *left > 0 { b"\n" } else { b"" };
                content.extend(line.iter().chain(end).take(limit - content.len()));
                if *left == 0 {
                    files.extend(name.map(|name| {
                        (
                            name.to_owned(),
                            String::from_utf8_lossy(content).into_owned(),
                        )
                    }));
                    reading = None;
                }
            }
        };
        self.git(&["cat-file", "--batch", "--follow-symlinks"])
            .input(request)
            .records(b'\n', each)
            .await?;
        Ok(files)
    }
}

/// Writes a git directory that borrows the objects of the git directory `source`.
pub(super) fn lay_out(directory: &Path, source: &Path, head: &str) -> Result<()> {
    for folder in ["objects/info", "refs", "info", "hooks"] {
        fs::create_dir_all(directory.join(folder))
            .with_context(|| format!("cannot make {}", directory.display()))?;
    }
    fs::write(directory.join("HEAD"), format!("{head}\n"))?;
    fs::write(directory.join("config"), CONFIG)?;
    fs::write(
        directory.join("objects/info/alternates"),
        source.join("objects").as_os_str().as_encoded_bytes(),
    )?;
    if source.join("shallow").exists() {
        fs::copy(source.join("shallow"), directory.join("shallow"))?;
    }
    Ok(())
}
