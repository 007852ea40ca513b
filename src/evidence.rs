//! The folder in which a run leaves what it asked, saw and decided.
//!
//! Everything written to it is redacted. Writing is best effort: work that was paid for matters more than its
//! account, so a full disk or the size limit costs one warning and never the run.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde::Serialize;
use tempfile::NamedTempFile;
use tracing::warn;

use crate::secrets::Secrets;

/// The most that one run's evidence holds.
const MAX_RUN_BYTES: u64 = 256 << 20;

/// A folder of a run's evidence.
#[derive(Clone)]
pub struct Evidence {
    folder: PathBuf,
    secrets: Secrets,
    quota: Arc<Quota>,
}

/// The space that all folders of one run share.
struct Quota {
    limit: u64,
    used: AtomicU64,
    has_warned: AtomicBool,
}

/// What a file may take of the quota.
#[derive(Clone, Copy)]
enum Priority {
    /// The record, the page and the results, which may take all of it.
    Summary,
    /// Logs, traces and patches, which leave a quarter for the summaries.
    Detail,
}

impl Evidence {
    pub fn new(folder: PathBuf, secrets: Secrets) -> Self {
        Self::with_limit(folder, secrets, MAX_RUN_BYTES)
    }

    fn with_limit(folder: PathBuf, secrets: Secrets, limit: u64) -> Self {
        let quota = Arc::new(Quota {
            limit,
            used: AtomicU64::new(0),
            has_warned: AtomicBool::new(false),
        });
        Self {
            folder,
            secrets,
            quota,
        }
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The folder `name` inside this one. It is made when something is written to it.
    pub fn folder(&self, name: &str) -> Self {
        Self {
            folder: self.folder.join(name),
            ..self.clone()
        }
    }

    /// Writes or replaces the file `name`.
    pub fn write(&self, name: &str, text: &str) {
        let mut draft = self.draft(name, Priority::Summary);
        draft.push(self.secrets.redact(text).as_bytes());
        draft.keep();
    }

    /// Writes or replaces the file `name`, with `value` as JSON.
    pub fn write_json(&self, name: &str, value: &impl Serialize) {
        let json = serde_json::to_string_pretty(value).map_err(io::Error::other);
        if let Some(json) = self.or_warn(json) {
            self.write(name, &(json + "\n"));
        }
    }

    /// Opens the file `name` for adding to its end.
    pub fn log(&self, name: &str) -> Log {
        let opened = fs::create_dir_all(&self.folder).and_then(|()| {
            let path = self.path_of(name);
            File::options().create(true).append(true).open(path)
        });
        Log {
            file: self.or_warn(opened),
            evidence: self.clone(),
        }
    }

    /// Starts the file `name` for bytes that the caller has redacted already.
    pub fn already_redacted(&self, name: &str) -> Draft {
        self.draft(name, Priority::Detail)
    }

    fn draft(&self, name: &str, priority: Priority) -> Draft {
        let created = fs::create_dir_all(&self.folder).and_then(|()| {
            tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(&self.folder)
        });
        Draft {
            file: self.or_warn(created).map(BufWriter::new),
            path: self.path_of(name),
            bytes: 0,
            priority,
            evidence: self.clone(),
        }
    }

    fn path_of(&self, name: &str) -> PathBuf {
        // Artifact uploads refuse several characters that a check's id may hold.
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-");
        self.folder.join(name)
    }

    fn or_warn<T>(&self, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result
            && !self.quota.has_warned.swap(true, Ordering::Relaxed)
        {
            let folder = self.folder.display();
            warn!("The evidence in {folder} is incomplete: {error}. The work goes on");
        }
        result.ok()
    }
}

impl Quota {
    /// Fails if there is no room for `bytes` more.
    fn check(&self, bytes: u64, priority: Priority) -> io::Result<()> {
        let limit = match priority {
            Priority::Summary => self.limit,
            Priority::Detail => self.limit / 4 * 3,
        };
        if self.used.load(Ordering::Relaxed) + bytes > limit {
            let mebibytes = self.limit >> 20;
            return Err(io::Error::other(format!(
                "it would pass the limit of {mebibytes} MiB for a run"
            )));
        }
        Ok(())
    }

    fn replace(&self, old_bytes: u64, new_bytes: u64) {
        let used = self.used.load(Ordering::Relaxed).saturating_sub(old_bytes);
        self.used.store(used + new_bytes, Ordering::Relaxed);
    }
}

/// A file of the evidence that grows at its end.
pub struct Log {
    /// `None` once a write has failed.
    file: Option<File>,
    evidence: Evidence,
}

impl Log {
    /// Adds `text` and a line end. A text of several lines is redacted as a whole.
    pub fn line(&mut self, text: &str) {
        let Some(file) = &mut self.file else { return };
        let line = format!("{}\n", self.evidence.secrets.redact(text));
        let quota = &self.evidence.quota;
        let written = quota
            .check(line.len() as u64, Priority::Detail)
            .and_then(|()| file.write_all(line.as_bytes()));
        match self.evidence.or_warn(written) {
            Some(()) => quota.replace(0, line.len() as u64),
            None => self.file = None,
        }
    }
}

/// A file of the evidence that appears whole or not at all, so that a full disk leaves its last version.
pub struct Draft {
    /// `None` once a write has failed.
    file: Option<BufWriter<NamedTempFile>>,
    path: PathBuf,
    bytes: u64,
    priority: Priority,
    evidence: Evidence,
}

impl Draft {
    pub fn push(&mut self, bytes: &[u8]) {
        let Some(file) = &mut self.file else { return };
        self.bytes += bytes.len() as u64;
        let written = self
            .evidence
            .quota
            .check(self.bytes, self.priority)
            .and_then(|()| file.write_all(bytes));
        if self.evidence.or_warn(written).is_none() {
            self.file = None;
        }
    }

    /// Puts the file in its place, if all of it was written.
    pub fn keep(self) {
        let Some(file) = self.file else { return };
        let old_bytes = self.path.metadata().map_or(0, |old| old.len());
        let kept = file
            .into_inner()
            .map_err(io::Error::from)
            .and_then(|file| Ok(file.persist(&self.path)?));
        if self.evidence.or_warn(kept).is_some() {
            self.evidence.quota.replace(old_bytes, self.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logs_stop_at_the_limit_and_leave_room_for_the_record() {
        let temp = tempfile::tempdir().unwrap();
        let evidence = Evidence::with_limit(temp.path().into(), Secrets::default(), 400);
        let mut log = evidence.folder("checks").log("test.log");
        for _ in 0..100 {
            log.line("123456789");
        }
        let mut patch = evidence.already_redacted("diff.patch");
        patch.push(b"too much");
        patch.keep();
        for version in ["one", "two", "three"] {
            evidence.write("record.json", &version.repeat(8));
        }

        let log = fs::read(temp.path().join("checks/test.log")).unwrap();
        let record = fs::read_to_string(temp.path().join("record.json")).unwrap();
        assert_eq!(log.len(), 300);
        assert_eq!(record, "three".repeat(8));
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_folder_that_cannot_be_written_costs_a_warning() {
        let file = NamedTempFile::new().unwrap();
        let evidence = Evidence::new(file.path().join("below-a-file"), Secrets::default());
        evidence.write("record.json", "{}");
        evidence.log("test.log").line("text");
        assert!(evidence.quota.has_warned.load(Ordering::Relaxed));
    }
}
