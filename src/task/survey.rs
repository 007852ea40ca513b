//! How a series stands, from its parts' states and from what the forge says of their issues.
//!
//! A part's state is kept for as long as its parent's, so nothing has to be handed over when a part ends.

use std::collections::BTreeMap;

use super::clearance::{Budget, Design, Hold, Membership, Prerequisite};
use super::outcome::Outcome;
use super::record::Record;
use super::series::{Part, PartStage, Progress, Series};
use super::state::TaskState;
use crate::ids::{IssueNumber, PullNumber};
use crate::text::clip;
use crate::trace::Usage;

/// The parent's text is in every prompt of every part.
const MAX_BACKGROUND_BYTES: usize = 20_000;
const MAX_SUMMARY_BYTES: usize = 2000;

/// The state of each issue that has one which can be read.
pub type States = BTreeMap<IssueNumber, TaskState>;

/// What the forge says of a part.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PartFacts {
    pub issue: IssueFact,
    /// The pull request that Galley has opened for it.
    pub own_pull: Option<PullFact>,
    /// A merged pull request, by anybody, that closes the issue.
    pub merged_pull: Option<PullNumber>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum IssueFact {
    Labelled,
    Unlabelled,
    Completed,
    /// Closed for another reason, deleted, or moved away.
    Dropped,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PullFact {
    Open,
    Closed,
    Merged,
}

/// The progress of each part. `facts` lacks those that are not yet opened and linked.
pub fn survey(
    series: &Series,
    facts: &BTreeMap<IssueNumber, PartFacts>,
    states: &States,
) -> Vec<Progress> {
    let mut survey: Vec<Progress> = Vec::new();
    for part in &series.parts {
        let number = part.number().filter(|_| part.is_linked);
        let Some((number, facts)) = number.and_then(|number| facts.get_key_value(&number)) else {
            survey.push(part.progress);
            continue;
        };
        let state = states.get(number);
        let record = state.and_then(|state| state.record.as_ref());
        let mut earlier = part.after.iter();
        let is_its_turn = earlier.all(|&place| survey[place].stage == PartStage::Done);
        let own_pull = record.and_then(|record| record.shown.pull);
        let stage = stage_of(facts, state, is_its_turn);
        let is_others_work = stage == PartStage::Done && facts.own_pull != Some(PullFact::Merged);
        survey.push(Progress {
            stage,
            pull: if is_others_work {
                facts.merged_pull
            } else {
                own_pull
            },
            usage: record.map_or(part.progress.usage, Record::usage),
        });
    }
    survey
}

fn stage_of(facts: &PartFacts, state: Option<&TaskState>, is_its_turn: bool) -> PartStage {
    match (facts.issue, facts.own_pull) {
        (_, Some(PullFact::Merged)) => PartStage::Done,
        (IssueFact::Completed | IssueFact::Dropped, _) if facts.merged_pull.is_some() => {
            PartStage::Done
        }
        // "Completed" is also what the button says to somebody who means to turn Galley's work down.
        (IssueFact::Completed, None) => PartStage::Done,
        (IssueFact::Completed | IssueFact::Dropped, _) | (_, Some(PullFact::Closed)) => {
            PartStage::TurnedDown
        }
        (IssueFact::Unlabelled, None) => PartStage::Stuck,
        (IssueFact::Labelled | IssueFact::Unlabelled, _) => stage_of_work(state, is_its_turn),
    }
}

fn stage_of_work(state: Option<&TaskState>, is_its_turn: bool) -> PartStage {
    let record = state.and_then(|state| state.record.as_ref());
    let has_begun = record.is_some_and(|record| !record.attempts.is_empty());
    let outcome = state
        .and_then(TaskState::ending)
        .map(|ending| ending.outcome);
    match (record.and_then(Record::hold), outcome) {
        (None, Some(Outcome::Accepted)) => PartStage::InReview,
        (None, Some(outcome)) if outcome != Outcome::Paused => PartStage::Stuck,
        _ if !is_its_turn && !has_begun => PartStage::Waiting,
        (Some(Hold::WaitsFor(_)), _)
            if record.is_some_and(|record| !record.clearance.blockers.is_empty()) =>
        {
            PartStage::Blocked
        }
        _ => PartStage::Working,
    }
}

/// The record of the series that `part` belongs to.
pub fn parent_of(part: IssueNumber, states: &States) -> Option<&Record> {
    let mut records = states.values().filter_map(|state| state.record.as_ref());
    records.find(|record| {
        let series = record.series.as_ref();
        series.is_some_and(|series| series.place_of(part).is_some())
    })
}

impl Record {
    /// For a parent that was just surveyed: the parts that nothing in the series keeps from being worked on.
    pub fn free_parts(&self) -> Vec<IssueNumber> {
        let is_spent = self
            .series_budget()
            .is_none_or(|budget| budget.is_spent_after(Usage::default()));
        if self.is_stopped() || is_spent {
            return Vec::new();
        }
        let parts = self.series.iter().flat_map(|series| &series.parts);
        parts
            .filter(|part| {
                use PartStage::{Blocked, InReview, Working};
                part.is_linked && matches!(part.progress.stage, Working | Blocked | InReview)
            })
            .filter_map(Part::number)
            .collect()
    }

    /// For a parent that was just surveyed: what its part `number` knows of the series, but for the files that the
    /// earlier parts changed.
    pub fn membership_of(&self, number: IssueNumber, states: &States) -> Option<Membership> {
        let (plan, series) = self.split()?;
        let place = series.place_of(number)?;
        let budget = self.series_budget()?;
        let own_usage = series.parts[place].progress.usage;
        let mut membership = Membership {
            parent: self.origin.key.issue(),
            design: self.design_for(place),
            done: Vec::new(),
            awaited: Vec::new(),
            turned_down: Vec::new(),
            is_stopped: self.is_stopped(),
            budget: Some(Budget {
                spent_elsewhere: budget.spent_elsewhere.since(own_usage),
                ..budget
            }),
        };
        for &earlier in &series.parts[place].after {
            let part = &series.parts[earlier];
            let number = part.number()?;
            let record = states.get(&number).and_then(|state| state.record.as_ref());
            let record = record.filter(|record| record.shown.pull == part.progress.pull);
            match part.progress.stage {
                PartStage::Done => membership.done.push(Prerequisite {
                    issue: Some(number),
                    title: plan.tasks[earlier].title.clone(),
                    pull: part.progress.pull,
                    summary: record.map(Record::summary).unwrap_or_default(),
                    files: Vec::new(),
                }),
                PartStage::TurnedDown => membership.turned_down.push(number),
                _ => membership.awaited.push(number),
            }
        }
        Some(membership)
    }

    /// The executor's account of the work on the branch.
    pub fn summary(&self) -> String {
        let attempt = self.published().map(|index| &self.attempts[index]);
        let claim = attempt.and_then(|attempt| attempt.claim.as_ref());
        claim.map_or(String::new(), |claim| {
            clip(&claim.summary, MAX_SUMMARY_BYTES).into_owned()
        })
    }

    /// What the task at `place` in the plan is told of the whole.
    fn design_for(&self, place: usize) -> Option<Design> {
        let plan = self.proposal.plan.as_ref()?;
        let task = &self.contract.task;
        let requests = task
            .criteria
            .iter()
            .filter(|criterion| criterion.is_request());
        let mut other_parts: Vec<_> = plan.tasks.iter().map(|task| task.title.clone()).collect();
        other_parts.remove(place);
        Some(Design {
            goal: plan.goal.clone(),
            approach: plan.approach.clone(),
            background: clip(&task.background, MAX_BACKGROUND_BYTES).into_owned(),
            requests: requests.map(|criterion| criterion.text.clone()).collect(),
            other_parts,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_done_only_if_its_work_is_merged_or_somebody_says_so() {
        use IssueFact::{Completed, Dropped, Labelled, Unlabelled};
        use PartStage::{Done, Stuck, TurnedDown, Working};
        let others = Some(PullNumber(9));
        let cases = [
            (Labelled, Some(PullFact::Merged), None, Done),
            (Dropped, Some(PullFact::Closed), others, Done),
            (Completed, None, None, Done),
            (Completed, Some(PullFact::Open), None, TurnedDown),
            (Dropped, None, None, TurnedDown),
            (Labelled, Some(PullFact::Closed), None, TurnedDown),
            // Somebody has reopened the issue that another's pull request closed.
            (Labelled, None, others, Working),
            (Unlabelled, None, None, Stuck),
        ];
        for (issue, own_pull, merged_pull, stage) in cases {
            let facts = PartFacts {
                issue,
                own_pull,
                merged_pull,
            };
            assert_eq!(stage_of(&facts, None, true), stage, "{facts:?}");
        }
    }
}
