//! Measures a tree for `scope` and `secrets`, without running any of it.

use std::collections::HashSet;

use anyhow::Result;

use crate::change::{Blob, Change, ChangeKind};
use crate::contract::Contract;
use crate::ids::TreeId;
use crate::review::screening::{self, Allowance, Leak, Objection};
use crate::review::{Screening, first_few};
use crate::secrets::Secrets;
use crate::task::Origin;
use crate::workspace::Repository;

/// A file of generated tokens fails the gate long before this many.
const MAX_LEAKS_IN_A_FILE: usize = 100;

/// Judges what `tree` changed since the work's start. People's commits on the branch are part of that start: they are
/// not blamed, and undoing one is a change like any other.
///
/// `skeleton` is the tree that the executor was given, if that was not the start. Leaving it as it is, is no change.
pub async fn screen(
    repository: &Repository,
    contract: &Contract,
    origin: &Origin,
    skeleton: Option<&TreeId>,
    tree: &TreeId,
    secrets: &Secrets,
) -> Result<Screening> {
    secrets.learn_passed(&contract.standards.environment.pass_env);
    let start = &origin.start().tree;
    let changes = repository.changes(start, tree).await?;
    let inherited = origin.inherited.as_ref().map(|inherited| &inherited.tree);
    let mut objections = screening::scope(&contract.scope(), &changes, inherited);
    if objections.is_empty() {
        let allowed = Allowance::new(&contract.standards.quality.allowed_secrets);
        for file in repository.unfiltered(start, tree).await? {
            if !allowed.covers_path(&file.path) {
                objections.push(screening::unfiltered(file.path, &file.filter));
            }
        }
        let leaks = leaks(repository, &changes, secrets, &allowed).await?;
        objections.extend(leaks.into_iter().map(Leak::into_objection));
    }

    let mut at_fault = Vec::new();
    let mut failures = Vec::new();
    for Objection { path, failure } in objections {
        at_fault.push(path);
        failures.push(failure);
    }
    let is_untouched = skeleton.is_some_and(|skeleton| skeleton == tree && skeleton != start);
    if failures.is_empty() && (is_untouched || *tree == origin.base.tree) {
        failures.push(screening::nothing_changed());
    }
    Ok(Screening {
        failures: secrets.scrub(&first_few(failures))?,
        at_fault,
    })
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
