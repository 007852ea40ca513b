//! Remembers which tree an index holds, so that git need not be asked again while the index stays the same.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::ids::TreeId;

/// An index ends in a hash of all that it holds, which is at most this long.
const CHECKSUM_BYTES: usize = 32;

type Checksum = [u8; CHECKSUM_BYTES];

/// The tree of the index as it was last noted. Clones share it.
#[derive(Clone, Default)]
pub struct StagedTree(Arc<Mutex<Option<(Checksum, TreeId)>>>);

impl StagedTree {
    /// Notes that the file `index`, as it is now, holds `tree`.
    pub(super) fn note(&self, index: &Path, tree: &TreeId) {
        let noted = checksum(index).map(|checksum| (checksum, tree.clone()));
        *self.0.lock().expect("no holder panics") = noted;
    }

    /// The tree of `index`, unless that has changed since it was noted.
    pub(super) fn of(&self, index: &Path) -> Option<TreeId> {
        let (noted, tree) = self.0.lock().expect("no holder panics").clone()?;
        (checksum(index)? == noted).then_some(tree)
    }
}

fn checksum(index: &Path) -> Option<Checksum> {
    let file = File::open(index).ok()?;
    let length = file.metadata().ok()?.len();
    let start = length.checked_sub(CHECKSUM_BYTES as u64)?;
    let mut checksum = Checksum::default();
    file.read_exact_at(&mut checksum, start).ok()?;
    Some(checksum)
}
