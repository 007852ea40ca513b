//! Rescues: edits to something other than the product, without which an old test or a check would fail.
//!
//! A golden file may be rewritten to bless a regression, a threshold lowered, or a script emptied. Names and imports
//! only say which edits are [`suspects`]. What calls for a waiver is a run that fails once they are put back.

mod gate;
mod scripts;
mod suspects;

pub use gate::run;
