//! The words for what Galley could not see.

use crate::task::BlindSpot;

/// What Galley could not see and why, without the last full stop.
pub fn fact(spot: &BlindSpot) -> String {
    match spot {
        BlindSpot::NotLoaded { path } => {
            format!("No check loads `{path}`, so nothing has run its changed code")
        }
    }
}
