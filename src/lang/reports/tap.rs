//! TAP as node, vitest, mocha, tape, bats and Perl write it. A nested test is named `suite > case`.

use std::cmp::Ordering;
use std::io::BufRead;
use std::iter::successors;
use std::mem::take;
use std::path::Path;

use anyhow::{Result, ensure};

use super::collector::{Collector, MAX_DEPTH, NEVER_ENDED, Quota};
use super::tap_point::{Point, UNNAMED, planned, unescape};
use super::text::{Excerpt, each_line, short_name};
use crate::lang::javascript::is_script;
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::{NameParts, TestName};

const SUBTEST_INDENT: usize = 4;

pub fn read(input: impl BufRead, root: &Path) -> Result<Suite> {
    let mut stream = Stream {
        results: Collector::under(root),
        ..Stream::default()
    };
    each_line(input, |line| stream.read(line))?;
    stream.record_point()?;
    stream.abandon(0)?;
    stream.finish()
}

/// A test that has begun. Node announces it in a comment, vitest gives its result with a brace, and older runners only
/// indent its subtests.
struct Parent {
    /// Its index in [`Stream::titles`].
    title: usize,
    indent: usize,
    is_announced: bool,
    status: Option<TestStatus>,
    child_failed: bool,
}

/// The title of a test or a group, which may be known only after its subtests are.
struct Title {
    text: String,
    parent: Option<usize>,
}

/// A result that waits for the end of the stream, where all titles and the plan are known.
struct Outcome {
    title: Title,
    status: TestStatus,
    message: Option<String>,
    is_bare: bool,
}

/// The counts of top-level points, over all the streams that the output holds.
#[derive(Default)]
struct Tally {
    planned: u64,
    /// Those that are not bare.
    numbered: u64,
}

#[derive(Default)]
struct Stream {
    results: Collector,
    titles: Vec<Title>,
    outcomes: Vec<Outcome>,
    title_quota: Quota,
    outcome_quota: Quota,
    tally: Tally,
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
    /// Tape names a test in a comment, and then gives a point for each of its assertions.
    last_comment: Option<String>,
    heading: Option<usize>,
}

impl Stream {
    fn read(&mut self, line: &str) -> Result<()> {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        if self.read_yaml(text, indent) {
            return Ok(());
        }
        let point = Point::parse(text, indent);
        let subtest = text.strip_prefix("# Subtest: ");
        // Mocha indents a failure's text, which may look like anything.
        let in_stream = indent == 0
            || self
                .parents
                .iter()
                .any(|parent| indent == parent.indent + SUBTEST_INDENT);
        if !in_stream {
            if !self.starts_subtests(text, indent, point.as_ref()) {
                self.note(text);
                return Ok(());
            }
            self.record_point()?;
            self.begin_unannounced(indent)?;
            if subtest.is_some() {
                // It announces the parent, whose own point repeats the name.
                return Ok(());
            }
        }
        if let Some(point) = point {
            self.read_point(point, self.versioned && text.ends_with(" {"))?;
        } else if let Some(title) = subtest {
            self.record_point()?;
            self.begin(unescape(title), indent)?.is_announced = true;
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
            if indent == 0 {
                self.tally.planned = self.tally.planned.saturating_add(planned(text));
            }
        } else if text.starts_with("Bail out!") {
            self.results
                .add_flat("Bail out!", TestStatus::Failed, &text.into())?;
        } else if let Some(comment) = text.strip_prefix("# ") {
            self.note(comment);
            if indent == 0 && self.versioned {
                self.record_point()?;
                self.last_comment = Some(short_name(comment).to_owned());
            }
        } else {
            self.note(text);
        }
        Ok(())
    }

    /// Whether an indented line is the first of the subtests of a test that nothing has announced.
    fn starts_subtests(&self, text: &str, indent: usize, point: Option<&Point>) -> bool {
        let in_failure = self
            .point
            .as_ref()
            .is_some_and(|held| held.status.is_failure());
        let is_first = match point {
            Some(point) if point.is_bare => !in_failure,
            Some(point) => point.number.is_none_or(|number| number == 1),
            None => text.starts_with("# Subtest: ") || planned(text) > 0,
        };
        is_first && indent.is_multiple_of(SUBTEST_INDENT) && indent <= MAX_DEPTH * SUBTEST_INDENT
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
        if point.is_bare && self.awaits_another_than(&point) {
            return Ok(());
        }
        self.record_point()?;
        self.abandon(point.indent + 1)?;
        let mut has_subtests = false;
        if let Some(parent) = self.parents.pop_if(|parent| parent.indent == point.indent) {
            self.titles[parent.title].text = point.name.clone();
            has_subtests = !parent.is_announced || parent.child_failed;
        }
        let comments = take(&mut self.comments);
        if opens_braces {
            let name = point.name.trim_end_matches(" {").to_owned();
            let parent = self.begin(name, point.indent)?;
            parent.is_announced = true;
            parent.status = Some(point.status);
            return Ok(());
        }
        if point.status == TestStatus::Failed
            && self.parents.is_empty()
            && !has_subtests
            && is_script(&point.name)
            && self.versioned
        {
            point.status = TestStatus::Unloaded;
            point.output = comments;
        }
        self.point = Some(point);
        Ok(())
    }

