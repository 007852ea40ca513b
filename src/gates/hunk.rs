//! A run of changed lines, and how to take it back.

use crate::review::leads::Line;

pub struct Hunk {
    /// Where the added lines start, or else the line that the removed ones followed.
    pub start: u32,
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
}

impl Hunk {
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.added.iter().chain(&self.removed)
    }

    /// Whether it changes more than tests, comments and blank lines.
    pub fn is_logic(&self) -> bool {
        self.lines()
            .any(|line| !line.in_test && !line.text.trim().is_empty() && !line.is_comment())
    }
}

/// The new `text` of a file without some of its `hunks`, which are in the file's order.
pub fn undo<'a>(text: &'a str, hunks: impl IntoIterator<Item = &'a Hunk>) -> String {
    let (lines, mut undone, mut next) = (text.split('\n').collect::<Vec<_>>(), Vec::new(), 0);
    for hunk in hunks {
        let start = (hunk.start as usize).saturating_sub(usize::from(!hunk.added.is_empty()));
        let start = start.clamp(next, lines.len());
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

    #[test]
    fn undoing_hunks_brings_back_the_old_lines() {
        let lines = |texts: &[&str]| {
            texts
                .iter()
                .map(|text| Line {
                    number: 0,
                    text: text.to_string(),
                    in_test: false,
                })
                .collect()
        };
        let hunk = |start, added, removed| Hunk {
            start,
            added: lines(added),
            removed: lines(removed),
        };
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
