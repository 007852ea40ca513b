//! Bounded handling of a runner's text.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::lang::names::test_name::MAX_NAME_BYTES;

/// The rest of a longer line is not read.
const MAX_LINE_BYTES: u64 = 64 * 1024;
/// The part of each end of a failure's text that is kept.
const END_BYTES: usize = 1_000;

/// The input as valid UTF-8, without a byte order mark.
pub fn decoded(input: impl Read) -> impl BufRead {
    let mut builder = DecodeReaderBytesBuilder::new();
    BufReader::new(
        builder
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(input),
    )
}

/// Calls `read` with each line, free of colour codes and its line ending.
pub fn each_line(input: impl BufRead, mut read: impl FnMut(&str) -> Result<()>) -> Result<()> {
    const CONTEXT: &str = "cannot read the test runner's output";
    let mut input = decoded(input);
    let mut line = Vec::new();
    while input
        .by_ref()
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)
        .context(CONTEXT)?
        > 0
    {
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n').context(CONTEXT)?;
        }
        read(plain(&String::from_utf8_lossy(&line)).trim_end_matches(['\r', '\n']))?;
        line.clear();
    }
    Ok(())
}

/// `text` without colour codes.
pub fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// `name`, cut to the length that a test's name may have.
pub fn short_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

/// The start and the end of a text of any length: runners put the cause at one or the other.
#[derive(Clone, Debug, Default)]
pub struct Excerpt {
    text: String,
    is_cut: bool,
}

impl Excerpt {
    pub fn push(&mut self, more: &str) {
        self.text
            .push_str(&more[..more.floor_char_boundary(END_BYTES)]);
        self.text.push_str(tail(more, END_BYTES, 2 * END_BYTES));
        if self.text.len() > 2 * END_BYTES {
            let end = self.text.ceil_char_boundary(self.text.len() - END_BYTES);
            self.text
                .drain(self.text.floor_char_boundary(END_BYTES)..end);
            self.is_cut = true;
        }
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(line);
        self.push("\n");
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn text(&self) -> String {
        if !self.is_cut {
            return self.text.clone();
        }
        let (start, end) = self.text.split_at(self.text.floor_char_boundary(END_BYTES));
        format!("{start}\n[...]\n{end}")
    }
}

/// At most the last `most` bytes of what follows the first `skip`.
fn tail(text: &str, skip: usize, most: usize) -> &str {
    let after_skipped = text.floor_char_boundary(skip);
    let start_of_last = text.ceil_char_boundary(text.len().saturating_sub(most));
    &text[after_skipped.max(start_of_last)..]
}

impl From<&str> for Excerpt {
    fn from(text: &str) -> Self {
        let mut excerpt = Self::default();
        excerpt.push(text);
        excerpt
    }
}
