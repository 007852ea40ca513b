//! The folder that holds the reporters, what they are asked, and what they write.
//!
//! Jobs can write only its `state`, which is emptied before each run.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::filter::Filter;
use crate::lang::quote;
use crate::sandbox::Job;
use crate::workspace::Workspace;

macro_rules! scripts {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_str!(concat!("scripts/", $path)))),*]
    };
}

const SCRIPTS: &[(&str, &str)] = &scripts![
    "go_text.awk",
    "shim.sh",
    "start.sh",
    "variables.sh",
    "node/ava.cjs",
    "node/jasmine.cjs",
    "node/jest.cjs",
    "node/jest_trials.cjs",
    "node/mocha.cjs",
    "node/node_test.cjs",
    "node/playwright.cjs",
    "node/preload.cjs",
    "node/report.cjs",
    "node/tape.cjs",
    "node/trials.cjs",
    "node/vitest.cjs",
    "node/vitest_trials.cjs",
    "node/watchdog.cjs",
    "python/_galley_hooks.py",
    "python/_galley_launchers.py",
    "python/_galley_pytest.py",
    "python/_galley_report.py",
    "python/_galley_trials.py",
    "python/_galley_unittest.py",
    "python/sitecustomize.py",
    "ruby/preload.rb",
];

/// The programs that get a shim: runners, and those before which a command may set a preload's variable.
const SHIMMED: &str = "bats bun cargo composer ctest deno dotnet go php phpunit \
    bundle coverage node poetry pytest python python3 ruby uv";

/// The installed reporters.
#[derive(Clone)]
pub struct Reporters {
    folder: PathBuf,
    checkout: PathBuf,
}

impl Reporters {
    pub fn install(workspace: &Workspace) -> Result<Self> {
        Self::install_in(workspace.agent_folder("reporters")?, workspace.root())
    }

    /// Fills `folder`, which holds an empty `state`.
    pub(super) fn install_in(folder: PathBuf, checkout: &Path) -> Result<Self> {
        let reporters = Self {
            folder,
            checkout: checkout.to_owned(),
        };
        for (path, text) in SCRIPTS {
            reporters.write(path, text, 0o644)?;
        }
        let kit = quote(&reporters.folder.to_string_lossy());
        for program in SHIMMED.split_whitespace() {
            let shim = format!("#!/bin/sh\nkit={kit} shimmed={program}\n. \"$kit/shim.sh\"\n");
            reporters.write(&format!("shims/{program}/{program}"), &shim, 0o755)?;
        }
        reporters.ask_for_no_trials()?;
        Ok(reporters)
    }

    /// Forgets the last run, and says what the next is to do.
    pub fn prepare(&self, filter: Option<&Filter>, stops_at_first_failure: bool) -> Result<()> {
        self.empty_state()
            .context("cannot remove the last check's reports")?;
        let everything = Filter::default();
        let filter = filter.unwrap_or(&everything);
        let mut skipped_files = String::new();
        for file in &filter.skipped_files {
            skipped_files += &format!("{}\n", self.checkout.join(file).display());
        }
        let names: String = filter
            .names
            .iter()
            .map(|name| format!("{name}\n"))
            .collect();
        self.write("request/skipped-files", &skipped_files, 0o644)?;
        self.write("request/tests", &names, 0o644)?;
        let targets = Vec::from_iter(filter.cargo_targets.iter().map(String::as_str));
        self.write("request/cargo-targets", &targets.join(" "), 0o644)?;
        let stop = if stops_at_first_failure { "yes" } else { "" };
        self.write("request/stop", stop, 0o644)
    }

    /// Makes `job`, a shell command, run with the reporters.
    pub fn observe(&self, job: &mut Job) {
        let start = self.folder.join("start.sh").display().to_string();
        job.argv.splice(0..0, ["/bin/sh".to_owned(), start]);
        job.folders.push(self.state());
    }

    /// The folder that the runners write their reports to.
    pub(super) fn state(&self) -> PathBuf {
        self.folder.join("state")
    }

    /// When the run was prepared, by the clock that dates files.
    pub(super) fn prepared_at(&self) -> io::Result<SystemTime> {
        fs::metadata(self.folder.join("request/stop"))?.modified()
    }

    pub(super) fn empty_state(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.state())? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Writes a file that jobs can read, whatever the umask.
    pub(super) fn write(&self, path: &str, text: &str, mode: u32) -> Result<()> {
        let file = self.folder.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&self.folder))?;
        for folder in Path::new(path).ancestors().skip(1) {
            fs::set_permissions(self.folder.join(folder), Permissions::from_mode(0o755))?;
        }
        fs::write(&file, text)?;
        Ok(fs::set_permissions(file, Permissions::from_mode(mode))?)
    }
}
