//! The branch, the commits and the pull request as the record wants them.

use super::contribution_review::{self, latest_review};
use super::description::description;
use super::markdown::defuse;
use super::review::{self, PostedReview};
use super::thread_replies::{self, PostedReply};
use crate::contract::{Claim, Naming};
use crate::ids::CommitId;
use crate::task::{Attempt, Ending, Outcome, Record, TaskKey, next};
use crate::text::{compiled, one_line};

/// Less than GitHub allows, since defusing adds some.
const MAX_TITLE_CHARS: usize = 200;

/// The branch and the pull request as they should be.
#[derive(Debug, Clone, PartialEq)]
pub struct PullRequest {
    pub commit: CommitId,
    /// False while the branch holds somebody's newer commits, which the next commit will build on.
    pub is_tip: bool,
    pub branch: String,
    pub base_branch: String,
    pub title: String,
    /// Its description. For somebody else's, which keeps its own, the latest review.
    pub body: String,
    pub is_ready: bool,
    /// Whether the repository has workflows that a person's push would start.
    pub has_ci: bool,
    /// Who is asked for a review once it is ready.
    pub reviewers: Vec<String>,
    pub state: CommitState,
    pub reviews: Vec<PostedReview>,
    pub replies: Vec<PostedReply>,
    /// The markers of the threads that should be resolved.
    pub resolved: Vec<String>,
}

/// What the commit status `galley/verdict` says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CommitState {
    Pending,
    Accepted,
    NotAccepted,
    /// No gate failed, but acceptance takes the supervisor too, and there is no model for it.
    Unsupervised,
}

impl CommitState {
    /// The state of the commit of `attempt`, in a task that has come to `ending` or is still going on.
    fn of(attempt: &Attempt, ending: Option<&Ending>) -> Self {
        match ending.map(|ending| ending.outcome) {
            Some(Outcome::Accepted) => Self::Accepted,
            Some(Outcome::Reviewed) if attempt.is_accepted() => Self::Accepted,
            Some(Outcome::Reviewed) if attempt.shortfalls().is_empty() => Self::Unsupervised,
            None | Some(Outcome::Paused | Outcome::Stopped) if attempt.shortfalls().is_empty() => {
                Self::Pending
            }
            _ => Self::NotAccepted,
        }
    }

    /// The words beside the commit status.
    pub fn description(self) -> &'static str {
        match self {
            Self::Pending => "Not judged yet",
            Self::Accepted => "No gate failed, and the supervisor accepted",
            Self::NotAccepted => "Not accepted",
            Self::Unsupervised => "No gate failed, but no supervisor has reviewed it",
        }
    }
}

/// The pull request of a task. `None` until there is a commit.
pub fn pull_request(record: &Record) -> Option<PullRequest> {
    let index = record.published()?;
    let ending = next(record).into_ending();
    let state = CommitState::of(&record.attempts[index], ending.as_ref());
    let commit = record.head().commit;
    Some(PullRequest {
        is_tip: record.next_parents()[0] == commit && !record.attempts[index].is_contributed(),
        commit,
        branch: record.origin.branch.clone(),
        base_branch: record.origin.base_branch.clone(),
        title: title(record, index),
        body: match record.contribution {
            Some(_) => latest_review(record).unwrap_or_default(),
            None => description(record, index, ending.as_ref()),
        },
        is_ready: state == CommitState::Accepted && !record.only_reviews(),
        has_ci: record.contract.standards.has_ci,
        reviewers: record.contract.standards.environment.pr.reviewers.clone(),
        state,
        reviews: (0..record.attempts.len())
            .filter_map(|index| match record.contribution {
                Some(_) => contribution_review::review(record, index),
                None => review::review(record, index),
            })
            .collect(),
        replies: thread_replies::replies(record, ending.as_ref()),
        resolved: review::resolved_threads(record),
    })
}

/// The title of the whole change, as it stood with the attempt at `index`.
fn title(record: &Record, index: usize) -> String {
    let settings = &record.contract.standards.environment.pr;
    settings.title(&naming(record, change_title(record, index)))
}

/// The message for the commit of the attempt at `index`.
pub fn commit_message(record: &Record, index: usize) -> String {
    let settings = &record.contract.standards.environment.pr;
    let message = settings.commit_message(&naming(record, &commit_title(record, index)));
    // Git reads trailers only from the last paragraph.
    let trailers = compiled!(r"\n\n([\w-]+: .*\n([ \t]+.*\n)*)+\z");
    let message = format!("{}\n", message.trim());
    let gap = if trailers.is_match(&message) {
        ""
    } else {
        "\n"
    };
    format!(
        "{message}{gap}Galley-Attempt: {}\n",
        record.counted(index + 1)
    )
}

/// The executor's latest title up to the attempt at `index`, or else the task's.
fn change_title(record: &Record, index: usize) -> &str {
    let newest_first = record.attempts[..=index].iter().rev();
    let claims = newest_first.filter_map(|attempt| attempt.claim.as_ref());
    let mut titles = claims.map(|claim| claim.title.trim());
    let title = titles.find(|title| !title.is_empty());
    title.unwrap_or(&record.contract.task.title)
}

/// What the commit of the attempt at `index` adds to the branch.
fn commit_title(record: &Record, index: usize) -> String {
    let origin = &record.origin;
    let attempt = &record.attempts[index];
    // The first commit holds all the attempts before it.
    if record.published().is_none() && origin.inherited.is_none() {
        return change_title(record, index).to_owned();
    }
    if !attempt.is_turn && record.next_parents().len() > 1 {
        return format!("Merge {} into {}", origin.base_branch, origin.branch);
    }
    match &attempt.claim {
        Some(Claim { commit_title, .. }) if !commit_title.trim().is_empty() => commit_title.clone(),
        Some(_) | None => change_title(record, index).to_owned(),
    }
}

/// The values for the profile's templates. They are defused one by one, so that a template comes out as it is written.
fn naming(record: &Record, title: &str) -> Naming {
    let task = &record.contract.task;
    Naming {
        issue: match &record.origin.key {
            TaskKey::Pull(number) => number.to_string(),
            key => key.to_string(),
        },
        title: inert(&one_line(title, MAX_TITLE_CHARS)),
        issue_title: inert(&one_line(&task.title, MAX_TITLE_CHARS)),
        goal: inert(&task.goal),
    }
}

/// `text` so that it closes no issue, mentions nobody, and does not tell CI to skip the commit.
fn inert(text: &str) -> String {
    let skips_ci = compiled!(r"(?i-u)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]");
    skips_ci.replace_all(&defuse(text), "($1)").into_owned()
}
