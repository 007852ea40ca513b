//! Runs a task: claims it, asks [`next`](crate::task::next) for a step, carries that out, saves, and publishes.
//!
//! Start reading at `run.rs`, which holds the loop.

mod attachments;
mod clearance;
mod context;
mod contribution;
mod ending;
mod heartbeat;
mod intake;
mod interrupt;
mod isolation;
mod journal;
mod lease;
mod merge;
pub mod page;
mod prefetch;
mod publish;
mod rescue;
mod run;
mod staged;
mod steps;
mod sync;

pub use context::{RunContext, nonce};
pub use ending::ending_of;
pub use interrupt::Interrupt;
pub use isolation::{probe, sandbox_for};
pub(crate) use lease::is_held;
pub use run::Finished;
pub(crate) use run::run_task;
pub use staged::StagedRun;
