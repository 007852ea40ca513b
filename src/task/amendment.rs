//! What people add to a task after its contract is frozen.

use serde::{Deserialize, Serialize};

/// News that the executor has to hear. An attempt made before it can no longer be accepted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Amendment {
    /// A writer's further request, which is a criterion too.
    Request {
        id: String,
        text: String,
    },
    /// A writer's wish to try again, although the work had ended for this reason.
    Retry {
        reason: String,
    },
    TaskEdited,
    /// A writer has opened these protected paths to the task.
    Allowed {
        paths: Vec<String>,
    },
    /// A writer's wish that Galley mend somebody else's change.
    Fix,
    /// A merge left conflict markers in these files.
    Conflicts {
        paths: Vec<String>,
    },
    CiFailed {
        workflow: String,
        log: String,
    },
}

/// What a writer said in a review thread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The finding or the file that the thread is about.
    pub about: String,
    pub text: String,
    /// The ids of the thread's first comment and of this one. An early release stored neither.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<u64>,
}
