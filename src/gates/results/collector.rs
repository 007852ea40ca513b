//! Gathers results into a suite, within the limits that all formats share.

use std::path::Path;

use anyhow::{Result, ensure};

use super::MAX_TESTS;
use super::text::{Excerpt, plain, short_name};
use crate::review::suite::{Status, Suite, TestResult};

const MAX_ALL_NAMES_BYTES: usize = 64 << 20;
/// Later failures are still recorded, without their text.
const MAX_ALL_MESSAGES_BYTES: usize = 16 << 20;

pub const NEVER_ENDED: &str = "The test started, but the run ended before it did.";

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

    /// Records a result. `output` is kept for a failure only.
    pub fn add(&mut self, name: &str, status: Status, output: &Excerpt) -> Result<()> {
        let message = if status >= Status::Failed {
            self.message(output)
        } else {
            None
        };
        self.add_with_message(name, status, message)
    }

    pub fn add_with_message(
        &mut self,
        name: &str,
        status: Status,
        message: Option<String>,
    ) -> Result<()> {
        let name = short_name(self.clean(name).trim()).to_owned();
        self.quota.take(&name)?;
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
