//! What Galley could not see. Each blind spot needs a waiver, stands first in the pull request, and never gets a tick.

use super::check_fault::CheckFault;
use super::gate::Gate;
use super::sandbox_fault::SandboxFault;
use crate::lang::TestName;

#[derive(Debug, Clone, PartialEq)]
pub enum BlindSpot {
    /// The repository has no check, or none for the code that changed.
    NoCheckRan,
    /// A check showed none of its tests on the base, or only some.
    BaseUnseen(CheckFault),
    /// A test that fails on the base too may keep the rest of this check's command from running.
    CutShort { check: String },
    /// These tests pass neither with the change nor on the base, where they did better in an earlier run of Galley.
    BaseGotWorse { check: String, tests: Vec<TestName> },
    /// Some tests of the base fail only in the sandbox.
    Sandbox(SandboxFault),
    /// No test reaches any of the changed code in this file.
    NotLoaded { path: String },
    /// The change is past a limit of size, and the gates have not read these files.
    NotRead { paths: Vec<String> },
    /// The change edits more helpers of tests than can be put back one by one.
    HelpersNotTried { paths: Vec<String> },
    /// The supervisor's diff has no room for all of these files, or git cannot show them.
    NotShown { paths: Vec<String> },
    /// The supervisor's list of leads has no room for any in these files.
    LeadsNotShown { paths: Vec<String> },
}

impl BlindSpot {
    /// The name by which its waiver is asked for and granted.
    pub fn subject(&self) -> &str {
        match self {
            Self::NoCheckRan => "checks",
            Self::BaseUnseen(check) => &check.id,
            Self::CutShort { check } | Self::BaseGotWorse { check, .. } => check,
            Self::Sandbox(fault) => &fault.check,
            Self::NotLoaded { path } => path,
            Self::NotRead { .. } => "files-not-read",
            Self::HelpersNotTried { .. } => "helpers-not-tried",
            Self::NotShown { .. } => "files-not-shown",
            Self::LeadsNotShown { .. } => "leads-not-shown",
        }
    }

    /// The gate that could not see.
    pub fn gate(&self) -> Gate {
        match self {
            Self::NoCheckRan
            | Self::CutShort { .. }
            | Self::BaseGotWorse { .. }
            | Self::Sandbox(_) => Gate::Checks,
            Self::BaseUnseen(_) | Self::HelpersNotTried { .. } => Gate::Inventory,
            Self::NotLoaded { .. }
            | Self::NotRead { .. }
            | Self::NotShown { .. }
            | Self::LeadsNotShown { .. } => Gate::Proof,
        }
    }
}
