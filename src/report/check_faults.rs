//! The words for a run of a check that went wrong as a whole.

use crate::task::{CheckFault, RunFault};

/// What went wrong, without a full stop.
pub fn check_fault(check: &CheckFault) -> String {
    let fault = match &check.fault {
        RunFault::TimedOut => "ran out of time".into(),
        RunFault::Flooded => "printed without end, and was stopped".into(),
        RunFault::NotInstalled => "is not installed".into(),
        RunFault::SetupFailed => "could not start, because set-up failed".into(),
        RunFault::Exited(status) => format!("exited with status {status}"),
        RunFault::NoReport(cause) => format!("left no readable report ({cause})"),
        RunFault::NoTests => "ran no test".into(),
    };
    format!("The check `{}` (`{}`) {fault}", check.id, check.command)
}
