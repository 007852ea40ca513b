//! A change that somebody else wrote, which Galley reviews or mends: a pull request, or a local branch.
//!
//! Each commit that Galley is asked about becomes an attempt that no executor made. From there on, the loop is the
//! usual one. A review ends it with the supervisor's verdict, and a fix goes on to the executor.

use serde::{Deserialize, Serialize};

use crate::ids::{CommitId, Revision};

/// Somebody's change, as whoever asked about it saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub title: String,
    /// The visible text of its description, and of the issues that it closes.
    pub description: String,
    pub branch: String,
    pub head: CommitId,
    pub base_branch: String,
    pub base_tip: CommitId,
    pub provenance: Provenance,
}

/// Who stands behind a change.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    /// A writer or an installed App, on a branch of this repository. Galley follows what they push.
    Insider,
    /// A fork, or a person who cannot write. Only the commit that a writer asked about is run, and with no privileges.
    Outsider,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Review,
    Fix,
}

/// What the record knows of somebody's change, besides its attempts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contribution {
    pub purpose: Purpose,
    pub provenance: Provenance,
    /// The files in which it conflicted with its base when it was last read.
    pub conflicts: Vec<String>,
    /// The protected files that it changes. Its author may, but a maintainer should know.
    pub protected: Vec<String>,
}

/// The head of somebody's change, with the commit at which it left its base.
#[derive(Debug, Clone)]
pub struct ContributedHead {
    pub contribution: Contribution,
    pub base_branch: String,
    pub base: Revision,
    pub head: Revision,
}

/// A writer's wish for a review.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewRequest {
    pub submission: Submission,
    /// Whether somebody typed it. Only then is a commit reviewed a second time.
    pub is_typed: bool,
}

/// A writer's wish for a fix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FixRequest {
    pub submission: Submission,
    pub request: Option<String>,
    pub failed_ci: Vec<FailedCi>,
    /// Whether to leave an unfinished fix behind, and start from the branch as it is.
    pub is_restart: bool,
}

/// A workflow that failed on the head of somebody's change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailedCi {
    pub workflow: String,
    pub log: String,
}
