//! Replaces parts of a text.

use std::ops::Range;

/// A part of a text, and what takes its place.
pub type Edit = (Range<usize>, String);

/// `text` with the `edits`, which do not overlap. An insertion goes before a replacement that starts at the same byte.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut edited = String::with_capacity(text.len());
    let mut done = 0;
    for (range, replacement) in edits {
        edited.push_str(text.get(done..range.start).unwrap_or_default());
        edited.push_str(&replacement);
        done = done.max(range.end);
    }
    edited.push_str(&text[done..]);
    edited
}
