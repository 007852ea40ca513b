//! Finds a check's report and reads it into per-test results.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::results;
use crate::contract::{Report, ReportFormat};
use crate::input::PathSet;
use crate::review::suite::Suite;

/// So that a report which was committed, or left by an earlier step, is never read as this run's.
pub fn delete_old(report: &Report, root: &Path) -> Result<()> {
    let files = report.path.iter().flat_map(|pattern| find(pattern, root));
    Ok(files.into_iter().try_for_each(fs::remove_file)?)
}

/// A report with no path is read from `output`, the file that holds what the check printed.
pub fn read(report: &Report, root: &Path, output: &Path) -> Result<Suite> {
    let files = report
        .path
        .as_ref()
        .map_or_else(|| vec![output.to_owned()], |pattern| find(pattern, root));
    ensure!(
        !files.is_empty(),
        "there is no {}",
        report.path.as_deref().unwrap_or_default()
    );
    let mut suite = Suite::default();
    for file in files {
        let reader = BufReader::new(File::open(&file)?);
        let part = match report.format {
            ReportFormat::Junit => results::junit(reader, root),
            ReportFormat::Libtest => results::libtest(reader),
            ReportFormat::Go => results::go(reader),
            ReportFormat::Tap => results::tap(reader, root),
            ReportFormat::Jest => results::jest(reader, root),
        };
        suite.merge(part.with_context(|| {
            file.strip_prefix(root)
                .unwrap_or("the output".as_ref())
                .display()
                .to_string()
        })?);
    }
    Ok(suite)
}

/// The plain files that match. No link is followed, since the change decides where links lead.
fn find(pattern: &str, root: &Path) -> Vec<PathBuf> {
    let parts = pattern
        .split('/')
        .take_while(|part| !part.contains(['*', '?', '[', '{']));
    let (fixed, matches) = (
        root.join(parts.collect::<PathBuf>()),
        PathSet::new(&[pattern.to_owned()]),
    );
    WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| {
            it.file_name() != ".git"
                && (fixed.starts_with(it.path()) || it.path().starts_with(&fixed))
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
