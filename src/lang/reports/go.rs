//! The events of `go test -json`. A test is named `import/path.TestName/subtest`.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::mem::take;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::collector::{Collector, NEVER_ENDED, Quota};
use super::text::{Excerpt, each_line, short_name};
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::{NameParts, Notation};

/// The most packages that run at once or fail to build.
const MAX_OPEN_PACKAGES: usize = 10_000;
/// With more tests than this running at once, output is not kept.
const MAX_TESTS_WITH_OUTPUT: usize = 10_000;

pub fn read(input: impl BufRead) -> Result<Suite> {
    let mut run = Run::default();
    each_line(input, |line| match serde_json::from_str(line) {
        Ok(event) => run.event(&event),
        Err(_) => run.text(line),
    })?;
    for (name, package) in take(&mut run.packages) {
        run.end_tests(&name, package.running, false)?;
    }
    Ok(run.results.finish())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: String,
}

#[derive(Default)]
struct Test {
    output: Excerpt,
    /// A parallel test that waits for its turn.
    paused: bool,
}

#[derive(Default)]
struct Package {
    running: BTreeMap<String, Test>,
    output: Excerpt,
    began_a_test: bool,
    failed_a_test: bool,
}

#[derive(Default)]
struct Run {
    results: Collector,
    started: Quota,
    running: usize,
    packages: BTreeMap<String, Package>,
    builds: BTreeMap<String, Excerpt>,
    /// Before Go 1.24, the compiler's errors are plain text.
    loose_text: Excerpt,
}

impl Run {
    fn text(&mut self, line: &str) -> Result<()> {
        if let Some(package) = package_that_did_not_build(line) {
            return self
                .results
                .add_flat(package, TestStatus::Unloaded, &self.loose_text);
        }
        self.loose_text.push_line(line);
        Ok(())
    }

    fn event(&mut self, event: &Event) -> Result<()> {
        ensure!(
            self.packages.len() + self.builds.len() < MAX_OPEN_PACKAGES,
            "go test reports over {MAX_OPEN_PACKAGES} unfinished packages; split the check in two"
        );
        if event.action == "build-output" {
            self.builds
                .entry(short_name(&event.import_path).to_owned())
                .or_default()
                .push(&event.output);
        }
        match (short_name(&event.package), short_name(&event.test)) {
            ("", _) => Ok(()),
            (package, "") => self.package_event(package, event),
            (package, test) => self.test_event(package, test, event),
        }
    }

    fn test_event(&mut self, package_name: &str, name: &str, event: &Event) -> Result<()> {
        let package = self.packages.entry(package_name.to_owned()).or_default();
        if event.action == "run" {
            self.started.take(name)?;
            package.began_a_test = true;
            if package
                .running
                .insert(name.to_owned(), Test::default())
                .is_none()
            {
                self.running += 1;
            }
        }
        // A result for a test that never started is a test's own printing.
        let Some(test) = package.running.get_mut(name) else {
            return Ok(());
        };
        let status = match event.action.as_str() {
            "pass" => TestStatus::Passed,
            "skip" => TestStatus::Skipped,
            "fail" => TestStatus::Failed,
            action => {
                test.paused = action == "pause" || (test.paused && action != "cont");
                let is_framing = ["=== ", "--- FAIL"]
                    .iter()
                    .any(|mark| event.output.starts_with(mark));
                if !is_framing && self.running <= MAX_TESTS_WITH_OUTPUT {
                    test.output.push(&event.output);
                }
                return Ok(());
            }
        };
        package.failed_a_test |= status == TestStatus::Failed;
        let test_name = self.results.name(&name_parts(package_name, name));
        // With `-count`, or under a tool that reruns failures, a test ends more than once.
        self.results.add_again(test_name, status, &test.output)?;
        package.running.remove(name);
        self.running -= 1;
        Ok(())
    }

    fn package_event(&mut self, name: &str, event: &Event) -> Result<()> {
        if !matches!(event.action.as_str(), "pass" | "fail" | "skip") {
            self.packages
                .entry(name.to_owned())
                .or_default()
                .output
                .push(&event.output);
            return Ok(());
        }
        let package = self.packages.remove(name).unwrap_or_default();
        let failed = event.action == "fail";
        let blamed_a_test =
            self.end_tests(name, package.running, !failed)? || package.failed_a_test;
        if !failed || blamed_a_test {
            return Ok(());
        }
        if package.began_a_test {
            return self
                .results
                .add_flat(name, TestStatus::Failed, &package.output);
        }
        let mut output = self
            .builds
            .get(short_name(&event.failed_build))
            .unwrap_or(&self.loose_text)
            .clone();
        output.push(&package.output.text());
        self.results.add_flat(name, TestStatus::Unloaded, &output)
    }

    /// Fails the tests that were still running, and says whether there were any.
    fn end_tests(
        &mut self,
        package: &str,
        running: BTreeMap<String, Test>,
        package_passed: bool,
    ) -> Result<bool> {
        self.running -= running.len();
        let mut any_failed = false;
        for (name, mut test) in running {
            // A benchmark that succeeds has no closing event.
            if !(test.paused || package_passed && name.starts_with("Benchmark")) {
                test.output.push(NEVER_ENDED);
                let name = self.results.name(&name_parts(package, &name));
                self.results
                    .add_again(name, TestStatus::Failed, &test.output)?;
                any_failed = true;
            }
        }
        Ok(any_failed)
    }
}

fn package_that_did_not_build(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("FAIL\t")?;
    rest.strip_suffix(" [build failed]")
        .or(rest.strip_suffix(" [setup failed]"))
}

fn name_parts<'a>(package: &'a str, test: &'a str) -> NameParts<'a> {
    let (own, subtest) = test.split_at(test.find('/').unwrap_or(test.len()));
    NameParts {
        notation: Notation::GoPackage,
        file: None,
        suites: vec![package],
        own,
        case: subtest,
    }
}
