//! The report of `jest --json`, which vitest's `json` reporter writes too. A test is named
//! `file > suite > case`.

use std::fmt;
use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::{Deserializer, Visitor};

use super::collector::Collector;
use super::text::{Excerpt, decoded};
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::NameParts;

const MAX_REPORT_BYTES: u64 = 128 << 20;
/// How a report starts. Package managers and tests print other lines around it.
const OPENING: &[u8] = b"{\"num";

pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let mut input = decoded(input);
    let mut results = Collector::under(root);
    let mut start = Vec::new();
    let mut found = false;
    while input
        .by_ref()
        .take(OPENING.len() as u64)
        .read_until(b'\n', &mut start)?
        > 0
    {
        if start == OPENING {
            found = true;
            for file in report(&mut input)?.test_results {
                file.add_to(&mut results)?;
            }
        } else if !start.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        start.clear();
    }
    ensure!(
        found,
        "there is no jest report; run jest with --json, and see that it does not crash"
    );
    Ok(results.finish())
}

fn report(rest: impl BufRead) -> Result<Report> {
    let mut json = OPENING.chain(rest).take(MAX_REPORT_BYTES);
    let report = Report::deserialize(&mut serde_json::Deserializer::from_reader(&mut json));
    ensure!(
        json.limit() > 0,
        "the jest report is over {} MiB; leave coverage out of it",
        MAX_REPORT_BYTES >> 20
    );
    report.context("the jest report is malformed or cut short")
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: Text,
    status: String,
    message: Option<Text>,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<Text>,
    title: Text,
    status: String,
    failure_messages: Option<Vec<Text>>,
    /// Declared with `test.failing`, so a pass means that it failed.
    #[serde(default)]
    failing: bool,
    /// More than one with `jest.retryTimes`.
    invocations: Option<u32>,
}

impl Test {
    /// Its failure messages, without the stack frames of libraries.
    fn output(&self) -> Excerpt {
        let mut output = Excerpt::default();
        for message in self.failure_messages.iter().flatten() {
            for line in message
                .0
                .lines()
                .filter(|line| !line.contains("/node_modules/"))
            {
                output.push_line(line);
            }
        }
        output
    }
}

impl File {
    fn add_to(self, results: &mut Collector) -> Result<()> {
        let mut blamed_a_test = false;
        for test in &self.assertion_results {
            let status = match test.status.as_str() {
                "passed" if !test.failing => TestStatus::Passed,
                "failed" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            blamed_a_test |= status == TestStatus::Failed;
            let suites = test.ancestor_titles.iter().map(|title| &*title.0).collect();
            let mut parts = NameParts::titled(suites, &test.title.0);
            parts.file = Some(&self.name.0);
            let name = results.name(&parts);
            if status == TestStatus::Passed && test.invocations > Some(1) {
                results.add_retried(name)?;
            } else {
                results.add(name, status, &test.output())?;
            }
        }
        if self.status == "failed" && !blamed_a_test {
            let status = if self.assertion_results.is_empty() {
                TestStatus::Unloaded
            } else {
                TestStatus::Failed
            };
            results.add_flat(
                &self.name.0,
                status,
                &Excerpt::from(&*self.message.unwrap_or_default().0),
            )?;
        }
        Ok(())
    }
}

/// A JavaScript string, which may hold half a surrogate pair. `serde_json` reads those only as bytes.
#[derive(Default)]
struct Text(Box<str>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Text::default())
    }
}

impl Visitor<'_> for Text {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes).into()))
    }
}
