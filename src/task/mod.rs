//! The record of a task, and the pure functions that decide what happens next.

mod amend;
mod next;
mod outcome;
mod record;
mod request;
mod state;
#[cfg(test)]
mod tests;

pub use amend::{Amendment, Reply};
pub use next::{Step, next};
pub use outcome::{Ending, Outcome};
pub use record::{Attempt, FORMAT_VERSION, Origin, Record, Round, Shown, Skeleton};
pub use request::{Request, RequestKind, TaskText};
pub use state::{Admission, Holder, TaskState};

pub use crate::review::leads::{Lead, LeadKind};
pub use crate::review::proof::{Proof, Seen};
pub use crate::review::{
    Behaviors, CheckResult, CheckStatus, Failure, Gate, GateReport, Ledger, Names, Outline, Review,
    Screening, SkeletonTest, Waiver, acceptance,
};
