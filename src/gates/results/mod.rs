//! Reads what test runners report into a [`Suite`](crate::review::suite::Suite), a file per format.
//!
//! Input is streamed and what is kept of it is bounded, because the code under test writes it. Where a
//! format holds absolute paths, `root` is the checkout, and names are made relative to it.

mod collector;
mod go;
mod jest;
mod junit;
mod libtest;
mod tap;
#[cfg(test)]
mod tests;
mod text;

pub use go::go;
pub use jest::jest;
pub use junit::junit;
pub use libtest::libtest;
pub use tap::tap;
pub use text::is_script;

/// The most results in one report.
pub const MAX_TESTS: usize = 500_000;
/// The deepest nesting of suites or XML elements.
pub const MAX_DEPTH: usize = 64;
