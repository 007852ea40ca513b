//! Shares the room in a prompt among the files of a diff.

use crate::lang::{FileKind, is_compiled};

/// A smaller share of a file's diff would show little but its header.
const MIN_SHARE_BYTES: usize = 400;
/// The most that is shown of a file that has a summary.
const MAX_SUMMARISED_BYTES: usize = 4000;

/// One file's part in a diff.
pub(super) struct FileDiff {
    pub path: String,
    pub kind: FileKind,
    /// The size of its whole diff.
    pub bytes: usize,
    pub is_deleted: bool,
    /// Whether git shows none of its content, as it is binary or lies in Git LFS.
    pub is_opaque: bool,
    pub summary: Option<String>,
    /// How many of its bytes are shown.
    pub room: usize,
}

impl FileDiff {
    pub(super) fn new(path: &str, kind: FileKind) -> Self {
        Self {
            path: path.to_owned(),
            kind,
            bytes: 0,
            is_deleted: false,
            is_opaque: false,
            summary: None,
            room: 0,
        }
    }

    /// Whether a reader would miss something that matters. Of data, a sample or a summary will do.
    pub(super) fn is_unseen(&self) -> bool {
        if self.is_deleted {
            false
        } else if self.is_opaque {
            self.kind.is_code() || self.kind == FileKind::Lock || is_compiled(&self.path)
        } else if self.has_to_be_whole() {
            self.room < self.bytes
        } else {
            self.room == 0 && self.summary.is_none()
        }
    }

    fn has_to_be_whole(&self) -> bool {
        let is_unread_lock = self.kind == FileKind::Lock && self.summary.is_none();
        (self.kind.is_read_whole() || is_unread_lock) && !self.is_deleted && !self.is_opaque
    }

    fn wanted_bytes(&self) -> usize {
        match (&self.summary, self.kind) {
            (None, _) => self.bytes,
            // The start of a lock file's diff says nothing of the rest.
            (Some(_), FileKind::Lock) if self.bytes > MAX_SUMMARISED_BYTES => 0,
            (Some(_), _) => self.bytes.min(MAX_SUMMARISED_BYTES),
        }
    }
}

/// Gives each of `files` its room. Programs go first, as many as fit whole, so that one huge file crowds out no other.
pub(super) fn allot(files: &mut [FileDiff], mut budget: usize) {
    let mut files: Vec<_> = files.iter_mut().collect();
    files.sort_by_key(|file| (file.kind, file.bytes));
    let mut cut_programs = Vec::new();
    let mut data = Vec::new();
    let mut rest = Vec::new();
    for file in files {
        if file.has_to_be_whole() && file.bytes <= budget {
            file.room = file.bytes;
            budget -= file.bytes;
        } else if file.has_to_be_whole() {
            cut_programs.push(file);
        } else if file.summary.is_none() && !file.is_deleted && !file.is_opaque {
            data.push(file);
        } else {
            rest.push(file);
        }
    }
    for group in [cut_programs, data, rest] {
        share_out(group, &mut budget);
    }
}

/// Small files are whole, and large ones share what is left equally.
fn share_out(mut files: Vec<&mut FileDiff>, budget: &mut usize) {
    files.sort_by_key(|file| file.wanted_bytes());
    let count = files.len();
    for (index, file) in files.into_iter().enumerate() {
        let share = MIN_SHARE_BYTES.max(*budget / (count - index));
        let room = share.min(file.wanted_bytes());
        if room <= *budget {
            file.room = room;
            *budget -= room;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The room that each file gets of 10,000 bytes, and whether it is unseen.
    fn allotted<const N: usize>(sizes: [(&str, usize); N]) -> [(usize, bool); N] {
        let mut files = sizes.map(|(path, bytes)| FileDiff {
            bytes,
            ..FileDiff::new(path, FileKind::of(path, path.contains("test")))
        });
        allot(&mut files, 10_000);
        files.map(|file| (file.room, file.is_unseen()))
    }

    #[test]
    fn data_gets_what_programs_leave_and_a_sample_of_it_will_do() {
        assert_eq!(
            allotted([("a.csv", 90_000), ("b.json", 100), ("z.py", 9000)]),
            [(900, false), (100, false), (9000, false)]
        );
        assert_eq!(
            allotted([("a.csv", 90_000), ("z.py", 9900)]),
            [(0, true), (9900, false)]
        );
    }

    #[test]
    fn source_goes_before_tests_and_a_huge_file_crowds_out_no_small_one() {
        assert_eq!(
            allotted([("a_test.py", 6000), ("z.py", 7000)]),
            [(3000, true), (7000, false)]
        );
        assert_eq!(
            allotted([("a.min.js", 90_000), ("Makefile", 500), ("z_test.py", 500)]),
            [(9000, true), (500, false), (500, false)]
        );
    }

    #[test]
    fn a_lock_file_without_a_summary_has_to_be_shown_whole() {
        assert_eq!(allotted([("yarn.lock", 90_000)]), [(10_000, true)]);
    }
}
