//! Galley's end of a running job.

use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use super::access::refusals::RefusedReads;
use super::output::excerpt;
use super::own_program::warden_command;
use super::warden::{self, Instructions};

/// A longer line arrives in pieces.
const MAX_LINE_BYTES: usize = 16 << 20;
const BUFFER_BYTES: usize = 64 << 10;
/// The disk space that is held back while a job runs, so that Galley can go on after one that has filled the disk.
pub const RESERVE_BYTES: u64 = 16 << 20;

/// The error of work that was given up because the run was told to stop.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// A job's exit status, as a shell would give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exit(pub i32);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    pub const NOT_FOUND: Self = Self(warden::NOT_FOUND as i32);
}

/// What a sandbox needs in order to follow each of its jobs.
#[derive(Clone)]
pub(super) struct Supervision {
    pub interrupt: CancellationToken,
    pub refused_reads: Arc<RefusedReads>,
    /// The folder whose file system has to keep some room.
    pub scratch: PathBuf,
}

/// A running job. Dropping it ends the job and all its descendants before `drop` returns.
pub struct Process {
    warden: Child,
    /// The warden's input. Closing it ends the job, and a warden that fails says why on it.
    lifeline: UnixStream,
    output: BufReader<pipe::Receiver>,
    partial_line: Vec<u8>,
    stderr: Option<PathBuf>,
    reserve: Option<File>,
    supervision: Supervision,
}

impl Process {
    pub(super) async fn start(
        instructions: &Instructions,
        stderr: Option<PathBuf>,
        supervision: Supervision,
    ) -> Result<Self> {
        let message = format!("{}\n", serde_json::to_string(instructions)?);
        let (output, wardens_stdout) = io::pipe()?;
        let (lifeline, wardens_stdin) = UnixStream::pair()?;
        let wardens_stderr = match &stderr {
            Some(path) => Stdio::from(File::create(path)?),
            None => Stdio::from(wardens_stdout.try_clone()?),
        };
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        lifeline.set_nonblocking(true)?;
        let mut sender = tokio::net::UnixStream::from_std(lifeline.try_clone()?)?;
        let warden = warden_command()?
            // A group of its own, so that a terminal's Ctrl-C reaches only Galley.
            .process_group(0)
            .stdin(OwnedFd::from(wardens_stdin))
            .stdout(wardens_stdout)
            .stderr(wardens_stderr)
            .spawn()
            .context("cannot start the warden")?;
        let process = Self {
            warden,
            lifeline,
            output: BufReader::with_capacity(BUFFER_BYTES, output),
            partial_line: Vec::new(),
            stderr,
            // Without one the job can still run.
            reserve: reserve_space(&supervision.scratch).ok(),
            supervision,
        };
        sender.write_all(message.as_bytes()).await?;
        Ok(process)
    }

    pub(super) fn id(&self) -> u32 {
        self.warden.id()
    }

    /// The next line of output with its line end, or `None` once the job is over. Safe to cancel.
    pub async fn line(&mut self) -> Result<Option<Vec<u8>>> {
        let room = MAX_LINE_BYTES - self.partial_line.len();
        let mut rest = (&mut self.output).take(room as u64);
        let read = rest.read_until(b'\n', &mut self.partial_line);
        let interrupt = &self.supervision.interrupt;
        interrupt
            .run_until_cancelled(read)
            .await
            .ok_or(Interrupted)??;
        let line = std::mem::take(&mut self.partial_line);
        self.supervision.refused_reads.scan(&line);
        Ok((!line.is_empty()).then_some(line))
    }

    /// Hands all output to `sink` as it comes.
    pub async fn drain(&mut self, mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        // A program may write a complaint in pieces, so each chunk is scanned with the start of its first line.
        let mut unscanned = Vec::new();
        loop {
            let interrupt = &self.supervision.interrupt;
            let read = interrupt.run_until_cancelled(self.output.fill_buf());
            let chunk = read.await.ok_or(Interrupted)??;
            let length = chunk.len();
            unscanned.extend_from_slice(chunk);
            if length == 0 || chunk.ends_with(b"\n") || unscanned.len() >= BUFFER_BYTES {
                self.supervision.refused_reads.scan(&unscanned);
                unscanned.clear();
            }
            if length == 0 {
                return Ok(());
            }
            sink(chunk)?;
            self.output.consume(length);
        }
    }

    /// Ends the job if it still runs. The warden kills rather than asks, so the wait is short.
    ///
    /// It is an error if the warden could not set the job up. That says nothing of the job's program.
    pub fn finish(&mut self) -> Result<Exit> {
        let _ = self.lifeline.shutdown(Shutdown::Write);
        let status = self.warden.wait()?;
        self.reserve = None;
        let mut fault = Vec::new();
        let _ = self.lifeline.read_to_end(&mut fault);
        ensure!(
            fault.is_empty(),
            "Galley's sandbox could not start a job: {}",
            String::from_utf8_lossy(&fault)
        );
        if let Some(path) = self.stderr.take()
            && let Ok(complaints) = excerpt(&path, BUFFER_BYTES)
        {
            self.supervision.refused_reads.scan(complaints.as_bytes());
        }
        Ok(Exit(status.code().unwrap_or(-1)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// A nameless file in `folder` that takes up space until it is dropped. It leaves the job most of a small disk.
fn reserve_space(folder: &Path) -> io::Result<File> {
    let disk = rustix::fs::statvfs(folder)?;
    let available = disk.f_bavail.saturating_mul(disk.f_frsize);
    let file = tempfile::tempfile_in(folder)?;
    let size = RESERVE_BYTES.min(available / 4);
    rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, size)?;
    Ok(file)
}
