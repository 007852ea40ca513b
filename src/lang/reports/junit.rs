//! JUnit XML, with each test named as the runner that wrote the report names it.

use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::collector::{Collector, MAX_DEPTH, NEVER_ENDED};
use super::text::{Excerpt, decoded, short_name};
use crate::lang::javascript::is_script;
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::{NameParts, Notation, TestName};

/// The XML reader holds one tag or one run of text at a time.
const MAX_PIECE_BYTES: u64 = 64 << 20;

/// Reads one report. A test that passed only on the runner's own retry is `Passed` and has a message.
pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let mut xml = Reader::from_reader(decoded(input).take(0));
    xml.config_mut().expand_empty_elements = true;
    xml.config_mut().allow_dangling_amp = true;
    let mut report = Report {
        results: Collector::under(root),
        ..Report::default()
    };
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        xml.get_mut().set_limit(MAX_PIECE_BYTES);
        let event = xml.read_event_into(&mut buffer);
        ensure!(
            xml.get_ref().limit() > 0,
            "the JUnit report holds over {} MiB of text in one place; leave test output out of it",
            MAX_PIECE_BYTES >> 20
        );
        match event.with_context(|| {
            format!(
                "the JUnit report is not XML at byte {}",
                xml.error_position()
            )
        })? {
            Event::Start(tag) => report.open(&tag)?,
            Event::End(_) => report.close()?,
            Event::Text(text) => report.text(&text.xml10_content()),
            Event::CData(text) => report.text(&text.xml10_content()),
            Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                Ok(Some(letter)) => report.text(letter.encode_utf8(&mut [0; 4])),
                _ => report.text(resolve_predefined_entity(&entity).unwrap_or_default()),
            },
            Event::Eof => break,
            _ => {}
        }
    }
    ensure!(
        report.has_suite,
        "the report has no <testsuite> element; have the runner write JUnit XML there"
    );
    ensure!(
        report.open.is_empty(),
        "the JUnit report is cut short; the runner may have crashed"
    );
    Ok(report.results.finish())
}

/// The runner that wrote the report, where that changes how tests are named.
#[derive(Clone, Copy, Default, PartialEq)]
enum Writer {
    Pytest,
    Nextest,
    #[default]
    Other,
}

enum Element {
    Suite(String),
    Case(Case),
    Failure,
    Other,
}

#[derive(Default)]
struct Case {
    name: String,
    class: String,
    file: String,
    failed: bool,
    skipped: bool,
    todo: bool,
    flaky: bool,
    output: Excerpt,
}

/// What a `<testcase>` stands for.
enum Entry {
    Test(TestName),
    /// A whole file or class, which runners report only if it did not load or was skipped.
    Container(TestName),
}

#[derive(Default)]
struct Report {
    results: Collector,
    writer: Writer,
    has_suite: bool,
    open: Vec<Element>,
}

impl Report {
    fn open(&mut self, tag: &BytesStart) -> Result<()> {
        let kind = tag.name().0;
        ensure!(
            self.open.len() < MAX_DEPTH,
            "the JUnit report nests deeper than {MAX_DEPTH} elements"
        );
        ensure!(
            short_name(kind) == kind,
            "the JUnit report has an element with an overlong name"
        );
        // Only a case's own children count, so markup within its output cannot pose as a result.
        let element = match (self.open.last_mut(), kind) {
            (Some(Element::Case(case)), _) => case.read(tag)?,
            (Some(Element::Failure | Element::Other), _) => Element::Other,
            (_, "testcase") => Element::Case(Case {
                name: short_attribute(tag, "name")?,
                class: short_attribute(tag, "classname")?,
                file: short_attribute(tag, "file")?,
                ..Case::default()
            }),
            (_, "testsuites" | "testsuite") => {
                let name = short_attribute(tag, "name")?;
                match name.as_str() {
                    "pytest" | "pytest tests" => self.writer = Writer::Pytest,
                    "nextest-run" => self.writer = Writer::Nextest,
                    _ => {}
                }
                self.has_suite = true;
                Element::Suite(if kind == "testsuite" {
                    name
                } else {
                    String::new()
                })
            }
            _ => Element::Other,
        };
        self.open.push(element);
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if let [.., Element::Case(case), Element::Failure] = self.open.as_mut_slice() {
            case.output.push(text);
        }
    }

