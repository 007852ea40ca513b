//! One run of the `galley` binary, and what it left.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid};
use serde_json::Value;
use tempfile::TempDir;

use super::repository::Repository;
use super::server::lock;

/// The time after which a hang becomes a failure.
const TIMEOUT: Duration = Duration::from_secs(180);

/// Whether the tests run as root. Galley then runs agents and checks as another user.
pub fn is_root() -> bool {
    Uid::effective().is_root()
}

/// A folder that every user may enter. Root's `TMPDIR` may be closed, and in the image `/tmp` is open to jobs.
pub fn public_folder() -> TempDir {
    let parent = if is_root() {
        "/var/tmp".into()
    } else {
        std::env::temp_dir()
    };
    let folder = tempfile::Builder::new()
        .prefix("galley-story-")
        .tempdir_in(parent)
        .unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    folder
}

/// Waits until `look` finds something.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(
            Instant::now() < deadline,
            "it did not happen within {TIMEOUT:?}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A way to signal a story's newest run from any thread, for as long as its process id is its own.
#[derive(Clone, Default)]
pub struct Switch(Arc<Mutex<Option<Pid>>>);

impl Switch {
    pub fn send(&self, signal: Signal) {
        kill(lock(&self.0).expect("Galley is not running"), signal).unwrap();
    }
}

/// A run that has not ended yet. Dropping it kills Galley, whose wardens then end the rest.
pub struct Running {
    child: Child,
    folder: PathBuf,
    directory: PathBuf,
    switch: Switch,
    /// GitHub shows the workflow run as in progress while this lives.
    pub(super) pulse: Arc<()>,
}

impl Running {
    /// Starts `command`, with what it prints going to files in `folder`.
    pub(super) fn start(command: &mut Command, folder: PathBuf, switch: Switch) -> Self {
        let stdout = File::create(folder.join("stdout")).unwrap();
        let stderr = File::create(folder.join("stderr")).unwrap();
        let mut newest = lock(&switch.0);
        let child = command
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .unwrap();
        *newest = Some(pid(&child));
        drop(newest);
        Self {
            child,
            folder,
            directory: command.get_current_dir().unwrap().to_owned(),
            switch,
            pulse: Arc::default(),
        }
    }

    pub fn pid(&self) -> Pid {
        pid(&self.child)
    }

    pub fn signal(self, signal: Signal) -> Self {
        kill(self.pid(), signal).unwrap();
        self
    }

    pub fn wait_for_log(&self, text: &str) {
        eventually(|| self.read("stderr").contains(text).then_some(()));
    }

    pub fn finish(mut self) -> Run {
        let status = eventually(|| {
            let mut newest = lock(&self.switch.0);
            let status = self.child.try_wait().unwrap()?;
            newest.take_if(|newest| *newest == pid(&self.child));
            Some(status)
        });
        let outputs = self.read("output");
        let outputs = outputs
            .lines()
            .map(|line| line.split_once('=').expect("an output is name=value"));
        let run = Run {
            code: status.code(),
            stdout: self.read("stdout"),
            log: self.read("stderr"),
            summary: self.read("summary"),
            outputs: outputs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            checkout: Repository {
                path: self.directory.clone(),
            },
        };
        assert!(!run.log.contains("panicked at"), "Galley crashed");
        run
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
        // The test runner shows this only if the story fails.
        eprintln!("{}", self.read("stderr"));
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}

/// A run that has ended. Its files last as long as its story.
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub log: String,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
    /// Where it ran.
    pub checkout: Repository,
}

impl Run {
    /// Asserts the outcome, and the exit status that belongs to it.
    #[track_caller]
    pub fn expect(self, outcome: &str) -> Self {
        match self.outputs.get("outcome") {
            Some(told) => assert_eq!(told, outcome),
            None => {
                let level = if outcome == "failed" { "error: " } else { "" };
                let line = format!("] {level}{outcome}: ");
                assert!(self.log.contains(&line), "the log does not say {outcome}");
            }
        }
        self.exits_with(match outcome {
            "needs_human" => 1,
            "invalid" => 2,
            "failed" => 3,
            _ => 0,
        })
    }

    #[track_caller]
    pub fn exits_with(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "Galley's exit status");
        self
    }

    /// What it printed under `--json`.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// A file of the evidence.
    #[track_caller]
    pub fn evidence(&self, name: &str) -> String {
        fs::read_to_string(
            Path::new(&self.outputs["evidence"])
                .join("issue-1")
                .join(name),
        )
        .expect(name)
    }

    /// The log, the summary and all the evidence: whatever readers of the workflow run can see.
    pub fn everything(&self) -> String {
        let files = walkdir::WalkDir::new(&self.outputs["evidence"])
            .into_iter()
            .map(Result::unwrap);
        let files = files.filter(|entry| entry.file_type().is_file());
        let evidence: String = files
            .map(|file| fs::read_to_string(file.path()).unwrap())
            .collect();
        [&*self.stdout, &self.log, &self.summary, &evidence].concat()
    }
}
