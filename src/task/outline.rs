//! The outline of the acceptance skeleton: tests that are written before the change, and that the change has to fill in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::Answer;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    #[serde(default)]
    pub tests: Vec<SkeletonTest>,
    /// Criteria that get no test.
    #[serde(default)]
    pub declined: Vec<Declined>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkeletonTest {
    /// Its id.
    pub criterion: String,
    pub path: String,
    /// As the runner names it.
    pub test: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Declined {
    pub criterion: String,
    pub reason: String,
}

impl Answer for Outline {}

/// A reason to send a skeleton back to the agent that wrote it.
#[derive(Debug, Clone, PartialEq)]
pub enum SkeletonFault {
    /// It changes this file, which is no test.
    ChangesSource(String),
    /// This criterion has no test, and is not declined.
    CriterionLeftOut(String),
    /// This test is for a criterion that the task does not have.
    UnknownCriterion(String),
    TestNotFound(String),
    TestPasses(String),
    /// What a check printed, to go with the other faults.
    CheckOutput {
        command: String,
        output: String,
    },
}
