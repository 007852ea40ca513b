//! Reads a workflow's event into what it asks of Galley.
//!
//! An event is read only as far as it takes to see that it asks nothing, so that an unusual one which is none of
//! Galley's business cannot fail the job.

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::check::ScratchName;
use crate::contract::{Command, visible_text};
use crate::forge::github::comments::{CommentId, Conversation};
use crate::forge::github::json::{self, nullable};
use crate::forge::github::labels::{self, Label};
use crate::forge::github::pulls::{PullEnds, RepositoryId};
use crate::forge::github::reviews::{ReviewComment, ReviewId};
use crate::forge::github::runs::Conclusion;
use crate::ids::{CommitId, IssueNumber, PullNumber};
use crate::report::{NEEDS_INPUT_LABEL, marker};
use crate::task::TaskText;

pub enum WorkflowEvent {
    Labelled(Labelled),
    Unlabelled(IssueNumber),
    IssueClosed(IssueNumber),
    PullClosed {
        pull: PullNumber,
        branch: String,
    },
    /// A person's pull request from this repository, which is no draft, has a commit that may want a review.
    PullUpdated {
        pull: PullNumber,
        author: String,
    },
    Commented(Commented),
    Reviewed(Reviewed),
    CiFailed(FailedRun),
    Schedule,
}

pub struct Labelled {
    pub issue: IssueNumber,
    pub sender: String,
    /// The issue as it stood when the sender labelled it.
    pub text: TaskText,
}

/// A comment that holds a command, or that may answer a question of Galley's and then stands for a retry.
pub struct Commented {
    pub comment: CommentId,
    pub conversation: Conversation,
    pub sender: String,
    pub command: Command,
    /// Whether the sender typed the command.
    pub is_typed: bool,
    /// On an issue, the issue as it stood when the sender wrote.
    pub issue_text: Option<TaskText>,
    pub written_at: Option<Timestamp>,
}

/// A review that holds a command, or requests changes.
pub struct Reviewed {
    pub review: ReviewId,
    pub pull: PullNumber,
    /// `None` for a fork's.
    pub branch: Option<String>,
    pub sender: String,
    pub command: Command,
    /// Whether the sender typed the command. Only then is an answer owed.
    pub is_typed: bool,
}

pub struct FailedRun {
    pub id: u64,
    pub branch: String,
    pub commit: CommitId,
    pub workflow: String,
    /// The open pull requests of its branch.
    pub pulls: Vec<PullNumber>,
}

/// What the event `name` asks, if anything. `label` is the one that starts Galley.
pub fn read(name: &str, payload: &str, label: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Payload {
        /// Some kinds of event have none.
        action: Option<String>,
    }

    let Payload { action } = parse(payload)?;
    match (name, action.as_deref()) {
        ("issues", Some("labeled")) if is_about(label, payload)? => labelled(payload).map(Some),
        ("issues", Some("unlabeled")) if is_about(label, payload)? => unlabelled(payload).map(Some),
        ("issues", Some("closed")) => issue_closed(payload, label),
        ("issue_comment", Some("created")) => commented(payload),
        ("pull_request_review_comment", Some("created")) => commented_in_thread(payload),
        ("pull_request_review", Some("submitted")) => reviewed(payload),
        ("pull_request" | "pull_request_target", Some("closed")) => pull_closed(payload),
        (
            "pull_request" | "pull_request_target",
            Some("opened" | "reopened" | "ready_for_review" | "synchronize"),
        ) => pull_updated(payload),
        ("workflow_run", Some("completed")) => ci_completed(payload),
        ("schedule" | "workflow_dispatch", _) => Ok(Some(WorkflowEvent::Schedule)),
        _ => Ok(None),
    }
}

fn parse<T: DeserializeOwned>(payload: &str) -> Result<T> {
    json::from_str(payload).map_err(|flaw| anyhow!(flaw))
}

#[derive(Deserialize)]
struct Sender {
    login: String,
}

