//! Rust, with Cargo.

mod grammar;
mod language;

pub use language::Rust;
