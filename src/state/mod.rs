//! The record of a task, and the pure function that decides what happens next.

mod ids;
mod next;
mod outcome;
mod record;

pub use ids::{CommitId, Revision, TreeId};
pub use next::{Step, next};
pub use outcome::{Ending, Outcome};
pub use record::{Attempt, FORMAT_VERSION, Origin, Record, Skeleton};
