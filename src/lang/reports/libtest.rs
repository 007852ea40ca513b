//! The merged stdout and stderr of `cargo test`.
//!
//! Names begin with their binary: `my_crate::tests::a`, `bin/tool::tests::a`, `tests/api.rs::a`. A doctest
//! is numbered within its item, because its line moves: `src/lib.rs - slug (example 1)`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::mem::take;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::{Captures, Regex};

use super::collector::{Collector, NEVER_ENDED, Quota};
use super::text::{Excerpt, each_line, short_name};
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::{NameParts, Notation, TestName};
use crate::text::code_pattern;

// A binary that exits within a test leaves its line open, so cargo's next words may start anywhere.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(
        r"  (?:Running (unittests )?(.+\.rs) \(.*[/\\](.+)-[0-9a-f]{16}(?:\.exe)?\)|Doc-tests (\S+))$",
    )
});
static START: LazyLock<Regex> = LazyLock::new(|| code_pattern(r"^running ([0-9]+) tests?$"));
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(
        r"^test result: \w+\. ([0-9]+) passed; ([0-9]+) failed; ([0-9]+) ignored; ([0-9]+) measured",
    )
});
static UNCOMPILED: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(
        r#"^error: (?:could not compile|failed to run custom build command for) `([\w-]+)[^`]*`(?: \((test|bin) "(.+?)")?"#,
    )
});

pub fn read(input: impl BufRead) -> Result<Suite> {
    let mut run = Run::default();
    each_line(input, |line| run.read(line))?;
    run.end_binary()?;
    Ok(run.results.finish())
}

#[derive(Default)]
struct Test {
    /// None until the test ends.
    status: Option<TestStatus>,
    message: Option<String>,
}

/// After the results come lists and captured outputs, where nothing is a result.
#[derive(Default, PartialEq)]
enum Part {
    #[default]
    Results,
    Successes,
    Failures,
}

/// What lies between `running 3 tests` and `test result:`.
#[derive(Default)]
struct Block {
    expected: usize,
    tests: BTreeMap<String, Test>,
    /// With one thread a name comes first, then any uncaptured output, then the result.
    unfinished: Option<String>,
    part: Part,
    output: Option<(String, Excerpt)>,
    listed_failures: BTreeSet<String>,
}

#[derive(Default)]
struct Run {
    results: Collector,
    started: Quota,
    /// The crate whose unit tests ran last. Cargo goes through a workspace member by member.
    member: String,
    binary: String,
    block: Option<Block>,
    finished: BTreeMap<String, Test>,
    errors: Excerpt,
}

impl Run {
    fn read(&mut self, line: &str) -> Result<()> {
        let Some(block) = &mut self.block else {
            return self.read_cargo(line);
        };
        if let Some(summary) = SUMMARY.captures(line) {
            let [passed, failed, ignored, measured] =
                [1, 2, 3, 4].map(|group| summary[group].parse::<u32>().unwrap_or(0) as usize);
            // A summary with other counts was printed by a test.
            if passed + failed + ignored + measured == block.expected
                && (failed > 0 || block.part != Part::Failures)
            {
                ensure!(
                    passed == 0 || !block.tests.is_empty() || !self.binary.is_empty(),
                    "cargo test did not name its tests; run it without --quiet"
                );
                return self.end_block(true);
            }
        }
        if line == "failures:" || line == "successes:" || block.part != Part::Results {
            block.read_outputs(line, &mut self.results);
            return Ok(());
        }
        block.read_results(line, &mut self.started)?;
        if HEADER.is_match(line) || line.contains("error: test failed, to rerun") {
            self.end_block(false)?;
            return self.read_cargo(line);
        }
        Ok(())
    }

