//! Finds a check's report and reads it into per-test results.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use crate::input::PathSet;
use crate::lang::{Report, Suite, read_report};
use crate::secrets::{RedactingReader, Secrets};

/// Deletes a report that was committed or left by an earlier step, so that it is never read as this run's.
pub fn delete_old(report: &Report, root: &Path) -> Result<()> {
    for file in report.path.iter().flat_map(|pattern| find(pattern, root)) {
        fs::remove_file(file)?;
    }
    Ok(())
}

/// Reads the report, redacted. One with no path is read from `output`, the file that holds what the check printed.
///
/// A large report takes seconds, so it is parsed on another thread, which stops when the future is dropped.
pub async fn read(report: &Report, root: &Path, output: &Path, secrets: &Secrets) -> Result<Suite> {
    let reading = Reading {
        report: report.clone(),
        root: root.to_owned(),
        output: output.to_owned(),
        secrets: secrets.clone(),
        abandoned: CancellationToken::new(),
    };
    let _abandon_on_drop = reading.abandoned.clone().drop_guard();
    tokio::task::spawn_blocking(move || reading.suite()).await?
}

/// What the parsing thread needs.
struct Reading {
    report: Report,
    root: PathBuf,
    output: PathBuf,
    secrets: Secrets,
    abandoned: CancellationToken,
}

impl Reading {
    fn suite(&self) -> Result<Suite> {
        let Some(pattern) = &self.report.path else {
            // The output was redacted as it was printed.
            return self.parse(self.open(&self.output)?).context("the output");
        };
        let files = find(pattern, &self.root);
        ensure!(!files.is_empty(), "there is no {pattern}");
        let mut suite = Suite::default();
        for file in files {
            let part = self.parse(RedactingReader::new(self.open(&file)?, &self.secrets));
            let name = file.strip_prefix(&self.root)?.display().to_string();
            suite.merge(part.context(name)?);
        }
        Ok(suite)
    }

    fn open(&self, path: &Path) -> io::Result<Abandonable<'_>> {
        Ok(Abandonable {
            file: File::open(path)?,
            abandoned: &self.abandoned,
        })
    }

    fn parse(&self, input: impl Read) -> Result<Suite> {
        read_report(self.report.format, BufReader::new(input), &self.root)
    }
}

/// A file that can be read only while somebody waits for the result.
struct Abandonable<'a> {
    file: File,
    abandoned: &'a CancellationToken,
}

impl Read for Abandonable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.abandoned.is_cancelled() {
            return Err(io::Error::other("nobody waits for the report"));
        }
        self.file.read(buffer)
    }
}

/// The plain files that match. No link is followed, since the change decides where links lead.
fn find(pattern: &str, root: &Path) -> Vec<PathBuf> {
    let fixed_parts = pattern
        .split('/')
        .take_while(|part| !part.contains(['*', '?', '[', '{']));
    let fixed = root.join(fixed_parts.collect::<PathBuf>());
    let matches = PathSet::new(&[pattern.to_owned()]);
    WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| {
            let is_on_the_way = fixed.starts_with(entry.path()) || entry.path().starts_with(&fixed);
            is_on_the_way && entry.file_name() != ".git"
        })
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .filter(|path| {
            path.strip_prefix(root)
                .is_ok_and(|path| matches.contains(&path.to_string_lossy()))
        })
        .collect()
}
