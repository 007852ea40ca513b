//! Measures an attempt.

pub mod graft;
pub mod results;
