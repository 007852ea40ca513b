//! The files that a set-up command has read, and the rule for when a change calls for running it again.

use std::collections::{BTreeMap, HashSet};

use crate::change::{Blob, Change, ChangeKind};

/// The modes with which git lists a link and a submodule. Reading through either leaves no trace on it.
const INDIRECT_MODES: [&str; 2] = ["120000", "160000"];

/// What one command was seen to read of the tracked files. The top folder's path is empty.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// Whether its reads could not be seen, so that every file counts.
    pub is_unseen: bool,
    /// Whether it asked git for the list of files.
    pub lists_all: bool,
    files: HashSet<String>,
    listed: HashSet<String>,
    /// The folders of `files`. Beside a file that it reads, a tool may look for one that is not there.
    visited: HashSet<String>,
}

impl Inputs {
    pub fn add_file(&mut self, path: &str) {
        self.visited
            .extend(folders_of(path).next().map(String::from));
        self.files.insert(path.into());
    }

    pub fn add_listing(&mut self, folder: &str) {
        self.listed.insert(folder.into());
    }

    pub fn include(&mut self, other: &Self) {
        self.is_unseen |= other.is_unseen;
        self.lists_all |= other.lists_all;
        self.files.extend(other.files.iter().cloned());
        self.listed.extend(other.listed.iter().cloned());
        self.visited.extend(other.visited.iter().cloned());
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.is_unseen || self.files.contains(path)
    }

    /// Whether `command` may do something else after `change`. `old_folders` are those of the base.
    pub fn are_changed_by(
        &self,
        change: &Change,
        command: &str,
        old_folders: &HashSet<String>,
    ) -> bool {
        let mut blobs = change.before.iter().chain(&change.after);
        let is_indirect = blobs.any(|blob| INDIRECT_MODES.contains(&blob.mode.as_str()));
        if is_indirect || self.has_file(&change.path) {
            return true;
        }
        match change.kind {
            ChangeKind::Modified => false,
            ChangeKind::Added | ChangeKind::Deleted => {
                self.lists_all
                    || command.contains(&change.path)
                    || self.may_look_for(&change.path, old_folders)
            }
        }
    }

    /// Nothing shows that a command has asked for a file which was not there. It may have done so in its working
    /// folder, in any that it has read from, and anywhere below another that it has listed.
    fn may_look_for(&self, path: &str, old_folders: &HashSet<String>) -> bool {
        if folders_of(path).any(|folder| self.listed.contains(folder)) {
            return true;
        }
        for folder in folders_of(path) {
            if self.visited.contains(folder) {
                return true;
            }
            if old_folders.contains(folder) {
                return false;
            }
        }
        true
    }
}

/// The folders that `path` lies in, from the nearest, without the top one.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

/// The changes from one tree to another, given the changes from the base to each.
pub fn between(from: &[Change], to: &[Change]) -> Vec<Change> {
    let mut versions: BTreeMap<&str, (&Option<Blob>, &Option<Blob>)> = BTreeMap::new();
    for change in from {
        versions.insert(&change.path, (&change.after, &change.before));
    }
    for change in to {
        let unchanged = (&change.before, &change.before);
        versions.entry(&change.path).or_insert(unchanged).1 = &change.after;
    }
    versions.retain(|_, (before, after)| before != after);
    let changes = versions.into_iter().map(|(path, (before, after))| Change {
        kind: match (before, after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        },
        before: before.clone(),
        after: after.clone(),
        path: path.into(),
        bytes: 0,
    });
    changes.collect()
}

/// The changes in "+added -deleted edited=version".
#[cfg(test)]
pub fn changes_in(words: &str) -> Vec<Change> {
    let blob = |id: &str| {
        Some(Blob {
            mode: "100644".into(),
            id: id.into(),
        })
    };
    let changes = words.split_whitespace().map(|word| {
        let (word, version) = word.split_once('=').unwrap_or((word, "new"));
        let (kind, path, before, after) = match word.split_at(1) {
            ("+", path) => (ChangeKind::Added, path, None, blob(version)),
            ("-", path) => (ChangeKind::Deleted, path, blob("old"), None),
            _ => (ChangeKind::Modified, word, blob("old"), blob(version)),
        };
        Change {
            before,
            after,
            path: path.into(),
            kind,
            bytes: 0,
        }
    });
    changes.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_stale(inputs: &Inputs, change: &str) -> bool {
        let folders = ["web", "web/test", "proto", "proto/v1", "tests"].map(String::from);
        let command = "[ ! -e tests/hook.sh ] || sh tests/hook.sh; make";
        inputs.are_changed_by(&changes_in(change)[0], command, &folders.into())
    }

    #[test]
    fn a_command_is_stale_only_for_what_it_read_or_may_have_looked_for() {
        let mut inputs = Inputs::default();
        inputs.add_file("web/package.json");
        inputs.add_listing("proto");
        for change in [
            "web/package.json",
            "-web/package.json",
            "+web/.npmrc",
            "+web/patches/a.patch",
            "+proto/v1/b.proto",
            "+binding.gyp",
            "+tests/hook.sh",
        ] {
            assert!(is_stale(&inputs, change), "{change}");
        }
        for change in ["README", "web/a.js", "+web/test/a.js", "+tests/new/a.py"] {
            assert!(!is_stale(&inputs, change), "{change}");
        }
    }

    #[test]
    fn where_reads_cannot_be_seen_every_file_counts() {
        let unseen = Inputs {
            is_unseen: true,
            ..Inputs::default()
        };
        assert!(is_stale(&unseen, "README"));
    }

    #[test]
    fn two_trees_differ_only_where_their_changes_do() {
        let from = changes_in("same undone edited=1 +dropped");
        let to = changes_in("same edited=2 +new");
        let differences = between(&from, &to).into_iter();
        let words: Vec<_> = differences
            .map(|change| format!("{:?} {}", change.kind, change.path))
            .collect();
        assert_eq!(
            words.join(", "),
            "Deleted dropped, Modified edited, Added new, Modified undone"
        );
    }
}
