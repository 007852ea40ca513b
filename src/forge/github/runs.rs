//! Workflow runs: whether one is over, and why one failed.

use std::collections::VecDeque;

use anyhow::Result;
use serde_json::Value;

use super::GitHub;
use crate::task::Holder;
use crate::text::{clip, shorten};

const MAX_JOBS: usize = 3;
const LINES_BEFORE_ERROR: usize = 80;
const MAX_LINE_BYTES: usize = 2000;
const MAX_JOB_BYTES: usize = 6000;

impl GitHub {
    pub(super) async fn run_has_ended(&self, holder: &Holder) -> Result<bool> {
        let run: Value = self
            .api
            .client
            .get(&format!("/actions/runs/{}", holder.run))
            .await?;
        Ok(run["status"] == "completed" || run["run_attempt"].as_u64() > Some(holder.run_attempt))
    }

    /// The failed steps of a run, each with the lines that led up to its error.
    pub async fn failure_log(&self, run: u64) -> Result<String> {
        let jobs = self
            .api
            .client
            .list_in(&format!("/actions/runs/{run}/jobs"), Some("jobs"))
            .await?;
        let has_failed =
            |it: &&Value| it["conclusion"] == "failure" || it["conclusion"] == "timed_out";
        let mut log = String::new();
        for job in jobs.iter().filter(has_failed).take(MAX_JOBS) {
            let steps = job["steps"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(has_failed);
            let names: Vec<_> = [job]
                .into_iter()
                .chain(steps)
                .filter_map(|it| it["name"].as_str())
                .collect();
            let mut tail = Tail::default();
            let read = self
                .api
                .client
                .download(&format!("/actions/jobs/{}/logs", job["id"]), |chunk| {
                    tail.push(chunk)
                })
                .await;
            let lines = read.map_or_else(
                |error| format!("The log cannot be read: {error}"),
                |()| tail.text(),
            );
            log += &format!(
                "== {}\n{}\n\n",
                names.join(" > "),
                clip(&lines, MAX_JOB_BYTES)
            );
        }
        Ok(log)
    }
}

/// The last lines of a job's log up to its first failed step. Clean-up steps come after that.
#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    line: Vec<u8>,
    is_complete: bool,
}

impl Tail {
    fn push(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(
                piece
                    .iter()
                    .take(MAX_LINE_BYTES.saturating_sub(self.line.len())),
            );
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line =
            anstream::adapter::strip_str(&String::from_utf8_lossy(&std::mem::take(&mut self.line)))
                .to_string();
        let text = line
            .split_once("Z ")
            .filter(|(time, _)| time.len() < 40 && !time.contains(' '))
            .map_or(&*line, |it| it.1);
        if !self.is_complete {
            self.is_complete = text.starts_with("##[error]Process completed");
            self.lines.push_back(shorten(text.trim_end(), 300).into());
            self.lines
                .drain(..self.lines.len().saturating_sub(LINES_BEFORE_ERROR));
        }
    }

    fn text(mut self) -> String {
        self.end_line();
        self.lines.make_contiguous().join("\n").trim().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_read_up_to_the_failed_step_without_times_or_colours() {
        let lines = [
            "\u{1b}[31mFAILED a\u{1b}[0m",
            "##[error]Process completed with exit code 1.",
            "Post job cleanup.",
        ];
        let log: String = lines
            .map(|line| format!("2027-01-02T10:00:00.0000000Z {line}\r\n"))
            .concat();
        let mut tail = Tail::default();
        log.as_bytes().chunks(7).for_each(|chunk| tail.push(chunk));
        assert_eq!(
            tail.text(),
            "FAILED a\n##[error]Process completed with exit code 1."
        );
    }
}
