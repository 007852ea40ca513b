//! A task's issue or pull request was closed. Whoever can close it may stop the work on it.
//!
//! This job also starts what was waiting for it, since nothing that its token does would start another.

use anyhow::Result;

use super::job::Job;
use super::{contribution, resume, series};
use crate::forge::github::issues;
use crate::ids::{IssueNumber, PullNumber};
use crate::task::{
    Blocker, Ending, Outcome, Record, RequestKind, States, TaskKey, TaskState, parent_of,
};

const ISSUE_CLOSED: &str = "The issue was closed.";
const PULL_CLOSED: &str = "The pull request was closed.";

/// Stops the work, and deletes the task's state. Those of a series are kept until all its issues are closed.
pub async fn issue_closed(job: &mut Job, number: IssueNumber) -> Result<Ending> {
    let issue = issues::read(&job.github, number).await?;
    if issue.is_open {
        return Ok(Outcome::Skipped.because("The issue is open again."));
    }
    let states = job.states().await?;
    let ending = if parent_of(number, &states).is_none() {
        let request = job.own_request(RequestKind::Close, None);
        job.run_task(job.task(issue), request).await?
    } else if states.get(&number).is_some_and(TaskState::can_be_stopped) {
        job.stop(issue, ISSUE_CLOSED).await?
    } else {
        Outcome::Skipped.because("Nothing is running.")
    };
    let earlier = states.get(&number).and_then(TaskState::ending_once_loaded);
    let ending = without_old_failure(ending, earlier.as_ref(), ISSUE_CLOSED);
    Ok(start_what_waited(job, number, &states, ending).await)
}

/// A failure that the task had ended with `earlier` is not this job's. One that the close itself met is.
fn without_old_failure(ending: Ending, earlier: Option<&Ending>, reason: &str) -> Ending {
    if ending.outcome.exit_code() != 0 && earlier == Some(&ending) {
        Outcome::Stopped.because(reason)
    } else {
        ending
    }
}

pub async fn pull_closed(job: &mut Job, pull: PullNumber, branch: &str) -> Result<Ending> {
    let Some(number) = job.issue_on(branch).await? else {
        let request = job.own_request(RequestKind::Close, None);
        let state = job.state_at(&TaskKey::Pull(pull)).await?;
        let earlier = state.ending_once_loaded();
        let ending = contribution::tell(job, pull, request).await?;
        return Ok(without_old_failure(ending, earlier.as_ref(), PULL_CLOSED));
    };
    let nothing = Outcome::Skipped.because("Galley is not working on that pull request.");
    let states = job.states().await?;
    // The parent of a series may have a pull request from before it was split.
    if states.get(&number).is_some_and(TaskState::is_parent) {
        return Ok(nothing);
    }
    let issue = issues::find(&job.github, number).await?;
    let ending = match issue.filter(|issue| issue.asks_for_work(&job.label)) {
        Some(issue) => job.stop(issue, PULL_CLOSED).await?,
        None => nothing,
    };
    Ok(start_what_waited(job, number, &states, ending).await)
}

/// Goes on with the series of the issue `ended`, and with the issues that people marked as blocked by it.
async fn start_what_waited(
    job: &mut Job,
    ended: IssueNumber,
    states: &States,
    mut ending: Ending,
) -> Ending {
    if let Some(parent) = parent_of(ended, states).and_then(Record::series_parent) {
        ending = series::advance(job, parent, ending).await;
    }
    let mut blocked = Vec::new();
    for (&number, state) in states {
        let mut blockers = state
            .record
            .iter()
            .flat_map(|record| &record.clearance.blockers);
        if state.waits_for_others() && blockers.any(|blocker| *blocker == Blocker::Here(ended)) {
            blocked.push(number);
        }
    }
    if blocked.is_empty() || series::hand_to_backlog(job).await {
        return ending;
    }
    resume::all(job, &blocked, ending).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_of_the_close_itself_is_still_reported() {
        let old = Outcome::Failed.because("The executor crashed.");
        let new = Outcome::Failed.because("Galley could not claim the task.");
        for earlier in [None, Some(&old)] {
            assert_eq!(without_old_failure(new.clone(), earlier, ISSUE_CLOSED), new);
        }
    }

    #[test]
    fn an_accepted_task_is_still_accepted_when_its_issue_is_closed() {
        let done = Outcome::Accepted.because("It greets.");
        assert_eq!(
            without_old_failure(done.clone(), Some(&done), ISSUE_CLOSED),
            done
        );
    }
}
