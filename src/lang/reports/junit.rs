//! JUnit XML, with each test named as the runner that wrote the report names it.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::mem::take;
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
use crate::lang::words::is_one_word;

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
    Ok(report.finish())
}

/// The runner that wrote the report, where that changes how tests are named.
#[derive(Clone, Copy, Default, PartialEq)]
enum Writer {
    Pytest,
    Nextest,
    Playwright,
    #[default]
    Other,
}

enum Element {
    Suite(Group),
    Case(Case),
    Failure,
    Other,
}

/// A `<testsuite>`, or the `<testsuites>` around it, which has no name of its own.
#[derive(Default)]
struct Group {
    name: String,
    file: String,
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

/// What it means when a name comes again in one report.
enum Repeats {
    Namesakes,
    /// The runner tried a failed test again.
    Retries,
    /// The same test is reported for its call, its tear-down or a rerun, and only failures that count are marked.
    Phases,
}

#[derive(Default)]
struct Report {
    results: Collector,
    /// The `hostname` of the open suite. Playwright runs each test once for each project, and names the project there.
    host: String,
    /// The results that `results` no longer holds.
    by_host: BTreeMap<String, Suite>,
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
            (_, "testcase") => Element::Case(Case::new(tag)?),
            (_, "testsuites") => Element::Suite(Group {
                name: String::new(),
                ..self.open_group(tag)?
            }),
            (_, "testsuite") => Element::Suite(self.open_group(tag)?),
            _ => Element::Other,
        };
        self.open.push(element);
        Ok(())
    }

    fn open_group(&mut self, tag: &BytesStart) -> Result<Group> {
        let name = short_attribute(tag, "name")?;
        let is_root = self.open.is_empty();
        let has_id = tag.try_get_attribute("id").is_ok_and(|id| id.is_some());
        match name.as_str() {
            "pytest" | "pytest tests" => self.writer = Writer::Pytest,
            "nextest-run" => self.writer = Writer::Nextest,
            "" if is_root && has_id => self.writer = Writer::Playwright,
            _ => {}
        }
        self.has_suite = true;
        let host = short_attribute(tag, "hostname")?;
        if !host.is_empty() && host != self.host {
            self.put_results_aside();
            self.host = host;
        }
        Ok(Group {
            name,
            file: short_attribute(tag, "file")?,
        })
    }

    fn put_results_aside(&mut self) {
        let suite = self.results.take_suite();
        if suite.iter().next().is_some() {
            let of_host = self.by_host.entry(self.host.clone()).or_default();
            of_host.merge(suite);
        }
    }

    /// One host is the machine, which is no part of a test's name. Several are projects.
    fn finish(mut self) -> Suite {
        self.put_results_aside();
        let hosts = self.by_host.keys().filter(|host| !host.is_empty());
        let are_projects = self.writer == Writer::Playwright || hosts.count() > 1;
        let mut all = Suite::default();
        for (host, suite) in take(&mut self.by_host) {
            if are_projects && !host.is_empty() {
                all.merge(suite.in_project(&host));
            } else {
                all.merge(suite);
            }
        }
        all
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
        let status = if case.failed && !case.todo {
            status_if_failed
        } else if case.skipped {
            TestStatus::Skipped
        } else {
            TestStatus::Passed
        };
        let is_pass = status == TestStatus::Passed;
        if is_pass && case.flaky {
            return self.results.add_retried(name);
        }
        let known = self.results.suite().get(&name).map(|known| known.status);
        match self.repeats(&case) {
            Repeats::Retries if is_pass && known == Some(TestStatus::Failed) => {
                self.results.pass_on_retry(name);
                Ok(())
            }
            Repeats::Retries | Repeats::Phases => {
                self.results.add_again(name, status, &case.output)
            }
            Repeats::Namesakes => self.results.add(name, status, &case.output),
        }
    }

    fn repeats(&self, case: &Case) -> Repeats {
        // Gradle gives each class a suite, in which no two methods have one name.
        let is_java_method = case.class.contains('.')
            && !is_script(&case.class)
            && self.suites().last() == Some(&case.class.as_str())
            && is_one_word(case.name.trim_end_matches("()"));
        match self.writer {
            Writer::Pytest => Repeats::Phases,
            Writer::Other if is_java_method => Repeats::Retries,
            Writer::Nextest | Writer::Playwright | Writer::Other => Repeats::Namesakes,
        }
    }

    fn entry(&self, case: &Case) -> Entry {
        let Case { name, class, .. } = case;
        let file = self.file_of(case);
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
            _ if class == "test" => self.node_entry(file, name),
            _ if name.is_empty() => self.container(class),
            _ if class.is_empty() || class == name => {
                if self.suites().last() == Some(&name.as_str()) {
                    self.container(name)
                } else if file.is_some() {
                    self.test_in(file, NameParts::titled(Vec::new(), name))
                } else {
                    Entry::Test(self.results.flat_name(name))
                }
            }
            // Vitest and Playwright give the file as the class, and put a test's suites in its name.
            _ if is_script(class) || file.is_some_and(is_script) || class.contains(' ') => {
                let titles = name.split(" > ").flat_map(|part| part.split(" › "));
                let mut suites: Vec<_> = [class.as_str()].into_iter().chain(titles).collect();
                let title = suites.pop().unwrap_or_default();
                let file = file.filter(|file| !file.ends_with(class.as_str()));
                self.test_in(file, NameParts::titled(suites, title))
            }
            _ => self.test_in(file, NameParts::method(class, name)),
        }
    }

    /// The file that a case names, or else the nearest suite around it.
    fn file_of<'a>(&'a self, case: &'a Case) -> Option<&'a str> {
        let of_suites = self.groups().rev().map(|group| &group.file);
        let mut files = [&case.file].into_iter().chain(of_suites);
        let file = files.find(|file| !file.is_empty())?;
        Some(file.trim_start_matches("./"))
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
    fn node_entry(&self, file: Option<&str>, name: &str) -> Entry {
        let title = name.replace("&quot;", "\"");
        let suites: Vec<_> = self
            .suites()
            .iter()
            .map(|suite| suite.replace("&quot;", "\""))
            .collect();
        let is_whole_file = file.is_none_or(|file| file.ends_with(&title));
        if suites.is_empty() && is_script(&title) && is_whole_file {
            return self.container(&title);
        }
        let suites = suites.iter().map(String::as_str).collect();
        self.test_in(file, NameParts::titled(suites, &title))
    }

    /// The names of the open `<testsuite>` elements, from the outside in.
    fn suites(&self) -> Vec<&str> {
        let names = self.groups().map(|group| group.name.as_str());
        names.filter(|name| !name.is_empty()).collect()
    }

    fn groups(&self) -> impl DoubleEndedIterator<Item = &Group> {
        self.open.iter().filter_map(|element| match element {
            Element::Suite(group) => Some(group),
            Element::Case(_) | Element::Failure | Element::Other => None,
        })
    }

    fn test_in<'a>(&self, file: Option<&'a str>, parts: NameParts<'a>) -> Entry {
        self.test(&NameParts { file, ..parts })
    }

    fn test(&self, parts: &NameParts) -> Entry {
        Entry::Test(self.results.name(parts))
    }

    fn container(&self, name: &str) -> Entry {
        Entry::Container(self.results.flat_name(name))
    }
}

