//! The acceptance skeleton: tests that are written before the change, and that the change has to fill in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::proof::offer;
use super::suite::{Status, Suite};
use crate::contract::{Answer, Evidence, Task, same_id};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    #[serde(default)]
    pub tests: Vec<SkeletonTest>,
    /// Criteria that get no test.
    #[serde(default)]
    pub declined: Vec<Declined>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkeletonTest {
    /// Its id.
    pub criterion: String,
    pub path: String,
    /// As the runner names it.
    pub test: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Declined {
    pub criterion: String,
    pub reason: String,
}

impl Answer for Outline {}

impl Outline {
    /// What is wrong with it, given each check's tests on the skeleton's tree. A name that needs its file to be
    /// unique is given it.
    pub fn confirm(&mut self, task: &Task, suites: &[Option<&Suite>]) -> Vec<String> {
        let mut faults = Vec::new();
        for criterion in task
            .criteria
            .iter()
            .filter(|it| it.evidence == Evidence::NewTest)
        {
            let mut ids = self
                .tests
                .iter()
                .map(|it| &it.criterion)
                .chain(self.declined.iter().map(|it| &it.criterion));
            if !ids.any(|id| same_id(id, &criterion.id)) {
                faults.push(format!("{} has no test and is not declined.", criterion.id));
            }
        }
        for test in &mut self.tests {
            let mut found = offer(&test.test, suites);
            if !found.candidates.is_empty() {
                test.test = format!("{}::{}", test.path, test.test);
                found = offer(&test.test, suites);
            }
            let statuses: Vec<_> = found
                .tests
                .iter()
                .filter_map(|(check, name)| Some(suites[*check]?.get(name)?.status))
                .collect();
            let fault = if !task
                .criteria
                .iter()
                .any(|it| same_id(&test.criterion, &it.id))
            {
                "guards a criterion that the task does not have"
            } else if statuses.is_empty() || statuses.contains(&Status::Unloaded) {
                "is not found by the checks. It has to load or compile before the change exists"
            } else if statuses.iter().all(|status| *status == Status::Passed) {
                "passes already. Make it fail, or mark it as skipped"
            } else {
                continue;
            };
            faults.push(format!("`{}` {fault}.", test.test));
        }
        faults
    }
}
