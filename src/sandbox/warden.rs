//! `galley warden`: stands between Galley and one job, and outlives everything that the job starts.
//!
//! Agents leave children in other sessions, where killing a process group misses them. As a subreaper the warden
//! inherits those orphans, so it can end exactly its own descendants. Its input is a lifeline: when Galley closes
//! it, or dies, the job ends. Its exit status is the job's, so it reports a fault of its own on the lifeline.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead};
use std::os::unix::fs::{MetadataExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, wait, waitpid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::access::limits::FileLimits;
use super::account::Account;
use super::descendants;
use super::mounts::MountMask;
use super::network::NetworkLimits;
#[cfg(target_os = "linux")]
use super::network::broker::Broker;
use super::places::{SHARED_MEMORY, SYSTEM_TEMP};
use super::view::{self, SystemTemp, View};

/// What a shell exits with when it cannot find a program, and when it cannot run one that it has found.
pub const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;
/// The status of a job that did not end by itself.
const ENDED_EARLY: u8 = u8::MAX;

/// How long clearing up may keep Galley waiting once it has closed the lifeline. The next job's warden goes on.
const CLEARING_GRACE: Duration = Duration::from_secs(1);

/// The first line of the warden's input.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Instructions {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub stdin: Option<PathBuf>,
    pub account: Option<Account>,
    pub view: View,
    /// Whether the view can be entered here.
    pub has_own_view: bool,
    pub files: Option<FileLimits>,
    pub network: Option<NetworkLimits>,
    /// Whether the job works on the project, and so gets shared memory and `/tmp`.
    pub writes: bool,
    /// Whether another job that writes runs meanwhile.
    pub shares_temp: bool,
    /// Whether the real `/tmp` is the job's to use, as in Galley's image.
    pub owns_system_temp: bool,
}

/// What the warden's threads report.
enum Event {
    LifelineClosed,
    JobEnded(u8),
    Cleared,
}

pub fn main() -> ExitCode {
    match run() {
        Ok(status) => ExitCode::from(status),
        Err(fault) => {
            if nix::unistd::write(io::stdin(), format!("{fault:#}").as_bytes()).is_err() {
                eprintln!("galley: {fault:#}");
            }
            ExitCode::from(ENDED_EARLY)
        }
    }
}

/// `galley warden --try-view`: says by its status whether a job can have a view of its own.
pub fn try_view() -> ExitCode {
    match view::try_own_view() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

/// Runs the job to its end, and returns its exit status.
fn run() -> Result<u8> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let mut instructions: Instructions = serde_json::from_str(&line)?;
    let launch = Launch::new(&instructions)?;
    prepare(&mut instructions)?;

    let mut events = Events::new();
    events.spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        Event::LifelineClosed
    });
    clear_shared_folders(&instructions, &mut events);
    if events.is_lifeline_closed {
        return Ok(ENDED_EARLY);
    }

    let job = match launch.start(&instructions)? {
        Ok(child) => Pid::from_raw(child.id().cast_signed()),
        Err(error) => return status_of_failed_start(&instructions.argv[0], error),
    };
    events.spawn(move || Event::JobEnded(wait_for(job)));
    let status = match events.next() {
        Some(Event::JobEnded(status)) => status,
        Some(Event::LifelineClosed | Event::Cleared) | None => ENDED_EARLY,
    };
    kill_descendants(job);
    clear_shared_folders(&instructions, &mut events);
    Ok(status)
}

struct Events {
    sender: Sender<Event>,
    receiver: Receiver<Event>,
    is_lifeline_closed: bool,
}

impl Events {
    fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            sender,
            receiver,
            is_lifeline_closed: false,
        }
    }

    /// Starts a thread whose result is the event.
    fn spawn(&self, work: impl FnOnce() -> Event + Send + 'static) {
        let sender = self.sender.clone();
        thread::spawn(move || sender.send(work()));
    }

    /// The next event. Once the lifeline is closed, it is `None` if none comes soon.
    fn next(&mut self) -> Option<Event> {
        let event = if self.is_lifeline_closed {
            self.receiver.recv_timeout(CLEARING_GRACE).ok()
        } else {
            self.receiver.recv().ok()
        };
        self.is_lifeline_closed |= matches!(event, Some(Event::LifelineClosed));
        event
    }
}

/// Sets up this process, whose state the job inherits.
fn prepare(instructions: &mut Instructions) -> Result<()> {
    if let Some(account) = &instructions.account {
        // Scripts reopen /dev/stdout and /dev/stderr, which only the owner may do.
        fchown(io::stdout(), Some(account.uid), None)?;
        fchown(io::stderr(), Some(account.uid), None)?;
    }
    let view = &instructions.view;
    if instructions.has_own_view {
        let files = instructions.files.clone().unwrap_or_default();
        view.enter(&files).context("cannot make the job's mounts")?;
    } else if let Some(account) = &instructions.account {
        explain_closed_folder(account, &view.masks);
    }
    // After the view, since a process that is not dumpable cannot set up a user namespace.
    #[cfg(target_os = "linux")]
    {
        nix::sys::prctl::set_child_subreaper(true)?;
        nix::sys::prctl::set_no_new_privs()?;
        nix::sys::prctl::set_dumpable(false)?;
    }
    if let Some(files) = &mut instructions.files
        && instructions.writes
    {
        files.writable.push(SHARED_MEMORY.into());
        let has_stand_in = instructions.has_own_view && view.system_temp != SystemTemp::Real;
        if has_stand_in || instructions.owns_system_temp {
            files.writable.push(SYSTEM_TEMP.into());
        }
    }
    Ok(())
}

