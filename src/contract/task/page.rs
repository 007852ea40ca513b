//! Markdown that remembers which line of the issue each of its lines came from.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser};

/// A line, with its number in the issue as it was written.
#[derive(Clone)]
pub struct Line {
    pub number: usize,
    pub text: String,
}

impl Line {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Other text, that stands for this line.
    pub fn with_text(&self, text: String) -> Self {
        Self {
            number: self.number,
            text,
        }
    }

    pub fn unindented(&self) -> Self {
        self.with_text(self.text.trim_start().to_owned())
    }
}

/// Lines joined into a text that can be parsed.
pub struct Page {
    pub text: String,
    /// Where each line starts in `text`.
    starts: Vec<usize>,
}

impl Page {
    pub fn new(lines: &[Line]) -> Self {
        let mut page = Self {
            text: String::new(),
            starts: Vec::new(),
        };
        for line in lines {
            page.starts.push(page.text.len());
            page.text.extend([&line.text, "\n"]);
        }
        page
    }

    /// Where the line at `index` starts in the text.
    pub fn start_of(&self, index: usize) -> usize {
        self.starts[index]
    }

    /// The indices of the lines that these bytes touch.
    pub fn lines(&self, bytes: &Range<usize>) -> Range<usize> {
        // The range of a list item runs on into the indentation of the next.
        let end = bytes.start + self.text[bytes.clone()].trim_end().len();
        let first = self.starts.partition_point(|&start| start <= bytes.start) - 1;
        let after_last = self.starts.partition_point(|&start| start < end);
        first..after_last.max(first + 1)
    }
}

/// Parses with the extensions that GitHub has and that change what is a block, a link or struck through.
pub fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(
        text,
        Options::ENABLE_TABLES
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_STRIKETHROUGH,
    )
    .into_offset_iter()
}

/// The text of these lines, without blank lines at either end.
pub fn join(lines: &[Line]) -> String {
    let lines: Vec<_> = lines
        .iter()
        .skip_while(|line| line.is_blank())
        .map(|line| line.text.as_str())
        .collect();
    lines.join("\n").trim_end().to_owned()
}
