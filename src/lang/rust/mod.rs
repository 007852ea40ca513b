//! Rust, with Cargo.

mod grammar;
mod language;
mod rewriting;

pub use language::Rust;