#[derive(Deserialize)]
struct IssueWithText {
    number: u64,
    title: String,
    /// An empty body is null.
    #[serde(deserialize_with = "nullable")]
    body: Option<String>,
    /// Present if the issue is a pull request.
    pull_request: Option<IgnoredAny>,
}

impl IssueWithText {
    fn into_text(self) -> TaskText {
        TaskText::Issue {
            title: self.title,
            body: self.body.unwrap_or_default(),
        }
    }
}

/// Whether the event is about `label`. One about a label that was deleted names none.
fn is_about(label: &str, payload: &str) -> Result<bool> {
    #[derive(Deserialize)]
    struct Payload {
        label: Option<Label>,
    }

    let payload: Payload = parse(payload)?;
    Ok(payload.label.is_some_and(|named| named.is(label)))
}

fn labelled(payload: &str) -> Result<WorkflowEvent> {
    #[derive(Deserialize)]
    struct Payload {
        issue: IssueWithText,
        sender: Sender,
    }

    let Payload { issue, sender } = parse(payload)?;
    Ok(WorkflowEvent::Labelled(Labelled {
        issue: IssueNumber(issue.number),
        sender: sender.login,
        text: issue.into_text(),
    }))
}

fn unlabelled(payload: &str) -> Result<WorkflowEvent> {
    #[derive(Deserialize)]
    struct Payload {
        issue: Issue,
    }
    #[derive(Deserialize)]
    struct Issue {
        number: IssueNumber,
    }

    let Payload { issue } = parse(payload)?;
    Ok(WorkflowEvent::Unlabelled(issue.number))
}

fn issue_closed(payload: &str, label: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Payload {
        issue: Issue,
    }
    #[derive(Deserialize)]
    struct Issue {
        number: IssueNumber,
        labels: Vec<Label>,
    }

    let Payload { issue } = parse(payload)?;
    Ok(labels::include(&issue.labels, label).then_some(WorkflowEvent::IssueClosed(issue.number)))
}

fn commented(payload: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Words {
        comment: Comment,
    }
    #[derive(Deserialize)]
    struct Comment {
        id: CommentId,
        created_at: Option<Timestamp>,
        body: String,
    }
    #[derive(Deserialize)]
    struct Payload {
        issue: IssueWithText,
        sender: Sender,
    }

    let Words { comment } = parse(payload)?;
    if is_galleys(&comment.body) {
        return Ok(None);
    }
    let typed = Command::find(&comment.body);
    let is_typed = typed.is_some();
    let command = match typed {
        Some(command) => command,
        None => match plain_answer(&comment.body, payload)? {
            Some(answer) => Command::Retry(Some(answer)),
            None => return Ok(None),
        },
    };
    let Payload { issue, sender } = parse(payload)?;
    let (conversation, issue_text) = match issue.pull_request {
        Some(_) => (Conversation::Pull(PullNumber(issue.number)), None),
        None => (
            Conversation::Issue(IssueNumber(issue.number)),
            Some(issue.into_text()),
        ),
    };
    Ok(Some(WorkflowEvent::Commented(Commented {
        comment: comment.id,
        conversation,
        sender: sender.login,
        command,
        is_typed,
        issue_text,
        written_at: comment.created_at,
    })))
}

/// The words of a person's comment, if the event shows that Galley is waiting for an answer there.
fn plain_answer(comment: &str, payload: &str) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Payload {
        issue: Option<Issue>,
        sender: Option<Sender>,
    }
    #[derive(Deserialize)]
    struct Issue {
        #[serde(default)]
        labels: Vec<Label>,
        body: Option<String>,
    }

    let Payload {
        issue: Some(issue),
        sender: Some(sender),
    } = parse(payload)?
    else {
        return Ok(None);
    };
    let is_waiting = labels::include(&issue.labels, NEEDS_INPUT_LABEL)
        || issue
            .body
            .is_some_and(|body| body.contains(marker::QUESTION));
    if !is_waiting || sender.login.ends_with("[bot]") {
        return Ok(None);
    }
    let words = visible_text(comment).trim().to_owned();
    // A comment that starts with a mention is for that person, such as the reporter who may know the answer.
    let mut own_lines = words
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('>'));
    let is_for_galley = own_lines.next().is_some_and(|line| {
        let names_galley = ["@galley", "@github-actions"]
            .iter()
            .any(|name| line.starts_with(name));
        names_galley || !line.starts_with('@')
    });
    Ok(is_for_galley.then_some(words))
}

