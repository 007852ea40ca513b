//! Tells from a check's output which formats of report it holds.

use std::io::BufRead;

use anyhow::Result;

use super::text::each_line;
use super::{ctest, deno};
use crate::lang::project::ReportFormat;
use crate::text::compiled;

/// The formats that can be read from `output`. Each is known by lines that no other program would print.
pub fn formats_in(output: impl BufRead) -> Result<Vec<ReportFormat>> {
    let libtest_result = compiled!(r"^test \S.* \.\.\. (ok|FAILED|ignored)");
    let libtest_start = compiled!(r"^running [0-9]+ tests?$");
    let go_event = compiled!(r#"^\{.*"Action":"run","Package":"#);
    let tap_plan = compiled!(r"^(1\.\.[1-9][0-9]*|TAP version [0-9]+)$");
    let tap_point = compiled!(r"^(not )?ok( |$)");

    let mut formats = Vec::new();
    let mut has_libtest_start = false;
    let mut has_tap_plan = false;
    let mut has_tap_point = false;
    each_line(output, |line| {
        has_libtest_start |= libtest_start.is_match(line);
        has_tap_plan |= tap_plan.is_match(line);
        has_tap_point |= tap_point.is_match(line);
        let signs = [
            (ReportFormat::Ctest, ctest::is_result(line)),
            (ReportFormat::Deno, deno::is_summary(line)),
            (ReportFormat::Go, go_event.is_match(line)),
            (
                ReportFormat::Libtest,
                has_libtest_start && libtest_result.is_match(line),
            ),
            (ReportFormat::Tap, has_tap_plan && has_tap_point),
        ];
        for (format, is_seen) in signs {
            if is_seen && !formats.contains(&format) {
                formats.push(format);
            }
        }
        Ok(())
    })?;
    Ok(formats)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formats(output: &str) -> Vec<ReportFormat> {
        formats_in(output.as_bytes()).unwrap()
    }

    #[test]
    fn each_runner_is_known_by_its_output() {
        let cargo = include_str!("fixtures/cargo.txt");
        assert_eq!(formats(cargo), [ReportFormat::Libtest]);
        let go = include_str!("fixtures/go.jsonl");
        assert_eq!(formats(go), [ReportFormat::Go]);
        let bats = include_str!("fixtures/bats.tap");
        assert_eq!(formats(bats), [ReportFormat::Tap]);
    }

    #[test]
    fn a_program_that_only_says_ok_has_no_report() {
        assert_eq!(formats("ok  \texample.com/m\t0.01s\nok 3 files\n"), []);
        assert_eq!(formats("test the links ... ok\n"), []);
    }
}
