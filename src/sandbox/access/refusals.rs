//! Notices the files that jobs were kept from reading, so that the user can be told what to allow.
//!
//! Landlock reports a refusal only to the kernel's audit log. But programs complain, and name the file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard};

use regex::bytes::Regex;

use super::limits::FileLimits;
use crate::sandbox::words::paths_in;

/// A file under a mount mask seems not to exist.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("ermission denied|EACCES|AccessDenied|o such file").expect("the pattern is valid")
});
/// How far from a complaint its path may stand, in bytes.
const REACH: usize = 300;
/// A job can complain without end.
const MAX_COMPLAINTS: usize = 5000;
const MAX_FILES: usize = 5;

/// The files outside a run's limits that its jobs have complained of.
pub struct RefusedReads {
    limits: FileLimits,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    complaints: usize,
    files: BTreeSet<PathBuf>,
}

impl RefusedReads {
    pub fn new(limits: FileLimits) -> Self {
        Self {
            limits,
            seen: Mutex::default(),
        }
    }

    /// Looks through a piece of a job's output.
    pub fn scan(&self, output: &[u8]) {
        let mut seen = self.seen();
        for complaint in COMPLAINT.find_iter(output) {
            if seen.complaints >= MAX_COMPLAINTS {
                return;
            }
            seen.complaints += 1;
            let start = complaint.start().saturating_sub(REACH);
            let end = output.len().min(complaint.end() + REACH);
            for path in paths_in(&String::from_utf8_lossy(&output[start..end])) {
                if seen.files.len() < MAX_FILES && self.is_refused(&path) {
                    seen.files.insert(path);
                }
            }
        }
    }

    /// The files, with the line that would allow them.
    pub fn advice(&self) -> Option<String> {
        let seen = self.seen();
        if seen.files.is_empty() {
            return None;
        }
        let files: Vec<_> = seen
            .files
            .iter()
            .map(|file| file.to_string_lossy())
            .collect();
        let list = files.join(", ");
        Some(format!(
            "Galley kept agents and checks from reading files that they were not given. If those hold no secret, \
            add `readable_paths: [{list}]`, or their folders, to .galley/environment.yaml."
        ))
    }

    fn is_refused(&self, path: &Path) -> bool {
        // The path comes from a job, and is shown to people.
        let is_plain = path
            .to_string_lossy()
            .chars()
            .all(|c| c.is_alphanumeric() || "/._+-@".contains(c));
        let is_galleys_own = path.starts_with("/proc") || path.starts_with("/dev");
        path.is_absolute()
            && is_plain
            && !is_galleys_own
            && path
                .canonicalize()
                .is_ok_and(|real| real.is_file() && !self.limits.allows_reading(&real))
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().expect("no holder panics")
    }
}
