//! The things that the gates let through only if the supervisor grants them.

use serde::{Deserialize, Serialize};

use super::blind_spot::BlindSpot;
use super::check_fault::CheckFault;
use super::lead::Lead;
use super::rescue::{Rescue, Weakening};
use crate::contract::ChangedTest;
use crate::lang::TestName;

/// A waiver in the words that were shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub subject: String,
    /// What Galley saw.
    pub fact: String,
    /// What the change's author says for it.
    pub reason: Option<String>,
    pub output: Option<String>,
    /// Whether it stands for something that Galley could not see.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blind_spot: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum WaiverCause {
    /// A check goes wrong in the same way on the base, and no report tells whether for the same reason.
    FailsOnBase {
        check: CheckFault,
        base_output: String,
    },
    /// An entry of `changed_tests` covers these old tests.
    ChangedTests {
        declared: ChangedTest,
        losses: Vec<LostTests>,
    },
    /// No check reports its tests, so an entry of `changed_tests` may cover anything.
    ChangedTestsUnseen(ChangedTest),
    /// A check without a report fails when somebody else's change is run with the base's tests.
    OldTestsFail {
        check: String,
        output: String,
    },
    /// A fix of somebody else's change rewrites or removes tests in a file that its author changed.
    AuthorsTestsEdited {
        path: String,
    },
    /// An old test or a check passes only because the change also edits something that is not the product.
    Rescue {
        rescue: Rescue,
        declared: Option<ChangedTest>,
    },
    /// The old tests in a file still pass as they were, but the change has them check less.
    WeakenedTests {
        path: String,
        weakenings: Vec<Weakening>,
        declared: Option<ChangedTest>,
    },
    /// The author says why no test proves a criterion.
    Untested {
        criterion: String,
        reason: String,
    },
    /// No check ran, so no test can prove a criterion.
    Untestable {
        criterion: String,
        reason: Option<String>,
    },
    /// The change to a file could make any test pass.
    DoubtfulFile(Lead),
    /// No test fails, whatever fault is put in the changed lines of these functions.
    UnnoticedLogic {
        path: String,
        functions: Vec<String>,
    },
    BlindSpot(BlindSpot),
}

impl WaiverCause {
    /// The name by which the waiver is asked for and granted.
    pub fn subject(&self) -> &str {
        match self {
            Self::FailsOnBase { check, .. } => &check.id,
            Self::OldTestsFail { check, .. } => check,
            Self::ChangedTests { declared, .. } | Self::ChangedTestsUnseen(declared) => {
                &declared.test
            }
            Self::Untested { criterion, .. } | Self::Untestable { criterion, .. } => criterion,
            Self::Rescue { rescue, declared } => declared
                .as_ref()
                .map_or(&rescue.subject, |entry| &entry.test),
            Self::WeakenedTests { path, declared, .. } => {
                declared.as_ref().map_or(path, |entry| &entry.test)
            }
            Self::DoubtfulFile(lead) => &lead.path,
            Self::UnnoticedLogic { path, .. } | Self::AuthorsTestsEdited { path } => path,
            Self::BlindSpot(spot) => spot.subject(),
        }
    }

    /// The reason that the author has given, if any.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::ChangedTests { declared, .. } | Self::ChangedTestsUnseen(declared) => {
                Some(declared.reason.as_str()).filter(|reason| !reason.is_empty())
            }
            Self::Rescue { declared, .. } | Self::WeakenedTests { declared, .. } => {
                Some(&declared.as_ref()?.reason)
            }
            Self::Untested { reason, .. } => Some(reason),
            Self::Untestable { reason, .. } => reason.as_deref(),
            Self::FailsOnBase { .. }
            | Self::OldTestsFail { .. }
            | Self::AuthorsTestsEdited { .. }
            | Self::DoubtfulFile(_)
            | Self::UnnoticedLogic { .. }
            | Self::BlindSpot(_) => None,
        }
    }
}

/// Tests that passed on the base, and have met the same fate.
#[derive(Debug, Clone, PartialEq)]
pub struct LostTests {
    pub fate: Fate,
    pub losses: Vec<Loss>,
}

/// Old tests that share one cause, and so need one declaration.
#[derive(Debug, Clone, PartialEq)]
pub struct Loss {
    pub fate: Fate,
    /// The test, or the file, package or check that did not load.
    pub subject: TestName,
    pub is_whole_check: bool,
    pub tests: Vec<TestName>,
    /// What the runner said.
    pub message: Option<String>,
}

/// What became of a test that passed on the base.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Missing,
    Skipped,
    /// The test as the base has it fails against the change.
    Fails,
    DoesNotLoad,
    /// Its file is gone, so its base form cannot be run, and it did not move as it was.
    Rewritten,
}
