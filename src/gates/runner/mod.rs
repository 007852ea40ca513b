//! Runs a repository's checks, whole or in part, on any tree. No gate runs code in any other way.

mod beside_reader;
mod check_run;
mod check_runner;
mod clean_run;
mod command;
mod confirm;
mod first_test;
mod footprints;
mod in_place;
mod inputs;
mod kept;
mod lanes;
mod long_runs;
mod memory;
mod narrowing;
mod needs;
mod observation;
mod query;
mod recall;
mod report_files;
mod reporters;
mod request;
mod sandbox_faults;
mod set_up;
mod set_up_results;
mod side_by_side;
mod symptoms;

pub use check_run::{CheckRun, ConfirmedRun, Results, RunEnd};
pub use check_runner::{CheckRunner, RunCache};
pub use narrowing::Narrowing;
pub use query::{Reference, TestQuery};
pub use reporters::InnerTrials;
pub use request::RunRequest;
