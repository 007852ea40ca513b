//! The branch, the commits and the pull request as the record wants them.

use super::contribution_review::{self, latest_review};
use super::description::description;
use super::markdown::defuse;
use super::review::{self, PostedReview};
use crate::ids::CommitId;
use crate::task::{Attempt, Ending, Outcome, Record, next};
use crate::text::{one_line, shorten};

/// GitHub's limit for a title.
const GITHUB_TITLE_CHARS: usize = 256;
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
    /// Who is asked for a review once it is ready.
    pub reviewers: Vec<String>,
    pub state: CommitState,
    pub reviews: Vec<PostedReview>,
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
        title: title(record),
        body: match record.contribution {
            Some(_) => latest_review(record).unwrap_or_default(),
            None => description(record, index, ending.as_ref()),
        },
        is_ready: state == CommitState::Accepted && !record.only_reviews(),
        reviewers: record.contract.standards.environment.pr.reviewers.clone(),
        state,
        reviews: (0..record.attempts.len())
            .filter_map(|index| match record.contribution {
                Some(_) => contribution_review::review(record, index),
                None => review::review(record, index),
            })
            .collect(),
        resolved: review::resolved_threads(record),
    })
}

fn title(record: &Record) -> String {
    let settings = &record.contract.standards.environment.pr;
    let title = settings.title(&record.origin.key.to_string(), &record.contract.task);
    let title = one_line(&title, MAX_TITLE_CHARS);
    shorten(&defuse(&title), GITHUB_TITLE_CHARS).into_owned()
}

/// The message for the commit of the attempt at `index`.
///
/// It holds nothing that an agent wrote, other than through the template's `goal`.
pub fn commit_message(record: &Record, index: usize) -> String {
    let mut task = record.contract.task.clone();
    task.title = defuse(&one_line(&task.title, MAX_TITLE_CHARS)).into_owned();
    task.goal = defuse(&task.goal).into_owned();
    let settings = &record.contract.standards.environment.pr;
    let message = settings.commit_message(&record.origin.key.to_string(), &task);
    format!("{}\n\nGalley-Attempt: {}\n", message.trim(), index + 1)
}
