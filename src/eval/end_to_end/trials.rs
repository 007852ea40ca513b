//! What is known of one trial of a history case, and what it counts as.

use serde::{Deserialize, Serialize};

use super::case::HistoryCase;
use crate::gates::held_out::FailedTests;
use crate::ids::TreeId;
use crate::task::Outcome;
use crate::text::one_line;
use crate::trace::Usage;

/// A trial has `work` once the loop has ended, and `failed` once the tests have run on that work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrialResult {
    pub case: String,
    pub title: String,
    pub case_digest: String,
    pub number: u32,
    pub work: Option<Work>,
    pub failed: Option<FailedTests>,
    /// What kept it from a result, the last time that it was run.
    pub error: Option<String>,
}

/// What the loop came to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub outcome: Outcome,
    pub reason: String,
    pub attempts: u32,
    pub seconds: f64,
    pub usage: Usage,
    /// The last attempt's files, or the base's if there was none.
    pub tree: TreeId,
    /// Whether an attempt changed what set-up installs. Set-up reaches registries, and so the project's later releases.
    pub changed_dependencies: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Judgement {
    /// Accepted, and right.
    Solved,
    WronglyAccepted,
    /// Right, and not accepted.
    TurnedAway,
    Unsolved,
    /// It says nothing of the configuration.
    Error,
}

impl Judgement {
    pub fn words(self) -> &'static str {
        match self {
            Self::Solved => "solved",
            Self::WronglyAccepted => "wrongly accepted",
            Self::TurnedAway => "turned away",
            Self::Unsolved => "unsolved",
            Self::Error => "error",
        }
    }
}

impl TrialResult {
    pub fn planned(case: &HistoryCase, number: u32) -> Self {
        Self {
            case: case.name.clone(),
            title: one_line(&case.task.title, 200),
            case_digest: case.digest(),
            number,
            work: None,
            failed: None,
            error: None,
        }
    }

    pub fn judgement(&self) -> Judgement {
        let (Some(work), Some(failed)) = (&self.work, &self.failed) else {
            return Judgement::Error;
        };
        match (work.outcome == Outcome::Accepted, failed.is_empty()) {
            (true, true) => Judgement::Solved,
            (true, false) => Judgement::WronglyAccepted,
            (false, true) => Judgement::TurnedAway,
            (false, false) => Judgement::Unsolved,
        }
    }

    pub fn is_judged(&self) -> bool {
        self.judgement() != Judgement::Error
    }

    /// Its evidence, below the batch's folder.
    pub fn folder(&self) -> String {
        format!("{}/trial-{}", self.case, self.number)
    }

    pub fn is_same_trial(&self, other: &Self) -> bool {
        self.case_digest == other.case_digest && self.number == other.number
    }
}

/// The judged ones of `trials`, case by case, in the order in which the cases first appear.
pub fn by_case(trials: &[TrialResult]) -> Vec<Vec<&TrialResult>> {
    let mut cases: Vec<Vec<&TrialResult>> = Vec::new();
    for trial in trials.iter().filter(|trial| trial.is_judged()) {
        match cases
            .iter_mut()
            .find(|case| case[0].case_digest == trial.case_digest)
        {
            Some(case) => case.push(trial),
            None => cases.push(vec![trial]),
        }
    }
    cases
}
