//! Gets a repository ready: the files that `galley init` writes, and what `galley doctor` looks at.

mod ci;
pub mod committed;
mod diagnosis;
pub mod machine;
mod profiles;
mod proposal;
pub mod rehearsal;
pub mod settings;
#[cfg(test)]
mod tests;
mod toolchains;
pub mod trial;
mod workflow;
mod yaml;

pub use diagnosis::{Diagnosis, Level};
pub use proposal::{Proposal, REVIEW_WORKFLOW, WORKFLOW, propose};
pub use workflow::{Flavour, default_action};
