//! What Galley's own reporters write: a line of JSON for each result, and then one that ends the run.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::collector::{Collector, MAX_DEPTH, NEVER_ENDED};
use super::text::{Excerpt, each_line};
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::{NameParts, Notation};
use crate::text::compiled;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    /// The result of a test that is named as a function is, with any case in brackets.
    Function(Outcome),
    /// The result of one with a title, which may hold anything.
    Titled(Outcome),
    End,
}

#[derive(Deserialize)]
struct Outcome {
    file: Option<String>,
    /// The suites and then the test. It is empty for a whole file.
    path: Vec<String>,
    status: Status,
    message: String,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passed,
    /// It passed when the runner tried it again.
    Flaky,
    Skipped,
    Failed,
    Unfinished,
    Unloaded,
}

pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let mut results = Collector::under(root);
    let mut has_ended = false;
    each_line(input, |line| {
        match parse(line).context("a result is malformed, or over 64 KiB long")? {
            Event::Function(outcome) => outcome.add_to(&mut results, Notation::Path)?,
            Event::Titled(outcome) => outcome.add_to(&mut results, Notation::Titles)?,
            Event::End => has_ended = true,
        }
        Ok(())
    })?;
    ensure!(
        has_ended,
        "the runner started, and ended before its tests did; a test may have crashed it or made it exit"
    );
    Ok(results.finish())
}

/// A string of JavaScript or Python may hold half a surrogate pair, which no string of Rust can.
fn parse(line: &str) -> serde_json::Result<Event> {
    serde_json::from_str(line).or_else(|_| {
        let surrogate = compiled!(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}");
        serde_json::from_str(&surrogate.replace_all(line, r"\ufffd"))
    })
}

impl Outcome {
    fn add_to(&self, results: &mut Collector, notation: Notation) -> Result<()> {
        ensure!(
            self.path.len() <= MAX_DEPTH,
            "suites nest deeper than {MAX_DEPTH}"
        );
        let name = match self.name_parts(notation) {
            Some(parts) => results.name(&parts),
            None => results.flat_name(self.file.as_deref().unwrap_or("unnamed test")),
        };
        let mut output = Excerpt::from(self.message.as_str());
        let status = match self.status {
            Status::Flaky => return results.add_retried(name),
            Status::Passed => TestStatus::Passed,
            Status::Skipped => TestStatus::Skipped,
            Status::Failed => TestStatus::Failed,
            Status::Unloaded => TestStatus::Unloaded,
            Status::Unfinished => {
                output.push(NEVER_ENDED);
                TestStatus::Failed
            }
        };
        results.add(name, status, &output)
    }

    fn name_parts(&self, notation: Notation) -> Option<NameParts<'_>> {
        let (own, suites) = self.path.split_last()?;
        let suites = suites.iter().map(String::as_str).collect();
        let mut parts = match notation {
            Notation::Titles => NameParts::titled(suites, own),
            _ => NameParts::function(notation, suites, own),
        };
        parts.file = self.file.as_deref();
        Some(parts)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const END: &str = r#"{"event":"end"}"#;

    fn result(event: &str, path: &[&str], status: &str) -> String {
        let file = "/repo/web/a.py";
        let line =
            json!({"event": event, "file": file, "path": path, "status": status, "message": ""});
        format!("{line}\n")
    }

    fn read_text(text: &str) -> Result<Suite> {
        read(text.as_bytes(), Path::new("/repo"))
    }

    #[test]
    fn names_start_at_the_checkout_and_keep_their_parts() {
        let text = result("function", &["Cart", "test_add[a::b]"], "passed")
            + &result("titled", &["cart", "adds [one]"], "unfinished")
            + &result("titled", &[], "unloaded")
            + END;
        let suite = read_text(&text).unwrap();
        let tests: Vec<_> = suite
            .iter()
            .map(|test| (test.name.as_str(), test.status))
            .collect();
        let expected = [
            ("web/a.py", TestStatus::Unloaded),
            ("web/a.py > cart > adds [one]", TestStatus::Failed),
            ("web/a.py::Cart::test_add[a::b]", TestStatus::Passed),
        ];
        assert_eq!(tests, expected);
        assert_eq!(suite.iter().last().unwrap().name.own(), "test_add");
    }

    #[test]
    fn half_a_surrogate_pair_does_not_lose_the_report() {
        let text = result("titled", &["HALF"], "passed").replace("HALF", r"\ud83d") + END;
        let suite = read_text(&text).unwrap();
        assert_eq!(suite.iter().next().unwrap().name.own(), "\u{fffd}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn a_report_that_is_cut_anywhere_is_refused(title in "\\PC{0,20}", cut: prop::sample::Index) {
            let text = result("titled", &[&title], "passed") + END;
            prop_assert!(read_text(&text).is_ok());
            let end = text.floor_char_boundary(cut.index(text.len()));
            prop_assert!(read_text(&text[..end]).is_err());
        }
    }
}
