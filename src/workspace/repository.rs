//! Galley's own git directory. It borrows the objects of the user's repository and nothing else.
//!
//! [`Repository`] is the way in for all that Galley does with trees and commits. The files beside this one hold the
//! longer operations.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tracing::warn;

use super::blobs;
use super::bounded_diff::{BoundedDiff, REVIEW_DIFF_BYTES};
use super::diff::{self, DiffLine, View};
use super::directory::GitDirectory;
use super::entries::{Comparer, Comparison, Entry};
use super::files;
use super::filters::{self, Unfiltered};
use super::git::{Author, Git};
use super::history::{self, Merge};
use super::layout::{Format, lay_out};
use super::lfs::{self, LargeFiles};
use super::objects;
use super::redacted::{self, RedactedTrees};
use super::remote::{Remote, SharedCommits, Transfer};
use super::scan::{self, SecretInFile};
use super::splice::{self, Edit};
use super::staged::StagedTree;
use super::trees;
use crate::change::{Blob, Change, path_bytes};
use crate::contract::{Files, MAX_IMPORT_DEPTH, Standards, unread_imports};
use crate::evidence::Evidence;
use crate::ids::{CommitId, Revision, TreeId};
use crate::input::MAX_FILE_BYTES;
use crate::secrets::Secrets;
use crate::text::clip;

/// Outranks any `.gitattributes`, so that a change cannot hide a file from the diff.
const ATTRIBUTES: &str = "* !diff\n";
const FILE_MODE: &str = "100644";

/// The trees, commits and files of a run.
#[derive(Clone)]
pub struct Repository {
    pub(super) directory: GitDirectory,
    /// The tree in the directory's own index.
    pub(super) staged: StagedTree,
    large_files: LargeFiles,
    comparer: Comparer,
    shared: SharedCommits,
}

impl Repository {
    /// Makes the git directory `directory`, on top of the objects of the git directory `source`.
    pub(super) fn create(directory: PathBuf, source: &Path) -> Result<Self> {
        lay_out(&directory, source, "ref: refs/heads/galley")?;
        let untracked = fs::read_to_string(source.join("info/attributes")).unwrap_or_default();
        let attributes = filters::filter_lines(&untracked) + ATTRIBUTES;
        fs::write(directory.join("info/attributes"), attributes)?;
        Ok(Self {
            directory: GitDirectory::new(directory, Format::of(source)),
            staged: StagedTree::default(),
            large_files: LargeFiles::default(),
            comparer: Comparer::default(),
            shared: SharedCommits::default(),
        })
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::own(&self.directory, arguments)
    }

    /// `commit` with its tree.
    pub async fn revision(&self, commit: &CommitId) -> Result<Revision> {
        let name = format!("{commit}^{{tree}}");
        let header = objects::headers(&self.directory, &[name]).await?.pop();
        let header = header.flatten();
        let tree = TreeId(
            header
                .with_context(|| format!("git has no commit {commit}"))?
                .id,
        );
        ensure!(
            !self.directory.format.is_partial || files::is_complete(&self.directory, &tree).await?,
            "This sparse or partial clone lacks files of the commit {commit}. Get them with \
             `git fetch --refetch --no-filter`"
        );
        Ok(Revision {
            commit: commit.clone(),
            tree,
        })
    }

    pub async fn has_tree(&self, tree: &TreeId) -> Result<bool> {
        let kind = self.git(&["cat-file", "-t", &tree.0]).allowing(128);
        Ok(kind.text().await? == "tree")
    }

    /// The paths of all the files in `tree`.
    pub async fn paths(&self, tree: &TreeId) -> Result<BTreeSet<String>> {
        files::paths(&self.directory, tree).await
    }

    /// Reads the standards of `tree`. The variables that they pass to jobs are redacted from here on, unless
    /// `tree` spells them out.
    pub async fn standards(&self, tree: &TreeId) -> Result<Standards> {
        let mut standards = Standards::read(&self.standards_files(tree).await?)?;
        if !standards.more_instructions.is_empty() {
            standards.instructions_tree = Some(tree.clone());
        }
        let secrets = Secrets::default();
        secrets.learn_passed(&standards.environment.pass_env);
        secrets.learn_logins(&standards.environment.setup_pass_env);
        // If the search fails, the values just stay hidden.
        let _ = scan::release_public_values(&self.directory, tree, &secrets).await;
        Ok(standards)
    }

