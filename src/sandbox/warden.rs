//! `galley warden`: stands between Galley and one sandboxed job, and outlives everything that the job starts.
//!
//! Agents leave children in other sessions, where killing a process group misses them. As a subreaper the warden
//! inherits those orphans, so it can end exactly its own descendants. Its input is a lifeline: when Galley closes
//! it, or dies, the job ends.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead};
use std::os::unix::fs::{MetadataExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, wait, waitpid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::files::FileLimits;
use super::network::NetworkLimits;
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
    pub files: Option<FileLimits>,
    pub network: Option<NetworkLimits>,
    /// The temporary folder of a job that writes. Many programs ignore TMPDIR, so it stands in for `/tmp` if it can.
    pub temp: Option<PathBuf>,
    /// Whether the real `/tmp` is the job's to use, as in Galley's image.
    pub owns_temp: bool,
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
    let mut orders: Orders = serde_json::from_str(&line)?;
    let to_sweep = prepare(&mut orders)?;
    let job = start(&orders)?;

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
    // So that the next job finds nothing of this one's.
    for entry in to_sweep
        .iter()
        .filter_map(|folder| std::fs::read_dir(folder).ok())
        .flatten()
        .flatten()
    {
        if entry
            .metadata()
            .is_ok_and(|it| Some(it.uid()) == orders.account.as_ref().map(|it| it.uid))
        {
            let _ = std::fs::remove_dir_all(entry.path())
                .or_else(|_| std::fs::remove_file(entry.path()));
        }
    }
    Ok(code)
}

/// Sets up this process, which the job inherits. Returns the shared folders to clear of the job's files afterwards.
fn prepare(orders: &mut Orders) -> Result<&'static [&'static str]> {
    const SHARED: &[&str] = &["/dev/shm", "/tmp"];
    #[cfg(target_os = "linux")]
    {
        nix::sys::prctl::set_child_subreaper(true)?;
        nix::sys::prctl::set_no_new_privs()?;
        nix::sys::prctl::set_dumpable(false)?;
    }
    let mut has_own_temp = false;
    if let Some(account) = &orders.account {
        // Scripts reopen /dev/stdout and /dev/stderr, which only the owner may do.
        fchown(io::stdout(), Some(account.uid), None)?;
        fchown(io::stderr(), Some(account.uid), None)?;
        let needs_real_temp = orders
            .files
            .as_ref()
            .is_none_or(|files| files.needed.iter().any(|it| it.starts_with("/tmp")));
        let temp = orders.temp.as_deref().filter(|_| !needs_real_temp);
        match (veil::draw(&orders.veils, temp), orders.veils.first()) {
            (Ok(()), _) => has_own_temp = temp.is_some(),
            (Err(error), Some(veil)) => {
                let (closed, user) = (veil.closed.display(), &account.name);
                eprintln!(
                    "galley: the user {user} cannot enter {closed} ({error}). If needed: chmod o+x {closed}"
                );
            }
            (Err(_), None) => {}
        }
    }
    if let Some(files) = orders.files.as_mut().filter(|_| orders.temp.is_some()) {
        files.writable.extend(
            SHARED[..if has_own_temp || orders.owns_temp {
                2
            } else {
                1
            }]
                .iter()
                .map(PathBuf::from),
        );
    }
    Ok(if orders.owns_temp { SHARED } else { &[] })
}

/// The limits hold for a thread and what it starts, so a thread of its own takes them on, starts the job and ends.
fn start(orders: &Orders) -> Result<Pid> {
    let (program, arguments) = orders.argv.split_first().context("no program to run")?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .envs(&orders.env)
        .current_dir(&orders.directory)
        .process_group(0);
    command.stdin(
        orders
            .stdin
            .as_ref()
            .map(File::open)
            .transpose()?
            .map_or(Stdio::null(), Stdio::from),
    );
    if let Some(account) = &orders.account {
        command.uid(account.uid).gid(account.gid);
    }
    #[cfg(target_os = "linux")]
    let broker = orders
        .network
        .clone()
        .map(|limits| super::network::broker::start(limits, orders.account.clone()));
    let confine_and_spawn = || {
        #[cfg(target_os = "linux")]
        broker
            .map(|broker| broker.intercept())
            .transpose()
            .context("cannot limit the network")?;
        orders
            .files
            .as_ref()
            .map(FileLimits::apply)
            .transpose()
            .context("cannot limit the files")?;
        command
            .spawn()
            .with_context(|| format!("cannot run `{program}`"))
    };
    let child = std::thread::scope(|scope| scope.spawn(confine_and_spawn).join())
        .ok()
        .context("the warden panicked")??;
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
