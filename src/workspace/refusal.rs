//! Why a fetch or a push failed, as far as git's words tell.
//!
//! GitHub words its own passing faults as `remote rejected` too. So only the refusals that are listed here are
//! final, and anything else is tried again.

/// Git's words for a ref that is not where a push took it to be.
const MOVED: [&str; 6] = [
    "stale info",
    "non-fast-forward",
    "fetch first",
    "cannot lock ref",
    "failed to update ref",
    "incorrect old value",
];
/// Words of a refusal that will be the same the next time.
const FINAL: [&str; 16] = [
    // Rules of the repository: file size, branch protection, a private address, a ruleset, any other hook.
    "GH001",
    "GH006",
    "GH007",
    "GH013",
    "hook declined",
    "push declined",
    "deny updating a hidden ref",
    // A branch `galley` leaves no room for `galley/issue-1`. Git words that as a failure to lock.
    "exists; cannot create",
    // The token.
    "error: 403",
    "could not read Username",
    "Authentication failed",
    // What was asked for.
    "Repository not found",
    "' not found",
    "not our ref",
    "shallow update not allowed",
    // An object of Git LFS.
    "(missing)",
];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TransferError {
    #[error("somebody else moved the ref")]
    Moved,
    #[error("the branch takes only signed commits")]
    Unsigned,
    /// The commit has a workflow that no branch has, which the token may not push. Merging the base mends that,
    /// if the base has changed the workflow since the work began.
    #[error("{0}")]
    StaleWorkflows(String),
    /// The server understood and said no.
    #[error("{0}")]
    Refused(String),
    /// The server was not reached, or had a fault of its own.
    #[error("{0}")]
    Unreachable(String),
}

impl TransferError {
    /// Sorts git's `complaint`. A repository on this machine has no faults that pass.
    pub(super) fn of(complaint: String, is_local: bool) -> Self {
        if complaint.contains("verified signatures") {
            Self::Unsigned
        } else if complaint.contains("refusing to allow") {
            Self::StaleWorkflows(complaint)
        } else if FINAL.iter().any(|words| complaint.contains(words)) {
            Self::Refused(complaint)
        } else if MOVED.iter().any(|words| complaint.contains(words))
            && !is_fault_of_disk(&complaint)
        {
            Self::Moved
        } else if is_local {
            Self::Refused(complaint)
        } else {
            Self::Unreachable(complaint)
        }
    }
}

/// A ref that cannot be written to the disk is worded like one that has moved.
fn is_fault_of_disk(complaint: &str) -> bool {
    [
        "No space left",
        "quota exceeded",
        "couldn't write",
        "Permission denied",
    ]
    .iter()
    .any(|words| complaint.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rejected(reason: &str) -> TransferError {
        TransferError::of(
            format!(" ! [remote rejected] abc -> galley/issue-1 ({reason})"),
            false,
        )
    }

    #[test]
    fn a_rejection_that_is_not_known_to_be_final_is_tried_again() {
        let passing = [
            "Internal Server Error",
            "failure",
            "fatal error in commit_refs",
            "Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required.",
            "words that nobody has seen yet",
        ];
        for reason in passing {
            assert!(
                matches!(rejected(reason), TransferError::Unreachable(_)),
                "{reason}"
            );
        }
    }

    #[test]
    fn known_refusals_are_final() {
        for reason in [
            "protected branch hook declined",
            "push declined due to repository rule violations",
        ] {
            assert!(
                matches!(rejected(reason), TransferError::Refused(_)),
                "{reason}"
            );
        }
        let workflow = "refusing to allow a GitHub App to create or update workflow `ci.yml`";
        assert!(matches!(
            rejected(workflow),
            TransferError::StaleWorkflows(_)
        ));
        assert_eq!(rejected("stale info"), TransferError::Moved);
    }

    #[test]
    fn a_full_disk_is_not_taken_for_a_race() {
        let complaint =
            "cannot lock ref 'refs/heads/a': Unable to create 'a.lock': No space left on device";
        assert!(matches!(
            TransferError::of(complaint.into(), true),
            TransferError::Refused(_)
        ));
    }
}
