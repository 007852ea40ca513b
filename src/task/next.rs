//! Which step comes next, as a pure function of the record.

use super::attempt::Attempt;
use super::clearance::Hold;
use super::closed_paths::nothing_may_change;
use super::contribution_rules::step_for_contribution;
use super::outcome::{Ending, Outcome};
use super::proposal::PlanStage;
use super::record::Record;
use super::step::Step;
use crate::contract::{Claim, ClaimStatus, Criterion, VerdictStatus};
use crate::ids::CommitId;
use crate::text::count;
use crate::trace::Usage;

/// This many attempts in a row that bring nothing new end the loop.
const MAX_REPEATS: usize = 2;

/// The step that the record calls for. Screening and committing come first even when the task has ended, so that
/// no work is lost.
pub fn next(record: &Record) -> Step {
    if record
        .attempts
        .last()
        .is_some_and(|last| last.screening.is_none())
    {
        return Step::Screen;
    }
    let step = main_step(record);
    if let Some(index) = record.pushable()
        && needs_commit(&record.attempts[index], &step)
        // Somebody else's pull request is no draft of Galley's, so work that fails the gates waits in the state.
        && (record.contribution.is_none() || record.attempts[index].passed_gates())
    {
        return Step::Commit(index);
    }
    step
}

/// How the task ends, even if its work is still to be screened or committed.
pub(super) fn conclusion(record: &Record) -> Option<Ending> {
    main_step(record).into_ending()
}

/// Whether a CI failure on `commit` counts. It does only on a head that has passed the gates, since work in progress
/// is about to change anyway.
pub(super) fn heeds_ci(record: &Record, commit: &CommitId) -> bool {
    let step = next(record);
    let is_in_review = step == Step::Review;
    let is_accepted = step
        .into_ending()
        .is_some_and(|ending| ending.outcome == Outcome::Accepted);
    let may_change = !record.only_reviews() && !record.round.is_left_alone;
    (is_in_review || is_accepted) && may_change && record.head().commit == *commit
}

/// Work is pushed for its review. Work that ends unaccepted is pushed too, and left as a draft. Work that is only
/// put aside waits in the state.
fn needs_commit(attempt: &Attempt, main_step: &Step) -> bool {
    if attempt.commit.is_some() {
        return false;
    }
    if let Step::Finish(ending) = main_step {
        return !matches!(ending.outcome, Outcome::Paused | Outcome::Stopped);
    }
    *main_step == Step::Review || attempt.review.is_some()
}

/// The next step other than screening and committing.
fn main_step(record: &Record) -> Step {
    if let Some(ending) = &record.halt {
        // The meter that cuts a turn short cannot tell the series' limit from the task's own.
        let held = record.hold().map(|hold| hold.ending());
        return Step::Finish(held.unwrap_or_else(|| ending.clone()));
    }
    let step = step_toward_acceptance(record);
    if record.round.is_left_alone && !matches!(step, Step::Finish(_)) {
        return Step::Finish(Outcome::Stopped.because("A writer asked Galley to stop."));
    }
    if let Some(hold) = hold_on(record, &step) {
        return Step::Finish(hold.ending());
    }
    if step.asks_an_agent()
        && let Some(limit) = record.allowance().reached_by(Usage::default())
    {
        let reason = format!("The task has reached `limits.{limit}`.");
        return Step::Finish(Outcome::NeedsHuman.because(reason));
    }
    step
}

/// What keeps the record from `step`, other than the task itself.
pub(super) fn hold_on(record: &Record, step: &Step) -> Option<Hold> {
    let membership = record.clearance.membership.as_ref();
    let is_stopped = membership.is_some_and(|membership| membership.is_stopped);
    if is_stopped && !matches!(step, Step::Finish(_)) {
        return Some(Hold::SeriesStopped);
    }
    if !step.asks_an_agent() {
        return None;
    }
    if record.is_series_spent() {
        return Some(Hold::SeriesLimit);
    }
    // A writer may have a plan for work that cannot start yet.
    if !record.attempts.is_empty() || record.proposal.stage == PlanStage::Due {
        return None;
    }
    record.clearance.hold_on_start(record.round.is_retry)
}

