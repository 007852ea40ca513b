//! How a local task ended, told to a person or to a script.

use std::path::PathBuf;

use serde_json::{Value, json};
use tracing::{error, info};

use super::terminal::print;
use crate::engine::ending_of;
use crate::report;
use crate::secrets::Secrets;
use crate::task::{Ending, Record};

/// The end of one run of a task.
pub struct TaskResult {
    pub name: String,
    pub ending: Ending,
    /// `None` if the work never began.
    pub record: Option<Record>,
    pub evidence: Option<PathBuf>,
}

impl TaskResult {
    /// The result of a task that could not start.
    pub fn failed(name: String, error: &anyhow::Error) -> Self {
        Self {
            name,
            ending: ending_of(error, &Secrets::default()),
            record: None,
            evidence: None,
        }
    }

    /// Logs the outcome and its reason.
    pub fn log(&self) {
        if self.ending.outcome.exit_code() > 1 {
            error!("{}", self.ending.describe());
        } else {
            info!("{}", self.ending.describe());
        }
    }

    pub fn print_json(&self) {
        print(&format!("{:#}", self.to_json()));
    }

    /// Every field, also for a task that could not start, so that a script reads all outcomes in one way.
    pub fn to_json(&self) -> Value {
        let record = self.record.as_ref();
        json!({
            "task": self.name,
            "outcome": self.ending.outcome,
            "reason": self.ending.reason,
            "details": self.ending.details,
            "branch": record.and_then(pushed_branch),
            "pull_request": record.and_then(|record| record.shown.pull),
            "attempts": record.map_or(0, Record::turns_in_all),
            "usage": record.map(Record::usage).unwrap_or_default(),
            "evidence": self.evidence,
        })
    }

    /// Prints where the work is and what it cost, if it began.
    pub fn print_table(&self) {
        let Some(record) = &self.record else { return };
        let mut rows = vec![format!("Task: {}", self.name)];
        if let Some(branch) = pushed_branch(record) {
            rows.push(format!("Branch: {branch}"));
        }
        if let Some(number) = record.shown.pull {
            rows.push(format!("Pull request: #{number}"));
        }
        rows.push(format!("Cost: {}", report::cost(record.usage())));
        if let Some(evidence) = &self.evidence {
            rows.push(format!("Evidence: {}", evidence.display()));
        }
        print(&rows.join("\n"));
    }
}

/// The task's branch, once it exists.
pub fn pushed_branch(record: &Record) -> Option<&str> {
    let is_pushed = record.shown.pushed.is_some();
    is_pushed.then_some(&record.origin.branch)
}
