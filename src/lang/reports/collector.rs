//! Gathers results into a suite, within the limits that all formats share.

use std::mem::take;
use std::path::Path;

use anyhow::{Result, ensure};

use super::text::{Excerpt, plain, short_name};
use crate::lang::names::suite::{Suite, TestResult, TestStatus};
use crate::lang::names::test_name::{NameParts, TestName};

/// The most results in one report.
pub const MAX_TESTS: usize = 500_000;
/// The deepest nesting of suites or XML elements.
pub const MAX_DEPTH: usize = 64;
const MAX_ALL_NAMES_BYTES: usize = 64 << 20;
/// Later failures are still recorded, without their text.
const MAX_ALL_MESSAGES_BYTES: usize = 16 << 20;

pub const NEVER_ENDED: &str = "The test started, but the run ended before it did.";
const RETRIED: &str = "The test failed, then passed on a retry.";

/// A count of the names that a reader holds.
#[derive(Default)]
pub struct Quota {
    tests: usize,
    bytes: usize,
}

impl Quota {
    pub fn take(&mut self, name: &str) -> Result<()> {
        self.tests += 1;
        self.bytes += name.len();
        ensure!(
            self.tests <= MAX_TESTS && self.bytes <= MAX_ALL_NAMES_BYTES,
            "the report holds more than {MAX_TESTS} tests or {} MiB of test names; split the check in two",
            MAX_ALL_NAMES_BYTES >> 20
        );
        Ok(())
    }
}

/// The results of one report, as they are read.
#[derive(Default)]
pub struct Collector {
    suite: Suite,
    /// The checkout's path with a final slash.
    root: Option<String>,
    quota: Quota,
    message_bytes: usize,
}

impl Collector {
    pub fn under(root: &Path) -> Self {
        let root = root.to_string_lossy();
        let root = Some(root.trim_end_matches('/')).filter(|root| root.starts_with('/'));
        Self {
            root: root.map(|root| format!("{root}/")),
            ..Self::default()
        }
    }

    pub fn name(&self, parts: &NameParts) -> TestName {
        TestName::new(parts, |part| self.clean(part))
    }

    /// The name of a file, a package or a test that the runner gives as one string.
    pub fn flat_name(&self, text: &str) -> TestName {
        TestName::from_flat(short_name(self.clean(text).trim()))
    }

    /// Records a test, after any namesakes. `output` is kept for a failure only.
    pub fn add(&mut self, name: TestName, status: TestStatus, output: &Excerpt) -> Result<()> {
        let message = if status.is_failure() {
            self.message(output)
        } else {
            None
        };
        self.add_with_message(name, status, message)
    }

    /// Records a result of a runner that gives no two tests one name, so that a name which comes again is another
    /// run of the same test. The worst result counts.
    pub fn add_again(
        &mut self,
        name: TestName,
        status: TestStatus,
        output: &Excerpt,
    ) -> Result<()> {
        let Some(known) = self.suite.get(&name) else {
            return self.add(name, status, output);
        };
        if status > known.status {
            let message = self.message(output).filter(|_| status.is_failure());
            self.suite.replace(TestResult {
                name,
                status,
                message,
            });
        }
        Ok(())
    }

    /// Records a test that failed, and then passed when the runner tried it again.
    pub fn add_retried(&mut self, name: TestName) -> Result<()> {
        self.add_with_message(name, TestStatus::Passed, Some(RETRIED.to_owned()))
    }

    /// The same for a runner that has reported the failure as a test already.
    pub fn pass_on_retry(&mut self, name: TestName) {
        self.suite.replace(TestResult {
            name,
            status: TestStatus::Passed,
            message: Some(RETRIED.to_owned()),
        });
    }

    /// Takes the results so far. The limits go on counting them.
    pub fn take_suite(&mut self) -> Suite {
        take(&mut self.suite)
    }

    /// Records a result whose name is one string.
    pub fn add_flat(&mut self, name: &str, status: TestStatus, output: &Excerpt) -> Result<()> {
        self.add(self.flat_name(name), status, output)
    }

    pub fn add_with_message(
        &mut self,
        name: TestName,
        status: TestStatus,
        message: Option<String>,
    ) -> Result<()> {
        self.quota.take(name.as_str())?;
        self.suite.insert(TestResult {
            name,
            status,
            message,
        });
        Ok(())
    }

    pub fn message(&mut self, output: &Excerpt) -> Option<String> {
        if self.message_bytes > MAX_ALL_MESSAGES_BYTES {
            return None;
        }
        let message = self.clean(&output.text()).trim().to_owned();
        self.message_bytes += message.len();
        Some(message).filter(|message| !message.is_empty())
    }

    pub fn suite(&self) -> &Suite {
        &self.suite
    }

    pub fn finish(self) -> Suite {
        self.suite
    }

    /// `text` without colour codes, and with paths that start at the checkout.
    fn clean(&self, text: &str) -> String {
        let text = plain(text);
        let Some(root) = &self.root else { return text };
        let mut clean = String::with_capacity(text.len());
        let mut from = 0;
        for (at, _) in text.match_indices(root) {
            // With a checkout at `/app`, `src/app/a.js` must stay whole.
            if !text[..at].ends_with(char::is_alphanumeric) {
                clean.push_str(text[from..at].trim_end_matches("file://"));
                from = at + root.len();
            }
        }
        clean + &text[from..]
    }
}
