//! What a runner knows of the base from an earlier run of Galley, and leaves for a later one.

use std::collections::{HashMap, HashSet};

use super::kept::{KeptBase, KeptRun};
use crate::contract::Check;
use crate::lang::TestName;

#[derive(Default)]
pub struct Memory {
    /// Whether there is a task to keep results with.
    pub is_wanted: bool,
    /// What the earlier run stored, until set-up has shown whether it holds.
    pub stored: Option<serde_json::Value>,
    pub kept: KeptBase,
    /// The ids of the checks whose known run on the base was rebuilt from a kept one.
    pub recalled: HashSet<String>,
    /// The ids of those that have to run on the base although a run is kept.
    pub doubted: HashSet<String>,
    /// By check, the tests that did worse when the base ran again than in the kept run.
    pub setbacks: HashMap<String, Vec<TestName>>,
}

impl Memory {
    /// The kept run of `check`, unless something has spoken against it.
    pub fn run_of(&self, check: &Check) -> Option<&KeptRun> {
        let run = self.kept.runs.get(&check.id);
        run.filter(|_| !self.doubted.contains(&check.id))
    }
}
