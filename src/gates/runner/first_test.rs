//! Sees, while a check is still running, that one of its tests has run.
//!
//! This only says when the planner may start. No verdict rests on it, so what a runner prints is good enough where it
//! has no reporter.

use std::convert::Infallible;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::reporters::{Reporters, starts_of_reports};
use crate::text::compiled;

const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// No runner's line of progress is longer.
const MAX_LINE_BYTES: usize = 4 << 10;

/// Cancels `test_ran` once one of Galley's `reporters` has written a result.
pub async fn watch_reporters(reporters: &Reporters, test_ran: &CancellationToken) -> Infallible {
    while !test_ran.is_cancelled() {
        tokio::time::sleep(LOOK_INTERVAL).await;
        let mut reports = starts_of_reports(reporters);
        if reports.any(|report| has_a_result(&report)) {
            test_ran.cancel();
        }
    }
    std::future::pending().await
}

/// The watch on what a check prints.
pub struct OutputWatch<'a> {
    test_ran: &'a CancellationToken,
    unfinished_line: Vec<u8>,
}

impl<'a> OutputWatch<'a> {
    pub fn new(test_ran: &'a CancellationToken) -> Self {
        Self {
            test_ran,
            unfinished_line: Vec::new(),
        }
    }

    /// Cancels the token if the output shows a result with this further `chunk`.
    pub fn push(&mut self, chunk: &[u8]) {
        if self.test_ran.is_cancelled() {
            return;
        }
        let text = &mut self.unfinished_line;
        text.extend_from_slice(chunk);
        if has_a_result(&String::from_utf8_lossy(text)) {
            self.test_ran.cancel();
        }
        let line_end = text.iter().rposition(|byte| *byte == b'\n');
        text.drain(..line_end.map_or(0, |end| end + 1));
        text.truncate(MAX_LINE_BYTES);
    }
}

/// Whether a report or a runner's output, which may end anywhere, tells of a test that ran.
fn has_a_result(text: &str) -> bool {
    let result = compiled!(
        r#"(?x) "path":\ ?\[".*\],\ ?"status":\ ?"(passed|failed)"  # Galley's reporters
        | "Action":"(pass|fail)","Package":"[^"]*","Test": | ^---\ PASS:  # Go
        | \ \.\.\.\ ok$  # Cargo, unittest
        | ^ok\ [0-9]+\ [^\#]*$  # TAP
        | ^PASS\ | ^\ *[✓✔]\  # Jest, Mocha, Vitest
        | Tests\ run:\ [1-9][0-9]*,\ Failures:\ 0,\ Errors:\ 0  # Maven
        | ::.*\ PASSED | ^([!-~]+\.py\ )?[sxF]*\.[.sxFE]*(\ +\[\ *[0-9]+%\])?$  # pytest, and others' dots
        "#
    );
    // Three dots may stand for lines that an error leaves out.
    text.lines()
        .any(|line| line != "..." && result.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_ran_is_a_result() {
        for text in [
            r#"{"event": "function", "file": "a.py", "path": ["b"], "status": "failed", "message": ""}"#,
            r#"{"event":"titled","file":"a.js","path":["b","c"],"status":"passed","message":""}"#,
            r#"{"Time":"t","Action":"pass","Package":"m/p","Test":"TestA","Elapsed":0}"#,
            "running 1 test\ntest a::b ... ok\n",
            "ok 1 - adds",
            "  ✔ adds",
            "PASS test/a.test.js",
            "collected 2 items\n\ntests/test_a.py .",
            "s.F  [100%]",
        ] {
            assert!(has_a_result(text), "{text}");
        }
    }

    #[test]
    fn what_is_skipped_or_does_not_load_is_none() {
        for text in [
            r#"{"event": "function", "file": "a.py", "path": [], "status": "unloaded", "message": ""}"#,
            r#"{"event":"titled","file":"a.js","path":["b"],"status":"skipped","message":""}"#,
            r#"{"Time":"t","Action":"fail","Package":"m/p","Elapsed":0}"#,
            "test a::b ... ignored",
            "ok 1 - adds # SKIP",
            "FAIL test/a.test.js",
            "tests/test_a.py EEs",
            "Traceback:\n...\n./configure",
        ] {
            assert!(!has_a_result(text), "{text}");
        }
    }

    #[test]
    fn a_line_may_come_in_pieces() {
        let test_ran = CancellationToken::new();
        let mut watch = OutputWatch::new(&test_ran);
        watch.push(b"collected 2 items\ntests/test_a");
        watch.push(b".py ");
        assert!(!test_ran.is_cancelled());
        watch.push(b".");
        assert!(test_ran.is_cancelled());
    }
}
