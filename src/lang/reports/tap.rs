//! TAP as node, vitest, mocha and bats write it. A nested test is named `suite > case`.

use std::cmp::Ordering;
use std::io::BufRead;
use std::mem::take;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use super::collector::{Collector, MAX_DEPTH, NEVER_ENDED};
use super::text::{Excerpt, each_line, short_name};
use crate::lang::javascript::is_script;
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::{NameParts, TestName};
use crate::text::pattern;

const SUBTEST_INDENT: usize = 4;

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|\s)#\s*(?:skip|todo|time=)"));

pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let mut stream = Stream {
        results: Collector::under(root),
        ..Stream::default()
    };
    each_line(input, |line| stream.read(line))?;
    stream.record_point()?;
    stream.abandon(0)?;
    Ok(stream.results.finish())
}

/// An `ok` or `not ok` line, and what the lines after it add.
struct Point {
    number: Option<u64>,
    name: String,
    status: TestStatus,
    indent: usize,
    /// A group is a result only when it fails for a reason of its own.
    is_group: bool,
    child_failed: bool,
    output: Excerpt,
}

impl Point {
    fn parse(text: &str, indent: usize) -> Option<Self> {
        let (status, rest) = match text.strip_prefix("not ok ") {
            Some(rest) => (TestStatus::Failed, rest),
            None => (TestStatus::Passed, text.strip_prefix("ok ")?),
        };
        let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
        let number = first.parse().ok();
        if number.is_none() && first != "-" {
            return None;
        }
        let (title, directive) =
            after.split_at(DIRECTIVE.find(after).map_or(after.len(), |at| at.start()));
        let is_excused = !directive.is_empty()
            && !directive
                .trim_start_matches([' ', '#'])
                .starts_with("time=");
        let title = unescape(title.strip_prefix("- ").unwrap_or(title));
        Some(Self {
            number,
            name: if title.is_empty() {
                format!("test {first}")
            } else {
                title
            },
            status: if is_excused {
                TestStatus::Skipped
            } else {
                status
            },
            indent,
            is_group: false,
            child_failed: false,
            output: Excerpt::default(),
        })
    }
}

