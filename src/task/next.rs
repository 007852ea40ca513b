//! The loop, as a pure function of the record.

use super::{Attempt, Ending, Outcome, Record};
use crate::contract::{Claim, ClaimStatus, Criterion, VerdictStatus};
use crate::text::count;
use crate::trace::Usage;

/// This many attempts in a row that bring nothing new end the loop.
const MAX_REPEATS: usize = 2;

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// Draft criteria for a task in prose.
    Plan,
    Skeleton,
    Execute,
    /// Run `scope` and `secrets` on the last attempt.
    Screen,
    /// Run the other gates on the last attempt.
    Try,
    /// Commit the attempt at this index, so that it is pushed.
    Commit(usize),
    Review,
    Finish(Ending),
}

pub fn next(record: &Record) -> Step {
    if record
        .attempts
        .last()
        .is_some_and(|last| last.screening.is_none())
    {
        return Step::Screen;
    }
    let step = aim(record);
    // Work that ends unaccepted is left as a draft. Work that is only put aside waits in the state.
    let publishes = |attempt: &Attempt| match &step {
        Step::Finish(ending) => !matches!(
            ending.outcome,
            Outcome::Paused | Outcome::Stopped | Outcome::Skipped
        ),
        step => *step == Step::Review || attempt.review.is_some(),
    };
    let is_owed = |attempt: &Attempt| attempt.commit.is_none() && publishes(attempt);
    record
        .pushable()
        .filter(|&index| is_owed(&record.attempts[index]))
        .map_or(step, Step::Commit)
}

/// How the task ends, even if its work is still to be screened or committed.
pub(super) fn conclusion(record: &Record) -> Option<Ending> {
    if let Step::Finish(ending) = aim(record) {
        Some(ending)
    } else {
        None
    }
}

fn aim(record: &Record) -> Step {
    record
        .halt
        .clone()
        .map_or_else(|| within_limits(record, advance(record)), Step::Finish)
}

fn advance(record: &Record) -> Step {
    let task = &record.contract.task;
    if task.criteria.iter().all(Criterion::is_request) {
        return Step::Plan;
    }
    if task.skeleton
        && record.skeleton.is_none()
        && record.attempts.is_empty()
        && record.origin.inherited.is_none()
    {
        return Step::Skeleton;
    }
    let current = record
        .attempts
        .last()
        .filter(|last| last.heard == record.amendments.len());
    if let Some(step) = current.and_then(|last| judge(last, last.claim.as_ref()?)) {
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
    Step::Finish(
        Outcome::NeedsHuman
            .because(reason)
            .with(turns.last().map(|it| it.shortfalls()).unwrap_or_default()),
    )
}

/// What the last attempt still needs, or how it ends the work. `None` sends it back to the executor.
fn judge(last: &Attempt, claim: &Claim) -> Option<Step> {
    if let Some(ending) = executor_stop(claim) {
        return Some(Step::Finish(ending));
    }
    if last.may_be_pushed() && last.trial.is_none() {
        return Some(Step::Try);
    }
    let Some(review) = &last.review else {
        return last.passed_gates().then_some(Step::Review);
    };
    let ending = match review.verdict.status {
        _ if last.is_accepted() => {
            Outcome::Accepted.because("The gates passed and the supervisor accepted the change.")
        }
        VerdictStatus::NeedsHuman | VerdictStatus::HardStop => {
            let reason = format!(
                "The supervisor stopped the work: {}",
                review.verdict.summary
            );
            Outcome::NeedsHuman.because(reason).with(last.shortfalls())
        }
        _ => return None,
    };
    Some(Step::Finish(ending))
}

fn executor_stop(claim: &Claim) -> Option<Ending> {
    match claim.status {
        ClaimStatus::Completed => None,
        ClaimStatus::NeedsInput => Some(
            Outcome::NeedsInput
                .because("The executor needs an answer to go on.")
                .with(claim.questions.clone()),
        ),
        ClaimStatus::Blocked => {
            Some(Outcome::NeedsHuman.because(format!("The executor is blocked: {}", claim.summary)))
        }
    }
}

/// How many of the latest attempts only repeat an earlier one. Going back and forth between two counts too.
fn repeats(attempts: &[&Attempt]) -> usize {
    let same = |a: &Attempt, b: &Attempt| {
        (&a.tree, a.heard) == (&b.tree, b.heard)
            && a.claim.as_ref().map(Claim::substance) == b.claim.as_ref().map(Claim::substance)
    };
    let is_repeat = |&index: &usize| {
        attempts[..index]
            .iter()
            .any(|earlier| same(earlier, attempts[index]))
    };
    (0..attempts.len()).rev().take_while(is_repeat).count()
}

/// No agent is started once the money or the tokens are spent.
fn within_limits(record: &Record, step: Step) -> Step {
    let spends = matches!(
        step,
        Step::Plan | Step::Skeleton | Step::Execute | Step::Review
    );
    match record
        .allowance()
        .reached_by(Usage::default())
        .filter(|_| spends)
    {
        Some(limit) => Step::Finish(
            Outcome::NeedsHuman.because(format!("The task has reached `limits.{limit}`.")),
        ),
        None => step,
    }
}
