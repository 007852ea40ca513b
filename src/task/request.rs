//! What somebody asks of a task.

use serde::{Deserialize, Serialize};

use crate::contract::Task;
use crate::ids::CommitId;
use crate::input::Problem;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The same for every delivery of one event, so that it is obeyed once.
    pub id: String,
    pub verb: RequestKind,
    /// The task as the sender saw it, where that is known.
    pub brief: Option<TaskText>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestKind {
    /// The label was added, or the task was given to `galley run`.
    Start,
    /// Go on if the task is due. Nobody asked, so no limit is renewed.
    Resume,
    Retry {
        request: Option<String>,
    },
    Restart,
    Stop {
        reason: String,
    },
    /// The issue was closed: stop, and delete the state.
    Close,
    CiFailed {
        commit: CommitId,
        workflow: String,
        log: String,
    },
}

impl RequestKind {
    /// Whether a running loop can take it in between two steps. The others end the step that is running.
    pub fn only_amends(&self) -> bool {
        matches!(self, Self::Retry { .. } | Self::CiFailed { .. })
    }
}

/// A task's text, before it is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskText {
    Issue { title: String, body: String },
    File { name: String, text: String },
}

impl TaskText {
    pub fn task(&self) -> Result<Task, Problem> {
        match self {
            Self::Issue { title, body } => Task::from_issue(title, body),
            Self::File { name, text } => Task::from_file(name, text),
        }
    }
}
