//! Tells when old tests fail only for want of a dependency that the change drops.

use std::collections::BTreeSet;

use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::runner::CheckRun;
use crate::lang::{TestStatus, code_regex, is_manifest, manifests_locked_by, split_path, words};
use crate::workspace::Edit;

/// The edits that bring back the base's dependencies, if the change drops one and `old_form` looks as if it missed it.
pub fn edits_for_dropped_dependency(
    change: &ChangeAnalysis,
    old_form: &CheckRun,
) -> Option<Vec<Edit>> {
    let files = change.files.iter();
    let manifests: Vec<_> = files.filter(|file| is_manifest(file.path())).collect();
    if !manifests.iter().any(|file| drops_a_name(file)) || !misses_something(old_form) {
        return None;
    }
    let edits = manifests
        .iter()
        .map(|file| (file.path().to_owned(), file.change.before.clone()));
    Some(edits.collect())
}

/// A new version leaves every name in place, and a lock file follows its manifest.
fn drops_a_name(file: &ChangedFile) -> bool {
    let is_lock = !manifests_locked_by(split_path(file.path()).1).is_empty();
    let added: BTreeSet<_> = file
        .added_lines()
        .flat_map(|line| words(&line.text))
        .collect();
    let mut removed = file.removed_lines().flat_map(|line| words(&line.text));
    !is_lock && removed.any(|word| word.starts_with(char::is_alphabetic) && !added.contains(word))
}

/// A wrong result does not count, since with the old dependencies back it might hide what the new ones do.
fn misses_something(run: &CheckRun) -> bool {
    let absence = code_regex!(r"(?i)not found|no module named|cannot find|LoadError");
    if !run.has_report() {
        return !run.is_clean() && absence.is_match(&run.output);
    }
    run.tests().next().is_none()
        || run.reported_failures().any(|test| {
            let message = test.message.as_deref().unwrap_or_default();
            test.status == TestStatus::Unloaded || absence.is_match(message)
        })
}
