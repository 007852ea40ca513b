//! A run of changed lines, and how to take it back.

use crate::lang::LineKind;

pub struct Hunk {
    /// The line where the added lines start, or else the one that the removed lines followed.
    pub start: u32,
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
}

pub struct Line {
    /// Its number in the new file if it is added, and in the old one if it is removed.
    pub number: u32,
    pub text: String,
    pub in_test: bool,
    pub kind: LineKind,
}

impl Line {
    /// A line that counts as code until its file is parsed.
    pub fn new(number: u32, text: &str, in_test: bool) -> Self {
        Self {
            number,
            text: text.to_owned(),
            in_test,
            kind: LineKind::Code,
        }
    }

    pub fn is_comment(&self) -> bool {
        self.kind == LineKind::Comment
    }

    pub fn is_documentation(&self) -> bool {
        matches!(self.kind, LineKind::Comment | LineKind::Docstring)
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn declared_names(&self) -> &[String] {
        match &self.kind {
            LineKind::Declaration(names) => names,
            LineKind::Code
            | LineKind::Comment
            | LineKind::Docstring
            | LineKind::Import(_)
            | LineKind::Test => &[],
        }
    }
}

impl Hunk {
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.added.iter().chain(&self.removed)
    }

    /// Whether it changes more than tests, comments and blank lines.
    pub fn is_logic(&self) -> bool {
        self.lines()
            .any(|line| !line.in_test && !line.is_blank() && !line.is_comment())
    }
}

/// The new `text` of a file without some of its `hunks`, which are in the file's order.
pub fn undo<'a>(text: &'a str, hunks: impl IntoIterator<Item = &'a Hunk>) -> String {
    let lines: Vec<_> = text.split('\n').collect();
    let mut undone = Vec::new();
    let mut next = 0;
    for hunk in hunks {
        let lines_before = if hunk.added.is_empty() {
            hunk.start
        } else {
            hunk.start.saturating_sub(1)
        };
        let start = (lines_before as usize).clamp(next, lines.len());
        undone.extend(&lines[next..start]);
        undone.extend(hunk.removed.iter().map(|line| line.text.as_str()));
        next = (start + hunk.added.len()).min(lines.len());
    }
    undone.extend(&lines[next..]);
    undone.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(texts: &[&str]) -> Vec<Line> {
        texts.iter().map(|text| Line::new(0, text, false)).collect()
    }

    fn hunk(start: u32, added: &[&str], removed: &[&str]) -> Hunk {
        Hunk {
            start,
            added: lines(added),
            removed: lines(removed),
        }
    }

    #[test]
    fn undoing_hunks_brings_back_the_old_lines() {
        assert_eq!(
            undo("a\nB\nc\n", &[hunk(2, &["B"], &["b1", "b2"])]),
            "a\nb1\nb2\nc\n"
        );
        assert_eq!(
            undo("b\nd\n", &[hunk(0, &[], &["a"]), hunk(1, &[], &["c"])]),
            "a\nb\nc\nd\n"
        );
    }
}
