//! `galley action`: from a workflow's event to the step's outputs.
//!
//! `action` reads the `trigger` and calls its handler with the `job`. There is a file for each thing that GitHub can
//! ask: `label`, `close`, `command`, `review`, `contribution`, `ask`, `learn`, `ci`, `schedule` and `check`.
//!
//! An event may be old by the time that its job runs, so each handler first looks at how things stand.

mod action;
mod allow;
mod ask;
mod check;
mod checkout;
mod ci;
mod close;
mod command;
mod contribution;
mod event;
mod job;
mod label;
mod learn;
mod outputs;
mod plan;
mod recurring;
mod resume;
mod review;
mod runner;
mod schedule;
mod series;
mod source;
mod submission;
mod trigger;

pub use action::main;
