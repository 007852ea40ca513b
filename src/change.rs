//! One file's difference between two trees.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub before: Option<Blob>,
    pub after: Option<Blob>,
    pub path: String,
    pub kind: ChangeKind,
    /// The size of the new file.
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}