/// The job is started all the same, since it may need nothing from there.
fn explain_closed_folder(account: &Account, masks: &[MountMask]) {
    if let Some(mask) = masks.first() {
        let user = &account.name;
        let closed = mask.closed.display();
        eprintln!("galley: the user {user} cannot enter {closed}. If needed: chmod o+x {closed}");
    }
}

/// A job that is ready to start. Its files are open, since its view may hide them.
struct Launch {
    command: Command,
    #[cfg(target_os = "linux")]
    broker: Option<Broker>,
}

impl Launch {
    fn new(instructions: &Instructions) -> Result<Self> {
        Ok(Self {
            command: command(instructions)?,
            #[cfg(target_os = "linux")]
            broker: instructions.network.as_ref().map(Broker::new).transpose()?,
        })
    }

    /// Starts the job. The outer error is the warden's fault, and the inner one is the system's answer for the program.
    fn start(mut self, instructions: &Instructions) -> Result<io::Result<Child>> {
        #[cfg(target_os = "linux")]
        let interceptor = self
            .broker
            .map(|broker| broker.start(instructions.account.clone()));

        // The limits hold for a thread and what it starts, so a thread of its own takes them on, and then ends.
        thread::scope(|scope| {
            let confined = scope.spawn(|| {
                #[cfg(target_os = "linux")]
                if let Some(interceptor) = interceptor {
                    interceptor
                        .intercept()
                        .context("cannot limit the network")?;
                }
                if let Some(files) = &instructions.files {
                    files.apply().context("cannot limit the files")?;
                }
                Ok(self.command.spawn())
            });
            confined
                .join()
                .map_err(|_| anyhow!("the warden panicked"))?
        })
    }
}

fn command(instructions: &Instructions) -> Result<Command> {
    let (program, arguments) = instructions
        .argv
        .split_first()
        .context("no program to run")?;
    let directory = &instructions.directory;
    // Starting would fail with the same error as for a missing program.
    ensure!(directory.is_dir(), "{} is gone", directory.display());
    let stdin = match &instructions.stdin {
        Some(path) => Stdio::from(File::open(path).context("cannot open the job's input")?),
        None => Stdio::null(),
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .envs(&instructions.env)
        .current_dir(directory)
        .stdin(stdin)
        .process_group(0);
    if let Some(account) = &instructions.account {
        command.uid(account.uid).gid(account.gid);
    }
    Ok(command)
}

/// What a shell would exit with if the cause lies with the program or its arguments. Any other is a fault.
fn status_of_failed_start(program: &str, error: io::Error) -> Result<u8> {
    let status = match error.raw_os_error().map(Errno::from_raw) {
        Some(Errno::ENOENT) => NOT_FOUND,
        // With no code, an argument holds a null byte.
        Some(Errno::EACCES | Errno::ENOEXEC | Errno::E2BIG) | None => NOT_RUNNABLE,
        Some(_) => return Err(error).with_context(|| format!("cannot run `{program}`")),
    };
    eprintln!("galley: cannot run `{program}`: {error}");
    Ok(status)
}

/// Waits for the job, reaping orphans meanwhile so that the job never sees a zombie as alive.
fn wait_for(job: Pid) -> u8 {
    loop {
        match wait() {
            Ok(WaitStatus::Exited(pid, code)) if pid == job => return code as u8,
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == job => return 128 + signal as u8,
            Err(Errno::ECHILD) => return ENDED_EARLY,
            _ => {}
        }
    }
}

fn kill_descendants(job: Pid) {
    let _ = killpg(job, Signal::SIGKILL);
    // Each child that dies hands its own children up to this process.
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok() {
        for child in descendants::own_children() {
            let _ = kill(child, Signal::SIGKILL);
        }
    }
}

/// Removes what jobs left in the image's shared folders, so that one job finds nothing of another's.
fn clear_shared_folders(instructions: &Instructions, events: &mut Events) {
    let Some(account) = &instructions.account else {
        return;
    };
    // A job that only reads has left nothing there, and tests may be running beside it.
    if !instructions.owns_system_temp || !instructions.writes || instructions.shares_temp {
        return;
    }
    let uid = account.uid;
    events.spawn(move || {
        remove_entries_of(uid, SHARED_MEMORY);
        remove_entries_of(uid, SYSTEM_TEMP);
        Event::Cleared
    });
    while let Some(Event::LifelineClosed | Event::JobEnded(_)) = events.next() {}
}

fn remove_entries_of(uid: u32, folder: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.metadata().is_ok_and(|metadata| metadata.uid() == uid) {
            let path = entry.path();
            let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        }
    }
}
