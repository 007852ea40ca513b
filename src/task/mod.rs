//! A task's record, the events that change it, and the rules that say what comes next. Everything here is pure.

mod amendment;
mod apply;
mod attempt;
mod event;
mod key;
mod next;
mod outcome;
mod record;
mod request;
mod state;
mod step;
#[cfg(test)]
mod tests;

pub use amendment::{Amendment, Reply};
pub use attempt::Attempt;
pub use event::{Event, Merge};
pub use key::TaskKey;
pub use next::next;
pub use outcome::{Ending, Outcome};
pub use record::{FORMAT_VERSION, Models, Origin, Record, Round, Shown, Skeleton};
pub use request::{Request, RequestKind, TaskText};
pub use state::{Admission, Holder, TaskState};
pub use step::Step;

pub use crate::review::leads::{Lead, LeadKind};
pub use crate::review::proof::{Proof, Seen};
pub use crate::review::{
    Behaviors, CheckResult, CheckStatus, Failure, Gate, GateReport, Ledger, Names, Outline, Review,
    Screening, SkeletonTest, Waiver, acceptance,
};
