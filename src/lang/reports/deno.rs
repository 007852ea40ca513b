//! What `deno test` prints. A test is named `file > test > step`.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;

use anyhow::{Result, ensure};

use super::collector::{Collector, MAX_DEPTH, Quota};
use super::text::{Excerpt, each_line, short_name};
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::{NameParts, TestName};
use crate::text::compiled;

/// What stands between a test and its step, and before a result.
const DOTS: &str = " ... ";
const STEP_INDENT: usize = 2;
/// The failures after this many have no message.
const MAX_MESSAGES: usize = 1000;

pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let mut run = Run {
        results: Collector::under(root),
        ..Run::default()
    };
    each_line(input, |line| run.read(line))?;
    ensure!(run.tests.is_empty(), "Deno ended before its tests did");
    Ok(run.results.finish())
}

pub(super) fn is_summary(line: &str) -> bool {
    compiled!(r"^(ok|FAILED) \| [0-9]+ passed.* \| [0-9]+ failed").is_match(line)
}

#[derive(Default)]
enum Part {
    #[default]
    Results,
    /// What a test prints, where nothing is a result.
    Printed,
    /// The errors, which come after all results. This test's is being read.
    Errors(Option<TestName>),
}

#[derive(Default)]
struct Run {
    results: Collector,
    quota: Quota,
    part: Part,
    file: String,
    /// The running test and its running steps.
    open: Vec<String>,
    /// The results, held until their errors have been read.
    tests: Vec<(TestName, TestStatus)>,
    errors: BTreeMap<TestName, Excerpt>,
}

impl Run {
    fn read(&mut self, line: &str) -> Result<()> {
        match self.part {
            Part::Printed if line.ends_with(" output end -----") => self.part = Part::Results,
            Part::Printed => {}
            _ if is_summary(line) => return self.end(),
            Part::Errors(_) => self.read_error(line),
            Part::Results if line.ends_with(" output -------") => self.part = Part::Printed,
            Part::Results if line.trim() == "ERRORS" => self.part = Part::Errors(None),
            Part::Results => return self.read_result(line),
        }
        Ok(())
    }

    fn read_result(&mut self, line: &str) -> Result<()> {
        let heading = compiled!(r"^running [0-9]+ tests? from (.+)$");
        let uncaught = compiled!(r"^Uncaught error from (.+) FAILED$");
        // With `--parallel`, each line starts with its file.
        let test = compiled!(
            r"^(?:(\./\S+) => )?( *)(.+) \.\.\.(?: (ok|FAILED|ignored|cancelled) \(.*\))?$"
        );
        if let Some(found) = heading.captures(line) {
            self.file = short_name(&found[1]).to_owned();
        } else if let Some(found) = uncaught.captures(line) {
            self.hold(self.name(&found[1], &[]), TestStatus::Unloaded)?;
        } else if let Some(found) = test.captures(line) {
            self.open.truncate(found[2].len() / STEP_INDENT);
            self.open
                .extend(short_name(&found[3]).split(DOTS).map(String::from));
            self.open.truncate(MAX_DEPTH);
            let status = match found.get(4).map(|status| status.as_str()) {
                None => return Ok(()),
                Some("ok") => TestStatus::Passed,
                Some("ignored") => TestStatus::Skipped,
                Some(_) => TestStatus::Failed,
            };
            let file = found.get(1).map_or(&*self.file, |file| file.as_str());
            let titles: Vec<_> = self.open.iter().map(String::as_str).collect();
            self.hold(self.name(file, &titles), status)?;
        }
        Ok(())
    }

    fn read_error(&mut self, line: &str) {
        if let Some(found) = compiled!(r"^(.+) => (\S+):[0-9]+:[0-9]+$").captures(line) {
            let titles: Vec<_> = found[1].split(DOTS).collect();
            self.part = Part::Errors(Some(self.name(&found[2], &titles)));
        } else if let Some(file) = line.strip_suffix(" (uncaught error)") {
            self.part = Part::Errors(Some(self.name(file, &[])));
        } else if line.trim() == "FAILURES" {
            self.part = Part::Errors(None);
        } else if let Part::Errors(Some(test)) = &self.part
            && self.errors.len() <= MAX_MESSAGES
        {
            self.errors.entry(test.clone()).or_default().push_line(line);
        }
    }

    fn name(&self, file: &str, titles: &[&str]) -> TestName {
        let file = file.trim_start_matches("./");
        let Some((own, suites)) = titles.split_last() else {
            return self.results.flat_name(file);
        };
        let mut parts = NameParts::titled(suites.to_vec(), own);
        parts.file = Some(file).filter(|file| !file.is_empty());
        self.results.name(&parts)
    }

    fn hold(&mut self, name: TestName, status: TestStatus) -> Result<()> {
        self.quota.take(name.as_str())?;
        self.tests.push((name, status));
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        self.part = Part::Results;
        for (name, status) in self.tests.drain(..) {
            let error = self.errors.remove(&name).unwrap_or_default();
            self.results.add(name, status, &error)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = include_str!("fixtures/output.deno");

    #[test]
    fn tests_and_steps_have_their_file_and_a_failure_its_error() {
        let suite = read(OUTPUT.as_bytes(), Path::new("/repo")).unwrap();
        let tests: Vec<_> = suite
            .iter()
            .map(|test| (test.name.as_str(), test.status))
            .collect();
        let expected = [
            ("a_test.js > adds", TestStatus::Passed),
            ("a_test.js > adds > within", TestStatus::Passed),
            ("a_test.js > breaks", TestStatus::Failed),
            ("b_test.js > later > step", TestStatus::Skipped),
            ("c_test.js", TestStatus::Unloaded),
        ];
        assert_eq!(tests, expected);
        let failure = suite.iter().nth(2).unwrap().message.as_deref();
        assert_eq!(failure, Some("error: Error: no"));
    }

    #[test]
    fn a_run_without_its_summary_is_refused() {
        let (cut, _) = OUTPUT.split_once("FAILED |").unwrap();
        assert!(read(cut.as_bytes(), Path::new("/repo")).is_err());
    }
}
