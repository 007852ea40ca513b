//! Runs one shell command in the sandbox, and keeps what it printed.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

use super::check_run::{CheckRun, Results, RunEnd};
use super::first_test::OutputWatch;
use super::long_runs::with_signs_of_life;
use crate::evidence::Evidence;
use crate::sandbox::{Exit, Job, Sandbox, excerpt};
use crate::secrets::Stream;
use crate::text::clip;

/// The most output that is read at all.
const MAX_OUTPUT_BYTES: u64 = 2 << 30;
/// A command that has printed more than this when its time is up counts as printing without end.
const FLOOD_BYTES: u64 = 16 << 20;
/// The part of the output that the evidence keeps.
const EVIDENCE_BYTES: usize = 1 << 20;
/// The part of it that an agent is shown.
const EXCERPT_BYTES: usize = 6000;

/// The time after which a command counts as hanging, if it `took` so long on the base.
pub fn in_proportion_to(took: Duration) -> Duration {
    took * 10 + Duration::from_secs(60)
}

pub struct Command<'a> {
    pub text: &'a str,
    pub time_limit: Duration,
    /// The file that gets all of its output, redacted.
    pub spool: &'a Path,
    /// The folder and the name of the log that gets the two ends of its output.
    pub log: (&'a Evidence, &'a str),
    /// A token that is cancelled once its output shows that a test has run.
    pub test_ran: Option<&'a CancellationToken>,
}

/// A command that has ended.
#[derive(Clone)]
pub struct Finished {
    pub command: String,
    pub end: RunEnd,
    pub output: String,
    pub took: Duration,
}

impl Command<'_> {
    /// Runs `job`, which is the command's text with what its caller adds.
    pub async fn run(&self, job: Job, sandbox: &Sandbox) -> Result<Finished> {
        let command = self.text;
        let (evidence, log_name) = self.log;
        let mut spool = File::create(self.spool)?;
        let mut stream = Stream::of_log(evidence.secrets());
        let mut printed_bytes = 0;
        let mut watch = self.test_ran.map(OutputWatch::new);
        let started = Instant::now();
        let mut process = sandbox.spawn(job).await?;
        let drain = process.drain(|chunk| {
            printed_bytes += chunk.len() as u64;
            ensure!(printed_bytes <= MAX_OUTPUT_BYTES, "too much output");
            if let Some(watch) = &mut watch {
                watch.push(chunk);
            }
            if let Some(scanned) = stream.push(chunk) {
                spool.write_all(&scanned.redacted())?;
            }
            Ok(())
        });
        let drained = tokio::time::timeout(self.time_limit, with_signs_of_life(drain)).await;
        let end = match (drained, process.finish()?) {
            (Err(_), _) if printed_bytes > FLOOD_BYTES => RunEnd::Flooded,
            (Err(_), _) => RunEnd::TimedOut,
            (Ok(Err(_)), _) if printed_bytes > MAX_OUTPUT_BYTES => RunEnd::Flooded,
            (Ok(Err(error)), _) => return Err(error),
            (Ok(Ok(())), Exit::NOT_FOUND) => RunEnd::NotInstalled,
            (Ok(Ok(())), Exit(status)) => RunEnd::Exited(status),
        };
        spool.write_all(&stream.finish().redacted())?;

        let mut output = excerpt(self.spool, EVIDENCE_BYTES)?;
        if matches!(end, RunEnd::TimedOut | RunEnd::Flooded) {
            let seconds = started.elapsed().as_secs();
            let mebibytes = printed_bytes >> 20;
            output += &format!("\n[Stopped after {seconds} s and {mebibytes} MiB of output]");
        }
        evidence
            .log(log_name)
            .line(&format!("$ {command}\n{output}\n[{end:?}]"));
        Ok(Finished {
            command: command.into(),
            end,
            output: clip(output.trim(), EXCERPT_BYTES).into(),
            took: started.elapsed(),
        })
    }
}

impl Finished {
    pub fn with(self, results: Results) -> CheckRun {
        let Self {
            command,
            end,
            output,
            took,
        } = self;
        CheckRun {
            command,
            end,
            output,
            took,
            results,
        }
    }
}
