//! The tests inside a changed Rust source file: its test items, and the examples in its documentation.

use std::collections::BTreeSet;

use super::graft::{graft, test_lines, without_tests};
use super::hunk::{Hunk, undo};
use crate::review::leads::Line;

/// The file on the base and in the change. A side that lacks it has no text.
pub struct Sides {
    pub old: Side,
    pub new: Side,
    /// Each side with the other's examples, if an example changed apart from any code.
    swapped: Option<(String, String)>,
}

pub struct Side {
    pub text: String,
    /// The numbers of the lines that belong to test items.
    tests: BTreeSet<u32>,
}

impl Sides {
    /// Also marks the lines of `hunks` that are in test items.
    pub fn new(old: String, new: String, hunks: &mut [Hunk]) -> Self {
        let (old, new) = (Side::new(old), Side::new(new));
        for Hunk { added, removed, .. } in hunks.iter_mut() {
            added
                .iter_mut()
                .for_each(|line| line.in_test = new.tests.contains(&line.number));
            removed
                .iter_mut()
                .for_each(|line| line.in_test = old.tests.contains(&line.number));
        }
        Self {
            swapped: swap_examples(&old.text, &new.text, hunks),
            old,
            new,
        }
    }

    /// Whether the two sides have other tests.
    pub fn differ(&self) -> bool {
        self.swapped.is_some() || !self.old.test_items().eq(self.new.test_items())
    }

    pub fn have_the_same_code(&self) -> bool {
        let code = |side: &Side| {
            without_tests(&side.text)
                .as_ref()
                .unwrap_or(&side.text)
                .split_whitespace()
                .collect::<String>()
        };
        code(&self.old) == code(&self.new)
    }

    /// The base's code with the change's examples, and the test items of `donor`.
    pub fn old_with(&self, donor: &str) -> String {
        let host = self.swapped.as_ref().map_or(&self.old.text, |(old, _)| old);
        graft(host, donor).unwrap_or_else(|| host.clone())
    }

    pub fn new_with_old_tests(&self) -> String {
        let host = self.swapped.as_ref().map_or(&self.new.text, |(_, new)| new);
        graft(host, &self.old.text).unwrap_or_else(|| host.clone())
    }
}

impl Side {
    fn new(text: String) -> Self {
        Self {
            tests: test_lines(&text)
                .into_iter()
                .flatten()
                .map(|line| line as u32)
                .collect(),
            text,
        }
    }

    /// The lines of its test items, with their ends.
    pub fn test_items(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.split_inclusive('\n').zip(1..);
        lines
            .filter(|(_, number)| self.tests.contains(number))
            .map(|(line, _)| line)
    }
}

fn swap_examples(old: &str, new: &str, hunks: &[Hunk]) -> Option<(String, String)> {
    let (old_examples, new_examples) = (example_lines(old), example_lines(new));
    let touches = |lines: &[Line], examples: &BTreeSet<u32>| {
        lines.iter().any(|it| examples.contains(&it.number))
    };
    let (examples, rest): (Vec<_>, Vec<_>) = hunks.iter().partition(|hunk| {
        hunk.lines().all(|line| documentation(&line.text).is_some())
            && (touches(&hunk.added, &new_examples) || touches(&hunk.removed, &old_examples))
    });
    // A very large diff is not read whole.
    (!examples.is_empty() && undo(new, hunks) == old)
        .then(|| (undo(new, rest), undo(new, examples)))
}

/// The numbers of the lines that a doctest runs, in Rust or in Python.
pub fn example_lines(text: &str) -> BTreeSet<u32> {
    let mut is_fenced = false;
    let is_example = |(line, _): &(&str, u32)| {
        let Some(line) = documentation(line) else {
            is_fenced = false;
            return line.trim_start().starts_with(">>>");
        };
        let is_fence = line.trim_start().starts_with("```");
        is_fenced ^= is_fence;
        is_fenced || is_fence
    };
    text.lines()
        .zip(1..)
        .filter(is_example)
        .map(|(_, number)| number)
        .collect()
}

fn documentation(line: &str) -> Option<&str> {
    ["///", "//!"]
        .iter()
        .find_map(|mark| line.trim_start().strip_prefix(mark))
}
