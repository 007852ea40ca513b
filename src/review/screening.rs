//! The rules of the `scope` and `secrets` gates.

use super::{Change, Failure, Gate};
use crate::contract::{Contract, Scope, Trespass};
use crate::input::PathSet;

/// GitHub refuses a push that holds a larger file.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// `changes` are from the base. Those that `is_inherited` from commits already on the branch are exempt.
pub fn scope(
    contract: &Contract,
    changes: &[Change],
    is_inherited: impl Fn(&str) -> bool,
) -> Vec<Failure> {
    if changes.is_empty() {
        let message =
            "Nothing changed. Make the change, or answer `blocked` if there is nothing to do.";
        return vec![Failure::new(Gate::Scope, message.into())];
    }
    let scope = contract.scope();
    let judge = |change: &Change| {
        let message = format!(
            "`{}` {}. Put it back as it is on the base.",
            change.path,
            fault(&scope, change)?
        );
        Some(Failure::new(Gate::Scope, message))
    };
    changes
        .iter()
        .filter(|change| !is_inherited(&change.path))
        .filter_map(judge)
        .collect()
}

pub fn fault(scope: &Scope, change: &Change) -> Option<String> {
    match scope.trespass(&change.path) {
        Some(Trespass::NotAllowed) => Some("is outside the allowed paths".into()),
        Some(Trespass::Forbidden(pattern)) => {
            Some(format!("is forbidden by the task (`{pattern}`)"))
        }
        Some(Trespass::Protected(pattern)) => {
            Some(format!("is protected by the repository (`{pattern}`)"))
        }
        None => (change.bytes > MAX_FILE_BYTES)
            .then(|| "is over GitHub's limit of 100 MiB for a file".into()),
    }
}

/// A credential on a line that the change adds.
pub struct Leak {
    pub path: String,
    /// `None` if it is in the path itself.
    pub line: Option<u32>,
    pub value: String,
    /// `None` for one of the run's own credentials.
    pub format: Option<&'static str>,
}

impl Leak {
    pub fn failure(&self) -> Failure {
        let place = self
            .line
            .map_or("The name".into(), |line| format!("Line {line}"));
        let what = self.format.unwrap_or("one of this run's credentials");
        let fix = "Remove it. If a test needs one, build an obviously fake value at run time.";
        Failure::new(
            Gate::Secrets,
            format!(
                "{place} of `{}` holds what looks like {what}. {fix}",
                self.path
            ),
        )
    }
}

/// `secrets.allow`, where each entry is a value or a path.
pub struct Allowance<'a> {
    values: &'a [String],
    paths: PathSet,
}

impl<'a> Allowance<'a> {
    pub fn new(entries: &'a [String]) -> Self {
        Self {
            values: entries,
            paths: PathSet::new(entries),
        }
    }

    /// Nothing covers the run's own credentials.
    pub fn covers(&self, leak: &Leak) -> bool {
        leak.format.is_some()
            && (self.values.contains(&leak.value) || self.paths.contains(&leak.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowing_a_path_never_allows_the_runs_own_credential() {
        let leak = |format| Leak {
            path: "tests/keys.txt".into(),
            line: Some(1),
            value: "value".into(),
            format,
        };
        let entries = ["tests".to_owned()];
        assert!(Allowance::new(&entries).covers(&leak(Some("a GitHub token"))));
        assert!(!Allowance::new(&entries).covers(&leak(None)));
    }
}