    fn read_cargo(&mut self, line: &str) -> Result<()> {
        if let Some(header) = HEADER.captures(line) {
            self.end_binary()?;
            self.begin_binary(&header);
        } else if let Some(start) = START.captures(line) {
            self.block = start[1].parse().ok().map(|expected| Block {
                expected,
                ..Block::default()
            });
        } else if let Some(error) = UNCOMPILED.captures(line) {
            let name = match error.get(2).map(|kind| kind.as_str()) {
                Some("test") => format!("tests/{}.rs", &error[3]),
                Some(_) => format!("bin/{}", error[3].replace('-', "_")),
                None => error[1].replace('-', "_"),
            };
            self.results
                .add_flat(&name, TestStatus::Unloaded, &self.errors)?;
        } else if line.starts_with("error") || !self.errors.is_empty() {
            self.errors.push_line(line);
        }
        Ok(())
    }

    fn begin_binary(&mut self, header: &Captures) {
        let is_unit_tests = header.get(1).is_some();
        let [path, stem, documented_crate] = [2, 3, 4].map(|group| {
            header
                .get(group)
                .map_or("", |found| short_name(found.as_str()))
        });
        self.binary = if path.is_empty() {
            format!("{documented_crate} doctests")
        } else if !is_unit_tests || path.starts_with("examples/") {
            path.to_owned()
        } else if path.ends_with("main.rs") || path.contains("bin/") {
            format!("bin/{stem}")
        } else {
            stem.to_owned()
        };
        if is_unit_tests {
            self.member = stem.to_owned();
        }
    }

    fn end_block(&mut self, summarised: bool) -> Result<()> {
        let Some(mut block) = self.block.take() else {
            return Ok(());
        };
        block.keep_output(&mut self.results);
        let reported = block.tests.len();
        let expected = block.expected;
        let mut blamed_a_test = false;
        for (name, mut test) in block.tests {
            if block.listed_failures.contains(&name) {
                test.status = test.status.max(Some(TestStatus::Failed));
            } else if test.status.is_none() && !summarised {
                test = Test {
                    status: Some(TestStatus::Failed),
                    message: Some(NEVER_ENDED.to_owned()),
                };
                blamed_a_test = true;
            }
            let known = self.finished.entry(name).or_default();
            if test.status >= known.status {
                *known = test;
            }
        }
        let problem = if reported > expected {
            format!("The binary has {expected} tests, but {reported} results were printed.")
        } else if !summarised && !blamed_a_test {
            format!("The binary ended after {reported} of its {expected} tests.")
        } else {
            return Ok(());
        };
        let name = if self.binary.is_empty() {
            "cargo test"
        } else {
            &self.binary
        };
        self.results
            .add_flat(name, TestStatus::Failed, &problem.as_str().into())
    }

    fn end_binary(&mut self) -> Result<()> {
        self.end_block(false)?;
        self.errors = Excerpt::default();
        let mut examples: BTreeMap<String, BTreeMap<u32, Test>> = BTreeMap::new();
        for (name, test) in take(&mut self.finished) {
            if let Some((item, line)) = doctest(&name) {
                examples
                    .entry(item.to_owned())
                    .or_default()
                    .insert(line, test);
            } else {
                self.add(self.function_name(&name), test)?;
            }
        }
        for (item, tests) in examples {
            for (number, test) in (1..).zip(tests.into_values()) {
                self.add(self.example_name(&item, number), test)?;
            }
        }
        Ok(())
    }

    fn function_name(&self, path: &str) -> TestName {
        let name = self.name_in_binary(&self.binary, path);
        // Two members may each have a `tests/api.rs`, and cargo does not say whose is running.
        let is_taken = self.results.suite().get(&name).is_some();
        if is_taken && self.binary.starts_with("tests/") && !self.member.is_empty() {
            return self.name_in_binary(&format!("{}/{}", self.member, self.binary), path);
        }
        name
    }

    fn name_in_binary(&self, binary: &str, path: &str) -> TestName {
        let suites = if binary.is_empty() {
            Vec::new()
        } else {
            vec![binary]
        };
        self.results
            .name(&NameParts::function(Notation::Path, suites, path))
    }

