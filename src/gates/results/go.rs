//! The events of `go test -json`. A test is named `import/path.TestName/subtest`.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::mem::take;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::collector::{Collector, NEVER_ENDED, Quota};
use super::text::{Excerpt, each_line, short_name};
use crate::review::suite::{Status, Suite};

/// The most packages that run at once or fail to build.
const MAX_OPEN_PACKAGES: usize = 10_000;
/// With more tests than this running at once, output is not kept.
const MAX_TESTS_WITH_OUTPUT: usize = 10_000;

pub fn go(input: impl BufRead) -> Result<Suite> {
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
        let failed = line.strip_prefix("FAIL\t");
        match failed.and_then(|rest| {
            rest.strip_suffix(" [build failed]")
                .or(rest.strip_suffix(" [setup failed]"))
        }) {
            Some(package) => {
                return self
                    .results
                    .add(package, Status::Unloaded, &self.loose_text);
            }
            None => self.loose_text.push_line(line),
        }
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
            self.running += usize::from(
                package
                    .running
                    .insert(name.to_owned(), Test::default())
                    .is_none(),
            );
        }
        // A result for a test that never started is a test's own printing.
        let Some(test) = package.running.get_mut(name) else {
            return Ok(());
        };
        let status = match event.action.as_str() {
            "pass" => Status::Passed,
            "skip" => Status::Skipped,
            "fail" => Status::Failed,
            action => {
                test.paused = action == "pause" || (test.paused && action != "cont");
                let framing = ["=== ", "--- FAIL"]
                    .iter()
                    .any(|mark| event.output.starts_with(mark));
                if !framing && self.running <= MAX_TESTS_WITH_OUTPUT {
                    test.output.push(&event.output);
                }
                return Ok(());
            }
        };
        package.failed_a_test |= status == Status::Failed;
        self.results
            .add(&format!("{package_name}.{name}"), status, &test.output)?;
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
            return self.results.add(name, Status::Failed, &package.output);
        }
        let mut output = self
            .builds
            .get(short_name(&event.failed_build))
            .unwrap_or(&self.loose_text)
            .clone();
        output.push(&package.output.text());
        self.results.add(name, Status::Unloaded, &output)
    }

    /// Fails the tests that were still running, and says whether there were any.
    fn end_tests(
        &mut self,
        package: &str,
        running: BTreeMap<String, Test>,
        passed: bool,
    ) -> Result<bool> {
        self.running -= running.len();
        let mut any = false;
        for (name, mut test) in running {
            // A benchmark that succeeds has no closing event.
            if !(test.paused || passed && name.starts_with("Benchmark")) {
                test.output.push(NEVER_ENDED);
                self.results
                    .add(&format!("{package}.{name}"), Status::Failed, &test.output)?;
                any = true;
            }
        }
        Ok(any)
    }
}
