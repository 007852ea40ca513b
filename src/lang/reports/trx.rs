//! The TRX files of `dotnet test`. A test is named `Namespace.Class#Method(case)`.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use super::collector::{Collector, Quota};
use super::junit::short_attribute;
use super::text::{Excerpt, decoded};
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::NameParts;

const MAX_REPORT_BYTES: u64 = 256 << 20;

pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let mut xml = Reader::from_reader(decoded(input).take(MAX_REPORT_BYTES));
    xml.config_mut().expand_empty_elements = true;
    let mut run = Run::default();
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let event = xml.read_event_into(&mut buffer);
        match event.context("the TRX report is not XML")? {
            Event::Start(tag) => run.open(&tag)?,
            Event::End(tag) if tag.name().0 == "ErrorInfo" => run.is_in_error = false,
            Event::End(_) => run.text("\n"),
            Event::Text(text) => run.text(&text.xml10_content()),
            Event::GeneralRef(entity) => {
                run.text(resolve_predefined_entity(&entity).unwrap_or_default());
            }
            Event::Eof => break,
            _ => {}
        }
    }
    ensure!(
        run.has_summary,
        "the TRX report is cut short, or over {} MiB",
        MAX_REPORT_BYTES >> 20
    );
    run.into_suite(root)
}

struct Test {
    id: String,
    /// The name that its framework shows, with or without its class.
    name: String,
    status: TestStatus,
    error: Excerpt,
}

#[derive(Default)]
struct Run {
    quota: Quota,
    tests: Vec<Test>,
    is_in_error: bool,
    /// The id of the test whose definition is being read.
    defined: String,
    /// Each test's class, by its id. The definitions come after the results.
    classes: HashMap<String, String>,
    has_summary: bool,
}

impl Run {
    fn open(&mut self, tag: &BytesStart) -> Result<()> {
        match tag.name().0 {
            "UnitTestResult" => {
                let name = short_attribute(tag, "testName")?;
                self.quota.take(&name)?;
                self.tests.push(Test {
                    id: short_attribute(tag, "testId")?,
                    name,
                    status: status_of(&short_attribute(tag, "outcome")?),
                    error: Excerpt::default(),
                });
            }
            "ErrorInfo" => self.is_in_error = true,
            "UnitTest" => self.defined = short_attribute(tag, "id")?,
            "TestMethod" => {
                let class = short_attribute(tag, "className")?;
                self.classes.insert(self.defined.clone(), class);
            }
            "ResultSummary" => self.has_summary = true,
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if let Some(test) = self.tests.last_mut().filter(|_| self.is_in_error) {
            test.error.push(text);
        }
    }

    fn into_suite(self, root: &Path) -> Result<Suite> {
        let mut results = Collector::under(root);
        for test in &self.tests {
            let class = self.classes.get(&test.id).map_or("", String::as_str);
            let method = test.name.strip_prefix(&format!("{class}."));
            let name = results.name(&NameParts::method(class, method.unwrap_or(&test.name)));
            results.add(name, test.status, &test.error)?;
        }
        Ok(results.finish())
    }
}

fn status_of(outcome: &str) -> TestStatus {
    match outcome {
        "Passed" => TestStatus::Passed,
        "NotExecuted" | "Inconclusive" => TestStatus::Skipped,
        _ => TestStatus::Failed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = include_str!("fixtures/dotnet.trx");

    #[test]
    fn a_test_is_named_by_its_class_whether_or_not_its_framework_shows_that() {
        let suite = read(REPORT.as_bytes(), Path::new("/repo")).unwrap();
        let tests: Vec<_> = suite
            .iter()
            .map(|test| (test.name.as_str(), test.status))
            .collect();
        let expected = [
            ("Shop.CartTests#Adds(price: 1.5)", TestStatus::Passed),
            ("Shop.CartTests#Breaks", TestStatus::Failed),
            ("Shop.CartTests#Later", TestStatus::Skipped),
        ];
        assert_eq!(tests, expected);
        let failure = suite.iter().nth(1).unwrap().message.as_deref();
        assert_eq!(failure, Some("expected <1>"));
    }

    #[test]
    fn a_report_without_its_summary_is_refused() {
        let (cut, _) = REPORT.split_once("<ResultSummary").unwrap();
        assert!(read(cut.as_bytes(), Path::new("/repo")).is_err());
    }
}
