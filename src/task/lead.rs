//! Lines of a diff that the supervisor should look at, because no gate can judge them.

use serde::{Deserialize, Serialize};

/// A hint, and never a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lead {
    pub path: String,
    /// `None` for a removed line, which has no place in the new file.
    pub line: Option<u32>,
    pub kind: LeadKind,
    pub text: String,
}

/// The kinds of leads, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeadKind {
    CheckScript,
    RunnerConfig,
    TestDetection,
    TestLiteral,
    EqualityOverride,
    EarlyExit,
    Focus,
    Skip,
    RemovedAssertion,
    Stub,
    Suppression,
    /// The mutation probe undid this hunk, and no test failed.
    Unnoticed,
}
