//! The steps of the loop. Each reads the record, does its work, and returns the event that says what came of it.

mod base;
mod commit;
mod execute;
mod finding_tests;
mod gates;
mod granted;
mod parts;
mod plan;
mod review;
mod screen;
mod skeleton;
mod tools;
mod trim;

pub use commit::commit;
pub use execute::execute;
pub use gates::run_gates;
pub use parts::{link_part, open_part};
pub use plan::plan;
pub use review::{diffs_to_review, review, reviewed, standing};
pub use screen::screen;
pub use skeleton::skeleton;
pub use tools::{Tools, last_attempt};
