//! Reads what test runners report into a [`Suite`](crate::lang::Suite), with a file for each format.
//!
//! Input is streamed and what is kept of it is bounded, because the code under test writes it.

mod collector;
mod go;
mod jest;
mod junit;
mod libtest;
mod read;
mod tap;
mod tap_point;
#[cfg(test)]
mod tests;
mod text;

pub use read::read_report;
