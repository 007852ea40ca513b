//! Notices the files that jobs were kept from reading, so that the user can be told what to allow.
//!
//! Landlock reports a refusal only to the kernel's audit log. But programs complain, and name the file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard};

use regex::bytes::{Match, Regex};

use super::limits::FileLimits;
use crate::sandbox::places::SYSTEM_TEMP;
use crate::sandbox::words::paths_in;
use crate::secrets::reserved;

/// A file under a mount mask seems not to exist.
const MISSING: &str = "o such file";
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("ermission denied|EACCES|AccessDenied|{MISSING}"))
        .expect("the pattern is valid")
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
            for path in paths_near(&complaint, output) {
                if seen.files.len() < MAX_FILES && self.is_refused(&path) {
                    seen.files.insert(path);
                }
            }
        }
    }

    /// The paths outside the limits that `output` complains of. One that was denied need not exist, since the job may
    /// have wanted to make it.
    pub fn paths_in(&self, output: &str) -> Vec<PathBuf> {
        let output = output.as_bytes();
        let mut paths = BTreeSet::new();
        for complaint in COMPLAINT.find_iter(output).take(MAX_COMPLAINTS) {
            let is_denial = complaint.as_bytes() != MISSING.as_bytes();
            let mut near = paths_near(&complaint, output);
            near.retain(|path| self.is_refused(path) || is_denial && self.is_outside(path));
            paths.extend(near);
        }
        paths.into_iter().take(MAX_FILES).collect()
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
        is_presentable(path)
            && path
                .canonicalize()
                .is_ok_and(|real| real.is_file() && !self.limits.allows_reading(&real))
    }

    /// Whether `path` lies on this machine, unlike the path of a URL, and in no folder that is given.
    fn is_outside(&self, path: &Path) -> bool {
        let existing = path.ancestors().find_map(|above| above.canonicalize().ok());
        is_presentable(path)
            && existing.is_some_and(|real| {
                let is_common = real == Path::new("/") || real == Path::new(SYSTEM_TEMP);
                !is_common && !self.limits.allows_reading(&real)
            })
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().expect("no holder panics")
    }
}

fn paths_near(complaint: &Match, output: &[u8]) -> BTreeSet<PathBuf> {
    let start = complaint.start().saturating_sub(REACH);
    let end = output.len().min(complaint.end() + REACH);
    paths_in(&String::from_utf8_lossy(&output[start..end]))
}

/// Whether `path`, which comes from a job, is fit to be shown to people as a file to allow.
fn is_presentable(path: &Path) -> bool {
    let is_plain = path
        .to_string_lossy()
        .chars()
        .all(|c| c.is_alphanumeric() || "/._+-@".contains(c));
    let is_galleys_own = path.starts_with("/proc") || path.starts_with("/dev");
    path.is_absolute() && is_plain && !is_galleys_own && !reserved::overlaps(path)
}