/// For a fork's pull request, GitHub gives this event no secret and a token that cannot write, so nothing can be done.
fn commented_in_thread(payload: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Words {
        comment: Comment,
    }
    #[derive(Deserialize)]
    struct Comment {
        id: CommentId,
        /// The thread's first comment, unless that is this one.
        in_reply_to_id: Option<CommentId>,
        #[serde(flatten)]
        inline: ReviewComment,
    }
    #[derive(Deserialize)]
    struct Payload {
        pull_request: PullEnds,
        sender: Sender,
    }

    let Words { comment } = parse(payload)?;
    let body = &comment.inline.body;
    let command = Command::find_in_thread(body, &comment.inline.place());
    let Some(command) = command.filter(|_| !is_galleys(body)) else {
        return Ok(None);
    };
    let Payload {
        pull_request,
        sender,
    } = parse(payload)?;
    let first = comment.in_reply_to_id.unwrap_or(comment.id);
    let commented = Commented {
        comment: comment.id,
        conversation: Conversation::Thread(pull_request.number, first),
        sender: sender.login,
        command,
        is_typed: true,
        issue_text: None,
        written_at: None,
    };
    let is_own = pull_request.own_branch().is_some();
    Ok(is_own.then_some(WorkflowEvent::Commented(commented)))
}

fn reviewed(payload: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Words {
        review: Review,
    }
    #[derive(Deserialize)]
    struct Review {
        id: ReviewId,
        state: String,
        #[serde(deserialize_with = "nullable")]
        body: Option<String>,
    }
    #[derive(Deserialize)]
    struct Payload {
        pull_request: PullEnds,
        sender: Sender,
    }

    let Words { review } = parse(payload)?;
    let body = review.body.unwrap_or_default();
    let typed = Command::find(&body);
    if is_galleys(&body) || (typed.is_none() && review.state != "changes_requested") {
        return Ok(None);
    }
    let request = visible_text(&body).trim().to_owned();
    let implied = Command::Retry(Some(request).filter(|request| !request.is_empty()));
    let payload: Payload = parse(payload)?;
    Ok(Some(WorkflowEvent::Reviewed(Reviewed {
        review: review.id,
        pull: payload.pull_request.number,
        branch: payload.pull_request.own_branch(),
        sender: payload.sender.login,
        is_typed: typed.is_some(),
        command: typed.unwrap_or(implied),
    })))
}

fn pull_closed(payload: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Payload {
        pull_request: PullEnds,
    }

    let Payload { pull_request } = parse(payload)?;
    let branch = pull_request.own_branch().filter(|name| may_hold_work(name));
    let pull = pull_request.number;
    Ok(branch.map(|branch| WorkflowEvent::PullClosed { pull, branch }))
}

/// A fork's or a bot's pull request is reviewed only on a writer's command.
fn pull_updated(payload: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Payload {
        pull_request: Pull,
    }
    #[derive(Deserialize)]
    struct Pull {
        #[serde(flatten)]
        ends: PullEnds,
        #[serde(default)]
        draft: bool,
        user: Sender,
    }

    let Pull { ends, draft, user } = parse::<Payload>(payload)?.pull_request;
    let is_own = ends.own_branch().is_some_and(|name| may_hold_work(&name));
    if !is_own || draft || user.login.ends_with("[bot]") {
        return Ok(None);
    }
    Ok(Some(WorkflowEvent::PullUpdated {
        pull: ends.number,
        author: user.login,
    }))
}

