//! What the gates found. `crate::gates` measures; the rules beside this file judge.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::CheckResult;
use super::leads::Lead;
use super::proof::Proof;
use crate::contract::ChangedTest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Scope,
    Secrets,
    Behaviors,
    Checks,
    Inventory,
    Proof,
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub gate: Gate,
    /// What is wrong, and what would satisfy the gate.
    pub message: String,
    pub output: Option<String>,
}

impl Failure {
    pub fn new(gate: Gate, message: String) -> Self {
        Self {
            gate,
            message,
            output: None,
        }
    }
}

/// Something that the gates let through only if the supervisor grants it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub subject: String,
    /// What Galley saw.
    pub fact: String,
    /// What the executor says for it.
    pub reason: Option<String>,
    pub output: Option<String>,
}

impl Waiver {
    pub fn declared(entry: &ChangedTest, fact: String) -> Self {
        Self {
            subject: entry.test.clone(),
            fact,
            reason: Some(entry.reason.clone()),
            output: None,
        }
    }
}

/// The gates that run none of the change's code: `scope` and `secrets`. Only a tree that passes them is pushed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Screening {
    pub failures: Vec<Failure>,
    /// All the paths at fault, which may be too many for the record.
    #[serde(skip)]
    pub at_fault: Vec<String>,
}

/// The gates that run the checks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GateReport {
    pub failures: Vec<Failure>,
    pub checks: Vec<CheckResult>,
    pub waivers: Vec<Waiver>,
    pub proofs: Vec<Proof>,
    /// What the supervisor should look at.
    pub leads: Vec<Lead>,
    /// How many source hunks the mutation probe had no time for.
    pub unprobed: usize,
}

/// Keeps a list that goes into prompts and the record short, and says how much of it is missing.
pub fn first_few(mut failures: Vec<Failure>) -> Vec<Failure> {
    const SHOWN: usize = 30;
    if let Some(next) = failures.get(SHOWN) {
        let rest = Failure::new(
            next.gate,
            format!("{} more like these.", failures.len() - SHOWN),
        );
        failures.splice(SHOWN.., [rest]);
    }
    failures
}
