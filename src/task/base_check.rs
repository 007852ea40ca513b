//! What the executor is told of the base.

use serde::{Deserialize, Serialize};

use super::gate_report::Names;

/// One check's run on the base.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BaseCheck {
    pub id: String,
    pub seconds: u64,
    /// How many tests it reports.
    pub tests: usize,
    /// The files or folders that hold them, where their names say.
    pub places: Vec<String>,
    /// The name of one, which shows how they are spelt.
    pub example: Option<String>,
    pub failing: Names,
    /// What it printed, if it failed as a whole.
    pub breakdown: Option<String>,
    /// What is said of the failures that the sandbox causes.
    pub sandbox_faults: Vec<String>,
}
