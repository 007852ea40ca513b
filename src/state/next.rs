//! The loop, as a pure function of the record.

use super::{Attempt, Ending, Outcome, Record};
use crate::review::{Claim, ClaimStatus, VerdictStatus};
use crate::text::count;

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
    if record.attempts.last().is_some_and(|last| last.screening.is_none()) {
        return Step::Screen;
    }
    let step = match &record.halt {
        Some(ending) => Step::Finish(ending.clone()),
        None => within_limits(record, advance(record)),
    };
    // However the run ends, the newest work that is safe to push is kept.
    let keep = record.attempts.iter().rposition(Attempt::may_be_pushed);
    match keep.filter(|&index| record.attempts[index].commit.is_none()) {
        Some(index) if matches!(step, Step::Review | Step::Finish(_)) => Step::Commit(index),
        _ => step,
    }
}

fn advance(record: &Record) -> Step {
    if record.contract.task.criteria.is_empty() {
        return Step::Plan;
    }
    if record.contract.task.skeleton && record.skeleton.is_none() && record.origin.inherited.is_none() {
        return Step::Skeleton;
    }
    let Some(last) = record.attempts.last() else { return Step::Execute };
    if let Some(ending) = last.claim.as_ref().and_then(executor_stop) {
        return Step::Finish(ending);
    }
    if last.claim.is_some() && last.may_be_pushed() && last.trial.is_none() {
        return Step::Try;
    }
    if last.passed_gates() && last.review.is_none() {
        return Step::Review;
    }
    let index = record.attempts.len() - 1;
    if record.is_accepted(index) {
        return Step::Finish(
            Outcome::Accepted.because("The gates passed and the supervisor accepted the change."),
        );
    }
    let reason = match last.review.as_ref().map(|review| &review.verdict) {
        Some(verdict) if matches!(verdict.status, VerdictStatus::NeedsHuman | VerdictStatus::HardStop) => {
            format!("The supervisor stopped the work: {}", verdict.summary)
        }
        _ if repeats(&record.attempts) >= MAX_REPEATS => "The last two attempts brought nothing new.".into(),
        _ if record.attempts.len() >= record.contract.loop_budget as usize => {
            format!("The budget of {} is spent.", count(record.attempts.len(), "attempt"))
        }
        _ => return Step::Execute,
    };
    Step::Finish(Outcome::NeedsHuman.because(reason).with(record.shortfalls(index)))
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
fn repeats(attempts: &[Attempt]) -> usize {
    let same = |a: &Attempt, b: &Attempt| {
        a.tree == b.tree && a.claim.as_ref().map(Claim::substance) == b.claim.as_ref().map(Claim::substance)
    };
    let is_repeat = |&index: &usize| attempts[..index].iter().any(|earlier| same(earlier, &attempts[index]));
    (0..attempts.len()).rev().take_while(is_repeat).count()
}

/// No agent is started once the money or the tokens are spent.
fn within_limits(record: &Record, step: Step) -> Step {
    let (limits, usage) = (&record.contract.standards.environment.limits, record.usage());
    let reason = match step {
        _ if !matches!(step, Step::Plan | Step::Skeleton | Step::Execute | Step::Review) => return step,
        _ if usage.cost_usd >= limits.max_cost_usd => {
            format!(
                "The run has cost ${:.2}, and `limits.max_cost_usd` is {}.",
                usage.cost_usd, limits.max_cost_usd
            )
        }
        _ if usage.tokens() >= limits.max_tokens => {
            format!(
                "The run has used {} tokens, and `limits.max_tokens` is {}.",
                usage.tokens(),
                limits.max_tokens
            )
        }
        _ => return step,
    };
    Step::Finish(Outcome::NeedsHuman.because(reason))
}
