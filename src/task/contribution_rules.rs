//! How the loop differs for somebody else's change: what a new head does to the record, and which step comes next.

use super::amendment::Amendment;
use super::attempt::Attempt;
use super::contribution::{ContributedHead, FailedCi, Provenance, Purpose};
use super::gate_report::{Behaviors, Screening};
use super::outcome::{Ending, Outcome};
use super::record::{Record, Round};
use super::step::Step;
use crate::contract::Claim;
use crate::trace::Usage;

impl Record {
    pub fn purpose(&self) -> Option<Purpose> {
        Some(self.contribution.as_ref()?.purpose)
    }

    /// Whether Galley only reviews, and so pushes nothing.
    pub fn only_reviews(&self) -> bool {
        self.purpose() == Some(Purpose::Review)
    }

    pub fn is_outsiders(&self) -> bool {
        let contribution = self.contribution.as_ref();
        contribution.is_some_and(|contribution| contribution.provenance == Provenance::Outsider)
    }

    /// The attempts whose commits Galley has made and pushed since it last read the author's head.
    pub fn pushed_by_fix(&self) -> Vec<&Attempt> {
        let Some(head) = self.attempts.iter().rposition(Attempt::is_contributed) else {
            return Vec::new();
        };
        let pushed = self.shown.pushed.as_ref();
        let pushed = pushed.map_or(0, |commit| self.attempts_up_to(commit));
        let attempts = self.attempts[..pushed].iter().skip(head + 1);
        attempts.filter(|attempt| attempt.made_a_commit()).collect()
    }

    /// How many of the first `attempts` are counted for a reader. In a fix, those are only the executor's turns.
    pub fn counted(&self, attempts: usize) -> usize {
        if self.contribution.is_none() {
            return attempts;
        }
        let first = self.attempts.iter().take(attempts);
        first.filter(|attempt| attempt.is_turn).count()
    }
}

/// Goes on from the author's commit. Earlier reviews stay, so that the next one repeats nothing.
pub(super) fn take_head(record: &mut Record, read: ContributedHead) {
    let abandoned = abandon_unreviewed_work(record);
    let mut attempt = Attempt::new(
        read.head.tree.clone(),
        Some(Claim::default()),
        0,
        Usage::default(),
    );
    attempt.is_turn = false;
    // The screening keeps files from leaving the runner, and these are on the forge already.
    attempt.screening = Some(Screening::default());
    attempt.commit = Some(read.head.commit.clone());
    attempt.contributed_on = Some(read.base.clone());
    attempt.gate_report = abandoned
        .filter(|old| old.commit == attempt.commit && old.contributed_on == attempt.contributed_on)
        .and_then(|old| old.gate_report);

    record.amendments.clear();
    for earlier in &mut record.attempts {
        earlier.amendments_heard = 0;
    }
    record.merged_at = record.attempts.len();
    record.round = Round {
        attempts: record.attempts.len(),
        usage: record.round.usage,
        ..Round::default()
    };
    record.attempts.push(attempt);
    record.behaviors = Behaviors::default();
    record.parents.clear();
    record.shown.pushed = Some(read.head.commit.clone());
    record.origin.base = read.base;
    record.origin.base_branch = read.base_branch;
    record.origin.inherited = Some(read.head);
    record.contribution = Some(read.contribution);
    confine_outsider(record);
}

/// Takes away the attempts after the last review, so that pushes do not pile up. Returns the newest.
fn abandon_unreviewed_work(record: &mut Record) -> Option<Attempt> {
    let last_reviewed = record.attempts.iter().rposition(Attempt::is_reviewed);
    let kept = last_reviewed.map_or(0, |index| index + 1);
    let mut abandoned = record.attempts.split_off(kept);
    for attempt in &abandoned {
        record.planning += attempt.usage;
    }
    abandoned.pop()
}

/// Takes from the contract what an outsider's code must not have.
pub(super) fn confine_outsider(record: &mut Record) {
    if record.is_outsiders() {
        record.contract.withhold_privileges();
    }
}

pub(super) fn ask_for_fix(record: &mut Record, failed_ci: Vec<FailedCi>) {
    record.amendments.push(Amendment::Fix);
    for FailedCi { workflow, log } in failed_ci {
        record
            .amendments
            .push(Amendment::CiFailed { workflow, log });
    }
    // These failures are the task, and none of Galley's own.
    record.round.amendments = record.amendments.len();
}

/// The step that an author's own commit still needs. `None` leaves it to the usual rules.
pub(super) fn step_for_contribution(record: &Record) -> Option<Step> {
    let last = record.attempts.last()?;
    if !last.is_contributed() {
        return None;
    }
    // Before a fix too, so that the executor hears what fails.
    if last.gate_report.is_none() {
        return Some(Step::RunGates);
    }
    if !record.only_reviews() {
        return None;
    }
    // A failed gate is part of the review, and no reason to skip it.
    if !last.is_reviewed() {
        return Some(Step::Review);
    }
    Some(Step::Finish(reviewed_ending(last)))
}

fn reviewed_ending(attempt: &Attempt) -> Ending {
    let shortfalls = attempt.shortfalls();
    let reason = if attempt.is_accepted() {
        "No gate failed, and the supervisor found nothing in the way."
    } else if shortfalls.is_empty() {
        "No gate failed. No supervisor has read the change."
    } else {
        "The change is not ready to merge."
    };
    Outcome::Reviewed.because(reason).with(shortfalls)
}
