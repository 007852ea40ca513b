//! The ways in which a gate fails.
//!
//! A gate gives a [`FailureCause`], `report` words it, and the record keeps those words as a [`Failure`]. So a stored
//! failure reads the same in every later release, and no code needs to read its words.

use serde::{Deserialize, Serialize};

use super::check_fault::CheckFault;
use super::gate::Gate;
use super::proof::{FlawedTest, MissingProof};
use super::waiver::{LostTests, WaiverCause};
use crate::contract::Trespass;
use crate::ids::TreeId;
use crate::lang::TestResult;
use crate::secrets::SecretKind;
use crate::trace::Breach;

/// A failure in the words that were shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub gate: Gate,
    /// What is wrong, and what would satisfy the gate.
    pub message: String,
    pub output: Option<String>,
    /// What is wrong, by itself. A failure that an early release stored has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The path, if it is only its protection that fails `scope`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protected_path: Option<String>,
}

impl Failure {
    pub fn new(gate: Gate, message: String) -> Self {
        Self {
            gate,
            message,
            output: None,
            summary: None,
            protected_path: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum FailureCause {
    NothingChanged,
    OutOfScope {
        path: String,
        fault: ScopeFault,
        /// The tree that the work started from, if that is the branch's and not the base's.
        inherited: Option<TreeId>,
    },
    ConflictMarkers {
        path: String,
    },
    /// The file would be committed without its git filter, which may encrypt it.
    Unfiltered {
        path: String,
        filter: String,
    },
    Secret {
        path: String,
        /// `None` if the secret is in the path itself.
        line: Option<u32>,
        kind: SecretKind,
    },
    RuleBroken(Breach),
    /// A check went wrong as a whole, with no test to blame.
    CheckBroke(CheckFault),
    TestsFail {
        check: String,
        command: String,
        tests: Vec<TestResult>,
        output: String,
    },
    /// These tests fail now and then with the change, and were not seen to on the base.
    MadeFlaky {
        check: String,
        tests: Vec<TestResult>,
    },
    TestsLost(LostTests),
    /// A check without a report fails when the change is run with the base's tests.
    OldTestsFail {
        check: String,
        output: String,
    },
    SkeletonUnfilled {
        criterion: String,
        test: FlawedTest,
    },
    /// A test that is named for a criterion does not run and pass, although another gives the proof.
    NamedTestAmiss {
        criterion: String,
        test: FlawedTest,
    },
    Unproved(MissingProof),
    /// Nobody has asked for this waiver, and there is no supervisor to rule on it.
    WaiverNotAsked(WaiverCause),
    /// A stand-in for the rest of a long list.
    More {
        gate: Gate,
        count: usize,
    },
}

impl FailureCause {
    pub fn gate(&self) -> Gate {
        match self {
            Self::NothingChanged | Self::OutOfScope { .. } | Self::ConflictMarkers { .. } => {
                Gate::Scope
            }
            Self::Unfiltered { .. } | Self::Secret { .. } => Gate::Secrets,
            Self::RuleBroken(_) => Gate::Behaviors,
            Self::CheckBroke(_) | Self::TestsFail { .. } | Self::MadeFlaky { .. } => Gate::Checks,
            Self::TestsLost(_) | Self::OldTestsFail { .. } => Gate::Inventory,
            Self::SkeletonUnfilled { .. } | Self::NamedTestAmiss { .. } | Self::Unproved(_) => {
                Gate::Proof
            }
            Self::WaiverNotAsked(cause) => match cause {
                WaiverCause::FailsOnBase { .. } => Gate::Checks,
                WaiverCause::Rescue { .. }
                | WaiverCause::WeakenedTests { .. }
                | WaiverCause::ChangedTests { .. }
                | WaiverCause::OldTestsFail { .. }
                | WaiverCause::AuthorsTestsEdited { .. }
                | WaiverCause::ChangedTestsUnseen(_) => Gate::Inventory,
                WaiverCause::Untested { .. }
                | WaiverCause::Untestable { .. }
                | WaiverCause::UnnoticedLogic { .. }
                | WaiverCause::DoubtfulFile(_) => Gate::Proof,
                WaiverCause::BlindSpot(spot) => spot.gate(),
            },
            Self::More { gate, .. } => *gate,
        }
    }
}

/// The reason why a file may not change as it does.
#[derive(Debug, Clone, PartialEq)]
pub enum ScopeFault {
    Trespass(Trespass),
    TooLarge,
}
