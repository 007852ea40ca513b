//! The ways in which a run of a check goes wrong as a whole.

/// A run of a check that went wrong as a whole.
#[derive(Debug, Clone, PartialEq)]
pub struct CheckFault {
    pub id: String,
    pub command: String,
    pub fault: RunFault,
    pub output: String,
}

/// What is wrong with a run, beyond the failure of named tests.
#[derive(Debug, Clone, PartialEq)]
pub enum RunFault {
    TimedOut,
    Flooded,
    NotInstalled,
    SetupFailed,
    /// It exited with this status, although no test failed.
    Exited(i32),
    /// Its report could not be read, for this reason.
    NoReport(String),
    NoTests,
}
