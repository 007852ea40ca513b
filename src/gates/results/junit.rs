//! JUnit XML, with each test named as the runner that wrote the report names it.

use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::MAX_DEPTH;
use super::collector::{Collector, NEVER_ENDED};
use super::text::{Excerpt, decoded, is_script, short_name};
use crate::review::suite::{Status, Suite};

/// The XML reader holds one tag or one run of text at a time.
const MAX_PIECE_BYTES: u64 = 64 << 20;

/// Reads one report. A test that passed only on the runner's own retry is `Passed` and has a message.
pub fn junit(input: impl BufRead, root: &Path) -> Result<Suite> {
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
        let name = |key| attribute(tag, key).map(|value| short_name(&value).to_owned());
        // Only a case's own children count, so markup within its output cannot pose as a result.
        let element = match (self.open.last_mut(), kind) {
            (Some(Element::Case(case)), _) => case.read(tag)?,
            (Some(Element::Failure | Element::Other), _) => Element::Other,
            (_, "testcase") => Element::Case(Case {
                name: name("name")?,
                class: name("classname")?,
                file: name("file")?,
                ..Case::default()
            }),
            (_, "testsuites" | "testsuite") => {
                let name = name("name")?;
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
                .add("unnamed test", Status::Failed, &NEVER_ENDED.into());
        }
        let (name, is_container) = self.name(&case);
        if case.failed && !case.todo {
            self.results.add(
                &name,
                if is_container {
                    Status::Unloaded
                } else {
                    Status::Failed
                },
                &case.output,
            )
        } else if case.flaky {
            let message = "The test failed, then passed on a retry.".to_owned();
            self.results
                .add_with_message(&name, Status::Passed, Some(message))
        } else {
            self.results.add(
                &name,
                if case.skipped {
                    Status::Skipped
                } else {
                    Status::Passed
                },
                &case.output,
            )
        }
    }

    /// The case's name, and whether it stands for a whole file or class.
    fn name(&self, case: &Case) -> (String, bool) {
        let Case {
            name, class, file, ..
        } = case;
        let mut suites = self.open.iter().filter_map(|element| match element {
            Element::Suite(name) if !name.is_empty() => Some(name.as_str()),
            _ => None,
        });
        match self.writer {
            Writer::Pytest if class.is_empty() => (format!("{}.py", name.replace('.', "/")), true),
            Writer::Pytest => (pytest_id(class, name), false),
            Writer::Nextest => (format!("{class}::{name}"), false),
            // Node gives every test this class, nests its suites, and escapes quotes twice.
            Writer::Other if class == "test" => {
                let path: Vec<&str> = suites.chain([name.as_str()]).collect();
                (
                    path.join(" > ").replace("&quot;", "\""),
                    path.len() == 1 && is_script(name),
                )
            }
            Writer::Other if name.is_empty() => (class.clone(), true),
            Writer::Other if class.is_empty() || class == name => {
                (name.clone(), suites.next_back() == Some(name.as_str()))
            }
            Writer::Other if is_script(class) || is_script(file) || class.contains(' ') => {
                (format!("{class} > {name}"), false)
            }
            Writer::Other => (format!("{class}#{name}"), false),
        }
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

/// Pytest writes `tests/test_a.py::TestB` as `tests.test_a.TestB`. Capitals tell classes from modules.
fn pytest_id(class: &str, name: &str) -> String {
    let parts: Vec<&str> = class.split('.').collect();
    let module = parts
        .iter()
        .rposition(|part| !part.starts_with(char::is_uppercase))
        .unwrap_or(0);
    let (path, classes) = parts.split_at(module + 1);
    format!(
        "{}.py::{}",
        path.join("/"),
        [classes, &[name]].concat().join("::")
    )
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
