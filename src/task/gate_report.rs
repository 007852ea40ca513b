//! What the gates found, as the record keeps it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::lead::Lead;
use super::proof::Proof;
use super::waiver::Waiver;
use crate::contract::Check;
use crate::ids::TreeId;
use crate::lang::TestResult;
use crate::trace::Tally;

/// The most tests that the record names in one list.
const MAX_NAMES: usize = 50;

/// The result of the gates that run none of the change's code: `scope` and `secrets`. Only a tree that passes them
/// is pushed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Screening {
    pub failures: Vec<Failure>,
    /// All the paths at fault, which may be too many for the record.
    #[serde(skip)]
    pub at_fault: Vec<String>,
}

/// The standing of the executor's last finished turn with the `behaviors` rules. It outlives the traces, which are
/// not saved.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Behaviors {
    /// The files that the turn left.
    pub tree: Option<TreeId>,
    /// What each rule has counted so far, by the rule's statement.
    pub tallies: BTreeMap<String, Tally>,
    pub failures: Vec<Failure>,
}

/// The result of one run of the gates. They passed if there is no failure.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GateReport {
    pub failures: Vec<Failure>,
    pub checks: Vec<CheckResult>,
    pub waivers: Vec<Waiver>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new_dependencies: Vec<NewDependencies>,
    pub proofs: Vec<Proof>,
    /// The lines that the supervisor should look at.
    pub leads: Vec<Lead>,
    /// The number of mutants and hunks that there was no time to try.
    pub unprobed: usize,
    /// Whether somebody else's change touches only other files, such as documents and settings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_no_code: bool,
}

impl GateReport {
    pub fn has_blind_spots(&self) -> bool {
        self.waivers.iter().any(|waiver| waiver.is_blind_spot)
    }

    /// Whether Galley could not see something about the check or the criterion with this id.
    pub fn is_blind_to(&self, subject: &str) -> bool {
        let mut waivers = self.waivers.iter();
        waivers.any(|waiver| waiver.is_blind_spot && waiver.subject == subject)
    }
}

/// The packages that a change adds to one manifest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewDependencies {
    pub manifest: String,
    pub names: Names,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub id: String,
    pub command: String,
    pub required: bool,
    pub status: CheckStatus,
    pub passed_tests: usize,
    #[serde(default)]
    pub skipped_tests: usize,
    pub failing: Names,
    pub already_failing: Names,
    pub flaky: Names,
}

impl CheckResult {
    pub fn not_needed(check: &Check) -> Self {
        Self {
            id: check.id.clone(),
            command: check.commands.first().cloned().unwrap_or_default(),
            required: check.required,
            status: CheckStatus::NotNeeded,
            passed_tests: 0,
            skipped_tests: 0,
            failing: Names::default(),
            already_failing: Names::default(),
            flaky: Names::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Passed,
    /// It failed, then passed on a rerun of the same tree.
    Flaky,
    Failed,
    /// It fails on the base too, and no report tells whether in the same way.
    FailsOnBase,
    /// None of its `paths` changed.
    NotNeeded,
}

/// The names of some tests or packages, and how many there were in all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Names {
    pub first: Vec<String>,
    pub total: usize,
}

impl Names {
    pub fn of(tests: &[&TestResult]) -> Self {
        Self::among(tests.iter().map(|test| &test.name))
    }

    pub fn among(mut all: impl Iterator<Item = impl ToString>) -> Self {
        let first = all.by_ref().take(MAX_NAMES).map(|name| name.to_string());
        let first: Vec<_> = first.collect();
        Self {
            total: first.len() + all.count(),
            first,
        }
    }
}

/// One of the trees on which the gates run checks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TreeRole {
    Base,
    Change,
    Skeleton,
    ChangeWithFindingTest,
    /// `inventory` runs this one.
    ChangeWithOldTests,
    /// The search for rescues runs this one: the change without its edits to what is not the product.
    ChangeWithEditsPutBack,
    /// It also runs this one, to tell a helper of tests from the product.
    BaseWithOneEdit,
    /// `proof` runs this one.
    BaseWithNewTests,
    /// `proof` runs this one where a test may have failed to load only through its neighbours.
    BaseWithOneCriterion,
    /// The base with the change's tests and declarations, but none of its behaviour.
    Hollow,
    /// The change, with a failure in front of each new assertion that its test may never get to.
    Tripped,
    /// The change with a switch for each mutant.
    Mutants,
    /// It stands in for mutants in a language that has no grammar.
    ChangeWithoutHunk,
}
