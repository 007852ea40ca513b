//! Decides which of the working files an agent meant as its change.
//!
//! `git add` settles a doubt: what the agent has staged in its own `.git` is meant.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use tracing::warn;
use walkdir::{DirEntry, WalkDir};

use super::check_output::CheckOutput;
use super::tool_folders::CACHE_TAG;
use super::work_tree::{Status, WorkTree};
use crate::change::path_text;
use crate::contract::REPORTS;
use crate::lang::{is_code, is_manifest};
use crate::task::{LeftOut, LeftOutReason};

/// What is not worth a word when it is left out.
const UNREMARKABLE: [&str; 3] = [REPORTS, "__pycache__", ".DS_Store"];

/// What is known of who wrote the working files.
pub struct Selector<'a> {
    pub work_tree: &'a WorkTree,
    pub check_output: &'a CheckOutput,
    /// Whether an untracked path was there when set-up ended.
    pub is_from_set_up: &'a dyn Fn(&Path) -> bool,
    /// When the agent got the files.
    pub began: SystemTime,
}

/// The working files, sorted into the change and the rest.
#[derive(Default)]
pub struct Selection {
    pub meant: Status,
    /// The new files among them that the change's own tests may have written.
    pub suspects: Vec<PathBuf>,
    pub staged: HashSet<PathBuf>,
    left_out: BTreeMap<LeftOutReason, Vec<PathBuf>>,
    /// The files and folders that git ignores, whoever wrote them.
    pub ignored: Vec<PathBuf>,
}

impl Selector<'_> {
    pub async fn select(&self, status: Status) -> Selection {
        let staged = self.work_tree.staged_by_job().unwrap_or_else(|| {
            warn!("The agent's git index cannot be read, so `git add --force` has no effect");
            HashSet::new()
        });
        let mut selection = Selection {
            staged,
            ..Selection::default()
        };
        self.sort_changed(status.changed, &mut selection).await;
        for path in status.new {
            self.sort_new(path, &mut selection);
        }
        for (path, reason) in status.of_tools {
            if !(self.is_from_set_up)(&path) {
                selection.leave_out(path, reason);
            }
        }
        let forced = self.added_by_force(&status.ignored, &selection.staged);
        selection.meant.new.extend(forced);
        selection.ignored = status.ignored;
        selection
    }

    async fn sort_changed(&self, changed: Vec<PathBuf>, selection: &mut Selection) {
        // With no room for the comparison, the files count as changed, as they do for git.
        let untouched = as_checked_out(self.work_tree, &changed).await;
        let untouched = untouched.unwrap_or_default();
        // `git add --all` stages such a file too, so that means something only together with new attributes.
        let may_renormalise =
            (changed.iter().chain(&selection.staged)).any(|path| path.ends_with(".gitattributes"));
        for path in changed {
            let is_staged = selection.staged.contains(&path);
            if untouched.contains(&path) && !(is_staged && may_renormalise) {
                selection.leave_out(path, LeftOutReason::Untouched);
            } else if !is_staged && self.check_output.includes_edit(self.work_tree, &path) {
                selection.leave_out(path, LeftOutReason::WrittenByChecks);
            } else {
                selection.meant.changed.push(path);
            }
        }
    }

    fn sort_new(&self, path: PathBuf, selection: &mut Selection) {
        let is_staged = selection.staged.contains(&path);
        if (self.is_from_set_up)(&path) {
            // `git add --all` stages all that set-up left, so staging alone says too little.
            let is_written = self.work_tree.was_written_since(&path, self.began);
            match (is_written, is_staged) {
                (true, true) => selection.meant.new.push(path),
                (false, false) => {}
                _ => selection.leave_out(path, LeftOutReason::MadeBySetUp),
            }
        } else if is_staged {
            selection.meant.new.push(path);
        } else if self.check_output.includes_new(&path) {
            selection.leave_out(path, LeftOutReason::WrittenByChecks);
        } else {
            // Generated code and lock files are committed although a tool writes them.
            let name = path.to_string_lossy();
            if !is_code(&name) && !is_manifest(&name) {
                selection.suspects.push(path.clone());
            }
            selection.meant.new.push(path);
        }
    }

    /// The `staged` files that git ignores, which only `git add --force` can have staged.
    fn added_by_force(&self, ignored: &[PathBuf], staged: &HashSet<PathBuf>) -> Vec<PathBuf> {
        let ignored: HashSet<_> = ignored.iter().map(PathBuf::as_path).collect();
        let forced = staged.iter().filter(|path| {
            path.components().all(is_plain_name)
                && !path.starts_with(REPORTS)
                && path.ancestors().any(|part| ignored.contains(part))
                && self.work_tree.is_real_file(path)
        });
        forced.cloned().collect()
    }
}

