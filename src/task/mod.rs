//! A task's record, the events that change it, and the rules that say what comes next. Everything here is pure.

pub mod acceptance;
mod amendment;
mod apply;
mod apply_plan;
mod attempt;
mod base_check;
mod blind_spot;
mod check_fault;
mod clearance;
mod closed_paths;
mod contribution;
mod contribution_rules;
mod event;
mod failure;
mod finding_tests;
mod findings;
mod gate;
mod gate_report;
mod key;
mod lead;
mod left_out;
mod next;
mod outcome;
mod outline;
mod proof;
mod proposal;
mod record;
mod request;
mod rescue;
mod sandbox_fault;
mod series;
mod state;
mod step;
mod survey;
#[cfg(test)]
mod tests;
mod thread_replies;
mod thread_reply;
mod waiting;
mod waiver;

pub use amendment::{Amendment, Reply};
pub use attempt::Attempt;
pub use base_check::BaseCheck;
pub use blind_spot::BlindSpot;
pub use check_fault::{CheckFault, RunFault};
pub use clearance::{Blocker, Budget, Clearance, Design, Hold, Membership, Prerequisite};
pub use contribution::{
    ContributedHead, Contribution, FailedCi, FixRequest, Provenance, Purpose, ReviewRequest,
    Submission,
};
pub use event::{Event, Merge};
pub use failure::{Failure, FailureCause, ScopeFault};
pub use finding_tests::{
    MAX_FINDING_TEST_BYTES, MAX_FINDING_TESTS, TestFlaw, drop_unreproduced, flaw_of_test,
};
pub use findings::{Ledger, Review, Standing};
pub use gate::Gate;
pub use gate_report::{
    Behaviors, CheckResult, CheckStatus, GateReport, Names, NewDependencies, Screening, TreeRole,
};
pub use key::TaskKey;
pub use lead::{Lead, LeadKind};
pub use left_out::{LeftOut, LeftOutReason};
pub use next::next;
pub use outcome::{CutShort, Ending, Outcome};
pub use outline::{Outline, SkeletonFault, SkeletonTest};
pub use proof::{FlawedTest, MissingProof, Proof, ProofFlaw, Seen};
pub use proposal::{PlanId, PlanStage, Proposal};
pub use record::{FORMAT_VERSION, Models, Origin, Record, Round, Shown, Skeleton};
pub use request::{Request, RequestKind, TaskText};
pub use rescue::{Rescue, Rescued, Weakening};
pub use sandbox_fault::{Guard, SandboxFault};
pub use series::{Part, PartIssue, PartStage, Progress, Series};
pub use state::{Admission, Holder, TaskState};
pub use step::Step;
pub use survey::{IssueFact, PartFacts, PullFact, States, parent_of, survey};
pub use thread_reply::{Occasion, ThreadReply};
pub use waiver::{Fate, Loss, LostTests, Waiver, WaiverCause};
