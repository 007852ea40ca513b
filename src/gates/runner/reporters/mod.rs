//! `report: auto`: a result for each test from every runner that starts inside a check, whose command stays as it is.
//!
//! `scripts/start.sh` runs the command with preloads for Python, Node and Ruby, and with shims for other programs on
//! `PATH`. A runner that starts takes them out of its own environment, so its tests do not notice them, and writes a
//! file of its own. `docs/runners.md` lists the runners.

mod filter;
mod kit;
mod sources;
#[cfg(test)]
mod tests;
mod trials;

pub use filter::Filter;
pub use kit::Reporters;
pub use sources::{find_sources, printed_sources, starts_of_reports};
pub use trials::InnerTrials;
