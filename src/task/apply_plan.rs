//! The part of [`Record::apply`] that is about plans and series.

use super::amendment::Amendment;
use super::clearance::{Clearance, Hold};
use super::outcome::Outcome;
use super::proposal::{PlanId, PlanStage};
use super::record::{Record, Round, Shown};
use super::series::{Progress, Series};
use crate::contract::{Criterion, Plan, PlanStatus, PlannedCriterion};

/// A writer wants a plan, or a change to it. A series that has begun keeps its plan.
pub(super) fn ask_for_plan(record: &mut Record, request: Option<String>) {
    if record.series.is_some() {
        return;
    }
    let asked = record.halt.take();
    let asked = asked.filter(|ending| ending.outcome == Outcome::NeedsInput);
    record.proposal.stage = PlanStage::Due;
    record.round = Round::starting_now(record);
    record
        .proposal
        .requests
        .extend(request.map(|request| match asked {
            Some(asked) => format!("{request} (This answers: {})", asked.details.join(" ")),
            None => request,
        }));
}

/// Takes the planner's answer: as the task's criteria, or as a draft that waits for a writer.
pub(super) fn take_plan(record: &mut Record, plan: Plan) {
    if plan.status == PlanStatus::NeedsInput {
        let ending = Outcome::NeedsInput.because("The issue leaves too much open to start on.");
        record.halt = Some(ending.with(plan.questions));
        return;
    }
    let mut plan = plan.tidied();
    let needs_approval = record.proposal.stage == PlanStage::Due
        || plan.is_split()
        || record.contract.standards.environment.approves_plans;
    if !needs_approval {
        return adopt(record, plan);
    }
    // Criteria that the task has already change only if a writer has asked for a change.
    let own = own_criteria(record);
    if !own.is_empty() && !plan.is_split() && record.proposal.requests.is_empty() {
        plan.criteria = own;
    }
    record.proposal.plan = Some(plan);
    record.proposal.drafts += 1;
    record.proposal.stage = PlanStage::Waiting;
}

/// Freezes the draft that is named `id`, if that is the one which waits.
pub(super) fn approve(record: &mut Record, id: &PlanId) {
    let waiting = record.proposal.at(PlanStage::Waiting);
    let Some(plan) = waiting.filter(|_| record.plan_id() == *id).cloned() else {
        return;
    };
    record.proposal.stage = PlanStage::Approved;
    record.halt = None;
    if plan.is_split() {
        return begin_series(record, &plan);
    }
    if !record.attempts.is_empty() {
        record.amendments.push(Amendment::TaskEdited);
    }
    if own_criteria(record) != plan.criteria {
        record.skeleton = None;
        adopt(record, plan);
    }
}

/// Makes the plan's goal, approach and criteria the task's.
fn adopt(record: &mut Record, plan: Plan) {
    let task = &mut record.contract.task;
    task.approach = plan.approach;
    task.criteria.retain(Criterion::is_request);
    let criteria = plan.criteria.into_iter();
    task.plan(
        &plan.goal,
        criteria.map(|criterion| (criterion.text, criterion.evidence)),
    );
}

/// The task's criteria, other than writers' later requests.
fn own_criteria(record: &Record) -> Vec<PlannedCriterion> {
    let criteria = record.contract.task.criteria.iter();
    criteria
        .filter(|criterion| !criterion.is_request())
        .map(|criterion| PlannedCriterion {
            text: criterion.text.clone(),
            evidence: criterion.evidence,
        })
        .collect()
}

/// Makes the record a parent, which has no work of its own. What it had stays on its branch.
fn begin_series(record: &mut Record, plan: &Plan) {
    record.planning = record.usage();
    record.attempts.clear();
    record.parents.clear();
    record.merged_at = 0;
    record.skeleton = None;
    record.shown = Shown::default();
    record.series = Some(Series {
        renewed_at: record.round.usage,
        ..Series::new(plan)
    });
}

pub(super) fn renew_series_limit(record: &mut Record) {
    if let Some(budget) = record.series_budget()
        && let Some(series) = &mut record.series
    {
        series.renewed_at = budget.spent_elsewhere;
    }
}

pub(super) fn take_survey(record: &mut Record, survey: Vec<Progress>) {
    for (part, progress) in series_of(record).parts.iter_mut().zip(survey) {
        part.progress = progress;
    }
}

/// Takes a fresh look at the other tasks. A turn that the series' limit cut short goes on once that is renewed.
pub(super) fn take_clearance(record: &mut Record, clearance: Clearance) {
    let was_at_limit = record.hold() == Some(Hold::SeriesLimit);
    record.clearance = clearance;
    if was_at_limit && !record.is_series_spent() {
        record.halt = None;
        record.round.usage = record.usage();
    }
}

pub(super) fn series_of(record: &mut Record) -> &mut Series {
    let series = record.series.as_mut();
    series.expect("only the parent of a series has these events")
}
