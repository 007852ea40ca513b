//! The tests of a merged commit, held out from the agents who do its task again, and run on what they make.
//!
//! This is no gate of the loop. Evals use it, and it measures with the gates' own runner and analysis.

mod names;
mod rules;
mod runs;

pub use names::{NewName, new_names};
pub use rules::{HeldOutTests, TestsByCheck, Unfit};
pub use runs::{FailedTests, confirm, find, grade, unfit_by_its_files};
