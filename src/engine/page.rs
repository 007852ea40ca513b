//! Reads an evidence folder back for its HTML page. The files are redacted, so the page is too.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};

use crate::evidence::Evidence;
use crate::report::html::{self, Exhibits, MAX_DIFF_BYTES, Trace};
use crate::task::Record;

pub const RECORD: &str = "record.json";
pub const PAGE: &str = "report.html";

pub(super) fn write(evidence: &Evidence, record: &Record) -> Result<()> {
    evidence.write_json(RECORD, record)?;
    evidence.write(PAGE, &page_of(evidence.path())?)
}

pub fn page_of(folder: &Path) -> Result<String> {
    let path = folder.join(RECORD);
    let record: Record = serde_json::from_slice(&fs::read(&path)?).with_context(|| {
        format!(
            "{} is damaged, or another version of Galley wrote it",
            path.display()
        )
    })?;
    let attempts = (1..=record.attempts.len()).map(|number| {
        let folder = folder.join(format!("attempt-{number}"));
        let traces = ["executor", "supervisor"]
            .into_iter()
            .filter_map(|role| trace(&folder, role))
            .collect();
        Exhibits {
            diff: diff(&folder),
            traces,
        }
    });
    let before = [("plan", "planner"), ("skeleton", "skeleton")];
    let before: Vec<_> = before
        .into_iter()
        .filter_map(|(name, role)| trace(&folder.join(name), role))
        .collect();
    html::page(&record, &before, attempts.collect())
}

/// `None` for an attempt that an earlier run made.
fn diff(folder: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(folder.join("diff.patch"))
        .ok()?
        .take(MAX_DIFF_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

fn trace(folder: &Path, role: &'static str) -> Option<Trace> {
    let lines =
        BufReader::new(File::open(folder.join(format!("{role}.trace.jsonl"))).ok()?).lines();
    // A run that is killed leaves half a line.
    Some(Trace::new(
        role,
        lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_str(&line).ok()),
    ))
}
