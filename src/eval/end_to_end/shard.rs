//! One job's part of a batch that is spread over several.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::trace::Allowance;

/// The most jobs that a matrix of GitHub Actions has.
const MAX_SHARDS: u32 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1 to `of`.
    pub number: u32,
    pub of: u32,
}

impl Shard {
    /// Keeps those of `items` that are this shard's. They are dealt in turn, like cards.
    pub fn deal<T>(self, items: &mut Vec<T>) {
        let mut turns = (1..=self.of).cycle();
        items.retain(|_| turns.next() == Some(self.number));
    }

    /// Its part of `cap`. Jobs cannot see each other's spend, so each gets an equal part.
    pub fn part_of(self, cap: Allowance) -> Allowance {
        Allowance {
            tokens: cap.tokens / u64::from(self.of),
            cost_usd: cap.cost_usd / f64::from(self.of),
        }
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, of) = text.split_once('/').unwrap_or_default();
        match (number.parse(), of.parse()) {
            (Ok(number), Ok(of)) if (1..=of).contains(&number) && of <= MAX_SHARDS => {
                Ok(Self { number, of })
            }
            _ => Err(format!(
                "give this job's number and the number of jobs, up to {MAX_SHARDS}, such as 2/4"
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}
