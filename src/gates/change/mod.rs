//! A change as the gates see it: sorted into tests and source, down to its lines.

mod analysis;
mod file;
mod hunk;
mod inline;
mod line_budget;
mod reading;
mod users;

pub use analysis::ChangeAnalysis;
pub use file::ChangedFile;
pub use hunk::{Hunk, Line, undo};
pub use reading::{parse, read_source};
pub use users::{Mention, Purpose, Users, find_users};
