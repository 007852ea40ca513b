//! Tests of agents' behaviour, and what is built on them: tuning a prompt, and learning standards from a task.
//!
//! A [`Suite`] holds cases. The [`Runner`] plays each as a `trial` and keeps a `recording`, from which `results` are
//! worked out, now or in a later [`replay`]. Only [`Agents`] starts an agent for those.
//! [`end_to_end`] measures the whole loop instead, on cases from the repository's history.

mod agents;
mod budget;
pub mod capture;
mod case;
mod case_files;
mod case_role;
mod digest;
pub mod end_to_end;
mod history;
pub mod learn;
mod lesson;
mod merge;
mod proposal;
mod recording;
pub mod render;
mod replay;
mod results;
mod runner;
mod scratch;
mod script;
mod statistics;
mod suite;
#[cfg(test)]
mod tests;
mod transcript;
mod trial;
pub mod tune;
mod written;

pub use agents::{Agents, Consultation};
pub use case::Case;
pub use case_role::CaseRole;
pub use digest::digest;
pub use history::History;
pub use merge::merge;
pub use proposal::Proposal;
pub use replay::replay;
pub use results::{Batch, CaseResult, Mode, Run};
pub use runner::{Runner, TrialSettings};
pub use suite::Suite;
pub use written::WrittenCase;
