//! The part of a run's results that is about history cases.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::comparison::Paired;
use super::figures::Figures;
use super::trials::TrialResult;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct EndToEnd {
    /// The agents and the prompts, in a few words.
    pub configuration: String,
    pub profile_digest: String,
    pub trials: Vec<TrialResult>,
    /// The ways in which agents were not kept from the solutions, as sentences.
    pub gaps: BTreeSet<String>,
    /// It is filled in for the output.
    pub figures: Option<Figures>,
    pub comparison: Option<Paired>,
}

impl EndToEnd {
    pub fn is_complete(&self) -> bool {
        self.trials.iter().all(TrialResult::is_judged)
    }

    /// Takes over the trials that an earlier process of the batch has `done`. Those that were paid for stay, even if
    /// they are not planned now, unless their case has changed.
    pub fn take_over(&mut self, done: Self) -> Result<(), &'static str> {
        let mut paid = done.trials;
        paid.retain(|trial| trial.work.is_some());
        if !paid.is_empty() && done.profile_digest != self.profile_digest {
            return Err("has results of another profile or other agents");
        }
        self.gaps = done.gaps;
        for trial in paid {
            match self
                .trials
                .iter_mut()
                .find(|planned| planned.folder() == trial.folder())
            {
                Some(planned) if planned.is_same_trial(&trial) => *planned = trial,
                Some(_) => {}
                None => self.trials.push(trial),
            }
        }
        Ok(())
    }

    /// Works out the figures, and compares with the first of `baselines` that shares a case.
    pub fn conclude<'a>(&mut self, mut baselines: impl Iterator<Item = (String, &'a Self)>) {
        self.figures = Some(Figures::of(&self.trials));
        self.comparison =
            baselines.find_map(|(label, other)| Paired::of(label, &other.trials, &self.trials));
    }

    /// Takes out what an agent or a tool wrote.
    pub fn keep_only_figures(&mut self) {
        for trial in &mut self.trials {
            trial.error = None;
            if let Some(work) = &mut trial.work {
                work.reason.clear();
            }
            if let Some(failed) = &mut trial.failed {
                failed.held_out.first.clear();
                failed.others.first.clear();
            }
        }
    }
}
