//! Finds what is left of conflict markers after the executor has resolved a merge. It is part of `scope`.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::ids::{CommitId, TreeId};
use crate::task::FailureCause;
use crate::workspace::Repository;

/// Each of git's three markers, as a pattern for `git grep`. Any one of them may be left alone.
const MARKERS: [&str; 3] = [
    "^<{7,}([[:space:]]|$)",
    "^={7}[[:space:]]*$",
    "^>{7,}([[:space:]]|$)",
];

/// A failure for each of the files at `paths` that still has a marker in `tree`, a merge of `parents`.
///
/// A file may hold such a line of its own, such as the rule under a heading. So a marker is left only if the file
/// has more lines like it than any parent's version has.
pub async fn unresolved_conflicts(
    repository: &Repository,
    tree: &TreeId,
    parents: &[CommitId],
    paths: &[&str],
) -> Result<Vec<FailureCause>> {
    let mut unresolved = BTreeSet::new();
    for marker in MARKERS {
        let mut excess = repository.count_lines(&tree.0, marker, paths).await?;
        for parent in parents {
            let suspects: Vec<_> = excess.keys().map(String::as_str).collect();
            let in_parent = repository.count_lines(&parent.0, marker, &suspects).await?;
            excess.retain(|path, count| in_parent.get(path).is_none_or(|own| *count > *own));
        }
        unresolved.extend(excess.into_keys());
    }
    Ok(unresolved
        .into_iter()
        .map(|path| FailureCause::ConflictMarkers { path })
        .collect())
}
