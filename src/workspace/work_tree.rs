//! The working files as git sees them: puts a tree in place, and reads back what an agent made of it.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use super::git::Git;
use super::repository::Repository;
use super::tracked::Tracked;
use super::{disk, index_file, tool_folders, tracked_trees, trees};
use crate::contract::REPORTS;
use crate::ids::TreeId;
use crate::sandbox::Account;
use crate::task::LeftOutReason;

/// What tools leave behind and nobody means to commit, even where `.gitignore` forgets it.
const LITTER: [&str; 8] = [
    REPORTS,
    "__pycache__/",
    ".pytest_cache/",
    ".venv/",
    "*.egg-info/",
    "node_modules/",
    ".gradle/",
    ".DS_Store",
];
/// A larger file is not read to see who wrote it.
const MAX_READ_BYTES: u64 = 16 << 20;
/// Git compares each path that it is given with each tracked file. With more paths, a look at every file is quicker.
const MAX_NAMED_FILES: usize = 30;

/// The checkout, with the index in Galley's own git directory. Its paths are relative to the root.
#[derive(Clone)]
pub struct WorkTree {
    pub repository: Repository,
    pub root: PathBuf,
    /// Who owns the working files.
    pub account: Option<Account>,
}

/// How the working files differ from the index.
#[derive(Default)]
pub struct Status {
    pub changed: Vec<PathBuf>,
    /// Untracked files that are neither ignored nor in a tool's folder.
    pub new: Vec<PathBuf>,
    /// Untracked folders with a `.git` of their own, which git does not look into.
    pub repositories: Vec<PathBuf>,
    /// Caches and virtual environments that git does not ignore.
    pub of_tools: BTreeMap<PathBuf, LeftOutReason>,
    /// What git ignores. A folder stands for all that is in it.
    pub ignored: Vec<PathBuf>,
}

/// Whether jobs may have had their hands on the files.
#[derive(Clone, Copy)]
pub enum Phase {
    /// All that is untracked was there already, and is no change.
    BeforeJobs,
    AfterJobs,
}

impl WorkTree {
    pub fn git(&self, arguments: &[&str]) -> Git {
        self.repository.git(arguments).work_tree(&self.root)
    }

