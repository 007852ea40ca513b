//! The `secrets` gate: a change may add no credential, in a file or in a file's name.

use std::collections::HashSet;

use anyhow::Result;

use crate::change::{Blob, Change, ChangeKind};
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::secrets::{SecretKind, Secrets};
use crate::task::FailureCause;
use crate::workspace::Repository;

/// A file of generated tokens fails the gate long before this many.
const MAX_LEAKS_IN_A_FILE: usize = 100;

/// Each way in which `changes`, which lead from `start` to `tree`, could expose a secret, after the path at fault.
/// `allowed` is the profile's `secrets.allow`.
pub async fn exposed_secrets(
    repository: &Repository,
    start: &TreeId,
    tree: &TreeId,
    changes: &[Change],
    secrets: &Secrets,
    allowed: &[String],
) -> Result<Vec<(String, FailureCause)>> {
    let allowed = Allowance::new(allowed);
    let mut objections = Vec::new();
    for file in repository.unfiltered(start, tree).await? {
        if !allowed.covers_path(&file.path) {
            objections.push((
                file.path.clone(),
                FailureCause::Unfiltered {
                    path: file.path,
                    filter: file.filter,
                },
            ));
        }
    }
    for Leak {
        path, line, kind, ..
    } in leaks(repository, changes, secrets, &allowed).await?
    {
        objections.push((path.clone(), FailureCause::Secret { path, line, kind }));
    }
    Ok(objections)
}

/// A secret that the change adds.
struct Leak {
    path: String,
    /// `None` if it is in the path itself.
    line: Option<u32>,
    /// Of a private key, the first new line.
    value: String,
    kind: SecretKind,
}

/// The profile's `secrets.allow`, where each entry is a value or a path.
struct Allowance<'a> {
    values: &'a [String],
    paths: PathSet,
}

impl<'a> Allowance<'a> {
    fn new(entries: &'a [String]) -> Self {
        Self {
            values: entries,
            paths: PathSet::new(entries),
        }
    }

    fn covers_path(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether `leak` may be committed. An allowed path covers look-alikes, never a value that the run was given.
    fn covers(&self, leak: &Leak) -> bool {
        let is_listed = self.values.contains(&leak.value);
        match leak.kind {
            SecretKind::Own => false,
            // The profile is in the repository, so a value that it spells out is no secret.
            SecretKind::Passed => is_listed,
            SecretKind::Format(_) => is_listed || self.covers_path(&leak.path),
        }
    }
}

/// The secrets that `changes` add, in a file or in its name.
async fn leaks(
    repository: &Repository,
    changes: &[Change],
    secrets: &Secrets,
    allowed: &Allowance<'_>,
) -> Result<Vec<Leak>> {
    let mut leaks = leaks_in_files(repository, changes, secrets, allowed, &HashSet::new()).await?;
    // Most changes have none, and then the old files need not be read.
    if !leaks.is_empty() {
        let old_files: Vec<_> = changes.iter().flat_map(|change| &change.before).collect();
        let mut old_values = HashSet::new();
        repository
            .find_secrets(&old_files, secrets, |secret| {
                old_values.extend(secret.parts)
            })
            .await?;
        leaks = leaks_in_files(repository, changes, secrets, allowed, &old_values).await?;
    }
    let added = changes
        .iter()
        .filter(|change| change.kind == ChangeKind::Added);
    let in_names = added.flat_map(|change| leaks_in_name(&change.path, secrets));
    leaks.extend(in_names.filter(|leak| !allowed.covers(leak)));
    Ok(leaks)
}

/// The secrets in the changed files, but for `old_values`, which are in the repository already.
async fn leaks_in_files(
    repository: &Repository,
    changes: &[Change],
    secrets: &Secrets,
    allowed: &Allowance<'_>,
    old_values: &HashSet<String>,
) -> Result<Vec<Leak>> {
    let (paths, files): (Vec<&String>, Vec<&Blob>) = changes
        .iter()
        .filter_map(|change| Some((&change.path, change.after.as_ref()?)))
        .unzip();
    let mut leaks = Vec::new();
    let mut counts = vec![0; files.len()];
    repository
        .find_secrets(&files, secrets, |secret| {
            let Some(value) = secret
                .parts
                .into_iter()
                .find(|part| !old_values.contains(part))
            else {
                return;
            };
            let leak = Leak {
                path: paths[secret.file].clone(),
                line: Some(secret.line),
                value,
                kind: secret.kind,
            };
            if !allowed.covers(&leak) && counts[secret.file] < MAX_LEAKS_IN_A_FILE {
                counts[secret.file] += 1;
                leaks.push(leak);
            }
        })
        .await?;
    Ok(leaks)
}

fn leaks_in_name(path: &str, secrets: &Secrets) -> Vec<Leak> {
    let sightings = secrets.find(path.as_bytes()).into_iter();
    sightings
        .map(|sighting| Leak {
            path: path.to_owned(),
            line: None,
            value: String::from_utf8_lossy(&path.as_bytes()[sighting.span]).into_owned(),
            kind: sighting.kind,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_covered(entry: &str, kind: SecretKind) -> bool {
        let leak = Leak {
            path: "tests/keys.txt".into(),
            line: Some(1),
            value: "value".into(),
            kind,
        };
        Allowance::new(&[entry.to_owned()]).covers(&leak)
    }

    #[test]
    fn an_allowed_path_covers_only_look_alikes() {
        assert!(is_covered("tests", SecretKind::Format("a GitHub token")));
        assert!(!is_covered("tests", SecretKind::Passed));
        assert!(!is_covered("tests", SecretKind::Own));
    }

    #[test]
    fn an_allowed_value_never_covers_the_runs_own_credential() {
        assert!(is_covered("value", SecretKind::Passed));
        assert!(!is_covered("value", SecretKind::Own));
    }
}
