//! What an agent left in the checkout that is no part of its change.

use serde::{Deserialize, Serialize};

use super::gate_report::Names;

/// The most paths that the record names for one reason.
const MAX_PATHS: usize = 20;

/// Files and folders that are left out of the commit for one reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub reason: LeftOutReason,
    pub paths: Names,
}

/// The reasons, from the likeliest to hide work to the least likely.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    /// The repository does not track it, and it was there before the agent.
    MadeBySetUp,
    WrittenByChecks,
    Environment,
    Cache,
    Ignored,
    /// Git calls it changed only since its attributes ask for another form than was committed.
    Untouched,
}

impl LeftOut {
    pub fn new(reason: LeftOutReason, mut paths: Vec<String>) -> Self {
        let total = paths.len();
        paths.truncate(MAX_PATHS);
        Self {
            reason,
            paths: Names {
                first: paths,
                total,
            },
        }
    }
}
