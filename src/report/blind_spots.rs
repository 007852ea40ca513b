//! The words for what Galley could not see.

use super::check_faults::check_fault;
use super::sandbox_faults::sandbox_fault;
use crate::task::BlindSpot;

/// What Galley could not see and why, without the last full stop.
pub fn fact(spot: &BlindSpot) -> String {
    match spot {
        BlindSpot::NoCheckRan => "No check ran, so nothing has tried this change".into(),
        BlindSpot::Sandbox(fault) => sandbox_fault(fault),
        BlindSpot::BaseUnseen(check) => format!(
            "{} on the base, so Galley cannot tell which tests passed there, or whether the change has lost any",
            check_fault(check)
        ),
        BlindSpot::NotLoaded { path } => {
            format!("No check was seen to run the changed code in `{path}`")
        }
    }
}
