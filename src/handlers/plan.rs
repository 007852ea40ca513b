//! Whether `/galley plan` and `/galley approve` mean anything just now. If not, the writer is told why.

use anyhow::Result;
use jiff::Timestamp;

use super::job::Job;
use crate::forge::github::approval::{self, Sight};
use crate::host::now;
use crate::ids::IssueNumber;
use crate::report::plan as answers;
use crate::task::{PlanStage, RequestKind, TaskState};

/// What a command comes to.
pub enum Decision {
    Steer(RequestKind),
    Answer(&'static str),
    /// Answer, and go on with whatever is due.
    AnswerAndResume(&'static str),
}

pub fn on_plan(state: &TaskState, request: Option<String>) -> Decision {
    if state.is_parent() {
        Decision::Answer(answers::SERIES_HAS_BEGUN)
    } else if state.ready_commit().is_some() {
        Decision::Answer(answers::WORK_IS_DONE)
    } else {
        Decision::Steer(RequestKind::Plan { request })
    }
}

/// A series is not restarted, since its parts would get second issues.
pub async fn on_restart(job: &Job, issue: IssueNumber) -> Decision {
    // A state that cannot be read is left for the task to report.
    match job.state_of(issue).await {
        Ok(state) if state.is_parent() => Decision::Answer(answers::SERIES_HAS_BEGUN),
        Ok(_) | Err(_) => Decision::Steer(RequestKind::Restart),
    }
}

/// An approval that was `written_at` that time covers the plan which the issue showed then, and no other.
pub async fn on_approve(
    job: &Job,
    issue: IssueNumber,
    written_at: Option<Timestamp>,
) -> Result<Decision> {
    let state = job.state_of(issue).await?;
    let is_drafting = state.inbox.iter().any(|request| {
        matches!(
            request.kind,
            RequestKind::Plan { .. } | RequestKind::Retry { request: Some(_) }
        )
    });
    let Some(record) = &state.record else {
        return Ok(Decision::Answer(if is_drafting {
            answers::BEING_DRAFTED
        } else {
            answers::NO_PLAN
        }));
    };
    let plan = record.plan_id();
    let answer = match (record.proposal.stage, written_at) {
        // The job of the first approval may have died.
        (PlanStage::Approved, _) if state.is_due(now()) => {
            return Ok(Decision::AnswerAndResume(answers::APPROVED_ALREADY));
        }
        (PlanStage::Approved, _) => answers::APPROVED_ALREADY,
        (PlanStage::NotAsked, _) => answers::NO_PLAN,
        (PlanStage::Due, _) if state.ending().is_some() => answers::NO_PLAN,
        (PlanStage::Due, _) => answers::BEING_DRAFTED,
        (PlanStage::Waiting, _) if is_drafting => answers::BEING_DRAFTED,
        (PlanStage::Waiting, None) => answers::APPROVE_ON_THE_ISSUE,
        (PlanStage::Waiting, Some(time)) => {
            match approval::sight_of(&job.github, issue, &plan, time).await? {
                Sight::Seen => return Ok(Decision::Steer(RequestKind::Approve { plan })),
                Sight::Newer => answers::NOT_SEEN,
                Sight::Edited => answers::EDITED,
                Sight::NotShown => answers::NOT_SHOWN,
            }
        }
    };
    Ok(Decision::Answer(answer))
}
