//! Finds the reports of a run: those that the reporters wrote, and those that Maven and Gradle write anyway.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::kit::Reporters;
use crate::lang::{ReportFormat, formats_in};
use crate::sandbox::read_planted;

const MAX_FILES: usize = 50_000;
const MAX_ALL_BYTES: u64 = 2 << 30;
/// How many reports, and how much of each, are looked at while they are written.
const PEEKED_FILES: usize = 20;
const PEEKED_BYTES: u64 = 256 << 10;
/// How far below the checkout's root a module of Maven or Gradle is looked for.
const MAX_MODULE_DEPTH: usize = 6;
const ONLY_PRINTED: [ReportFormat; 2] = [ReportFormat::Ctest, ReportFormat::Deno];
/// The runners that obey a [`Filter`](super::Filter).
const NARROWED: [&str; 8] = [
    "cargo", "go", "jest", "mocha", "node", "pytest", "unittest", "vitest",
];

/// The folders of a module that Maven and Gradle write their reports to.
const BUILD_REPORTS: [&str; 3] = [
    "target/surefire-reports",
    "target/failsafe-reports",
    "build/test-results",
];

/// A file that holds results.
pub struct Source {
    /// The runner or the file, as an error names it.
    pub label: String,
    pub format: ReportFormat,
    pub path: PathBuf,
}

impl Source {
    pub fn can_be_narrowed(&self) -> bool {
        NARROWED.contains(&self.label.as_str())
    }
}

/// The files that runners have written since the reporters were prepared. No link is followed.
pub fn find_sources(reporters: &Reporters, root: &Path) -> Result<Vec<Source>> {
    let mut files: Vec<_> = plain_files(&reporters.state(), 2)
        .take(MAX_FILES + 1)
        .collect();
    let bytes = files.iter().flat_map(DirEntry::metadata);
    let bytes = bytes.map(|file| file.len()).fold(0, u64::saturating_add);
    ensure!(
        files.len() <= MAX_FILES && bytes <= MAX_ALL_BYTES,
        "the runners wrote over {MAX_FILES} reports or {} GiB; split the check in two",
        MAX_ALL_BYTES >> 30
    );
    // Namesakes are told apart by their order.
    files.sort_by_cached_key(modified);
    let mut sources: Vec<_> = files.iter().filter_map(reporters_source).collect();

    let prepared_at = reporters.prepared_at()?;
    for folder in folders_of_build_tools(root) {
        for file in plain_files(&folder, 3) {
            let name = file.file_name().to_string_lossy();
            let is_report = name.starts_with("TEST-") && name.ends_with(".xml");
            if is_report && modified(&file) > Some(prepared_at) {
                sources.push(Source {
                    label: file.path().strip_prefix(root)?.display().to_string(),
                    format: ReportFormat::Junit,
                    path: file.into_path(),
                });
            }
        }
    }
    Ok(sources)
}

/// The first part of some of the reports that runners are still writing.
pub fn starts_of_reports(reporters: &Reporters) -> impl Iterator<Item = String> {
    let state = reporters.state();
    let files: Vec<_> = plain_files(&state, 2).take(PEEKED_FILES).collect();
    files.into_iter().filter_map(move |file| {
        let file = read_planted(file.path(), &state).ok()?;
        let mut start = Vec::new();
        file.take(PEEKED_BYTES).read_to_end(&mut start).ok()?;
        Some(String::from_utf8_lossy(&start).into_owned())
    })
}

/// The reports in `output`, the text of the file `path`, that `written` does not cover.
///
/// Where a runner has reported, what else looks like a report was printed by it or by its tests. CTest and Deno are the
/// exceptions, since they have no reporter.
pub fn printed_sources(
    output: impl BufRead,
    path: &Path,
    written: &[Source],
) -> Result<Vec<Source>> {
    let mut formats = formats_in(output)?;
    if !written.is_empty() || formats.iter().any(|format| ONLY_PRINTED.contains(format)) {
        formats.retain(|format| ONLY_PRINTED.contains(format));
    }
    let sources = formats.into_iter().map(|format| Source {
        label: "the output".into(),
        format,
        path: path.to_owned(),
    });
    Ok(sources.collect())
}

/// A reporter's file is named `RUNNER.FORMAT`, with anything between the two.
fn reporters_source(file: &DirEntry) -> Option<Source> {
    let name = file.file_name().to_str()?;
    let format = match name.rsplit('.').next()? {
        "events" => ReportFormat::Auto,
        "go" => ReportFormat::Go,
        "junit" => ReportFormat::Junit,
        "libtest" => ReportFormat::Libtest,
        "trx" => ReportFormat::Trx,
        "tap" => ReportFormat::Tap,
        _ => return None,
    };
    Some(Source {
        label: name.split('.').next()?.to_owned(),
        format,
        path: file.path().to_owned(),
    })
}

fn folders_of_build_tools(root: &Path) -> Vec<PathBuf> {
    let modules = WalkDir::new(root)
        .max_depth(MAX_MODULE_DEPTH)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || may_hold_modules(entry));
    let mut folders = Vec::new();
    for module in modules.flatten() {
        folders.extend(BUILD_REPORTS.map(|reports| module.path().join(reports)));
    }
    folders.retain(|folder| is_real_folder(folder));
    folders
}

/// Projects in the other folders are dependencies, or the data of tests.
fn may_hold_modules(entry: &DirEntry) -> bool {
    const OTHERS: [&str; 4] = ["build", "node_modules", "resources", "target"];
    let name = entry.file_name().to_string_lossy();
    entry.file_type().is_dir() && !name.starts_with('.') && !OTHERS.contains(&&*name)
}

fn is_real_folder(path: &Path) -> bool {
    path.is_dir() && path.canonicalize().is_ok_and(|real| real == path)
}

fn plain_files(folder: &Path, depth: usize) -> impl Iterator<Item = DirEntry> {
    let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name();
    let entries = entries.follow_root_links(false).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file())
}

fn modified(file: &DirEntry) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
