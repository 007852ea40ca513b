//! What Galley could not see. Each blind spot needs a waiver, stands first in the pull request, and never gets a tick.

use super::failure::Gate;

#[derive(Debug, Clone, PartialEq)]
pub enum BlindSpot {
    /// The checks pass whatever this changed file holds, so none of them loads it.
    NotLoaded { path: String },
}

impl BlindSpot {
    /// The name by which its waiver is asked for and granted.
    pub fn subject(&self) -> &str {
        match self {
            Self::NotLoaded { path } => path,
        }
    }

    /// The gate that could not see.
    pub fn gate(&self) -> Gate {
        match self {
            Self::NotLoaded { .. } => Gate::Proof,
        }
    }
}
