//! Remembers which files the checks write. An agent that runs them leaves those files too, without meaning to.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::work_tree::{Status, WorkTree};
use crate::text::compiled;

/// The most tracked files whose content is remembered.
const MAX_EDITED_FILES: usize = 1000;

/// What the checks were seen to write on the base.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct BaseOutput {
    /// The shapes of the files that they add.
    added: BTreeSet<String>,
    /// The tracked files that they edit, with the digest of what they leave.
    edited: BTreeMap<String, String>,
}

impl BaseOutput {
    pub(super) fn include(&mut self, other: &Self) {
        self.added.extend(other.added.iter().cloned());
        self.edited.extend(other.edited.clone());
    }
}

/// What runs of the checks were seen to write.
#[derive(Clone, Default)]
pub struct CheckOutput {
    pub on_base: BaseOutput,
    /// New files of an agent's that its own tests may have written.
    suspects: BTreeSet<PathBuf>,
    /// The shapes of the files that the checks have written on a change, since that was last asked.
    written_on_change: HashSet<String>,
}

impl CheckOutput {
    pub fn note_run_on_base(&mut self, work_tree: &WorkTree, status: &Status) {
        let shapes = status.new.iter().map(|path| shape(path));
        self.on_base.added.extend(shapes);
        for path in status.changed.iter().take(MAX_EDITED_FILES) {
            if let Some(digest) = digest(work_tree, path) {
                self.on_base
                    .edited
                    .insert(path.to_string_lossy().into(), digest);
            }
        }
    }

    pub fn note_run_on_change(&mut self, work_tree: &WorkTree, status: &Status, began: SystemTime) {
        let suspects = self.suspects.iter();
        let rewritten = suspects.filter(|path| work_tree.was_written_since(path, began));
        let shapes = rewritten.chain(&status.new).map(|path| shape(path));
        self.written_on_change.extend(shapes);
    }

    /// Whether the checks add a file like `path` to the base.
    pub fn includes_new(&self, path: &Path) -> bool {
        self.on_base.added.contains(&shape(path))
    }

    /// Whether the tracked file at `path` is just as the checks leave it on the base.
    pub fn includes_edit(&self, work_tree: &WorkTree, path: &Path) -> bool {
        let known = self.on_base.edited.get(&*path.to_string_lossy());
        known.is_some_and(|known| digest(work_tree, path).as_ref() == Some(known))
    }

    /// Adds `suspects`, and clears of suspicion the files that an agent has `staged`.
    pub fn suspect(&mut self, suspects: Vec<PathBuf>, staged: &HashSet<PathBuf>) {
        self.suspects.retain(|path| !staged.contains(path));
        self.suspects.extend(suspects);
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// The suspects that the checks have written since the last call.
    pub fn take_written_suspects(&mut self) -> Vec<PathBuf> {
        let written = std::mem::take(&mut self.written_on_change);
        let suspects = self.suspects.iter();
        suspects
            .filter(|path| written.contains(&shape(path)))
            .cloned()
            .collect()
    }
}

/// A path without what may differ from one run to the next: a time, a process id, a hash or a UUID.
fn shape(path: &Path) -> String {
    let varying = compiled!(r"[0-9a-f]{8}[0-9a-f-]*|[0-9]{3}[0-9T_:.-]*[0-9]");
    varying
        .replace_all(&path.to_string_lossy(), "\0")
        .into_owned()
}

fn digest(work_tree: &WorkTree, path: &Path) -> Option<String> {
    Some(format!("{:x}", Sha256::digest(work_tree.content(path)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_have_one_shape_if_only_a_time_or_an_id_tells_them_apart() {
        let is_alike = |one: &str, other: &str| shape(one.as_ref()) == shape(other.as_ref());
        assert!(is_alike("run-4711.log", "run-52001.log"));
        assert!(is_alike(
            "out/2026-01-04T10:00:01.xml",
            "out/2026-01-05T11:12:13.xml"
        ));
        assert!(is_alike(
            "0f8fad5b-d9cb-469f-a165-70867728950e.json",
            "7c9e6679-7425-40de-944b-e07fc1f90ae7.json"
        ));
        assert!(!is_alike("case1.out", "case2.out"));
        assert!(!is_alike("in-4711.txt", "out-4711.txt"));
    }
}
