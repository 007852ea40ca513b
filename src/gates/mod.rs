//! The gates: the tests that a change has to pass before any model judges it.
//!
//! [`run`] is the way in, and knows their order. Each gate has a file or a folder, in which its pure rules stand beside
//! the code that measures. They all work from one analysis of the change, and run code only through the
//! [`CheckRunner`].

mod behaviors;
mod bulk;
mod change;
mod checks;
mod contribution;
mod dependencies;
mod findings;
mod flakes;
pub mod held_out;
mod inventory;
mod leads;
mod mutants;
mod probe;
mod programs;
mod proof;
mod rescues;
mod results;
mod run;
mod runner;
mod screening;
mod skeleton;

pub use behaviors::judge_behaviors;
pub use checks::{has_base_to_test, run_base_beside, survey_base};
pub use findings::{Reproduction, reproduce};
pub use proof::{ProofRequirement, TestChoice};
pub use results::WaiverPolicy;
pub use run::{Requirements, run};
pub use runner::{CheckRun, CheckRunner, Results, RunCache, RunEnd};
pub use screening::{ScreeningRules, screen};
pub use skeleton::skeleton_faults;
