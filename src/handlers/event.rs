//! What a workflow's event asks of Galley. An event that asks nothing is known as such without a request.

use serde_json::Value;

use crate::contract::{Command, visible_text};
use crate::forge::github::{brief, own_branch};
use crate::ids::CommitId;
use crate::report::MARKER_START;
use crate::task::TaskText;

pub enum Trigger {
    /// With the issue as it stood when the sender labelled it.
    Labelled {
        issue: u64,
        sender: String,
        brief: TaskText,
    },
    Said(Said),
    Unlabelled(u64),
    Closed(u64),
    /// With its branch.
    PullClosed(String),
    CiFailed(FailedRun),
    Schedule,
    /// The input `mode: plan`, whatever the event.
    Plan,
    /// The input `issue`, whatever the event.
    Resume(u64),
}

pub struct FailedRun {
    pub id: u64,
    pub branch: String,
    pub commit: CommitId,
    pub workflow: String,
}

/// A command, or a review that requests changes.
pub struct Said {
    pub sender: String,
    pub command: Command,
    /// The number of the issue or pull request that it was said on.
    pub on: u64,
    pub place: Place,
}

impl Said {
    /// The same for every delivery of the event.
    pub fn id(&self) -> String {
        match self.place {
            Place::Issue { comment, .. } | Place::Pull { comment } => format!("comment-{comment}"),
            Place::Review { review, .. } => format!("review-{review}"),
        }
    }
}

pub enum Place {
    Issue {
        comment: u64,
        brief: TaskText,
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
    let (issue, number) = (&event["issue"], event["issue"]["number"].as_u64());
    let is_ours = |it: &Value| {
        text(&it["name"]).is_some_and(|name| name.to_lowercase() == label.to_lowercase())
    };
    Some(match (name, event["action"].as_str().unwrap_or_default()) {
        ("issues", "labeled") if is_ours(&event["label"]) => Trigger::Labelled {
            issue: number?,
            sender: sender(event),
            brief: brief(issue),
        },
        ("issues", "unlabeled") if is_ours(&event["label"]) => Trigger::Unlabelled(number?),
        ("issues", "closed") if issue["labels"].as_array()?.iter().any(is_ours) => {
            Trigger::Closed(number?)
        }
        ("issue_comment", "created") => Trigger::Said(comment(event)?),
        ("pull_request_review", "submitted") => Trigger::Said(review(event)?),
        ("pull_request" | "pull_request_target", "closed") => {
            Trigger::PullClosed(own_branch(&event["pull_request"])?)
        }
        ("workflow_run", "completed") => Trigger::CiFailed(failed_run(event)?),
        ("schedule" | "workflow_dispatch", _) => Trigger::Schedule,
        _ => return None,
    })
}

fn comment(event: &Value) -> Option<Said> {
    let (issue, comment) = (&event["issue"], event["comment"]["id"].as_u64()?);
    let command = Command::find(&words(&event["comment"])?)?;
    let is_on_pull = issue["pull_request"].is_object();
    let place = if is_on_pull {
        Place::Pull { comment }
    } else {
        Place::Issue {
            comment,
            brief: brief(issue),
        }
    };
    Some(Said {
        sender: sender(event),
        command,
        on: issue["number"].as_u64()?,
        place,
    })
}

fn review(event: &Value) -> Option<Said> {
    let (review, pull) = (&event["review"], &event["pull_request"]);
    let body = words(review)?;
    let typed = Command::find(&body);
    let place = Place::Review {
        review: review["id"].as_u64()?,
        branch: own_branch(pull),
        is_command: typed.is_some(),
    };
    let request = Some(visible_text(&body).trim().to_owned()).filter(|it| !it.is_empty());
    let command =
        typed.or((review["state"] == "changes_requested").then_some(Command::Retry(request)))?;
    Some(Said {
        sender: sender(event),
        command,
        on: pull["number"].as_u64()?,
        place,
    })
}

fn failed_run(event: &Value) -> Option<FailedRun> {
    let run = &event["workflow_run"];
    let is_own = run["head_repository"]["id"] == event["repository"]["id"];
    let has_failed = run["conclusion"] == "failure" || run["conclusion"] == "timed_out";
    Some(FailedRun {
        id: run["id"].as_u64()?,
        branch: text(&run["head_branch"]).filter(|_| is_own && has_failed)?,
        commit: CommitId(text(&run["head_sha"])?),
        workflow: text(&run["name"]).unwrap_or_default(),
    })
}

/// `None` for Galley's own, which with a personal token come from a writer too.
fn words(post: &Value) -> Option<String> {
    Some(text(&post["body"]).unwrap_or_default()).filter(|it| !it.starts_with(MARKER_START))
}

fn sender(event: &Value) -> String {
    text(&event["sender"]["login"]).unwrap_or_default()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}
