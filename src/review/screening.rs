//! The rules of the `scope` and `secrets` gates.

use super::gates::{Failure, Gate};
use crate::change::Change;
use crate::contract::{Scope, Trespass};
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::secrets::SecretKind;

/// GitHub refuses a push that holds a larger file.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// A file that may not be pushed as it is.
pub struct Objection {
    pub path: String,
    pub failure: Failure,
}

pub fn nothing_changed() -> Failure {
    let message =
        "Nothing changed. Make the change, or answer `blocked` if there is nothing to do.";
    Failure::new(Gate::Scope, message.into())
}

/// The objections of `scope` to `changes`, which start from the tree `inherited` or else from the base.
pub fn scope(scope: &Scope, changes: &[Change], inherited: Option<&TreeId>) -> Vec<Objection> {
    let fix = match inherited {
        Some(tree) => {
            format!("Put it back as it is on the branch, with `git restore --source={tree}`.")
        }
        None => "Put it back as it is on the base.".into(),
    };
    let mut objections = Vec::new();
    for change in changes {
        if let Some(fault) = fault(scope, change) {
            let path = change.path.clone();
            let failure = Failure::new(Gate::Scope, format!("`{path}` {fault}. {fix}"));
            objections.push(Objection { path, failure });
        }
    }
    objections
}

fn fault(scope: &Scope, change: &Change) -> Option<String> {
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

/// The objection of `secrets` to a file that would be committed without its git filter, which may encrypt it.
pub fn unfiltered(path: String, filter: &str) -> Objection {
    let message = format!(
        "`{path}` is under the git filter `{filter}`, which Galley does not run, so it would be committed in clear. \
         Undo the change to it. If the filter hides nothing, a maintainer can list the path in `secrets.allow`."
    );
    let failure = Failure::new(Gate::Secrets, message);
    Objection { path, failure }
}

/// A secret that the change adds.
pub struct Leak {
    pub path: String,
    /// `None` if it is in the path itself.
    pub line: Option<u32>,
    /// Of a private key, the first new line.
    pub value: String,
    pub kind: SecretKind,
}

impl Leak {
    pub fn into_objection(self) -> Objection {
        let Self {
            path, line, kind, ..
        } = self;
        let place = line.map_or("The name".into(), |line| format!("Line {line}"));
        let what = match kind {
            SecretKind::Own => "one of this run's credentials",
            SecretKind::Passed => "a secret from this run's environment",
            SecretKind::Format(name) => name,
        };
        let fix = "Remove it. If a test needs one, build an obviously fake value at run time.";
        let message = format!("{place} of `{path}` holds what looks like {what}. {fix}");
        let failure = Failure::new(Gate::Secrets, message);
        Objection { path, failure }
    }
}

/// The profile's `secrets.allow`, where each entry is a value or a path.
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

    pub fn covers_path(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether `leak` may be committed. An allowed path covers look-alikes, never a value that the run was given.
    pub fn covers(&self, leak: &Leak) -> bool {
        let is_listed = self.values.contains(&leak.value);
        match leak.kind {
            SecretKind::Own => false,
            // The profile is in the repository, so a value that it spells out is no secret.
            SecretKind::Passed => is_listed,
            SecretKind::Format(_) => is_listed || self.covers_path(&leak.path),
        }
    }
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
