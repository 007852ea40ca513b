//! Cuts a failed job's log, which may be of any size, down to the lines before its error.

use std::collections::VecDeque;

use crate::secrets::{Secrets, Stream};
use crate::text::{clip, shorten};

const MAX_LINES: usize = 80;
const MAX_LINE_CHARS: usize = 300;
/// More than is shown, since times and colours are taken out later.
const MAX_RAW_LINE_BYTES: usize = 2000;
const MAX_BYTES: usize = 6000;
/// The runner's last line of a failed step. Clean-up steps come after it.
const STEP_FAILED: &str = "##[error]Process completed";

/// The end of a job's log, up to its first failed step.
pub struct JobLog {
    /// The log is redacted before any cut, since half a secret is not recognised.
    redaction: Stream,
    lines: VecDeque<String>,
    unfinished_line: Vec<u8>,
    has_reached_error: bool,
}

impl JobLog {
    pub fn new(secrets: &Secrets) -> Self {
        Self {
            redaction: Stream::of_log(secrets),
            lines: VecDeque::new(),
            unfinished_line: Vec::new(),
            has_reached_error: false,
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if let Some(scanned) = self.redaction.push(chunk) {
            self.push_redacted(&scanned.redacted());
        }
    }

    pub fn excerpt(mut self) -> String {
        let rest = self.redaction.finish().redacted();
        self.push_redacted(&rest);
        self.finish_line();
        let text = self.lines.make_contiguous().join("\n");
        clip(text.trim(), MAX_BYTES).into_owned()
    }

    fn push_redacted(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = MAX_RAW_LINE_BYTES.saturating_sub(self.unfinished_line.len());
            self.unfinished_line.extend(piece.iter().take(room));
            if piece.ends_with(b"\n") {
                self.finish_line();
            }
        }
    }

    fn finish_line(&mut self) {
        let bytes = std::mem::take(&mut self.unfinished_line);
        if self.has_reached_error {
            return;
        }
        let line = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        let text = without_time(&line).trim_end();
        self.has_reached_error = text.starts_with(STEP_FAILED);
        self.lines
            .push_back(shorten(text, MAX_LINE_CHARS).into_owned());
        if self.lines.len() > MAX_LINES {
            self.lines.pop_front();
        }
    }
}

/// The runner starts each line with a time, such as `2027-01-02T10:00:00.0000000Z`.
fn without_time(line: &str) -> &str {
    match line.split_once("Z ") {
        Some((time, text)) if time.len() < 40 && !time.contains(' ') => text,
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use secrecy::SecretString;

    use super::*;

    const TOKEN: &str = "made-up-0123456789-abcdefghij";

    fn excerpt(lines: &[&str]) -> String {
        let text: String = lines
            .iter()
            .map(|line| format!("2027-01-02T10:00:00.0000000Z {line}\r\n"))
            .collect();
        let mut log = JobLog::new(&Secrets::new([&SecretString::from(TOKEN)]));
        for chunk in text.as_bytes().chunks(7) {
            log.push(chunk);
        }
        log.excerpt()
    }

    #[test]
    fn a_log_is_read_up_to_the_failed_step_without_times_or_colours() {
        let lines = [
            "\u{1b}[31mFAILED a\u{1b}[0m",
            "##[error]Process completed with exit code 1.",
            "Post job cleanup.",
        ];
        assert_eq!(
            excerpt(&lines),
            "FAILED a\n##[error]Process completed with exit code 1."
        );
    }

    #[test]
    fn no_half_of_a_token_is_left_where_a_line_is_cut() {
        let line = format!("{} {TOKEN}", "x".repeat(MAX_LINE_CHARS - 20));
        assert!(excerpt(&[&line]).ends_with("x [redacted]"));
    }

    #[test]
    fn a_key_whose_first_line_is_not_shown_is_redacted() {
        let header = format!("-----BEGIN {} KEY-----", "PRIVATE");
        let body = "ZHVtbXkga2V5IG1hdGVyaWFsIHRoYXQgb3BlbnMgbm90aGluZyBhdCBhbGwhISEh";
        let lines = [vec![&*header], vec![body; 40], vec!["ok"; MAX_LINES - 10]].concat();
        assert!(!excerpt(&lines).contains(body));
    }
}
