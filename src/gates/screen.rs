//! Measures a tree for `scope` and `secrets`, without running any of it.

use std::collections::HashSet;

use anyhow::Result;

use crate::contract::Contract;
use crate::ids::TreeId;
use crate::review::screening::{self, Allowance, Leak};
use crate::review::{Change, ChangeKind, Screening, first_few};
use crate::secrets::Secrets;
use crate::task::Origin;
use crate::workspace::{Repository, Side, View};

/// A file of generated tokens fails the gate long before this many.
const MAX_LEAKS: usize = 10_000;

/// `skeleton` is the tree that the executor was given, if that was not the start: leaving it as it is, is no change.
pub async fn screen(
    repository: &Repository,
    contract: &Contract,
    origin: &Origin,
    skeleton: Option<&TreeId>,
    tree: &TreeId,
    secrets: &Secrets,
) -> Result<Screening> {
    let start = &origin.start().tree;
    let is_untouched = skeleton.is_some_and(|skeleton| skeleton == tree && skeleton != start);
    let changes = if is_untouched {
        Vec::new()
    } else {
        repository.changes(&origin.base.tree, tree).await?
    };
    let own = if origin.inherited.is_some() {
        repository.changes(start, tree).await?
    } else {
        changes.clone()
    };
    let own_paths: HashSet<_> = own.iter().map(|change| change.path.as_str()).collect();
    let mut failures = screening::scope(contract, &changes, |path| !own_paths.contains(path));
    let scope = contract.scope();
    let is_at_fault = |change: &&Change| screening::fault(&scope, change).is_some();
    let mut at_fault: Vec<_> = own
        .iter()
        .filter(is_at_fault)
        .map(|change| change.path.clone())
        .collect();
    if failures.is_empty() {
        let allowed = Allowance::new(&contract.standards.quality.allowed_secrets);
        let leaks = leaks(repository, [start, tree], &own, secrets, &allowed).await?;
        failures = leaks.iter().map(Leak::failure).collect();
        at_fault = leaks.into_iter().map(|leak| leak.path).collect();
    }
    Ok(Screening {
        failures: secrets.scrub(&first_few(failures))?,
        at_fault,
    })
}

/// The credentials that `changes`, which lead from one tree to the other, add in a line or a file's name.
async fn leaks(
    repository: &Repository,
    [from, to]: [&TreeId; 2],
    changes: &[Change],
    secrets: &Secrets,
    allowed: &Allowance<'_>,
) -> Result<Vec<Leak>> {
    let (mut leaks, mut removed) = (Vec::new(), HashSet::new());
    let mut look = |path: &str, line, text: &str| {
        let found = secrets.find(text).map(|it| Leak {
            path: path.into(),
            line,
            value: it.value.into(),
            format: it.format,
        });
        let room = MAX_LEAKS - leaks.len();
        leaks.extend(found.filter(|leak| !allowed.covers(leak)).take(room));
    };
    changes
        .iter()
        .filter(|it| it.kind == ChangeKind::Added)
        .for_each(|it| look(&it.path, None, &it.path));
    let each = repository.diff(from, to, View::Content, |line| match line.side {
        Side::Added(number) => look(line.path, Some(number), line.text),
        Side::Removed(_) => removed.extend(secrets.find(line.text).map(|it| it.value.to_owned())),
        _ => {}
    });
    each.await?;
    // A value that only moved is in the repository already. With a full list, there may be others behind it.
    if leaks.len() < MAX_LEAKS {
        leaks.retain(|leak| !removed.contains(&leak.value));
    }
    Ok(leaks)
}
