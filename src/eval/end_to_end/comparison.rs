//! Two configurations on the same cases. Cases differ far more than configurations do, so they are compared in pairs.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::figures::{Figures, number_of};
use super::trials::{Judgement, TrialResult, by_case};
use crate::eval::statistics::{ALPHA, Score, sign_test};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Paired {
    /// The configuration that this one is compared with.
    pub baseline: String,
    /// The cases that both have a judged trial of, in the same version.
    pub cases: Vec<PairedCase>,
    /// The figures on those cases: the baseline's, then this configuration's.
    pub figures: [Figures; 2],
    /// How many cases this configuration solved more often, and how many less often.
    pub better: u32,
    pub worse: u32,
    /// The chance of so uneven a split between equally good configurations.
    pub p: f64,
}

/// Each field has the baseline's value, then this configuration's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PairedCase {
    pub name: String,
    pub solved: [Score; 2],
    pub wrongly_accepted: [u32; 2],
    /// For one trial, on average.
    pub cost_usd: [f64; 2],
}

impl PairedCase {
    /// How this configuration's share of solved trials compares with the baseline's.
    pub fn order(&self) -> Ordering {
        let [baseline, own] = self.solved;
        (own.passes * baseline.trials).cmp(&(baseline.passes * own.trials))
    }
}

impl Paired {
    /// `None` if the two share no case.
    pub fn of(label: String, baseline: &[TrialResult], own: &[TrialResult]) -> Option<Self> {
        let baseline = by_case(baseline);
        let mut cases = Vec::new();
        let mut shared = [Vec::new(), Vec::new()];
        for ours in by_case(own) {
            let digest = &ours[0].case_digest;
            let Some(theirs) = baseline.iter().find(|case| case[0].case_digest == *digest) else {
                continue;
            };
            let sides = [&theirs[..], &ours[..]];
            cases.push(PairedCase {
                name: ours[0].case.clone(),
                solved: sides.map(solved),
                wrongly_accepted: sides.map(|side| number_of(side, &[Judgement::WronglyAccepted])),
                cost_usd: sides.map(mean_cost),
            });
            for (trials, side) in shared.iter_mut().zip(sides) {
                trials.extend(side.iter().copied().cloned());
            }
        }
        let better = cases.iter().filter(|case| case.order().is_gt()).count() as u32;
        let worse = cases.iter().filter(|case| case.order().is_lt()).count() as u32;
        (!cases.is_empty()).then(|| Self {
            baseline: label,
            cases,
            figures: shared.map(|trials| Figures::of(&trials)),
            better,
            worse,
            p: sign_test(better, worse),
        })
    }

    pub fn is_significant(&self) -> bool {
        self.p <= ALPHA
    }

    pub fn is_regression(&self) -> bool {
        self.is_significant() && self.worse > self.better
    }
}

fn solved(trials: &[&TrialResult]) -> Score {
    Score {
        passes: number_of(trials, &[Judgement::Solved]),
        trials: trials.len() as u32,
    }
}

fn mean_cost(trials: &[&TrialResult]) -> f64 {
    let works = trials.iter().flat_map(|trial| &trial.work);
    works.map(|work| work.usage.cost_usd).sum::<f64>() / trials.len() as f64
}
