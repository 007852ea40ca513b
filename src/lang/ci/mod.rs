//! Set-up and checks as the repository's own GitHub workflows run them.
//!
//! ```text
//! workflow ─▶ matrix, expression ─▶ job ─▶ statement ─▶ plan ─▶ candidate ─▶ choice
//! ```
//!
//! A `job` is one entry of a written job's matrix, with its expressions filled in. Its steps are cut into
//! `statement`s, each with the `role` that it plays, and those are sorted into a `plan` of set-up and checks. The best
//! `candidate` becomes the `choice`, `joining` adds what other jobs check, and `notes` say what is left out.

mod action;
mod candidate;
mod choice;
mod command;
mod expression;
mod job;
mod joining;
mod matrix;
mod naming;
mod notes;
mod plan;
mod role;
mod sandboxed;
mod script;
mod setup;
mod statement;
#[cfg(test)]
mod tests;
mod workflow;

pub use choice::{Ci, CiChoice};
pub use expression::is_unknown;
pub use job::{CiJob, StepBody};
pub use role::goes_on_after_tests;
pub use script::statements;
pub use workflow::{is_galleys, is_workflow_or_action};
