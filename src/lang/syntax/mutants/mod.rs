//! Mutants: small faults in changed lines, which good tests notice.
//!
//! All of a file's mutants go into one text, each behind a switch, so the code is built once. A switch also notes that
//! it was reached, which shows what the tests never run without any tool for coverage.

mod arid;
mod extras;
mod find;
mod operators;
mod switched;
#[cfg(test)]
mod tests;

pub use find::{MutableFile, Mutant, Mutation, find_mutants};
pub use switched::with_switches;
