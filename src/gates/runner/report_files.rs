//! Finds a check's report and reads it into per-test results.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use super::reporters::{Reporters, find_sources, printed_sources};
use crate::input::PathSet;
use crate::lang::{Report, ReportFormat, Suite, read_report};
use crate::secrets::{RedactingReader, Secrets};

/// Deletes a report that was committed or left by an earlier step, so that it is never read as this run's.
pub fn delete_old(report: &Report, root: &Path) -> Result<()> {
    for file in report.path.iter().flat_map(|pattern| find(pattern, root)) {
        fs::remove_file(file)?;
    }
    Ok(())
}

/// What the runners of a check reported.
pub struct Reported {
    pub suite: Suite,
    /// Whether all of them can be told to leave tests out.
    pub can_be_narrowed: bool,
}

/// All that is needed to read the reports of the last command.
pub struct Reading {
    pub report: Report,
    pub reporters: Reporters,
    pub root: PathBuf,
    /// The file that holds what the check printed.
    pub output: PathBuf,
    pub secrets: Secrets,
    /// A new token, which is cancelled when nobody waits for the result.
    pub abandoned: CancellationToken,
}

impl Reading {
    /// Reads the reports, redacted.
    ///
    /// A large report takes seconds, so it is parsed on another thread, which stops when the future is dropped.
    pub async fn read(self) -> Result<Reported> {
        let _abandon_on_drop = self.abandoned.clone().drop_guard();
        tokio::task::spawn_blocking(move || {
            if self.report.is_auto() {
                return self.of_any_runners();
            }
            Ok(Reported {
                suite: self.of_named_report()?,
                can_be_narrowed: false,
            })
        })
        .await?
    }

    fn of_any_runners(&self) -> Result<Reported> {
        let mut sources = find_sources(&self.reporters, &self.root)?;
        let output = BufReader::new(self.open(&self.output)?);
        sources.extend(printed_sources(output, &self.output, &sources)?);
        let mut suite = Suite::default();
        for source in &sources {
            let part = self.parse_file(source.format, &source.path);
            suite.merge(part.with_context(|| source.label.clone())?);
        }
        Ok(Reported {
            suite,
            can_be_narrowed: sources.iter().all(|source| source.can_be_narrowed()),
        })
    }

    fn of_named_report(&self) -> Result<Suite> {
        let format = self.report.format;
        let Some(pattern) = &self.report.path else {
            return self.parse_file(format, &self.output).context("the output");
        };
        let files = find(pattern, &self.root);
        ensure!(!files.is_empty(), "there is no {pattern}");
        let mut suite = Suite::default();
        for file in files {
            let name = file.strip_prefix(&self.root)?.display().to_string();
            suite.merge(self.parse_file(format, &file).context(name)?);
        }
        Ok(suite)
    }

    fn parse_file(&self, format: ReportFormat, path: &Path) -> Result<Suite> {
        let file = self.open(path)?;
        // The output was redacted as it was printed.
        if path == self.output {
            return read_report(format, BufReader::new(file), &self.root);
        }
        let redacted = RedactingReader::new(file, &self.secrets);
        read_report(format, BufReader::new(redacted), &self.root)
    }

    fn open(&self, path: &Path) -> io::Result<Abandonable<'_>> {
        Ok(Abandonable {
            file: File::open(path)?,
            abandoned: &self.abandoned,
        })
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
