//! Which files of a change come first when not all of it can be read.

use super::locks::is_lock_file;
use super::registry::{is_code, is_manifest};
use super::snapshots::is_snapshot;
use super::words::extension;

/// Formats that hold data or prose. A file of a format that is not known may be a program, and counts as one.
const DATA_EXTENSIONS: &str =
    "adoc csv geojson json jsonl log map md ndjson po pot rst svg tsv txt xlf xml";

/// Programs in a form that nobody can read.
const COMPILED_EXTENSIONS: [&str; 10] = [
    "a", "class", "dll", "dylib", "exe", "jar", "node", "pyc", "so", "wasm",
];

pub fn is_compiled(path: &str) -> bool {
    COMPILED_EXTENSIONS.contains(&extension(path))
}

/// The kinds of files, in the order in which they get room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    Source,
    /// Manifests, settings, scripts, templates, and code in a language that Galley does not know.
    Other,
    TestCode,
    Data,
    Snapshot,
    Lock,
}

impl FileKind {
    /// `is_test` says whether `path` is under `test_paths`.
    pub fn of(path: &str, is_test: bool) -> Self {
        let mut data_extensions = DATA_EXTENSIONS.split(' ');
        if is_code(path) {
            if is_test {
                Self::TestCode
            } else {
                Self::Source
            }
        } else if is_lock_file(path) {
            Self::Lock
        } else if is_manifest(path) {
            Self::Other
        } else if is_snapshot(path) {
            Self::Snapshot
        } else if is_test || data_extensions.any(|known| known == extension(path)) {
            Self::Data
        } else {
            Self::Other
        }
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Source | Self::TestCode)
    }

    /// Whether any line of such a file may do something, so that a sample of it will not do.
    pub fn is_read_whole(self) -> bool {
        self.is_code() || self == Self::Other
    }

    /// Whether a tool writes such files, so that they are summarised and not read line by line.
    pub fn is_generated(self) -> bool {
        matches!(self, Self::Snapshot | Self::Lock)
    }
}
