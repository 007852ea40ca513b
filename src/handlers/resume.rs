//! Starts or goes on with issues that nobody has just asked about.

use anyhow::Result;
use tracing::info;

use super::contribution;
use super::job::Job;
use crate::engine::ending_of;
use crate::forge::github::conflicts;
use crate::forge::github::issues::{self, Issue};
use crate::ids::{IssueNumber, PullNumber};
use crate::report;
use crate::task::{Ending, Outcome, Request, RequestKind, TaskKey, TaskState, TaskText, parent_of};

/// Works on the issue, if it is due.
pub async fn one(job: &mut Job, number: IssueNumber) -> Result<Ending> {
    job.outputs.issue = Some(number);
    let issue = issues::find(&job.github, number).await?;
    // Issues and pull requests share their numbers.
    let pull = PullNumber(number.0);
    if issue.is_none() && job.state_at(&TaskKey::Pull(pull)).await? != TaskState::default() {
        let request = job.own_request(RequestKind::Resume, None);
        return contribution::tell(job, pull, request).await;
    }
    let Some(issue) = issue.filter(|issue| issue.asks_for_work(&job.label)) else {
        let label = &job.label;
        let reason = format!("Issue {number} is not an open issue with the label `{label}`.");
        return Ok(Outcome::Skipped.because(reason));
    };
    let request = match mending(job, number).await? {
        Some(request) => request,
        None => job.own_request(RequestKind::Resume, trusted_text(job, &issue).await?),
    };
    job.run_task(job.task(issue), request).await
}

/// Works on the issues in turn. The result is the worst of their endings and `earlier`.
pub async fn all(job: &mut Job, issues: &[IssueNumber], earlier: Ending) -> Ending {
    let mut worst = earlier;
    for &issue in issues {
        if job.context.interrupt.reason().is_some() {
            break;
        }
        info!("Issue {issue}");
        let ending = one(job, issue)
            .await
            .unwrap_or_else(|error| ending_of(&error, job.secrets()));
        info!("Issue {issue}: {}", ending.describe());
        worst = std::cmp::max_by_key(worst, ending, severity);
    }
    worst
}

/// Orders endings by exit code, and then puts one of work done above one of none.
fn severity(ending: &Ending) -> (u8, bool) {
    let has_worked = !matches!(ending.outcome, Outcome::Skipped | Outcome::Refused);
    (ending.outcome.exit_code(), has_worked)
}

/// The request to mend the issue's pull request, if that is ready and has come to conflict.
async fn mending(job: &Job, number: IssueNumber) -> Result<Option<Request>> {
    // A state that cannot be read is left for the task to report.
    let state = job.state_of(number).await.unwrap_or_default();
    let Some(pull) = state.mendable_pull() else {
        return Ok(None);
    };
    let conflicts = conflicts::among(&job.github, &[pull])
        .await?
        .contains(&pull);
    Ok(conflicts.then(|| job.own_request(RequestKind::Mend, None)))
}

/// The issue's text, if writers stand behind it. For a part of a series they do, by having approved the plan. If
/// anybody else has edited a part's issue since, the approved text holds.
async fn trusted_text(job: &Job, issue: &Issue) -> Result<Option<TaskText>> {
    let vouched = issue.vouched_text(&job.github, &job.label).await?;
    if vouched.is_some() || !issue.may_be_a_part() {
        return Ok(vouched);
    }
    let states = job.states().await?;
    let parent = parent_of(issue.number, &states).filter(|parent| !parent.is_stopped());
    let approved = parent.and_then(|parent| {
        let place = parent.series.as_ref()?.place_of(issue.number)?;
        report::part_issue(parent, place)
    });
    let Some(approved) = approved else {
        return Ok(None);
    };
    let edited = issue.text_as_writers_left_it(&job.github).await?;
    Ok(edited.or(Some(TaskText::Issue {
        title: approved.title,
        body: approved.body,
    })))
}
