//! Measures an attempt.

pub mod results;
