//! The step's outputs and summary.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::Result;

use super::runner;
use crate::report::{self, Links};
use crate::task::{Ending, Outcome, Record};
use crate::workspace::change_owner;

/// The runner drops a summary over 1 MiB whole.
const MAX_SUMMARY_BYTES: usize = 1_000_000;

/// What the step reports, as far as it got. Of several tasks, the outputs describe the last.
#[derive(Default)]
pub struct Outputs {
    pub issue: Option<u64>,
    pub matrix: Vec<u64>,
    pub evidence: Option<PathBuf>,
    pub links: Links,
    record: Option<Record>,
    summary: String,
}

impl Outputs {
    pub fn add(&mut self, ending: &Ending, record: Option<Record>) {
        let section = match &record {
            Some(record) => {
                let pull =
                    report::pull_request(record).map(|pull| format!("\n---\n\n{}", pull.body));
                report::status(record, &self.links).body + &pull.unwrap_or_default()
            }
            None if matches!(ending.outcome, Outcome::Skipped | Outcome::Stopped) => return,
            None => report::status_without_record(ending, &self.links).body,
        };
        if self.summary.len() + section.len() < MAX_SUMMARY_BYTES {
            self.summary += &format!("{section}\n");
        }
        self.record = record;
    }

    pub fn write(&self, ending: &Ending) -> Result<()> {
        let record = self.record.as_ref();
        let evidence = self.evidence.as_ref().filter(|folder| folder.exists());
        let outputs = [
            ("outcome", Some(ending.outcome.name().to_owned())),
            ("issue", self.issue.map(|it| it.to_string())),
            (
                "pull_request",
                record.and_then(|it| it.shown.pull).map(|it| it.to_string()),
            ),
            (
                "branch",
                record
                    .filter(|it| it.shown.pushed.is_some())
                    .map(|it| it.origin.branch.clone()),
            ),
            (
                "attempts",
                Some(record.map_or(0, Record::turns_in_all).to_string()),
            ),
            (
                "cost_usd",
                Some(format!(
                    "{:.4}",
                    record.map_or(0.0, |it| it.usage().cost_usd)
                )),
            ),
            (
                "evidence",
                evidence.map(|it| runner::outside_container(it).display().to_string()),
            ),
            (
                "matrix",
                Some(serde_json::json!({"issue": self.matrix}).to_string()),
            ),
        ];
        let lines = outputs.map(|(name, value)| format!("{name}={}\n", value.unwrap_or_default()));
        runner::append("GITHUB_OUTPUT", &lines.concat())?;
        runner::append("GITHUB_STEP_SUMMARY", &self.summary)?;
        // The runner has to be able to delete the folder when the job is over.
        if let Some(evidence) = evidence.filter(|it| it.metadata().is_ok_and(|it| it.uid() == 0)) {
            let owner = runner::temp().metadata()?;
            change_owner(evidence, owner.uid(), owner.gid())?;
        }
        Ok(())
    }
}
