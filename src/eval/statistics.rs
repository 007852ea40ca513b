//! What a batch of trials says. All of it is exact, since batches are too small for approximations.

use serde::{Deserialize, Serialize};

/// The chance of a false alarm that intervals and comparisons allow.
pub const ALPHA: f64 = 0.05;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub passes: u32,
    /// The trials that passed or failed. One that ended in an error is neither.
    pub trials: u32,
}

impl Score {
    pub fn rate(self) -> Option<f64> {
        if self.trials == 0 {
            return None;
        }
        Some(f64::from(self.passes) / f64::from(self.trials))
    }

    /// The 95% Clopper-Pearson interval of the pass rate.
    pub fn interval(self) -> [f64; 2] {
        [
            lowest_rate(self.passes, self.trials),
            1.0 - lowest_rate(self.trials - self.passes, self.trials),
        ]
    }

    /// pass^k: an unbiased estimate of the chance that `k` trials all pass. `k` is at most `trials`.
    pub fn pass_all(self, k: u32) -> f64 {
        (0..k)
            .map(|drawn| {
                f64::from(self.passes.saturating_sub(drawn)) / f64::from(self.trials - drawn)
            })
            .product()
    }

    /// The chance of so few passes if nothing changed since `baseline`: Fisher's exact test, one-sided.
    pub fn chance_of_drop_from(self, baseline: Self) -> f64 {
        let both = self + baseline;
        let own_ways = ln_binomials(self.trials);
        let baseline_ways = ln_binomials(baseline.trials);
        let all_ways = ln_binomials(both.trials)[both.passes as usize];
        // The sum is over each way to share out all the passes that leaves no more of them here.
        let mut chance = 0.0;
        for here in 0..=self.passes {
            if let Some(ways_there) = baseline_ways.get((both.passes - here) as usize) {
                chance += (own_ways[here as usize] + ways_there - all_ways).exp();
            }
        }
        chance.min(1.0)
    }
}

impl std::ops::Add for Score {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            passes: self.passes + other.passes,
            trials: self.trials + other.trials,
        }
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{}/{}", self.passes, self.trials))
    }
}

/// The chance of so uneven a split into `wins` and `losses`, either way, if both are as likely: the exact sign test.
pub fn sign_test(wins: u32, losses: u32) -> f64 {
    let pairs = wins + losses;
    let ways = ln_binomials(pairs);
    let ln_all_ways = f64::from(pairs) * std::f64::consts::LN_2;
    let tail = ways[..=wins.min(losses) as usize].iter();
    let one_way: f64 = tail.map(|ln_ways| (ln_ways - ln_all_ways).exp()).sum();
    (2.0 * one_way).min(1.0)
}

/// The rate at which `hits` or more of `trials` have a chance of half of [`ALPHA`], found by bisection.
fn lowest_rate(hits: u32, trials: u32) -> f64 {
    let ways = ln_binomials(trials);
    let mut low = 0.0_f64;
    let mut high = 1.0;
    for _ in 0..50 {
        let rate = low.midpoint(high);
        let mut chance = 0.0;
        for k in hits..=trials {
            let ln_chance_of_k = ways[k as usize]
                + f64::from(k) * rate.ln()
                + f64::from(trials - k) * (-rate).ln_1p();
            chance += ln_chance_of_k.exp();
        }
        if chance < ALPHA / 2.0 {
            low = rate;
        } else {
            high = rate;
        }
    }
    low
}

/// The logarithm of "n choose k", for each k.
fn ln_binomials(n: u32) -> Vec<f64> {
    let mut logarithm = 0.0;
    let mut logarithms = vec![logarithm];
    for k in 0..n {
        logarithm += (f64::from(n - k) / f64::from(k + 1)).ln();
        logarithms.push(logarithm);
    }
    logarithms
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(passes: u32, trials: u32) -> Score {
        Score { passes, trials }
    }

    #[track_caller]
    fn assert_close(found: f64, published: f64) {
        assert!(
            (found - published).abs() <= 1e-6 * published,
            "{found} is not {published}"
        );
    }

    /// R's `binom.test` as SciPy's tests quote it, and the example in SciPy's `proportion_ci`.
    #[test]
    fn intervals_match_published_values() {
        let published = [
            (score(20, 100), [0.1266555521019559, 0.2918426890886281]),
            (score(0, 10), [0.0, 0.3084971]),
            (score(10, 10), [0.6915029, 1.0]),
            (score(7, 50), [0.05819170033997342, 0.26739600249700846]),
        ];
        for (score, [low, high]) in published {
            assert_close(score.interval()[0], low);
            assert_close(score.interval()[1], high);
        }
    }

    /// R's `fisher.test` as SciPy's `test_less_greater` quotes it. A row is passes and failures.
    #[test]
    fn the_test_against_a_baseline_matches_published_values() {
        fn less([a, b]: [u32; 2], [c, d]: [u32; 2]) -> f64 {
            score(a, a + b).chance_of_drop_from(score(c, c + d))
        }
        assert_close(less([2, 7], [8, 2]), 0.0185217259520665);
        assert_close(less([8, 2], [2, 7]), 0.9990149169715733);
        assert_close(less([8, 300], [200, 7]), 2.0056578803889148e-122);
        assert_close(less([190, 800], [200, 900]), 0.7416227);
        assert_close(less([0, 2], [3, 0]), 0.1);
    }

    #[test]
    fn the_sign_test_sums_both_tails_of_the_binomial() {
        assert_close(sign_test(6, 0), 2.0 / 64.0);
        assert_close(sign_test(2, 8), 2.0 * (1.0 + 10.0 + 45.0) / 1024.0);
        assert_close(sign_test(3, 3), 1.0);
        assert_close(sign_test(0, 0), 1.0);
    }

    /// The leaderboard of τ-bench, which defined pass^k, for gpt-4o on its 50 airline tasks. The counts of tasks
    /// with 0 to 4 passes are from the trajectories in its repository.
    #[test]
    fn pass_k_matches_published_values() {
        fn mean(k: u32) -> String {
            let tasks = [14.0, 12.0, 10.0, 4.0, 10.0].into_iter().zip(0..);
            let sum: f64 = tasks
                .map(|(tasks, passes)| tasks * score(passes, 4).pass_all(k))
                .sum();
            format!("{:.3}", sum / 50.0)
        }
        assert_eq!([1, 2, 3, 4].map(mean), ["0.420", "0.273", "0.220", "0.200"]);
    }
}
