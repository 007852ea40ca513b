//! Gets a repository ready: the files that `galley init` writes, and what `galley doctor` looks at.

mod ci;
mod diagnosis;
pub mod machine;
mod matrix;
mod profiles;
mod proposal;
pub mod rehearsal;
pub mod settings;
#[cfg(test)]
mod tests;
mod toolchains;
mod workflow;
mod yaml;

pub use diagnosis::{Diagnosis, Level};
pub use proposal::{Proposal, WORKFLOW, propose};
pub use workflow::{DEFAULT_ACTION, Flavour, is_galleys};