fn ci_completed(payload: &str) -> Result<Option<WorkflowEvent>> {
    #[derive(Deserialize)]
    struct Payload {
        workflow_run: Run,
        repository: RepositoryId,
    }
    #[derive(Deserialize)]
    struct Run {
        id: u64,
        /// A workflow need not have one.
        name: Option<String>,
        conclusion: Conclusion,
        #[serde(deserialize_with = "nullable")]
        head_branch: Option<String>,
        head_sha: CommitId,
        #[serde(deserialize_with = "nullable")]
        head_repository: Option<RepositoryId>,
        #[serde(default)]
        pull_requests: Vec<Option<Pull>>,
    }
    #[derive(Deserialize)]
    struct Pull {
        number: PullNumber,
    }

    let payload: Payload = parse(payload)?;
    let run = payload.workflow_run;
    let pulls = run.pull_requests.iter().flatten();
    let is_own = run.head_repository == Some(payload.repository);
    match run.head_branch {
        Some(branch) if is_own && run.conclusion.is_failure() && may_hold_work(&branch) => {
            Ok(Some(WorkflowEvent::CiFailed(FailedRun {
                id: run.id,
                branch,
                commit: run.head_sha,
                workflow: run.name.unwrap_or_default(),
                pulls: pulls.map(|pull| pull.number).collect(),
            })))
        }
        _ => Ok(None),
    }
}

/// With a personal token, Galley's own words come from a writer too. A copied marker only mutes whoever copied it.
fn is_galleys(body: &str) -> bool {
    body.starts_with(marker::START)
}

fn may_hold_work(branch: &str) -> bool {
    ScratchName::of_branch(branch).is_none()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read_json(name: &str, payload: &Value) -> Result<Option<WorkflowEvent>> {
        read(name, &payload.to_string(), "galley")
    }

    fn flaw(name: &str, payload: &Value) -> String {
        read_json(name, payload).err().unwrap().to_string()
    }

    fn closed_pull(branch: &str, head_repository: Value) -> Option<WorkflowEvent> {
        let pull = json!({
            "number": 2, "head": {"ref": branch, "repo": head_repository}, "base": {"ref": "main", "repo": {"id": 1}},
        });
        let payload = json!({"action": "closed", "pull_request": pull});
        read_json("pull_request", &payload).unwrap()
    }

    #[test]
    fn a_field_that_is_missing_or_mistyped_is_named() {
        let mut labelled = json!({
            "action": "labeled", "label": {"name": "Galley"}, "sender": {},
            "issue": {"number": 1, "title": "A", "body": null},
        });
        assert_eq!(flaw("issues", &labelled), "sender: missing field `login`");
        labelled["issue"]["number"] = json!("1");
        labelled["sender"]["login"] = json!("maintainer");
        assert_eq!(
            flaw("issues", &labelled),
            "issue.number: invalid type: string \"1\", expected u64"
        );
    }

    #[test]
    fn a_run_of_no_known_repository_is_not_taken_for_one_of_this_repository() {
        let run = json!({"id": 1, "conclusion": "failure", "head_branch": "galley/issue-1", "head_sha": "abc"});
        let payload = json!({"action": "completed", "repository": {"id": 1}, "workflow_run": run});
        assert_eq!(
            flaw("workflow_run", &payload),
            "workflow_run: missing field `head_repository`"
        );
    }

    #[test]
    fn a_comment_without_a_command_is_read_no_further() {
        let payload = json!({"action": "created", "comment": {"id": 1, "body": "Thanks"}});
        assert!(read_json("issue_comment", &payload).unwrap().is_none());
    }

    #[test]
    fn only_a_pull_request_that_may_be_a_tasks_is_of_interest() {
        let scratch = ScratchName::new((7, 1)).branch();
        assert!(closed_pull("galley/issue-1", json!({"id": 1})).is_some());
        assert!(closed_pull("galley/issue-1", json!({"id": 2})).is_none());
        assert!(closed_pull("galley/issue-1", Value::Null).is_none());
        assert!(closed_pull(&scratch, json!({"id": 1})).is_none());
    }
}
