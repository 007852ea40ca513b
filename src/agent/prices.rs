//! List prices as of November 2026, at the standard tier. `prices` in the environment profile overrides them.

use crate::trace::Price;

/// US dollars for a million tokens: input, cached input, output.
const LISTED: &[(&str, [f64; 3])] = &[
    ("claude-fable-5-1", [10.0, 0.25, 50.0]),
    ("claude-opus-5-6", [4.0, 0.2, 20.0]),
    ("claude-opus-5-5", [4.0, 0.2, 20.0]),
    ("claude-opus-5", [5.0, 0.5, 25.0]),
    ("claude-opus-4-8", [5.0, 0.5, 25.0]),
    ("claude-sonnet-4-6", [3.0, 0.3, 15.0]),
    ("gpt-6-astra", [10.0, 1.0, 50.0]),
    ("gpt-6.1-sol", [2.0, 0.1, 10.0]),
    ("gpt-6.1-terra", [1.0, 0.05, 5.0]),
    ("gpt-6-luna", [0.1, 0.01, 0.5]),
    ("gpt-5.6-sol", [4.0, 0.4, 20.0]),
    ("gpt-5.5", [5.0, 0.5, 30.0]),
];

/// Only an exact name counts: a guess from a similar one would look like knowledge.
pub fn listed(model: &str) -> Option<Price> {
    let [input, cached, output] = LISTED.iter().find(|(name, _)| *name == model)?.1;
    Some(Price {
        input,
        cached_input: Some(cached),
        output,
    })
}

/// Anthropic charges a quarter more for input that it writes to its cache.
pub fn cache_write_surcharge(price: &Price, tokens: u64) -> f64 {
    0.25 * price.input * tokens as f64 / 1e6
}
