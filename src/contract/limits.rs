//! The profile's `limits`: attempts, spend and time.

use std::fmt::Display;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::Problem;
use crate::input::yaml::At;
use crate::trace::Allowance;

const WEEK_IN_MINUTES: u64 = 7 * 24 * 60;
const WEEK_IN_SECONDS: u64 = WEEK_IN_MINUTES * 60;

/// The limits, with their defaults filled in. [`WrittenLimits`] says what each one bounds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub loop_budget: u32,
    pub max_cost_usd: f64,
    #[serde(default)]
    pub max_series_cost_usd: Option<f64>,
    pub max_tokens: u64,
    pub run_minutes: u64,
    pub idle_seconds: u64,
    pub check_seconds: u64,
    pub probe_seconds: u64,
}

impl Limits {
    /// What one task may spend.
    pub fn allowance(&self) -> Allowance {
        Allowance {
            tokens: self.max_tokens,
            cost_usd: self.max_cost_usd,
        }
    }

    /// What a plan and all its parts may spend together. Unless the profile says more, a split spends no more than the
    /// one task could have.
    pub fn series_allowance(&self) -> Allowance {
        Allowance {
            cost_usd: self.max_series_cost_usd.unwrap_or(self.max_cost_usd),
            ..self.allowance()
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            loop_budget: 10,
            max_cost_usd: 20.0,
            max_series_cost_usd: None,
            // A single task can read 150 million tokens from the cache for little money.
            max_tokens: 500_000_000,
            run_minutes: 330,
            idle_seconds: 600,
            check_seconds: 1800,
            probe_seconds: 60,
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenLimits {
    /// Attempts for one task. Default: 10.
    loop_budget: Option<At<u32>>,
    /// Spend for one task, in US dollars. Default: 20.
    max_cost_usd: Option<At<f64>>,
    /// Spend for a plan and all its parts together, in US dollars. Default: `max_cost_usd`.
    max_series_cost_usd: Option<At<f64>>,
    /// Tokens for one task, cached input included. Default: 500000000.
    max_tokens: Option<At<u64>>,
    /// The length of one run. Default: 330.
    run_minutes: Option<At<u64>>,
    /// How long a model may be silent. Default: 600.
    idle_seconds: Option<At<u64>>,
    /// How long one check may take. Default: 1800.
    check_seconds: Option<At<u64>>,
    /// How long mutants may take in each attempt. 0 turns them off. Default: 60.
    probe_seconds: Option<u32>,
}

impl WrittenLimits {
    pub fn read(self) -> Result<Limits, Problem> {
        let mut limits = Limits::default();
        set(
            &mut limits.loop_budget,
            self.loop_budget,
            "loop_budget",
            1..=1000,
        )?;
        set(
            &mut limits.max_cost_usd,
            self.max_cost_usd,
            "max_cost_usd",
            0.0001..=1e6,
        )?;
        set(
            &mut limits.max_tokens,
            self.max_tokens,
            "max_tokens",
            1..=1_000_000_000_000,
        )?;
        set(
            &mut limits.run_minutes,
            self.run_minutes,
            "run_minutes",
            1..=WEEK_IN_MINUTES,
        )?;
        set(
            &mut limits.idle_seconds,
            self.idle_seconds,
            "idle_seconds",
            1..=WEEK_IN_SECONDS,
        )?;
        set(
            &mut limits.check_seconds,
            self.check_seconds,
            "check_seconds",
            1..=WEEK_IN_SECONDS,
        )?;
        if let Some(dollars) = self.max_series_cost_usd {
            limits.max_series_cost_usd = Some(dollars.within("max_series_cost_usd", 0.0001..=1e6)?);
        }
        if let Some(seconds) = self.probe_seconds {
            limits.probe_seconds = seconds.into();
        }
        Ok(limits)
    }
}

/// Sets `limit` to what is written under `key`, if anything is. That has to be in `range`.
fn set<T: PartialOrd + Display>(
    limit: &mut T,
    written: Option<At<T>>,
    key: &str,
    range: RangeInclusive<T>,
) -> Result<(), Problem> {
    if let Some(number) = written {
        *limit = number.within(key, range)?;
    }
    Ok(())
}
