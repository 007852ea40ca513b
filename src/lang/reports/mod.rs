//! Reads what test runners report into a [`Suite`](crate::lang::Suite), with a file for each format.
//!
//! Input is streamed and what is kept of it is bounded, because the code under test writes it.

mod collector;
mod ctest;
mod deno;
mod events;
mod go;
mod jest;
mod junit;
mod libtest;
mod read;
mod recognition;
mod tap;
mod tap_point;
#[cfg(test)]
mod tests;
mod text;
mod trx;

pub use read::read_report;
pub use recognition::formats_in;
