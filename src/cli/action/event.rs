//! What a workflow's event asks of Galley. An event that asks nothing is known as such without a request.

use serde_json::Value;

use crate::contract::Command;
use crate::forge::github::{brief, own_branch};
use crate::report::MARKER_START;
use crate::state::{Brief, CommitId};

pub enum Trigger {
    /// With the issue as it stood when the sender labelled it.
    Labelled {
        issue: u64,
        sender: String,
        brief: Brief,
    },
    Said(Said),
    Unlabelled(u64),
    Closed(u64),
    /// With its branch.
    PullClosed(String),
    CiFailed {
        branch: String,
        commit: CommitId,
        run: u64,
        workflow: String,
    },
    Schedule,
}

/// A command, or a review that requests changes.
pub struct Said {
    pub sender: String,
    pub command: Command,
    /// The number of the issue or pull request that it was said on.
    pub on: u64,
    pub place: Place,
}

pub enum Place {
    Issue {
        comment: u64,
        brief: Brief,
    },
    Pull {
        comment: u64,
    },
    /// `branch` is `None` for a fork's. Only a review that is a command is owed an answer.
    Review {
        review: u64,
        branch: Option<String>,
        is_command: bool,
    },
}

pub fn read(name: &str, event: &Value, label: &str) -> Option<Trigger> {
    let text = |value: &Value| value.as_str().map(String::from);
    let (issue, sender) = (&event["issue"], text(&event["sender"]["login"]).unwrap_or_default());
    let is_our_label =
        |it: &Value| text(&it["name"]).is_some_and(|name| name.to_lowercase() == label.to_lowercase());
    // With a personal token, Galley's own comments come from a writer too.
    let words = |post: &Value| {
        Some(text(&post["body"]).unwrap_or_default()).filter(|it| !it.starts_with(MARKER_START))
    };
    Some(match (name, event["action"].as_str().unwrap_or_default()) {
        ("issues", "labeled") if is_our_label(&event["label"]) => {
            Trigger::Labelled { issue: issue["number"].as_u64()?, sender, brief: brief(issue) }
        }
        ("issues", "unlabeled") if is_our_label(&event["label"]) => {
            Trigger::Unlabelled(issue["number"].as_u64()?)
        }
        ("issues", "closed") if issue["labels"].as_array()?.iter().any(is_our_label) => {
            Trigger::Closed(issue["number"].as_u64()?)
        }
        ("issue_comment", "created") => {
            let (command, comment) =
                (Command::find(&words(&event["comment"])?)?, event["comment"]["id"].as_u64()?);
            let place = if issue["pull_request"].is_object() {
                Place::Pull { comment }
            } else {
                Place::Issue { comment, brief: brief(issue) }
            };
            Trigger::Said(Said { sender, command, on: issue["number"].as_u64()?, place })
        }
        ("pull_request_review", "submitted") => {
            let (review, pull) = (&event["review"], &event["pull_request"]);
            let body = words(review)?;
            let typed = Command::find(&body);
            let place = Place::Review {
                review: review["id"].as_u64()?,
                branch: own_branch(pull),
                is_command: typed.is_some(),
            };
            let request = || {
                Command::Retry(
                    Some(crate::contract::visible_text(&body).trim().to_owned()).filter(|it| !it.is_empty()),
                )
            };
            let command = typed.or_else(|| (review["state"] == "changes_requested").then(request))?;
            Trigger::Said(Said { sender, command, on: pull["number"].as_u64()?, place })
        }
        ("pull_request" | "pull_request_target", "closed") => {
            Trigger::PullClosed(own_branch(&event["pull_request"])?)
        }
        ("workflow_run", "completed") => {
            let run = &event["workflow_run"];
            let is_own = run["head_repository"]["id"] == event["repository"]["id"];
            let has_failed = run["conclusion"] == "failure" || run["conclusion"] == "timed_out";
            Trigger::CiFailed {
                branch: text(&run["head_branch"]).filter(|_| is_own && has_failed)?,
                commit: CommitId(text(&run["head_sha"])?),
                run: run["id"].as_u64()?,
                workflow: text(&run["name"]).unwrap_or_default(),
            }
        }
        ("schedule" | "workflow_dispatch", _) => Trigger::Schedule,
        _ => return None,
    })
}