    /// The files of `tree` that the repository's standards are read from.
    pub async fn standards_files(&self, tree: &TreeId) -> Result<Files> {
        let paths = self.paths(tree).await?;
        let wanted = paths
            .iter()
            .map(String::as_str)
            .filter(|path| Standards::reads(path));
        let text = self.read(tree, wanted, MAX_FILE_BYTES + 1).await?;
        let mut files = Files { paths, text };
        for _ in 0..MAX_IMPORT_DEPTH {
            let imports = unread_imports(&files);
            if imports.is_empty() {
                break;
            }
            let imports = imports.iter().map(String::as_str);
            let text = self.read(tree, imports, MAX_FILE_BYTES + 1).await?;
            files.text.extend(text);
        }
        Ok(files)
    }

    /// The first `limit` bytes of each of `paths` that is a file in `tree`, following links inside the tree.
    pub async fn read<'a>(
        &self,
        tree: &TreeId,
        paths: impl Iterator<Item = &'a str>,
        limit: usize,
    ) -> Result<BTreeMap<String, String>> {
        files::read(&self.directory, tree, paths, limit).await
    }

    /// How many lines match the extended regular expression `pattern`, for each of `paths` that has any in the tree
    /// or commit `revision`. Files of any size are read whole.
    pub async fn count_lines(
        &self,
        revision: &str,
        pattern: &str,
        paths: &[&str],
    ) -> Result<BTreeMap<String, usize>> {
        files::count_lines(&self.directory, revision, pattern, paths).await
    }

    /// Hands `each` the file `name` of each of `commits`, or `None` where there is none. One process reads them all.
    pub async fn read_in_each(
        &self,
        commits: &[&CommitId],
        name: &str,
        each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        files::read_in_each(&self.directory, commits, name, each).await
    }

    /// The files that differ. A rename is a deletion and an addition, so that both paths are judged.
    pub async fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let comparison = self.compare(from, to).await?;
        Ok(comparison.entries.iter().map(Entry::to_change).collect())
    }

    async fn compare(&self, from: &TreeId, to: &TreeId) -> Result<Arc<Comparison>> {
        self.comparer.compare(&self.directory, from, to).await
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
    pub async fn bounded_diff(
        &self,
        from: &TreeId,
        to: &TreeId,
        budget: usize,
        test_paths: &[String],
    ) -> Result<String> {
        let comparison = self.compare(from, to).await?;
        let redacted = RedactedTrees::of(&self.directory, &comparison, &Secrets::default()).await?;
        let trees = [&redacted.from, &redacted.to];
        let diff = BoundedDiff::plan(&self.directory, trees, budget, test_paths).await?;
        Ok(diff.render().await? + &clip(&redacted.notes, budget / 10))
    }

    /// The files of which the supervisor's diff leaves out something that matters.
    pub async fn unseen_in_review(
        &self,
        from: &TreeId,
        to: &TreeId,
        test_paths: &[String],
    ) -> Result<Vec<String>> {
        let diff = BoundedDiff::plan(&self.directory, [from, to], REVIEW_DIFF_BYTES, test_paths);
        Ok(diff.await?.unseen())
    }

    /// Writes or replaces the evidence's `diff.patch`, redacted. Like all evidence, it is best effort.
    pub async fn write_patch(&self, from: &TreeId, to: &TreeId, evidence: &Evidence) {
        let written = async {
            let comparison = self.compare(from, to).await?;
            redacted::write_patch(&self.directory, &comparison, evidence).await
        };
        if let Err(error) = written.await {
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
        let comparison = self.compare(from, to).await?;
        let files = filters::unfiltered(&self.directory, [from, to], &comparison.entries).await?;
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
        let edits: Vec<_> = edits
            .iter()
            .map(|(path, blob)| (path_bytes(path), blob.clone()))
            .collect();
        splice::splice(&self.directory, tree, &edits).await
    }

    /// `tree` with `patch` applied.
    pub async fn apply(&self, tree: &TreeId, patch: &str) -> Result<TreeId> {
        splice::apply(&self.directory, tree, patch.as_bytes()).await
    }

    /// A tree that holds nothing but the file `name`.
    pub async fn tree_of_one_file(&self, name: &str, text: &str) -> Result<TreeId> {
        let file = (name.into(), self.store(text).await?);
        trees::write(&self.directory, &[file].into()).await
    }

    /// Makes a commit that is on no branch.
    pub async fn commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        author: &Author,
        message: &str,
    ) -> Result<CommitId> {
        history::commit(&self.directory, tree, parents, author, message).await
    }

    /// Makes a commit of Galley's own, which only carries `tree`: no branch will have it.
    pub async fn scratch_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        history::scratch_commit(&self.directory, tree, parents, message).await
    }

    /// Merges what two trees each made of `origin`.
    pub async fn merge(&self, origin: &TreeId, ours: &TreeId, theirs: &TreeId) -> Result<Merge> {
        history::merge(&self.directory, origin, ours, theirs).await
    }

    /// Writes the commits from `base` to `tip` to a file that `git fetch FILE work` reads.
    pub async fn bundle(&self, base: &CommitId, tip: &CommitId, file: &Path) -> Result<()> {
        history::bundle(&self.directory, base, tip, file).await
    }

    /// A commit of the remote's, fetched without its history if it is not here yet.
    pub async fn obtain(&self, remote: &Remote, commit: &CommitId) -> Result<Revision> {
        if let Ok(revision) = self.revision(commit).await {
            self.shared.add(commit);
            return Ok(revision);
        }
        self.fetch(remote, &[commit], 1).await?;
        self.revision(commit).await
    }

    /// Fetches a commit whose `parents` are here. Fetched without them it would be a root, and no fast-forward.
    pub async fn obtain_child(
        &self,
        remote: &Remote,
        commit: &CommitId,
        parents: &[CommitId],
    ) -> Result<Revision> {
        self.transfer(remote).fetch_child(commit, parents).await?;
        self.revision(commit).await
    }

    /// Fetches the last `depth` commits up to each of `commits`.
    pub async fn fetch(&self, remote: &Remote, commits: &[&CommitId], depth: usize) -> Result<()> {
        self.transfer(remote).fetch(commits, depth).await
    }

    /// Fetches those of `commits` that are not here, without their history.
    pub async fn fetch_absent(&self, remote: &Remote, commits: &[&CommitId]) -> Result<()> {
        let mut absent = commits.to_vec();
        // In a partial clone, a commit may be here without its files.
        if !self.directory.format.is_partial {
            let ids: Vec<_> = commits.iter().map(|commit| &commit.0).collect();
            let mut headers = objects::headers(&self.directory, &ids).await?.into_iter();
            absent.retain(|_| headers.next().flatten().is_none());
        }
        self.fetch(remote, &absent, 1).await
    }

    /// The remote's refs that match `pattern`, by name.
    pub async fn remote_refs(
        &self,
        remote: &Remote,
        pattern: &str,
    ) -> Result<Vec<(String, CommitId)>> {
        self.transfer(remote).refs(pattern).await
    }

    /// The commit of the remote's ref `name`, if there is such a ref.
    pub async fn remote_tip(&self, remote: &Remote, name: &str) -> Result<Option<CommitId>> {
        let found = self.remote_refs(remote, name).await?.pop();
        Ok(found.map(|(_, commit)| commit))
    }

    /// Fast-forwards the remote's `branch` to `commit`. It never forces.
    pub async fn push(&self, remote: &Remote, commit: &CommitId, branch: &str) -> Result<()> {
        let transfer = self.transfer(remote);
        self.large_files.upload(&transfer, commit).await?;
        transfer.push(commit, branch).await
    }

    /// Moves the remote's ref `name` from `old` to `new`, where `None` is its absence. False if it was not at `old`.
    pub async fn swap(
        &self,
        remote: &Remote,
        name: &str,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
    ) -> Result<bool> {
        let transfer = self.transfer(remote);
        if let Some(commit) = new {
            self.large_files.upload(&transfer, commit).await?;
        }
        transfer.swap(name, old, new).await
    }

    pub async fn delete_refs(&self, remote: &Remote, names: &[String]) -> Result<()> {
        self.transfer(remote).delete_refs(names).await
    }

    fn transfer<'a>(&'a self, remote: &'a Remote) -> Transfer<'a> {
        Transfer {
            directory: &self.directory,
            remote,
            shared: &self.shared,
        }
    }

    /// Turns Git LFS on if `base` uses it, with `remote` as the place of its objects.
    pub async fn use_lfs(&self, base: &Revision, remote: &Remote) -> Result<()> {
        self.large_files.set_up(&self.directory, base, remote).await
    }

    /// Turns on the filter of Git LFS, with no remote to download from.
    pub(super) fn run_lfs_filter(&self) -> Result<()> {
        lfs::turn_filter_on(&self.directory)
    }

    /// Lets a call that writes working files download the objects of Git LFS that are not here.
    pub(super) fn with_downloads(&self, git: Git) -> Git {
        self.large_files.with_downloads(git)
    }
}