pub(super) fn step_toward_acceptance(record: &Record) -> Step {
    if let Some(series) = &record.series {
        return series.next_step();
    }
    match record.proposal.stage {
        PlanStage::Due => return Step::Plan,
        PlanStage::Waiting => {
            return Step::Finish(Outcome::NeedsInput.because("The plan waits for approval."));
        }
        PlanStage::NotAsked | PlanStage::Approved => {}
    }
    if let Some(step) = step_for_contribution(record) {
        return step;
    }
    if let Some(ending) = nothing_may_change(record) {
        return Step::Finish(ending);
    }
    let task = &record.contract.task;
    if record.contribution.is_none() && task.criteria.iter().all(Criterion::is_request) {
        return Step::Plan;
    }
    let has_work = !record.attempts.is_empty() || record.origin.inherited.is_some();
    if task.skeleton && record.skeleton.is_none() && !has_work {
        return Step::Skeleton;
    }
    let current = record
        .attempts
        .last()
        .filter(|last| last.amendments_heard == record.amendments.len());
    if let Some(step) = current.and_then(step_for_attempt) {
        return step;
    }

    let turns: Vec<_> = record.turns().collect();
    let reason = if current.is_some() && repeats(&turns) >= MAX_REPEATS {
        "The last two attempts brought nothing new.".into()
    } else if turns.len() >= record.contract.loop_budget as usize {
        format!("The budget of {} is spent.", count(turns.len(), "attempt"))
    } else {
        return Step::Execute;
    };
    // A merge that came after the last turn says more than that turn does.
    let last = record
        .attempts
        .last()
        .filter(|last| !last.shortfalls().is_empty());
    let shortfalls = last.or(turns.last().copied()).map(Attempt::shortfalls);
    Step::Finish(
        Outcome::NeedsHuman
            .because(reason)
            .with(shortfalls.unwrap_or_default()),
    )
}

/// What the last attempt still needs, or how it ends the work. `None` sends it back to the executor.
fn step_for_attempt(attempt: &Attempt) -> Option<Step> {
    if let Some(ending) = executor_stop(attempt.claim.as_ref()?) {
        return Some(Step::Finish(ending));
    }
    if attempt.may_be_pushed() && attempt.gate_report.is_none() {
        return Some(Step::RunGates);
    }
    let Some(review) = &attempt.review else {
        return attempt.passed_gates().then_some(Step::Review);
    };
    if attempt.is_accepted() {
        let reason = if attempt.has_blind_spots() {
            "The supervisor accepted the change, and waived what Galley could not see."
        } else {
            "The gates passed and the supervisor accepted the change."
        };
        return Some(Step::Finish(Outcome::Accepted.because(reason)));
    }
    match review.verdict.status {
        VerdictStatus::NeedsHuman | VerdictStatus::HardStop => {
            let reason = format!(
                "The supervisor stopped the work: {}",
                review.verdict.summary
            );
            Some(Step::Finish(
                Outcome::NeedsHuman
                    .because(reason)
                    .with(attempt.shortfalls()),
            ))
        }
        VerdictStatus::Accepted | VerdictStatus::NeedsRevision => None,
    }
}

fn executor_stop(claim: &Claim) -> Option<Ending> {
    match claim.status {
        ClaimStatus::Completed => None,
        ClaimStatus::NeedsInput => {
            let ending = Outcome::NeedsInput.because("The executor needs an answer to go on.");
            Some(ending.with(claim.questions.clone()))
        }
        ClaimStatus::Blocked => {
            let reason = format!("The executor is blocked: {}", claim.summary);
            Some(Outcome::NeedsHuman.because(reason))
        }
    }
}

/// How many of the latest turns only repeat an earlier one. Going back and forth between two counts too.
fn repeats(turns: &[&Attempt]) -> usize {
    let mut repeats = 0;
    for (index, turn) in turns.iter().enumerate().rev() {
        if !turns[..index]
            .iter()
            .any(|earlier| is_same_work(earlier, turn))
        {
            break;
        }
        repeats += 1;
    }
    repeats
}

fn is_same_work(one: &Attempt, other: &Attempt) -> bool {
    one.tree == other.tree
        && one.amendments_heard == other.amendments_heard
        && one.claim.as_ref().map(Claim::substance) == other.claim.as_ref().map(Claim::substance)
}
