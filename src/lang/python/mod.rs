//! Python, with its installers and test runners.

mod grammar;
mod language;
mod project;
mod rewriting;
mod runner;
mod tools;

pub use language::Python;
pub use tools::{environment_in_home, fetch_tool, first_contact, virtual_environment};
