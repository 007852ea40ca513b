//! The `checks` gate: each required check passes, but for tests that fail on the base too and for flakes.

mod base;
mod gate;
mod rules;
mod runs;

pub use base::{has_base_to_test, run_base_beside, survey_base};
pub use gate::run;
pub use runs::CheckRuns;
