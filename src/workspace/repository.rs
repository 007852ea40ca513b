//! Galley's own git directory. It borrows the objects of the user's repository and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tracing::warn;

use super::blobs::{self, Chunk};
use super::diff::{self, DiffLine, View};
use super::filters::{self, Unfiltered};
use super::git::Git;
use super::redacted::{self, RedactedTrees};
use super::scan::{self, SecretInFile};
use super::splice::{self, Edit};
use super::{entries, lfs};
use crate::change::{Blob, Change};
use crate::contract::{Files, Standards};
use crate::evidence::Evidence;
use crate::ids::{CommitId, Revision, TreeId};
use crate::input::MAX_FILE_BYTES;
use crate::secrets::Secrets;
use crate::text::clip;

/// `unpackLimit` keeps fetched objects in packs, which tells them from those that Galley stored itself.
pub(super) const CONFIG: &str = "\
[core]
repositoryformatversion = 0
bare = false
quotePath = false
excludesFile = /dev/null
attributesFile = /dev/null
[advice]
pushUpdateRejected = false
[fetch]
unpackLimit = 1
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
const FILE_MODE: &str = "100644";

/// The trees, commits and files of a run.
#[derive(Clone)]
pub struct Repository {
    pub(super) directory: PathBuf,
    pub(super) lfs: lfs::Source,
}

impl Repository {
    /// Makes the git directory `directory`, on top of the objects of the git directory `source`.
    pub(super) fn create(directory: PathBuf, source: &Path) -> Result<Self> {
        lay_out(&directory, source, "ref: refs/heads/galley")?;
        let untracked = fs::read_to_string(source.join("info/attributes")).unwrap_or_default();
        let attributes = filters::filter_lines(&untracked) + ATTRIBUTES;
        fs::write(directory.join("info/attributes"), attributes)?;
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

    /// Reads the standards of `tree`. The variables that they pass to jobs are redacted from here on.
    pub async fn standards(&self, tree: &TreeId) -> Result<Standards> {
        let standards = Standards::read(&self.standards_files(tree).await?)?;
        Secrets::default().learn_passed(&standards.environment.pass_env);
        Ok(standards)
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
        let names: Vec<_> = paths.iter().map(|path| format!("{tree}:{path}")).collect();
        let mut files = BTreeMap::new();
        let mut content = Vec::new();
        blobs::read_each(&self.directory, &names, |index, chunk| match chunk {
            Chunk::Bytes(bytes) => {
                let room = limit - content.len();
                content.extend_from_slice(&bytes[..bytes.len().min(room)]);
            }
            Chunk::End => {
                let text = String::from_utf8_lossy(&content).into_owned();
                files.insert(paths[index].to_owned(), text);
                content.clear();
            }
        })
        .await?;
        Ok(files)
    }

    /// The files that differ. A rename is a deletion and an addition, so that both paths are judged.
    pub async fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let entries = entries::between(&self.directory, from, to).await?;
        Ok(entries
            .into_iter()
            .map(entries::Entry::into_change)
            .collect())
    }

    /// Hands `each` the lines of the diff, for measuring. What is shown or kept comes from [`Self::bounded_diff`] or
    /// [`Self::write_patch`], which redact.
    pub async fn diff(
        &self,
        from: &TreeId,
        to: &TreeId,
        view: View,
        each: impl FnMut(DiffLine),
    ) -> Result<()> {
        diff::lines(&self.directory, from, to, view, each).await
    }

    /// The redacted diff in about `budget` bytes, for an agent to read.
    pub async fn bounded_diff(&self, from: &TreeId, to: &TreeId, budget: usize) -> Result<String> {
        let trees = RedactedTrees::of(&self.directory, from, to, &Secrets::default()).await?;
        let diff = diff::bounded(&self.directory, &trees.from, &trees.to, budget).await?;
        Ok(diff + &clip(&trees.notes, budget / 10))
    }

    /// Writes or replaces the evidence's `diff.patch`, redacted. Like all evidence, it is best effort.
    pub async fn write_patch(&self, from: &TreeId, to: &TreeId, evidence: &Evidence) {
        if let Err(error) = redacted::write_patch(&self.directory, from, to, evidence).await {
            warn!("The evidence lacks this attempt's patch: {error:#}");
        }
    }

    /// Hands `on_secret` each secret in `files`, binary or not, and in the content behind pointers of Git LFS.
    pub async fn find_secrets(
        &self,
        files: &[&Blob],
        secrets: &Secrets,
        on_secret: impl FnMut(SecretInFile),
    ) -> Result<()> {
        scan::with_large_files(&self.directory, files, secrets, on_secret).await
    }

    /// The changed files that `to` holds as they were written, although a git filter should have had them first.
    pub async fn unfiltered(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Unfiltered>> {
        let entries = entries::between(&self.directory, from, to).await?;
        let files = filters::unfiltered(&self.directory, [from, to], &entries).await?;
        Ok(files.into_values().collect())
    }

    /// Stores `content` as a plain file.
    pub async fn store(&self, content: impl AsRef<[u8]>) -> Result<Blob> {
        Ok(Blob {
            mode: FILE_MODE.into(),
            id: blobs::store(&self.directory, content.as_ref()).await?,
        })
    }

    /// The edit that makes `path` a plain file with this text.
    pub async fn edit(&self, path: &str, text: &str) -> Result<Edit> {
        Ok((path.into(), Some(self.store(text).await?)))
    }

    /// `tree` with `edits` made.
    pub async fn splice(&self, tree: &TreeId, edits: &[Edit]) -> Result<TreeId> {
        splice::splice(&self.directory, tree, edits).await
    }

    /// `tree` with `patch` applied.
    pub async fn apply(&self, tree: &TreeId, patch: &str) -> Result<TreeId> {
        splice::apply(&self.directory, tree, patch.as_bytes()).await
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
