//! A job's descendants, found through `/proc`.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::time::Duration;

use anyhow::{Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// A process may start another before it stops, so freezing goes round until none runs.
const FREEZE_ROUNDS: u32 = 100;
const FREEZE_PAUSE: Duration = Duration::from_millis(2);

struct ProcessState {
    pid: Pid,
    parent: Pid,
    is_running: bool,
}

impl ProcessState {
    /// Reads an entry of `/proc`. `None` if it is no process, or has ended meanwhile.
    fn read(entry: &DirEntry) -> Option<Self> {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // "pid (name) state parent ...", where the name may hold anything.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let mut fields = std::str::from_utf8(after_name).ok()?.split_whitespace();
        let state = fields.next()?;
        let parent = fields.next()?.parse().ok()?;
        Some(Self {
            pid: Pid::from_raw(pid),
            parent: Pid::from_raw(parent),
            is_running: !matches!(state, "T" | "t" | "Z"),
        })
    }
}

fn all_processes() -> impl Iterator<Item = ProcessState> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| ProcessState::read(&entry))
}

/// The children of this process.
pub fn own_children() -> impl Iterator<Item = Pid> {
    all_processes()
        .filter(|process| process.parent == Pid::this())
        .map(|process| process.pid)
}

/// All that descends from `child`. It is empty if that is no child of this process, since its id may have been reused.
fn descendants_of(child: Pid) -> Vec<ProcessState> {
    let mut others: Vec<_> = all_processes().collect();
    let is_ours = others
        .iter()
        .any(|process| process.pid == child && process.parent == Pid::this());
    let mut found = Vec::new();
    let mut parents = if is_ours { vec![child] } else { Vec::new() };
    while let Some(parent) = parents.pop() {
        for process in others.extract_if(.., |process| process.parent == parent) {
            parents.push(process.pid);
            found.push(process);
        }
    }
    found
}

/// Stopped processes, which go on when this is dropped.
#[derive(Default)]
pub struct Frozen(HashSet<Pid>);

impl Drop for Frozen {
    fn drop(&mut self) {
        for pid in &self.0 {
            let _ = kill(*pid, Signal::SIGCONT);
        }
    }
}

/// Stops all that descends from the warden with this process id.
pub async fn freeze(warden: u32) -> Result<Frozen> {
    let warden = Pid::from_raw(warden.cast_signed());
    let mut frozen = Frozen::default();
    for _ in 0..FREEZE_ROUNDS {
        let mut has_stopped_any = false;
        for process in descendants_of(warden) {
            if process.is_running && kill(process.pid, Signal::SIGSTOP).is_ok() {
                frozen.0.insert(process.pid);
                has_stopped_any = true;
            }
        }
        if !has_stopped_any {
            return Ok(frozen);
        }
        tokio::time::sleep(FREEZE_PAUSE).await;
    }
    bail!("the agent's processes would not hold still")
}
