//! The task: what is wanted, how to tell that it is done, and where the change may go.
//!
//! An issue is read in steps. `visible` drops what a reader does not see, `yaml_block` takes out a task written as
//! YAML, `headings`, `everyday` and `sections` cut the rest into sections, and `criteria_list` and `path_list` read
//! those, without what is `struck` through.

mod criteria_list;
mod criterion;
mod definition;
mod everyday;
mod headings;
mod issue;
mod items;
mod links;
mod page;
mod path_list;
mod recurring;
mod scenarios;
mod sections;
#[cfg(test)]
mod shape_tests;
mod struck;
mod tables;
#[cfg(test)]
mod tests;
mod visible;
mod written;
mod yaml_block;

pub use criterion::{Criterion, EvidenceKind};
pub use definition::Task;
pub use definition::is_yaml;
pub use recurring::Recurring;
pub use visible::visible_text;
pub(super) use written::{WrittenTask, is_task};
