//! What CTest prints. A test has the name that `add_test` gave it.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Result, ensure};

use super::collector::Collector;
use super::text::{Excerpt, each_line};
use crate::lang::names::suite::{Suite, TestStatus};
use crate::text::compiled;

/// The last result, held until what `--output-on-failure` prints of it has been read.
struct Held {
    name: String,
    status: TestStatus,
    output: Excerpt,
}

pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let start = compiled!(r"^ *Start +[0-9]+: ");
    let summary = compiled!(r"^[0-9]+% tests passed");
    let mut results = Collector::under(root);
    let mut held: Option<Held> = None;
    let mut has_ended = true;
    each_line(input, |line| {
        let next = result_in(line);
        let is_summary = summary.is_match(line);
        if next.is_some() || is_summary || start.is_match(line) {
            has_ended = is_summary;
            if let Some(test) = std::mem::replace(&mut held, next) {
                results.add_flat(&test.name, test.status, &test.output)?;
            }
        } else if let Some(test) = &mut held {
            test.output.push_line(line);
        }
        Ok(())
    })?;
    ensure!(has_ended, "CTest ended before its tests did");
    Ok(results.finish())
}

pub(super) fn is_result(line: &str) -> bool {
    result_in(line).is_some()
}

fn result_in(line: &str) -> Option<Held> {
    let pattern = compiled!(
        r"^ *(?:[0-9]+/[0-9]+ +)?(?:Test|MemCheck) +#[0-9]+: (.+?) \.*(?:   |\*\*\*)([A-Z].*?) +[0-9.]+ sec$"
    );
    let found = pattern.captures(line)?;
    let status = match &found[2] {
        "Passed" => TestStatus::Passed,
        "Skipped" | "Not Run (Disabled)" => TestStatus::Skipped,
        // Its program was not built.
        "Not Run" => TestStatus::Unloaded,
        _ => TestStatus::Failed,
    };
    Some(Held {
        name: found[1].to_owned(),
        status,
        output: Excerpt::from(format!("{}\n", &found[2]).as_str()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = include_str!("fixtures/output.ctest");

    #[test]
    fn each_test_has_its_status_and_a_failure_its_output() {
        let suite = read(OUTPUT.as_bytes(), Path::new("/repo")).unwrap();
        let tests: Vec<_> = suite
            .iter()
            .map(|test| (test.name.as_str(), test.status))
            .collect();
        let expected = [
            ("crashes", TestStatus::Failed),
            ("later", TestStatus::Skipped),
            ("parses", TestStatus::Passed),
            ("prints a name", TestStatus::Failed),
            ("unbuilt", TestStatus::Unloaded),
        ];
        assert_eq!(tests, expected);
        let failure = suite.iter().nth(3).unwrap().message.as_deref();
        assert_eq!(failure, Some("Failed\nexpected 2, got 3"));
    }

    #[test]
    fn a_run_without_its_summary_is_refused() {
        let (cut, _) = OUTPUT.split_once("25%").unwrap();
        assert!(read(cut.as_bytes(), Path::new("/repo")).is_err());
    }
}