impl Case {
    fn new(tag: &BytesStart) -> Result<Self> {
        let mut case = Self {
            name: short_attribute(tag, "name")?,
            class: short_attribute(tag, "classname")?,
            file: short_attribute(tag, "file")?,
            ..Self::default()
        };
        // CTest, GoogleTest and others say in an attribute that a test did not run, each in a word of its own.
        for key in ["status", "result"] {
            match attribute(tag, key)?.to_lowercase().as_str() {
                "" | "run" | "completed" | "ok" | "pass" | "passed" | "success" => {}
                "flaky" => case.flaky = true,
                "error" | "fail" | "failed" | "failure" | "timeout" => case.failed = true,
                _ => case.skipped = true,
            }
        }
        for key in ["disabled", "ignored", "skipped"] {
            case.skipped |= matches!(attribute(tag, key)?.as_str(), "true" | "1");
        }
        Ok(case)
    }

    fn read(&mut self, child: &BytesStart) -> Result<Element> {
        match child.name().0 {
            "failure" | "error" => {
                self.failed = true;
                self.output.push_line(&attribute(child, "message")?);
                return Ok(Element::Failure);
            }
            "skipped" | "disabled" | "ignored" | "pending" => {
                self.skipped = true;
                self.todo = attribute(child, "type")? == "todo";
            }
            "flakyFailure" | "flakyError" => self.flaky = true,
            _ => {}
        }
        Ok(Element::Other)
    }
}

pub(super) fn short_attribute(tag: &BytesStart, key: &str) -> Result<String> {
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
