//! What the `proof` gate shows of each test, and why a test may be no proof.

use serde::{Deserialize, Serialize};

use crate::contract::EvidenceKind;

/// What one test did on one side of the change. On the base, the order is from the best proof to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Fails,
    /// It cannot load, compile or exist without the change, which shows less than a failed assertion does.
    DoesNotLoad,
    Flaky,
    /// It fails on the base, but passes once the change's declarations are there, with bodies that do nothing.
    Hollow,
    /// It fails on the base, but not by an assertion: a handler swallows each of those.
    Swallowed,
    Passes,
    Skipped,
    /// Its check stops before it reports any test, with the change's tests or without.
    Unreported,
    NotRun,
}

impl Seen {
    /// Whether a test that does this on the base, and passes now, proves something.
    pub fn can_prove(self) -> bool {
        matches!(self, Self::Fails | Self::DoesNotLoad)
    }
}

/// One row of the table in the pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub criterion: String,
    pub test: String,
    pub base: Seen,
    pub now: Seen,
}

impl Proof {
    pub fn holds(&self) -> bool {
        self.now == Seen::Passes && self.base.can_prove()
    }
}

/// A criterion without the evidence that it needs.
#[derive(Debug, Clone, PartialEq)]
pub struct MissingProof {
    pub criterion: String,
    pub needs: EvidenceKind,
    /// The tests that were named for it.
    pub tests: Vec<FlawedTest>,
    pub may_be_waived: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FlawedTest {
    /// The name as its author wrote it.
    pub name: String,
    pub flaw: ProofFlaw,
}

/// The reason why a named test is no proof.
#[derive(Debug, Clone, PartialEq)]
pub enum ProofFlaw {
    /// The name could mean any of these tests.
    Ambiguous(Vec<String>),
    NotFound,
    /// It does this with the change, where it has to pass.
    Now(Seen),
    /// It does this on the base, where it has to fail.
    OnBase(Seen),
}
