//! The pointer files of Git LFS, and the content behind them.

use std::fs::File;
use std::path::Path;

/// The specification keeps a pointer file below this size.
pub(super) const MAX_POINTER_BYTES: usize = 1024;

/// The id of an object of Git LFS.
pub(super) struct Pointer(String);

impl Pointer {
    /// Reads a line of a pointer file. Git LFS too chooses what to upload by content, not by attributes.
    pub(super) fn in_line(line: &str) -> Option<Self> {
        let id = line.trim().strip_prefix("oid sha256:")?;
        let is_id = id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self(id.into()))
    }

    /// Opens the content in the git directory `directory`. An object that is not there cannot be uploaded either.
    pub(super) fn open(&self, directory: &Path) -> Option<File> {
        let Self(id) = self;
        let path = format!("lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]);
        File::open(directory.join(path)).ok()
    }
}
