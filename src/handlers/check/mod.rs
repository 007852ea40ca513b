//! `mode: check`: tries everything but the model on the real repository and runner, and cleans up.
//!
//! Each probe calls what a task calls, and adds one row to the `findings`. A probe that fails stops only those that
//! need what it would have made. Whatever a check makes on GitHub bears its `scratch` name, by which `clean_up` finds
//! it again.

mod access;
mod clean_up;
mod findings;
mod project;
mod publishing;
mod run;
mod scratch;

pub use run::{cannot_start, run};
pub use scratch::ScratchName;