    /// Keeps litter, and files that match these paths or globs, out of every commit, unless they are tracked already.
    pub fn exclude<'a>(&self, reports: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut lines = Vec::from(LITTER.map(String::from));
        lines.extend(reports.map(|path| format!("/{}", path.trim_start_matches("./"))));
        let file = self.repository.directory.join("info/exclude");
        Ok(fs::write(file, lines.join("\n"))?)
    }

    pub async fn status(&self, phase: Phase) -> Result<Status> {
        // With optional locks, git would note a file as clean whose content is the same, although a job has made it
        // unreadable.
        let (untracked, ignored, optional_locks) = match phase {
            Phase::BeforeJobs => ("--untracked-files=no", "--ignored=no", "1"),
            Phase::AfterJobs => ("--untracked-files=all", "--ignored=matching", "0"),
        };
        // Looking inside a submodule would run git under settings that an agent can write.
        let git = self.git(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules=all",
            untracked,
            ignored,
        ]);
        let mut status = Status::default();
        git.env("GIT_OPTIONAL_LOCKS", optional_locks)
            .records(0, |entry| status.add(entry))
            .await?;
        for cache in tool_folders::caches(&status.new) {
            status.of_tools.insert(cache, LeftOutReason::Cache);
        }
        for folder in tool_folders::environments(&self.root, &status.new) {
            let tracked = self.tracked().await?;
            for part in tool_folders::parts_of_environment(&self.root, &folder, &tracked) {
                status.of_tools.insert(part, LeftOutReason::Environment);
            }
        }
        status.drop_files_of_tools();
        Ok(status)
    }

    /// The untracked files that git ignores.
    pub async fn ignored(&self) -> Result<Vec<PathBuf>> {
        let git = self.git(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
        ]);
        let paths = git.fields().await?;
        Ok(paths.iter().map(|path| to_path(path).to_owned()).collect())
    }

    /// The files in the index.
    pub async fn tracked(&self) -> Result<Tracked> {
        tracked_trees::read(&self.repository.directory, &self.staged_tree().await?).await
    }

    /// What a job has given to `git add` in its own `.git`. `None` if that cannot be read.
    pub fn staged_by_job(&self) -> Option<HashSet<PathBuf>> {
        let ours = self.index();
        let theirs = self.root.join(".git/index");
        let staged =
            index_file::staged_since(&ours, &theirs, self.repository.directory.format.id_bytes())?;
        Some(staged.into_iter().collect())
    }

    /// Puts the changed and the new files of `status` in the index, and returns its tree.
    pub async fn stage(&self, status: Status) -> Result<TreeId> {
        // A path that is now a folder, or lies behind a link, can only be dropped by force.
        let (mut present, gone): (Vec<_>, Vec<_>) = status
            .changed
            .into_iter()
            .partition(|path| self.is_real_file(path));
        present.extend(status.new);
        self.update_index("--force-remove", &gone).await?;
        self.update_index("--add", &present).await?;
        self.staged_tree().await
    }

    async fn staged_tree(&self) -> Result<TreeId> {
        if let Some(tree) = self.repository.staged.of(&self.index()) {
            return Ok(tree);
        }
        let tree = TreeId(self.git(&["write-tree"]).text().await?);
        self.repository.staged.note(&self.index(), &tree);
        Ok(tree)
    }

    fn index(&self) -> PathBuf {
        self.repository.directory.join("index")
    }

    /// Like [`Self::stage`], but the index stays as it is: a file that an agent goes on to ignore must not stay staged.
    pub async fn stage_for_a_look(&self, status: Status) -> Result<TreeId> {
        let index = self.index();
        let backup = index.with_extension("kept");
        fs::hard_link(&index, &backup)?;
        scopeguard::defer! {
            let _ = fs::rename(&backup, &index);
            // The rename does nothing if git has not replaced the index.
            let _ = fs::remove_file(&backup);
            // If this future is dropped, git is killed and leaves its lock.
            let _ = fs::remove_file(index.with_extension("lock"));
        }
        self.stage(status).await
    }

    /// Removes the objects that git was writing when the disk filled up, so that the task's state can still be saved.
    pub fn remove_partial_objects(&self) {
        let objects = WalkDir::new(self.repository.directory.join("objects"));
        for entry in objects.into_iter().flatten() {
            if entry.file_name().as_bytes().starts_with(b"tmp_") {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    async fn update_index(&self, action: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let git = self.git(&["update-index", action, "--replace", "-z", "--stdin"]);
        git.input(listing_of(paths)).run().await
    }

    /// Writes the tracked files at `paths` below `folder`, as a checkout would write them.
    pub async fn check_out_copies(&self, paths: &[PathBuf], folder: &Path) -> Result<()> {
        let prefix = format!("--prefix={}/", folder.display());
        let git = self.git(&["checkout-index", &prefix, "-z", "--stdin"]);
        git.input(listing_of(paths)).run().await
    }

    /// Makes the tracked files those of `tree`, and touches nothing else.
    pub async fn reset_to(&self, tree: &TreeId) -> Result<()> {
        let differences = self.git(&[
            "diff-index",
            "-z",
            "--name-only",
            "--ignore-submodules=all",
            &tree.0,
        ]);
        let differing = differences.fields().await?;
        if differing.is_empty() && self.staged_tree().await? == *tree {
            return Ok(());
        }
        self.write_files(&[&tree.0], differing).await?;
        self.repository.staged.note(&self.index(), tree);
        Ok(())
    }

    /// Like [`Self::reset_to`], when the tracked files are known to be those of `intact`. Git then looks only at the
    /// ones that differ between the two.
    pub async fn switch(&self, intact: &TreeId, tree: &TreeId) -> Result<()> {
        if self.staged_tree().await? != *intact {
            return self.reset_to(tree).await;
        }
        if intact != tree {
            let differences = trees::differences(&self.repository.directory, intact, tree).await?;
            self.write_files(&[&intact.0, &tree.0], differences.into_keys().collect())
                .await?;
            self.repository.staged.note(&self.index(), tree);
        }
        Ok(())
    }

    /// Has git check the last of `trees` out, which changes the files `differing`, and gives those to jobs.
    async fn write_files(&self, trees: &[&str], differing: Vec<Vec<u8>>) -> Result<()> {
        let reset = self.git(&["read-tree", "--reset", "-u"]);
        let reset = self
            .repository
            .with_downloads(reset.arguments(trees.iter()));
        reset.run().await?;
        if self.account.is_none() {
            return Ok(());
        }
        let work_tree = self.clone();
        let written = disk::finish_in_background(move || work_tree.hand_over(&differing)).await?;
        self.refresh(&written).await
    }

    /// Gives jobs those of `paths` that git has written, and their folders. Returns the files.
    fn hand_over(&self, paths: &[Vec<u8>]) -> Result<Vec<PathBuf>> {
        let mut files: Vec<_> = paths.iter().map(|path| to_path(path).to_owned()).collect();
        files.retain(|file| self.is_real_file(file));
        for path in files.iter().flat_map(|file| file.ancestors()) {
            if path != Path::new("") {
                Account::give(self.account.as_ref(), &self.root.join(path))?;
            }
        }
        Ok(files)
    }

    /// Notes the present owner and times of these tracked `files` in the index. Git would call them changed otherwise.
    async fn refresh(&self, files: &[PathBuf]) -> Result<()> {
        match files.len() {
            0 => Ok(()),
            1..=MAX_NAMED_FILES => {
                let refresh = self.git(&["add", "--refresh", "--"]);
                refresh.arguments(files.iter()).run().await
            }
            _ => self.refresh_all().await,
        }
    }

    pub async fn refresh_all(&self) -> Result<()> {
        let refresh = self.git(&["update-index", "-q", "--ignore-submodules", "--refresh"]);
        refresh.run().await
    }

    /// Removes these files and folders.
    pub async fn remove(&self, paths: Vec<PathBuf>, interrupt: &CancellationToken) -> Result<()> {
        let root = self.root.clone();
        disk::in_background(interrupt, move |interrupt| {
            for path in paths {
                disk::remove_until(&root.join(path), interrupt)?;
            }
            Ok(())
        })
        .await
    }

    /// Gives a file the present time.
    pub fn touch(&self, path: &Path) -> Result<()> {
        if self.is_real_file(path) {
            let now = TimeSpec::UTIME_NOW;
            let flag = UtimensatFlags::NoFollowSymlink;
            utimensat(AT_FDCWD, &self.root.join(path), &now, &now, flag)?;
        }
        Ok(())
    }

    /// Whether there is a file or a link at `path`, with only real folders above it.
    pub fn is_real_file(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1);
        self.is_folder(path) == Some(false)
            && folders.all(|folder| self.is_folder(folder) == Some(true))
    }

    /// Whether there is a plain file at `path` that is small enough to be read whole.
    pub fn is_small_file(&self, path: &Path) -> bool {
        let metadata = self.root.join(path).symlink_metadata();
        metadata.is_ok_and(|file| file.is_file() && file.len() <= MAX_READ_BYTES)
            && self.is_real_file(path)
    }

    /// The content of a small plain file.
    pub fn content(&self, path: &Path) -> Option<Vec<u8>> {
        if !self.is_small_file(path) {
            return None;
        }
        fs::read(self.root.join(path)).ok()
    }

    /// Whether the file at `path` has changed since `time`, by the one of its times that no program can set.
    pub fn was_written_since(&self, path: &Path, time: SystemTime) -> bool {
        let metadata = self.root.join(path).symlink_metadata();
        metadata.is_ok_and(|file| {
            let since_epoch = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH + since_epoch > time
        })
    }

    /// `None` if there is nothing at `path`.
    pub fn is_folder(&self, path: &Path) -> Option<bool> {
        let metadata = self.root.join(path).symlink_metadata().ok()?;
        Some(metadata.is_dir())
    }
}

impl Status {
    /// Adds an entry of `git status --porcelain`: the state in the index, the state on disk, a space and the path.
    fn add(&mut self, entry: &[u8]) {
        match entry {
            [b'?', b'?', b' ', folder @ .., b'/'] => self.repositories.push(to_path(folder).into()),
            [b'?', b'?', b' ', path @ ..] => self.new.push(to_path(path).into()),
            [b'!', b'!', b' ', path @ .., b'/'] | [b'!', b'!', b' ', path @ ..] => {
                self.ignored.push(to_path(path).into())
            }
            [_, on_disk, b' ', path @ ..] if *on_disk != b' ' => {
                self.changed.push(to_path(path).into())
            }
            _ => {}
        }
    }

    fn drop_files_of_tools(&mut self) {
        let is_outside = |path: &PathBuf| {
            let mut folders = path.ancestors();
            !folders.any(|folder| self.of_tools.contains_key(folder))
        };
        self.new.retain(is_outside);
        self.repositories.retain(is_outside);
        self.ignored.retain(is_outside);
    }

    pub fn retain_untracked(&mut self, keep: impl Fn(&Path) -> bool) {
        self.new.retain(|path| keep(path));
        self.repositories.retain(|path| keep(path));
    }
}

/// `paths` as git reads them with `-z`.
fn listing_of(paths: &[PathBuf]) -> Vec<u8> {
    let mut listing = Vec::new();
    for path in paths {
        listing.extend_from_slice(path.as_os_str().as_bytes());
        listing.push(0);
    }
    listing
}

fn to_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
