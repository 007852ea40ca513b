//! The ways in which old tests and checks lose their teeth although they still pass.

use crate::lang::TestName;

/// Edits to something other than the product, without which some checks fail.
#[derive(Debug, Clone, PartialEq)]
pub struct Rescue {
    /// The one path, or a glob of them all.
    pub subject: String,
    pub paths: Vec<String>,
    pub rescued: Vec<Rescued>,
}

/// What fails in one check when edits are put back.
#[derive(Debug, Clone, PartialEq)]
pub struct Rescued {
    pub check: String,
    /// The old tests that fail. With none, the check fails as a whole.
    pub tests: Vec<TestName>,
    pub output: String,
}

impl Rescued {
    pub fn new(check: &str, tests: &[&TestName], output: &str) -> Self {
        Self {
            check: check.to_owned(),
            tests: tests.iter().copied().cloned().collect(),
            output: output.to_owned(),
        }
    }
}

/// An old test, or a helper of tests, that checks less than it did.
#[derive(Debug, Clone, PartialEq)]
pub struct Weakening {
    pub path: String,
    /// It is empty for code outside any function.
    pub name: String,
    /// The assertions that it has lost. With none, it can now leave early or swallow a failure.
    pub lost: Vec<String>,
}
