//! The `scope` gate: a change may touch only the files that the task and the repository let it.

use crate::change::Change;
use crate::contract::Scope;
use crate::ids::TreeId;
use crate::task::{FailureCause, ScopeFault};

/// GitHub refuses a push that holds a larger file.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// Each of `changes` that is not allowed, after its path. They start from the tree `inherited`, or else from the base.
pub fn out_of_scope(
    scope: &Scope,
    changes: &[Change],
    inherited: Option<&TreeId>,
) -> Vec<(String, FailureCause)> {
    let mut objections = Vec::new();
    for change in changes {
        let fault = match scope.trespass(&change.path) {
            Some(trespass) => ScopeFault::Trespass(trespass),
            None if change.bytes > MAX_FILE_BYTES => ScopeFault::TooLarge,
            None => continue,
        };
        let cause = FailureCause::OutOfScope {
            path: change.path.clone(),
            fault,
            inherited: inherited.cloned(),
        };
        objections.push((change.path.clone(), cause));
    }
    objections
}
