//! Reads an evidence folder back for its HTML page.
//!
//! What is read is redacted once more, since `galley report` also opens evidence that older releases wrote.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};

use crate::evidence::Evidence;
use crate::report::html::{self, AttemptFiles, MAX_DIFF_BYTES, Trace};
use crate::secrets::{RedactingReader, Secrets};
use crate::task::Record;

pub const RECORD: &str = "record.json";
pub const PAGE: &str = "report.html";
/// The page is made while a cancelled run has seconds left, so it reads only this much of a trace.
const MAX_TRACE_BYTES: u64 = 16 << 20;

/// Writes the record and its page to the evidence.
pub(super) fn write(evidence: &Evidence, record: &Record) -> Result<()> {
    let record = evidence.secrets().scrub(record)?;
    evidence.write_json(RECORD, &record);
    evidence.write(PAGE, &render(&record, evidence.path())?);
    Ok(())
}

/// The page of the run whose evidence is in `folder`.
pub fn page_of(folder: &Path) -> Result<String> {
    let path = folder.join(RECORD);
    let record = serde_json::from_slice(&fs::read(&path)?).with_context(|| {
        format!(
            "{} is damaged, or another version of Galley wrote it",
            path.display()
        )
    })?;
    render(&record, folder)
}

fn render(record: &Record, folder: &Path) -> Result<String> {
    let mut attempts = Vec::new();
    for number in 1..=record.attempts.len() {
        let folder = folder.join(format!("attempt-{number}"));
        let traces = [trace(&folder, "executor"), trace(&folder, "supervisor")];
        attempts.push(AttemptFiles {
            diff: diff(&folder),
            traces: traces.into_iter().flatten().collect(),
        });
    }
    let preparation = [
        trace(&folder.join("plan"), "planner"),
        trace(&folder.join("skeleton"), "skeleton"),
    ];
    let preparation: Vec<_> = preparation.into_iter().flatten().collect();
    html::page(record, &preparation, &attempts)
}

/// The start of an attempt's patch, or `None` if an earlier run made the attempt.
fn diff(folder: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    open(&folder.join("diff.patch"))?
        .take(MAX_DIFF_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

fn trace(folder: &Path, role: &'static str) -> Option<Trace> {
    let file = open(&folder.join(format!("{role}.trace.jsonl")))?;
    let lines = BufReader::new(file.take(MAX_TRACE_BYTES)).lines();
    // A run that is killed leaves half a line.
    let events = lines
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_str(&line).ok());
    Some(Trace::new(role, events))
}

fn open(path: &Path) -> Option<impl Read + use<>> {
    Some(RedactingReader::new(
        File::open(path).ok()?,
        &Secrets::default(),
    ))
}
