//! The step's outputs and summary.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::runner;
use crate::ids::IssueNumber;
use crate::report::{self, Links};
use crate::task::{Ending, Outcome, Record};
use crate::workspace::change_owner;

/// The runner drops a summary over 1 MiB whole.
const MAX_SUMMARY_BYTES: usize = 1_000_000;

/// What the step reports, as far as it got. Of several tasks, the outputs describe the last.
#[derive(Default)]
pub struct Outputs {
    pub issue: Option<IssueNumber>,
    pub matrix: Vec<IssueNumber>,
    evidence: Option<PathBuf>,
    links: Links,
    record: Option<Record>,
    summary: String,
}

impl Outputs {
    pub fn new(evidence: PathBuf, links: Links) -> Self {
        Self {
            evidence: Some(evidence),
            links,
            ..Self::default()
        }
    }

    /// Takes in how a task ended.
    pub fn add_task(&mut self, ending: &Ending, record: Option<Record>) {
        let section = match &record {
            Some(record) => report::step_summary(record, &self.links),
            None if matches!(ending.outcome, Outcome::Skipped | Outcome::Stopped) => return,
            None => report::status_without_record(ending, &self.links).body,
        };
        self.add_to_summary(&section);
        self.record = record;
    }

    pub fn add_to_summary(&mut self, markdown: &str) {
        if self.summary.len() + markdown.len() < MAX_SUMMARY_BYTES {
            self.summary += markdown;
            self.summary.push('\n');
        }
    }

    pub fn write(&self, ending: &Ending) -> Result<()> {
        let evidence = self.evidence.as_deref().filter(|folder| folder.exists());
        runner::append("GITHUB_OUTPUT", &self.lines(ending, evidence))?;
        runner::append("GITHUB_STEP_SUMMARY", &self.summary)?;
        match evidence {
            Some(folder) => give_to_runner(folder),
            None => Ok(()),
        }
    }

    /// Every output as `name=value`. One that does not apply is empty.
    fn lines(&self, ending: &Ending, evidence: Option<&Path>) -> String {
        let record = self.record.as_ref();
        let pull = record.and_then(|record| record.shown.pull);
        let pushed =
            record.filter(|record| record.shown.pushed.is_some() && !record.only_reviews());
        let attempts = record.map_or(0, Record::turns_in_all);
        let cost = record.map_or(0.0, |record| record.usage().cost_usd);
        let evidence = evidence.map(runner::outside_container);
        let outputs = [
            ("outcome", ending.outcome.name().to_owned()),
            ("issue", or_empty(self.issue)),
            ("pull_request", or_empty(pull)),
            (
                "branch",
                or_empty(pushed.map(|record| &record.origin.branch)),
            ),
            ("attempts", attempts.to_string()),
            ("cost_usd", format!("{cost:.4}")),
            ("evidence", or_empty(evidence.as_deref().map(Path::display))),
            ("matrix", json!({"issue": self.matrix}).to_string()),
        ];
        outputs
            .map(|(name, value)| format!("{name}={value}\n"))
            .concat()
    }
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// The runner has to be able to delete a folder of root's when the job is over.
fn give_to_runner(folder: &Path) -> Result<()> {
    if folder.metadata().is_ok_and(|folder| folder.uid() == 0) {
        let runners = runner::temp().metadata()?;
        change_owner(folder, runners.uid(), runners.gid())?;
    }
    Ok(())
}