impl Selection {
    fn leave_out(&mut self, path: PathBuf, reason: LeftOutReason) {
        self.left_out.entry(reason).or_default().push(path);
    }

    /// All that is left out of what was written since `began`. This walks the ignored folders, which takes time,
    /// but for those that are known to be `intact`.
    pub fn into_left_out(
        mut self,
        work_tree: &WorkTree,
        began: SystemTime,
        intact: &HashSet<PathBuf>,
    ) -> Vec<LeftOut> {
        for path in std::mem::take(&mut self.ignored) {
            if self.holds_new_work(work_tree, &path, began, intact) {
                self.leave_out(path, LeftOutReason::Ignored);
            }
        }
        let mut groups = Vec::new();
        for (reason, paths) in self.left_out {
            let names = paths.iter().map(|path| name_of(work_tree, path));
            groups.push(LeftOut::new(reason, names.collect()));
        }
        groups
    }

    /// Whether the agent has written a file at or below the ignored `path`, and has not added it.
    fn holds_new_work(
        &self,
        work_tree: &WorkTree,
        path: &Path,
        began: SystemTime,
        intact: &HashSet<PathBuf>,
    ) -> bool {
        let walk = WalkDir::new(work_tree.root.join(path)).follow_root_links(false);
        let entries = walk.into_iter().filter_entry(|entry| {
            let relative = entry.path().strip_prefix(&work_tree.root);
            !relative.is_ok_and(|path| intact.contains(path)) && is_remarkable(entry)
        });
        let mut files = entries
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        files.any(|file| {
            let relative = file.path().strip_prefix(&work_tree.root);
            relative.is_ok_and(|file| {
                work_tree.was_written_since(file, began) && !self.staged.contains(file)
            })
        })
    }
}

fn is_plain_name(component: Component) -> bool {
    matches!(component, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"))
}

fn is_remarkable(entry: &DirEntry) -> bool {
    let is_cache = entry.file_type().is_dir() && entry.path().join(CACHE_TAG).exists();
    !is_cache && !UNREMARKABLE.iter().any(|name| entry.file_name() == *name)
}

/// `path` for a reader, with a slash after a folder.
fn name_of(work_tree: &WorkTree, path: &Path) -> String {
    let slash = if work_tree.is_folder(path) == Some(true) {
        "/"
    } else {
        ""
    };
    path_text(path.as_os_str().as_bytes()) + slash
}

/// Those of the `changed` files that are just as a checkout writes them. Git calls such a file changed if it was
/// committed before `.gitattributes` asked for other line ends.
async fn as_checked_out(work_tree: &WorkTree, changed: &[PathBuf]) -> Result<HashSet<PathBuf>> {
    let mut files = changed.to_vec();
    files.retain(|path| work_tree.is_small_file(path));
    if files.is_empty() {
        return Ok(HashSet::new());
    }
    let copies = tempfile::tempdir_in(&work_tree.repository.directory)?;
    work_tree.check_out_copies(&files, copies.path()).await?;
    files.retain(|path| is_same_file(&work_tree.root.join(path), &copies.path().join(path)));
    Ok(files.into_iter().collect())
}

/// Whether two plain files have the same content, and are both executable or both not.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let outline_of_one = outline(one);
    outline_of_one.is_some()
        && outline_of_one == outline(other)
        && matches!((fs::read(one), fs::read(other)), (Ok(one), Ok(other)) if one == other)
}

/// The size of a plain file, and whether it is executable.
fn outline(path: &Path) -> Option<(u64, bool)> {
    let metadata = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    Some((metadata.len(), metadata.mode() & 0o100 != 0))
}