fn unescape(title: &str) -> String {
    short_name(title.trim())
        .replace(r"\#", "#")
        .replace(r"\\", r"\")
}

/// A test that has begun: node announces it in a comment, and vitest gives its result with a brace.
struct Parent {
    name: String,
    indent: usize,
    status: Option<TestStatus>,
    child_failed: bool,
}

#[derive(Default)]
struct Stream {
    results: Collector,
    /// Only streams with a version line have YAML blocks and braces.
    versioned: bool,
    parents: Vec<Parent>,
    /// The last point, held until its details are read.
    point: Option<Point>,
    /// The number of the top-level point before `point`.
    previous: u64,
    yaml_indent: Option<usize>,
    /// Node prints why a file did not load before the file's result.
    comments: Excerpt,
}

impl Stream {
    fn read(&mut self, line: &str) -> Result<()> {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        if self.read_yaml(text, indent) {
            return Ok(());
        }
        // Mocha indents a failure's text, which may look like anything.
        let in_stream = indent == 0
            || self
                .parents
                .iter()
                .any(|parent| indent == parent.indent + SUBTEST_INDENT);
        if !in_stream {
            self.note(text);
        } else if let Some(point) = Point::parse(text, indent) {
            self.read_point(point, self.versioned && text.ends_with(" {"))?;
        } else if let Some(title) = text.strip_prefix("# Subtest: ") {
            self.record_point()?;
            self.begin(Parent {
                name: unescape(title),
                indent,
                status: None,
                child_failed: false,
            })?;
        } else if text == "}"
            && self
                .parents
                .last()
                .is_some_and(|parent| parent.indent == indent && parent.status.is_some())
        {
            self.record_point()?;
            self.end_braces();
        } else if text.starts_with("TAP version ") || text.starts_with("1..") {
            self.record_point()?;
            self.versioned |= text.starts_with("TAP");
            self.previous = 0;
        } else if text.starts_with("Bail out!") {
            self.results
                .add_flat("Bail out!", TestStatus::Failed, &text.into())?;
        } else {
            self.note(text.strip_prefix("# ").unwrap_or(text));
        }
        Ok(())
    }

    /// Reads the block of details under a point, and says whether the line was part of it.
    fn read_yaml(&mut self, text: &str, indent: usize) -> bool {
        let Some(point) = &mut self.point else {
            return false;
        };
        let Some(block) = self.yaml_indent else {
            self.yaml_indent =
                (self.versioned && text == "---" && indent > point.indent).then_some(indent);
            return self.yaml_indent.is_some();
        };
        match text {
            "..." if indent == block => self.yaml_indent = None,
            "type: 'suite'" if indent == block => point.is_group = true,
            "failureType: 'subtestsFailed'" if indent == block => point.child_failed = true,
            _ if text.starts_with("duration_ms:") || text.contains("(node:") => {}
            _ => point.output.push_line(text),
        }
        true
    }

    fn note(&mut self, text: &str) {
        match &mut self.point {
            Some(point) if !self.versioned => point.output.push_line(text),
            _ => self.comments.push_line(text),
        }
    }

    fn read_point(&mut self, mut point: Point, opens_braces: bool) -> Result<()> {
        if self.parents.is_empty() && self.is_imitation(&point) {
            return Ok(());
        }
        self.record_point()?;
        self.abandon(point.indent + 1)?;
        self.parents.pop_if(|parent| parent.indent == point.indent);
        let comments = take(&mut self.comments);
        if opens_braces {
            let name = point.name.trim_end_matches(" {").to_owned();
            return self.begin(Parent {
                name,
                indent: point.indent,
                status: Some(point.status),
                child_failed: false,
            });
        }
        if point.status == TestStatus::Failed
            && self.parents.is_empty()
            && is_script(&point.name)
            && self.versioned
        {
            point.status = TestStatus::Unloaded;
            point.output = comments;
        }
        self.point = Some(point);
        Ok(())
    }

    /// Mocha passes a test's printing through, so only the numbers tell a printed `ok` from a real one.
    /// Drops the held point if that is the printed one. A failure is never dropped.
    fn is_imitation(&mut self, next: &Point) -> bool {
        let Some(held) = self.point.as_ref().filter(|held| held.indent == 0) else {
            return false;
        };
        let (Some(held_number), Some(number)) = (held.number, next.number) else {
            return false;
        };
        match number.cmp(&held_number) {
            Ordering::Greater => false,
            Ordering::Less if held_number - 1 == self.previous => !next.status.is_failure(),
            _ => {
                self.point.take_if(|held| !held.status.is_failure());
                false
            }
        }
    }

    fn begin(&mut self, parent: Parent) -> Result<()> {
        self.parents.retain(|open| open.indent < parent.indent);
        ensure!(
            self.parents.len() < MAX_DEPTH,
            "the TAP output nests deeper than {MAX_DEPTH} tests"
        );
        self.parents.push(parent);
        Ok(())
    }

    fn end_braces(&mut self) {
        self.point = self.parents.pop().map(|parent| Point {
            number: None,
            name: parent.name,
            status: parent.status.unwrap_or(TestStatus::Failed),
            indent: parent.indent,
            is_group: true,
            child_failed: parent.child_failed,
            output: Excerpt::default(),
        });
    }

    /// Records the held point.
    fn record_point(&mut self) -> Result<()> {
        let Some(point) = self.point.take() else {
            return Ok(());
        };
        let failed = point.status.is_failure();
        match self.parents.last_mut() {
            Some(parent) => parent.child_failed |= failed,
            None => self.previous = point.number.unwrap_or(self.previous),
        }
        if point.is_group && (!failed || point.child_failed) {
            return Ok(());
        }
        self.results
            .add(self.name_of(&point.name), point.status, &point.output)
    }

    /// Fails the tests from `indent` inwards, which began and have no result.
    fn abandon(&mut self, indent: usize) -> Result<()> {
        while let Some(parent) = self.parents.pop_if(|parent| parent.indent >= indent) {
            self.results.add(
                self.name_of(&parent.name),
                TestStatus::Failed,
                &NEVER_ENDED.into(),
            )?;
        }
        Ok(())
    }

    /// A top-level point may be anything: a title, a file, or a whole name in another runner's notation.
    fn name_of(&self, title: &str) -> TestName {
        if self.parents.is_empty() {
            return self.results.flat_name(title);
        }
        let suites = self.parents.iter().map(|parent| parent.name.as_str());
        self.results
            .name(&NameParts::titled(suites.collect(), title))
    }
}
