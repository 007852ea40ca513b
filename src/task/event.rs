//! Everything that can happen to a task. [`Record::apply`](super::Record::apply) writes an event into the record.

use super::amendment::Reply;
use super::clearance::Clearance;
use super::contribution::{ContributedHead, FailedCi};
use super::gate_report::{Behaviors, GateReport, Screening};
use super::left_out::LeftOut;
use super::outcome::Ending;
use super::proposal::PlanId;
use super::record::{Models, Shown, Skeleton};
use super::series::{PartIssue, Progress};
use super::step::Step;
use crate::contract::{Attachments, Claim, Contract, Plan, Task, Verdict};
use crate::ids::{CommitId, Revision, TreeId};
use crate::trace::Usage;

#[derive(Debug, Clone)]
pub enum Event {
    // What steps return.
    /// The planner drafted the criteria, or asked what it needs to know.
    Planned(Plan),
    PartOpened {
        index: usize,
        issue: PartIssue,
    },
    PartLinked(usize),
    SkeletonWritten(Skeleton),
    /// The executor finished a turn.
    Attempted {
        tree: TreeId,
        left_out: Vec<LeftOut>,
        claim: Claim,
        behaviors: Behaviors,
        usage: Usage,
    },
    /// The executor is in the middle of a turn, and has written this much.
    Progressed {
        tree: TreeId,
        usage: Usage,
    },
    /// The executor's turn ended without an answer, and had written this much.
    CutOff {
        tree: TreeId,
        usage: Usage,
        ending: Ending,
    },
    Screened {
        screening: Screening,
        /// For work that failed: the part of it that is safe to save.
        salvage: Option<TreeId>,
    },
    GatesRan(GateReport),
    /// The gates found that the checks write some of the attempt's new files, and judged `tree`, which lacks them.
    GatesRanWithoutOutput {
        tree: TreeId,
        output: LeftOut,
        report: GateReport,
    },
    Committed {
        attempt: usize,
        commit: CommitId,
    },
    Reviewed {
        verdict: Verdict,
        /// The places, in the verdict's list, of the findings whose line is in the pull request's diff.
        findings_in_diff: Vec<usize>,
        /// The ids of the earlier findings whose tests still do not pass.
        failing: Vec<String>,
        usage: Usage,
    },
    /// No model can review somebody else's commit, for this reason.
    LeftUnsupervised(String),

    // What the loop sees around a step.
    /// The work ends for a reason that the loop's own rules do not give: a signal, a fault, a person's word.
    Halted(Ending),
    StepFailed {
        step: Step,
        ending: Ending,
    },
    /// Agents spent this on turns that no other event accounts for.
    Spent(Usage),
    ModelsAnswered(Models),
    Attached {
        attachments: Attachments,
        /// One for each attachment that agents do not get.
        notes: Vec<String>,
    },
    /// The sandbox refused some hosts. The text says which, and how to allow them.
    HostsBlocked(String),
    Published(Shown),
    /// The forge refused a commit that it had not signed.
    SignaturesDemanded,

    // What a later run finds.
    /// Another run than the one that saved the record has loaded it.
    Loaded,
    PauseLifted,
    /// A writer asked to go on, with fresh limits and perhaps a further request.
    Retried {
        request: Option<String>,
    },
    /// That writer asked for a retry in so many words, and did not just start the task.
    Insisted,
    /// A writer opened these protected paths to the task, which goes on with fresh limits.
    Allowed(Vec<String>),
    /// A writer asked for a plan, or for a change to it.
    PlanAsked {
        request: Option<String>,
    },
    PlanApproved(PlanId),
    /// How each part of the series stands.
    Surveyed(Vec<Progress>),
    /// How the tasks stand that this one depends on.
    Cleared(Clearance),
    /// The ready pull request has come to conflict with its base.
    ConflictArose,
    /// A writer has stopped the work on the ready pull request.
    LeftAlone,
    CiFailed {
        commit: CommitId,
        workflow: String,
        log: String,
    },
    /// Galley is to review or mend this commit of somebody else's.
    Contributed(Box<ContributedHead>),
    FixAsked(Vec<FailedCi>),
    TaskEdited(Box<Task>),
    /// The standards were read again, since a writer may have mended them.
    ContractRenewed(Box<Contract>),
    RepliesRead(Vec<Reply>),
    BaseRenamed(String),
    /// The task starts from the base, although its branch holds older work up to this commit.
    BranchDisowned(CommitId),
    /// The branch and its pull request are gone, and the work is to get new ones.
    BranchReplaced,
    Merged(Merge),
}

impl Event {
    /// Whether the event shows that a run can get through an agent's turn or the gates.
    pub fn finishes_a_slow_step(&self) -> bool {
        matches!(
            self,
            Self::Planned(_)
                | Self::PartOpened { .. }
                | Self::PartLinked(_)
                | Self::SkeletonWritten(_)
                | Self::Attempted { .. }
                | Self::GatesRan(_)
                | Self::GatesRanWithoutOutput { .. }
                | Self::Reviewed { .. }
        )
    }
}

/// The work, merged with what people pushed to its branch or to its base.
#[derive(Debug, Clone)]
pub struct Merge {
    /// It holds conflict markers in the files of `conflicts`.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
    /// The parents that a commit of `tree` needs.
    pub parents: Vec<CommitId>,
    pub base: Revision,
    /// See [`Origin::inherited`](super::Origin::inherited).
    pub inherited: Option<Revision>,
    /// How many attempts keep their commits. Later ones never reached the branch, or were taken off it.
    pub attempts_on_branch: usize,
}
