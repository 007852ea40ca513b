//! The record of a task, and the pure functions that decide what happens next.

mod amend;
mod next;
mod order;
mod outcome;
mod record;
mod slot;
#[cfg(test)]
mod tests;

pub use amend::{Amendment, Reply};
pub use next::{Step, next};
pub use order::{Brief, Order, Verb};
pub use outcome::{Ending, Outcome};
pub use record::{Attempt, FORMAT_VERSION, Origin, Record, Round, Shown, Skeleton};
pub use slot::{Admission, Holder, Slot};
