//! Keeps the evidence of local runs from piling up under `.git/galley`.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::text::compiled;

/// What the evidence of earlier runs may take, in one repository.
pub const MAX_KEPT_BYTES: u64 = 1 << 30;
/// A run leaves this file when its work could be pushed nowhere else.
const ONLY_COPY: &str = "work.bundle";

/// Removes the oldest runs under `top`, of whichever task, until the rest take at most `limit` bytes. Returns how
/// many went.
pub fn remove_oldest(top: &Path, limit: u64) -> usize {
    let mut total = 0;
    let mut removed = 0;
    for run in newest_first(top) {
        total += size_of_folder(&run);
        if total > limit && !run.join(ONLY_COPY).exists() && fs::remove_dir_all(&run).is_ok() {
            removed += 1;
        }
    }
    removed
}

/// The folders `top/TASK/TIME-NONCE`.
fn newest_first(top: &Path) -> Vec<PathBuf> {
    let run_name = compiled!(r"^[0-9]{8}-[0-9]{6}-[0-9a-f]{4}$");
    let entries = WalkDir::new(top).min_depth(2).max_depth(2).into_iter();
    let mut runs: Vec<_> = entries
        .flatten()
        .filter(|entry| run_name.is_match(&entry.file_name().to_string_lossy()))
        .map(DirEntry::into_path)
        .collect();
    runs.sort_by(|one, other| other.file_name().cmp(&one.file_name()));
    runs
}

fn size_of_folder(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .flat_map(|file| file.metadata())
        .map(|metadata| metadata.len())
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_runs_go_but_never_the_only_copy_of_some_work() {
        let top = tempfile::tempdir().unwrap();
        let files = [
            ("b/20300104-000000-aaaa/record.json", true),
            ("a/20300103-000000-aaaa/attempt-1/diff.patch", true),
            ("b/20300102-000000-aaaa/record.json", false),
            ("a/20300101-000000-aaaa/work.bundle", true),
            ("a/notes/todo.txt", true),
        ];
        for (name, _) in files {
            let path = top.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "ten bytes.").unwrap();
        }
        assert_eq!(remove_oldest(top.path(), 25), 1);
        for (name, stays) in files {
            assert_eq!(top.path().join(name).exists(), stays, "{name}");
        }
    }
}