    /// Whether a test with another name has been announced at the point's depth, so that the point is its printing.
    fn awaits_another_than(&self, point: &Point) -> bool {
        self.parents.iter().any(|parent| {
            parent.is_announced
                && parent.indent == point.indent
                && self.titles[parent.title].text != point.name
        })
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
            Ordering::Equal if held.status.is_failure() && held.name == next.name => true,
            Ordering::Less if held_number - 1 == self.previous => !next.status.is_failure(),
            _ => {
                self.point.take_if(|held| !held.status.is_failure());
                false
            }
        }
    }

    fn begin(&mut self, title: String, indent: usize) -> Result<&mut Parent> {
        self.parents.retain(|open| open.indent < indent);
        let depth = self.parents.len();
        ensure!(
            depth < MAX_DEPTH,
            "the TAP output nests deeper than {MAX_DEPTH} tests"
        );
        let title = self.add_title(title)?;
        self.parents.push(Parent {
            title,
            indent,
            is_announced: false,
            status: None,
            child_failed: false,
        });
        Ok(&mut self.parents[depth])
    }

    /// Begins the tests around subtests at `indent`.
    fn begin_unannounced(&mut self, indent: usize) -> Result<()> {
        let outermost = self
            .parents
            .last()
            .map_or(0, |parent| parent.indent + SUBTEST_INDENT);
        for indent in (outermost..indent).step_by(SUBTEST_INDENT) {
            self.begin(UNNAMED.to_owned(), indent)?;
        }
        Ok(())
    }

    fn add_title(&mut self, text: String) -> Result<usize> {
        self.title_quota.take(&text)?;
        self.titles.push(self.title_here(text));
        Ok(self.titles.len() - 1)
    }

    fn title_here(&self, text: String) -> Title {
        Title {
            text,
            parent: self.parents.last().map(|parent| parent.title),
        }
    }

    fn end_braces(&mut self) {
        self.point = self.parents.pop().map(|parent| Point {
            number: None,
            is_bare: false,
            has_dash: true,
            name: self.titles[parent.title].text.clone(),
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
        let mut title = self.title_here(point.name);
        if let Some(parent) = self.parents.last_mut() {
            parent.child_failed |= failed;
        } else {
            self.previous = point.number.unwrap_or(self.previous);
            self.tally.numbered += u64::from(!point.is_bare);
            if !point.has_dash {
                title.parent = self.heading()?;
            }
        }
        if point.is_group && (!failed || point.child_failed) {
            return Ok(());
        }
        let is_bare = point.is_bare && self.parents.is_empty();
        self.record(title, point.status, &point.output, is_bare)
    }

    /// The title in the last comment at the top level.
    fn heading(&mut self) -> Result<Option<usize>> {
        if let Some(comment) = self.last_comment.take() {
            self.heading = Some(self.add_title(comment)?);
        }
        Ok(self.heading)
    }

    fn record(
        &mut self,
        title: Title,
        status: TestStatus,
        output: &Excerpt,
        is_bare: bool,
    ) -> Result<()> {
        self.outcome_quota.take(&title.text)?;
        let mut message = None;
        if status.is_failure() {
            message = self.results.message(output);
        }
        self.outcomes.push(Outcome {
            title,
            status,
            message,
            is_bare,
        });
        Ok(())
    }

    /// Fails the tests from `indent` inwards, which were announced and have no result.
    fn abandon(&mut self, indent: usize) -> Result<()> {
        while let Some(parent) = self.parents.pop_if(|parent| parent.indent >= indent) {
            if parent.is_announced {
                let title = self.title_here(self.titles[parent.title].text.clone());
                self.record(title, TestStatus::Failed, &NEVER_ENDED.into(), false)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Suite> {
        // Where the other points are all that was planned, the bare ones were printed by tests.
        let bare_points_count =
            self.tally.numbered == 0 || self.tally.numbered < self.tally.planned;
        for outcome in take(&mut self.outcomes) {
            if bare_points_count || !outcome.is_bare {
                let name = self.name_of(&outcome.title);
                self.results
                    .add_with_message(name, outcome.status, outcome.message)?;
            }
        }
        Ok(self.results.finish())
    }

    /// A top-level point may be anything: a title, a file, or a whole name in another runner's notation.
    fn name_of(&self, title: &Title) -> TestName {
        let around = successors(title.parent, |&index| self.titles[index].parent);
        let mut suites: Vec<_> = around
            .map(|index| self.titles[index].text.as_str())
            .collect();
        if suites.is_empty() {
            return self.results.flat_name(&title.text);
        }
        suites.reverse();
        self.results.name(&NameParts::titled(suites, &title.text))
    }
}
