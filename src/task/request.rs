//! What somebody asks of a task.

use serde::{Deserialize, Serialize};

use super::contribution::{FixRequest, ReviewRequest};
use super::event::Event;
use super::proposal::PlanId;
use crate::contract::Task;
use crate::ids::CommitId;
use crate::input::Problem;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// A name that is the same for every delivery of one event, so that the request is obeyed once.
    pub id: String,
    #[serde(rename = "verb")]
    pub kind: RequestKind,
    /// The task as the sender saw it, where that is known.
    #[serde(rename = "brief")]
    pub text: Option<TaskText>,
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
    /// Draft a plan and wait, or revise it.
    Plan {
        request: Option<String>,
    },
    Approve {
        plan: PlanId,
    },
    /// Look again at the other tasks of the series. Nobody asked, so no limit is renewed.
    Recheck,
    /// Merge the base, with which the ready pull request has come to conflict.
    Mend,
    /// A writer's stop on a ready pull request: it stays ready, and Galley does nothing more to it unasked.
    LeaveAlone,
    Restart,
    /// Open these protected paths to the task, and go on.
    Allow {
        paths: Vec<String>,
    },
    /// Review somebody else's change.
    Review(Box<ReviewRequest>),
    /// Add commits to it.
    Fix(Box<FixRequest>),
    Stop {
        reason: String,
    },
    /// The issue was closed: stop, and delete the state, unless it is that of a series.
    Close,
    CiFailed {
        commit: CommitId,
        workflow: String,
        log: String,
    },
}

impl RequestKind {
    /// The event for a request that only adds to the task. A running loop takes those in between two steps, while
    /// any other request ends the step that is running.
    pub fn as_amendment(&self) -> Option<Event> {
        match self.clone() {
            Self::Retry { request } => Some(Event::Retried { request }),
            Self::Allow { paths } => Some(Event::Allowed(paths)),
            Self::CiFailed {
                commit,
                workflow,
                log,
            } => Some(Event::CiFailed {
                commit,
                workflow,
                log,
            }),
            Self::Start
            | Self::Resume
            | Self::Plan { .. }
            | Self::Approve { .. }
            | Self::Recheck
            | Self::Mend
            | Self::LeaveAlone
            | Self::Restart
            | Self::Review(_)
            | Self::Fix(_)
            | Self::Stop { .. }
            | Self::Close => None,
        }
    }

    pub fn stops_the_task(&self) -> bool {
        matches!(self, Self::Stop { .. } | Self::LeaveAlone | Self::Close)
    }
}

/// A task's text, before it is parsed.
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
