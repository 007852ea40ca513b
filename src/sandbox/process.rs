//! Galley's end of a running job.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use super::warden::{self, Orders};

/// A longer line arrives in pieces.
const MAX_LINE_BYTES: usize = 16 << 20;

/// The run was told to stop while a job was running.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exit(pub i32);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    pub const NOT_FOUND: Self = Self(warden::NOT_FOUND as i32);
}

/// Dropping it ends the job and all its descendants before `drop` returns.
pub struct Process {
    warden: Child,
    lifeline: Option<pipe::Sender>,
    output: BufReader<pipe::Receiver>,
    line: Vec<u8>,
    interrupt: CancellationToken,
}

impl Process {
    pub(super) async fn start(
        orders: &Orders,
        stderr: Option<&Path>,
        interrupt: CancellationToken,
    ) -> Result<Self> {
        let (output, stdout) = std::io::pipe()?;
        let (stdin, lifeline) = std::io::pipe()?;
        let stderr = match stderr {
            Some(path) => Stdio::from(File::create(path)?),
            None => Stdio::from(stdout.try_clone()?),
        };
        let output =
            BufReader::with_capacity(64 << 10, pipe::Receiver::from_owned_fd(output.into())?);
        let mut lifeline = pipe::Sender::from_owned_fd(lifeline.into())?;
        // In a group of its own, so that a terminal's Ctrl-C reaches only Galley.
        let warden = Command::new(own_program()?)
            .arg0("galley")
            .arg("warden")
            .env_clear()
            .process_group(0)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .context("cannot start the warden")?;
        lifeline
            .write_all(format!("{}\n", serde_json::to_string(orders)?).as_bytes())
            .await?;
        Ok(Self {
            warden,
            lifeline: Some(lifeline),
            output,
            line: Vec::new(),
            interrupt,
        })
    }

    pub(super) fn id(&self) -> u32 {
        self.warden.id()
    }

    /// The next line of output with its line end, or `None` once the job is over. Safe to cancel.
    pub async fn line(&mut self) -> Result<Option<Vec<u8>>> {
        let mut rest = (&mut self.output).take((MAX_LINE_BYTES - self.line.len()) as u64);
        let read = rest.read_until(b'\n', &mut self.line);
        self.interrupt
            .run_until_cancelled(read)
            .await
            .ok_or(Interrupted)??;
        Ok(Some(std::mem::take(&mut self.line)).filter(|line| !line.is_empty()))
    }

    /// Hands all output to `sink` as it comes.
    pub async fn drain(&mut self, mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        loop {
            let chunk = self
                .interrupt
                .run_until_cancelled(self.output.fill_buf())
                .await
                .ok_or(Interrupted)??;
            let length = chunk.len();
            if length == 0 {
                return Ok(());
            }
            sink(chunk)?;
            self.output.consume(length);
        }
    }

    /// Ends the job if it still runs. The warden kills rather than asks, so the wait is short.
    pub fn finish(&mut self) -> Result<Exit> {
        self.lifeline = None;
        Ok(Exit(self.warden.wait()?.code().unwrap_or(-1)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// On Linux it is the very file that is running, even if a new version has been installed in its place.
fn own_program() -> std::io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}
