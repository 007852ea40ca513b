//! Tests of the base that fail because of Galley's sandbox, and so say nothing of a change.

use crate::lang::TestName;

#[derive(Debug, Clone, PartialEq)]
pub struct SandboxFault {
    pub check: String,
    /// There are none if the check fails as a whole.
    pub tests: Vec<TestName>,
    pub guard: Guard,
}

/// What of the sandbox stands in their way.
#[derive(Debug, Clone, PartialEq)]
pub enum Guard {
    /// The limit on writes. The folders are those that the tests complained of.
    Writes(Vec<String>),
    /// The limit on hosts, with those that were refused.
    Hosts(Vec<String>),
    /// The limit on reads, with the paths that the tests complained of.
    Reads(Vec<String>),
    ContainerEngine,
}
