//! Tokens, what they cost, and how many may still be spent.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub cached_input: Option<f64>,
    pub output: f64,
}

/// What was spent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was not read from the provider's cache.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
    /// The tokens, among those above, of a model whose price is not known. Their cost is assumed.
    pub unpriced_tokens: u64,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.cached_tokens + self.output_tokens
    }

    /// What was added to a running total since it stood at `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            cached_tokens: self.cached_tokens.saturating_sub(earlier.cached_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            cost_usd: (self.cost_usd - earlier.cost_usd).max(0.0),
            unpriced_tokens: self.unpriced_tokens.saturating_sub(earlier.unpriced_tokens),
        }
    }
}

/// What may still be spent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub tokens: u64,
    pub cost_usd: f64,
}

impl Allowance {
    /// What is left after `spent`.
    pub fn less(self, spent: Usage) -> Self {
        Self {
            tokens: self.tokens.saturating_sub(spent.tokens()),
            cost_usd: self.cost_usd - spent.cost_usd,
        }
    }

    /// What both allow.
    pub fn within(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.min(other.tokens),
            cost_usd: self.cost_usd.min(other.cost_usd),
        }
    }

    /// The name of the limit that `usage` reaches, if any.
    pub fn reached_by(&self, usage: Usage) -> Option<&'static str> {
        if usage.cost_usd >= self.cost_usd {
            Some("max_cost_usd")
        } else if usage.tokens() >= self.tokens {
            Some("max_tokens")
        } else {
            None
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.cached_tokens += other.cached_tokens;
        self.output_tokens += other.output_tokens;
        self.cost_usd += other.cost_usd;
        self.unpriced_tokens += other.unpriced_tokens;
    }
}
