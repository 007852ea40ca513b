//! Lists the files that differ between two trees.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

use super::directory::GitDirectory;
use super::{blobs, trees};
use crate::change::{Blob, Change, ChangeKind, path_text};
use crate::ids::TreeId;

/// An id that no object has.
const ABSENT_ID: &str = "0000000000000000000000000000000000000000";

/// One file that differs, with its path as git stores it.
pub(super) struct Entry {
    pub path: Vec<u8>,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
    pub bytes_before: u64,
    pub bytes_after: u64,
}

impl Entry {
    pub(super) fn name(&self) -> String {
        path_text(&self.path)
    }

    pub(super) fn to_change(&self) -> Change {
        let kind = match (&self.before, &self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            (Some(_), Some(_)) => ChangeKind::Modified,
        };
        Change {
            path: self.name(),
            kind,
            before: self.before.clone(),
            after: self.after.clone(),
            bytes: self.bytes_after,
        }
    }
}

/// A comparer of trees that remembers its last answer, since one gate after another asks about the same two. Clones
/// share it.
#[derive(Clone, Default)]
pub(super) struct Comparer {
    last: Arc<Mutex<Option<Arc<Comparison>>>>,
}

/// Two trees and the files in which they differ.
pub(super) struct Comparison {
    pub from: TreeId,
    pub to: TreeId,
    pub entries: Vec<Entry>,
}

impl Comparer {
    /// The files that differ. A rename is a deletion and an addition.
    pub(super) async fn compare(
        &self,
        directory: &GitDirectory,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<Arc<Comparison>> {
        if let Some(last) = &*self.last()
            && last.from == *from
            && last.to == *to
        {
            return Ok(last.clone());
        }
        let comparison = Arc::new(Comparison {
            from: from.clone(),
            to: to.clone(),
            entries: between(directory, from, to).await?,
        });
        if !comparison.entries.is_empty() {
            *self.last() = Some(comparison.clone());
        }
        Ok(comparison)
    }

    fn last(&self) -> MutexGuard<'_, Option<Arc<Comparison>>> {
        self.last.lock().expect("no holder panics")
    }
}

async fn between(directory: &GitDirectory, from: &TreeId, to: &TreeId) -> Result<Vec<Entry>> {
    if from == to {
        return Ok(Vec::new());
    }
    let mut entries = Vec::new();
    for (path, [before, after]) in trees::differences(directory, from, to).await? {
        entries.push(Entry {
            path,
            before,
            after,
            bytes_before: 0,
            bytes_after: 0,
        });
    }
    let sides = entries
        .iter()
        .flat_map(|entry| [&entry.before, &entry.after]);
    let ids: Vec<_> = sides
        .map(|side| side.as_ref().map_or(ABSENT_ID, |blob| &blob.id))
        .collect();
    let sizes = blobs::sizes(directory, &ids).await?;
    for (entry, [before, after]) in entries.iter_mut().zip(sizes.as_chunks().0) {
        entry.bytes_before = *before;
        entry.bytes_after = *after;
    }
    Ok(entries)
}