    fn close(&mut self) -> Result<()> {
        let Some(Element::Case(case)) = self.open.pop() else {
            return Ok(());
        };
        if case.name.is_empty() && case.class.is_empty() {
            // What pytest writes for the test in which it was made to exit.
            return self
                .results
                .add_flat("unnamed test", TestStatus::Failed, &NEVER_ENDED.into());
        }
        let (name, status_if_failed) = match self.entry(&case) {
            Entry::Test(name) => (name, TestStatus::Failed),
            Entry::Container(name) => (name, TestStatus::Unloaded),
        };
        if case.failed && !case.todo {
            self.results.add(name, status_if_failed, &case.output)
        } else if case.flaky {
            let message = "The test failed, then passed on a retry.".to_owned();
            self.results
                .add_with_message(name, TestStatus::Passed, Some(message))
        } else if case.skipped {
            self.results.add(name, TestStatus::Skipped, &case.output)
        } else {
            self.results.add(name, TestStatus::Passed, &case.output)
        }
    }

    fn entry(&self, case: &Case) -> Entry {
        let Case {
            name, class, file, ..
        } = case;
        match self.writer {
            Writer::Pytest if class.is_empty() => {
                self.container(&format!("{}.py", name.replace('.', "/")))
            }
            Writer::Pytest => self.pytest_test(class, name),
            Writer::Nextest => self.test(&NameParts::function(
                Notation::Path,
                class.split("::").collect(),
                name,
            )),
            // Node gives every test this class.
            Writer::Other if class == "test" => self.node_entry(name),
            Writer::Other if name.is_empty() => self.container(class),
            Writer::Other if class.is_empty() || class == name => {
                if self.suites().last() == Some(&name.as_str()) {
                    self.container(name)
                } else {
                    Entry::Test(self.results.flat_name(name))
                }
            }
            // Vitest puts a test's suites in its name.
            Writer::Other if is_script(class) || is_script(file) || class.contains(' ') => {
                let mut suites: Vec<_> = [class.as_str()]
                    .into_iter()
                    .chain(name.split(" > "))
                    .collect();
                let title = suites.pop().unwrap_or_default();
                self.test(&NameParts::titled(suites, title))
            }
            Writer::Other => self.test(&NameParts::method(class, name)),
        }
    }

    /// Pytest writes `tests/test_a.py::TestB` as `tests.test_a.TestB`. Capitals tell classes from modules.
    fn pytest_test(&self, class: &str, name: &str) -> Entry {
        let dotted: Vec<&str> = class.split('.').collect();
        let module = dotted
            .iter()
            .rposition(|part| !part.starts_with(char::is_uppercase));
        let (path, classes) = dotted.split_at(module.unwrap_or(0) + 1);
        let file = format!("{}.py", path.join("/"));
        let mut parts = NameParts::function(Notation::Path, classes.to_vec(), name);
        parts.file = Some(&file);
        self.test(&parts)
    }

    /// Node nests its suites, and escapes quotes twice.
    fn node_entry(&self, name: &str) -> Entry {
        let title = name.replace("&quot;", "\"");
        let suites: Vec<_> = self
            .suites()
            .iter()
            .map(|suite| suite.replace("&quot;", "\""))
            .collect();
        if suites.is_empty() && is_script(&title) {
            return self.container(&title);
        }
        self.test(&NameParts::titled(
            suites.iter().map(String::as_str).collect(),
            &title,
        ))
    }

    /// The names of the open `<testsuite>` elements, from the outside in.
    fn suites(&self) -> Vec<&str> {
        let names = self.open.iter().filter_map(|element| match element {
            Element::Suite(name) => Some(name.as_str()),
            Element::Case(_) | Element::Failure | Element::Other => None,
        });
        names.filter(|name| !name.is_empty()).collect()
    }

    fn test(&self, parts: &NameParts) -> Entry {
        Entry::Test(self.results.name(parts))
    }

    fn container(&self, name: &str) -> Entry {
        Entry::Container(self.results.flat_name(name))
    }
}

impl Case {
    fn read(&mut self, child: &BytesStart) -> Result<Element> {
        match child.name().0 {
            "failure" | "error" => {
                self.failed = true;
                self.output.push_line(&attribute(child, "message")?);
                return Ok(Element::Failure);
            }
            "skipped" => {
                self.skipped = true;
                self.todo = attribute(child, "type")? == "todo";
            }
            "flakyFailure" | "flakyError" => self.flaky = true,
            _ => {}
        }
        Ok(Element::Other)
    }
}

fn short_attribute(tag: &BytesStart, key: &str) -> Result<String> {
    Ok(short_name(&attribute(tag, key)?).to_owned())
}

fn attribute(tag: &BytesStart, key: &str) -> Result<String> {
    let Some(attribute) = tag
        .try_get_attribute(key)
        .context("the JUnit report has a malformed tag")?
    else {
        return Ok(String::new());
    };
    // Some runners write references that XML forbids, such as `&#0;`.
    Ok(attribute
        .normalized_value(XmlVersion::Explicit1_0)
        .unwrap_or(attribute.value)
        .into_owned())
}