    /// `item` is `src/lib.rs - Slug::new`, or `src/lib.rs -` for the documentation of a whole file.
    fn example_name(&self, item: &str, number: u32) -> TestName {
        let Some((file, path)) = item.split_once(" - ") else {
            return self
                .results
                .flat_name(&format!("{item} (example {number})"));
        };
        let mut parts = NameParts::function(Notation::Doctest, Vec::new(), path);
        let case = format!("{} (example {number})", parts.case);
        parts.file = Some(file);
        parts.case = &case;
        self.results.name(&parts)
    }

    fn add(&mut self, name: TestName, test: Test) -> Result<()> {
        // A test whose result was lost in other output passed, or the list of failures would hold it.
        self.results.add_with_message(
            name,
            test.status.unwrap_or(TestStatus::Passed),
            test.message,
        )
    }
}

impl Block {
    fn read_results(&mut self, line: &str, started: &mut Quota) -> Result<()> {
        let (name, status) = match (result_line(line), status(line)) {
            (Some((name, status)), _) => (name.to_owned(), status),
            (None, Some(status)) if self.unfinished.is_some() && !line.contains(' ') => {
                (self.unfinished.take().unwrap_or_default(), Some(status))
            }
            _ => return Ok(()),
        };
        started.take(&name)?;
        self.unfinished = status.is_none().then(|| name.clone());
        let test = self.tests.entry(name).or_default();
        test.status = test.status.max(status);
        Ok(())
    }

    fn read_outputs(&mut self, line: &str, results: &mut Collector) {
        let heading = line
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" stdout ----"));
        if line == "failures:" || line == "successes:" {
            self.keep_output(results);
            self.part = if line == "failures:" {
                Part::Failures
            } else {
                Part::Successes
            };
            // Only the last list is the harness's own.
            self.listed_failures.clear();
        } else if let Some(name) = heading {
            self.keep_output(results);
            self.output = Some((name.to_owned(), Excerpt::default()));
        } else if let Some((_, output)) = &mut self.output {
            output.push_line(line);
        } else if self.part == Part::Failures && self.tests.contains_key(line.trim_start()) {
            self.listed_failures.insert(line.trim_start().to_owned());
        }
    }

    fn keep_output(&mut self, results: &mut Collector) {
        let Some((name, output)) = self.output.take() else {
            return;
        };
        let Some(test) = self.tests.get_mut(&name) else {
            return;
        };
        if self.part != Part::Failures || test.status == Some(TestStatus::Passed) {
            return;
        }
        test.message = results.message(&output);
        if doctest(&name).is_some()
            && output
                .text()
                .trim_end()
                .ends_with("Couldn't compile the test.")
        {
            test.status = Some(TestStatus::Unloaded);
        }
    }
}

/// The test that a line names, with its result if that is on the line too.
fn result_line(line: &str) -> Option<(&str, Option<TestStatus>)> {
    let (head, rest) = line
        .split_once(" ... ")
        .or(line.split_once(" has been running for over "))?;
    let status = status(rest);
    let name = match head.strip_prefix("test ") {
        Some(name) => name,
        // A child process may have left the line open.
        None => {
            let (_, name) = head.rsplit_once("test ")?;
            Some(name).filter(|name| status.is_some() && !name.contains(' '))?
        }
    };
    let modes = [" - should panic", " - compile fail", " - compile"];
    let name = modes
        .iter()
        .find_map(|mode| name.strip_suffix(mode))
        .unwrap_or(name)
        .trim_end();
    // The trybuild crate reports its files in the same form, from within one test.
    let is_trybuild = !name.contains("::") && (name.ends_with(".rs") || name.contains(".rs ["));
    (!is_trybuild).then_some((short_name(name), status))
}

fn status(text: &str) -> Option<TestStatus> {
    match text.split([' ', ',']).next()? {
        "ok" | "bench:" => Some(TestStatus::Passed),
        "FAILED" => Some(TestStatus::Failed),
        "ignored" => Some(TestStatus::Skipped),
        _ => None,
    }
}

/// The item and line of `src/lib.rs - slug (line 4)`.
fn doctest(name: &str) -> Option<(&str, u32)> {
    let (item, line) = name.strip_suffix(')')?.rsplit_once(" (line ")?;
    Some((item, line.parse().ok()?))
}
