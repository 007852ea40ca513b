//! What a batch's trials say together. Trials of one case are alike, so every interval counts cases and not trials.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};

use super::trials::{Judgement, TrialResult, Work, by_case};
use crate::eval::statistics::{ALPHA, Score};

const RESAMPLES: usize = 2000;
/// With fewer cases, resampling them says nothing.
const MIN_CASES_TO_RESAMPLE: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// Of all judged trials.
    pub solved: Share,
    /// Of the accepted ones.
    pub wrongly_accepted: Share,
    /// Of those whose work was right.
    pub turned_away: Share,
    /// What all judged trials took, for each one that was solved. `None` if none was.
    pub attempts: Option<Estimate>,
    pub seconds: Option<Estimate>,
    pub cost_usd: Option<Estimate>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub count: u32,
    pub of: u32,
    pub interval: [f64; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    /// `None` if the cases, or the solved ones, are too few to bound it.
    pub interval: Option<[f64; 2]>,
}

impl Figures {
    pub fn of(trials: &[TrialResult]) -> Self {
        use Judgement::{Solved, TurnedAway, Unsolved, WronglyAccepted};
        let cases = by_case(trials);
        Self {
            solved: Share::among(&cases, Solved, &[WronglyAccepted, TurnedAway, Unsolved]),
            wrongly_accepted: Share::among(&cases, WronglyAccepted, &[Solved]),
            turned_away: Share::among(&cases, TurnedAway, &[Solved]),
            attempts: Estimate::per_solved(&cases, |work| work.attempts.into()),
            seconds: Estimate::per_solved(&cases, |work| work.seconds),
            cost_usd: Estimate::per_solved(&cases, |work| work.usage.cost_usd),
        }
    }
}

impl Share {
    /// The share of `wanted` among it and the `others`.
    fn among(cases: &[Vec<&TrialResult>], wanted: Judgement, others: &[Judgement]) -> Self {
        let mut count = 0;
        let mut of = 0;
        let mut cases_counted = 0;
        for case in cases {
            let hits = number_of(case, &[wanted]);
            let all = hits + number_of(case, others);
            count += hits;
            of += all;
            cases_counted += u32::from(all > 0);
        }
        if of == 0 {
            return Self {
                count,
                of,
                interval: [0.0, 1.0],
            };
        }
        // The share is scaled down to as many trials as there are cases, and rounded outward.
        let scaled = count * cases_counted;
        let [low, _] = Score {
            passes: scaled / of,
            trials: cases_counted,
        }
        .interval();
        let [_, high] = Score {
            passes: scaled.div_ceil(of),
            trials: cases_counted,
        }
        .interval();
        Self {
            count,
            of,
            interval: [low, high],
        }
    }

    pub fn rate(self) -> Option<f64> {
        (self.of > 0).then(|| f64::from(self.count) / f64::from(self.of))
    }
}

pub fn number_of(trials: &[&TrialResult], judgements: &[Judgement]) -> u32 {
    let matching = trials
        .iter()
        .filter(|trial| judgements.contains(&trial.judgement()));
    matching.count() as u32
}

/// What one case took, and how many of its trials were solved.
#[derive(Clone, Copy)]
struct Total {
    amount: f64,
    solved: f64,
}

impl Estimate {
    fn per_solved(cases: &[Vec<&TrialResult>], amount: fn(&Work) -> f64) -> Option<Self> {
        let totals = cases.iter().map(|case| Total {
            amount: case.iter().flat_map(|trial| &trial.work).map(amount).sum(),
            solved: number_of(case, &[Judgement::Solved]).into(),
        });
        let totals: Vec<_> = totals.collect();
        let value = ratio(totals.iter().copied());
        value.is_finite().then(|| Self {
            value,
            interval: bootstrap(&totals),
        })
    }
}

fn ratio(totals: impl Iterator<Item = Total>) -> f64 {
    let mut amount = 0.0;
    let mut solved = 0.0;
    for total in totals {
        amount += total.amount;
        solved += total.solved;
    }
    if solved > 0.0 {
        amount / solved
    } else {
        f64::INFINITY
    }
}

/// The percentile interval of the ratio over resampled cases. The draws are hashes, so the same trials give the same one.
fn bootstrap(totals: &[Total]) -> Option<[f64; 2]> {
    if totals.len() < MIN_CASES_TO_RESAMPLE {
        return None;
    }
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let mut ratios = Vec::new();
    for resample in 0..RESAMPLES {
        let draws = (0..totals.len()).map(|draw| hasher.hash_one((resample, draw)) as usize);
        ratios.push(ratio(draws.map(|random| totals[random % totals.len()])));
    }
    ratios.sort_by(f64::total_cmp);
    let tail = (RESAMPLES as f64 * ALPHA / 2.0) as usize;
    let high = ratios[RESAMPLES - 1 - tail];
    high.is_finite().then_some([ratios[tail], high])
}
