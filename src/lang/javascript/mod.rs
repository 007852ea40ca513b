//! JavaScript and TypeScript, which share Node's package managers and test runners.

mod grammar;
mod language;
mod package_manager;
mod project;
mod rewriting;

pub use language::{JavaScript, is_script};
pub use package_manager::{fetch_tool, install_command};
