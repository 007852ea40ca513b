//! `galley warden`: stands between Galley and one sandboxed job, and outlives everything that the job starts.
//!
//! Agents leave children in other sessions, where killing a process group misses them. As a subreaper the warden
//! inherits those orphans, so it can end exactly its own descendants. Its input is a lifeline: when Galley closes
//! it, or dies, the job ends.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead};
use std::os::unix::fs::fchown;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, wait, waitpid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::{Account, family, veil};

/// What a shell exits with when it cannot find a program.
pub const NOT_FOUND: u8 = 127;

/// The first line of the warden's input.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Orders {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub stdin: Option<PathBuf>,
    pub account: Option<Account>,
    pub veils: Vec<veil::Veil>,
}

pub fn main() -> ExitCode {
    ExitCode::from(watch().unwrap_or_else(|error| {
        eprintln!("galley: {error:#}");
        NOT_FOUND
    }))
}

fn watch() -> Result<u8> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let job = start(serde_json::from_str(&line)?)?;

    let (ended, end) = mpsc::channel();
    let cut = ended.clone();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        cut.send(u8::MAX)
    });
    std::thread::spawn(move || ended.send(exit_code(job)));
    let code = end.recv()?;

    let _ = killpg(job, Signal::SIGKILL);
    // Each child that dies hands its own children up to this process.
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok() {
        for child in family::everyone().filter(|it| it.parent == Pid::this()) {
            let _ = kill(child.pid, Signal::SIGKILL);
        }
    }
    Ok(code)
}

fn start(orders: Orders) -> Result<Pid> {
    let (program, arguments) = orders.argv.split_first().context("no program to run")?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(orders.env).current_dir(orders.directory).process_group(0);
    command.stdin(orders.stdin.map(File::open).transpose()?.map_or(Stdio::null(), Stdio::from));
    #[cfg(target_os = "linux")]
    {
        nix::sys::prctl::set_child_subreaper(true)?;
        nix::sys::prctl::set_no_new_privs()?;
    }
    if let Some(account) = orders.account {
        // Scripts reopen /dev/stdout and /dev/stderr, which only the owner may do.
        fchown(io::stdout(), Some(account.uid), None)?;
        fchown(io::stderr(), Some(account.uid), None)?;
        if let Some(first) = orders.veils.first()
            && let Err(error) = veil::draw(&orders.veils)
        {
            let (closed, user) = (first.closed.display(), &account.name);
            eprintln!(
                "galley: the user {user} cannot enter {closed} ({error}). If needed: chmod o+x {closed}"
            );
        }
        command.uid(account.uid).gid(account.gid);
    }
    let child = command.spawn().with_context(|| format!("cannot run `{program}`"))?;
    Ok(Pid::from_raw(child.id().cast_signed()))
}

/// Waits for the job, reaping orphans meanwhile so that the job never sees a zombie as alive.
fn exit_code(job: Pid) -> u8 {
    loop {
        match wait() {
            Ok(WaitStatus::Exited(pid, code)) if pid == job => return code as u8,
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == job => return 128 + signal as u8,
            Err(nix::Error::ECHILD) => return u8::MAX,
            _ => {}
        }
    }
}
