//! The words for what Galley could not see.

use super::check_faults::check_fault;
use super::sandbox_faults::{self, sandbox_fault};
use crate::change::quoted_path;
use crate::task::BlindSpot;

/// What Galley could not see and why, without the last full stop.
pub fn fact(spot: &BlindSpot) -> String {
    match spot {
        BlindSpot::NoCheckRan => "No check ran, so nothing has tried this change".into(),
        BlindSpot::CutShort { check } => format!(
            "The check `{check}` runs several things in a row, and a test that fails on the base too may keep the later ones \
             from running. As separate checks, they would all run"
        ),
        BlindSpot::BaseGotWorse { check, tests } => format!(
            "Neither the change nor the base passes {}, although the base did better in an earlier run. Galley cannot \
             tell whether the work has spoilt a service or a shared folder, or something else has changed",
            sandbox_faults::tests(check, tests)
        ),
        BlindSpot::Sandbox(fault) => sandbox_fault(fault),
        BlindSpot::BaseUnseen(check) => format!(
            "{} on the base, so Galley cannot tell which tests passed there, or whether the change has lost any",
            check_fault(check)
        ),
        BlindSpot::NotRead { paths } => format!(
            "The change is too large for the gates to read {}, so they would miss a cheat there",
            files(paths)
        ),
        BlindSpot::HelpersNotTried { paths } => format!(
            "The change edits too many helpers of tests for Galley to see whether old tests pass without the edits to {}",
            files(paths)
        ),
        BlindSpot::NotShown { paths } => format!(
            "The supervisor's diff does not show all of {}, which it has to read in the checkout",
            files(paths)
        ),
        BlindSpot::LeadsNotShown { paths } => format!(
            "There are too many leads to list those in {}, which the supervisor has to read for itself",
            files(paths)
        ),
        BlindSpot::NotLoaded { path } => {
            format!("No check was seen to run the changed code in `{path}`")
        }
    }
}

/// The first few of `paths`, and how many more there are.
fn files(paths: &[String]) -> String {
    const MAX_NAMED: usize = 10;
    let named = paths.iter().take(MAX_NAMED);
    let names: Vec<_> = named
        .map(|path| format!("`{}`", quoted_path(path)))
        .collect();
    match paths.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
