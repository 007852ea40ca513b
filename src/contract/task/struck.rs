//! Takes out what an author has struck through, since that is how people withdraw part of an issue.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::items::{after_bullet, indent_width, split_id};
use super::page::{Line, Page, events};
use crate::text::compiled;

/// `lines` without the words that are struck through. An item that is withdrawn goes with all that is nested under it.
pub fn without_struck(lines: &[Line]) -> Vec<Line> {
    // Without their indent, deep items are not taken for code.
    let unindented: Vec<_> = lines.iter().map(Line::unindented).collect();
    let page = Page::new(&unindented);
    let is_struck = struck_bytes(&page.text);

    let mut kept = Vec::new();
    let mut withdrawn_indent = None;
    for (index, line) in lines.iter().enumerate() {
        let indent = indent_width(&line.text);
        if withdrawn_indent.is_some_and(|outer| indent > outer || line.is_blank()) {
            kept.push(line.with_text(String::new()));
            continue;
        }
        let text = &unindented[index].text;
        let is_struck = &is_struck[page.start_of(index)..][..text.len()];
        let rest = unstruck(text, is_struck);
        withdrawn_indent = is_withdrawn(text, is_struck, &rest).then_some(indent);
        if withdrawn_indent.is_none() {
            let margin = &line.text[..line.text.len() - text.len()];
            kept.push(line.with_text(format!("{margin}{rest}")));
        }
    }
    kept
}

/// For each byte of `text`, whether it is struck through. So is the space after such words.
fn struck_bytes(text: &str) -> Vec<bool> {
    let mut is_struck = vec![false; text.len()];
    for Range { start, end } in struck_spans(text) {
        let space = text[end..]
            .chars()
            .next()
            .filter(|next| matches!(next, ' ' | '\u{a0}'));
        let space = space.map_or(0, char::len_utf8);
        is_struck[start..end + space].fill(true);
    }
    is_struck
}

fn struck_spans(text: &str) -> Vec<Range<usize>> {
    let tag = compiled!(r"(?i)^<(?<slash>/?)(del|s|strike)>$");
    let mut spans = Vec::new();
    let mut open_tag = None;
    for (event, range) in events(text) {
        match event {
            Event::Start(Tag::Strikethrough) => {
                // Single tildes inside words are ranges, as in `1~9 or 20~30`.
                let is_in_a_word = text[..range.start].ends_with(char::is_alphanumeric);
                if text[range.clone()].starts_with("~~") || !is_in_a_word {
                    spans.push(range);
                }
            }
            Event::InlineHtml(html) => match tag.captures(&html) {
                Some(found) if found["slash"].is_empty() => open_tag = Some(range.start),
                Some(_) => spans.extend(open_tag.take().map(|start| start..range.end)),
                None => {}
            },
            _ => {}
        }
    }
    spans
}

fn unstruck(text: &str, is_struck: &[bool]) -> String {
    let characters = text.char_indices().filter(|(at, _)| !is_struck[*at]);
    characters.map(|(_, character)| character).collect()
}

/// Whether the line `text` is struck out as a whole, rather than reworded. `rest` is what is left of it.
fn is_withdrawn(text: &str, is_struck: &[bool], rest: &str) -> bool {
    let Some(first_struck) = is_struck.iter().position(|is_struck| *is_struck) else {
        return false;
    };
    let words_before = without_markers(&text[..first_struck]);
    let says_why = compiled!(
        r"(?ix) ^[\W\d_]*$ | ^[(（\[].*[)）\]]\W*$ | ^[-–—:：]\s
            | ^[\W_]*( no\s+longer | not\s+(needed|any|in\s+scope) | won.?t | out\s+of\s+scope | dropped | obsolete
                     | (moved|done)\s+(to|in) | see\s+\# | 不要 | 対象外 )"
    );
    !words_before.contains(char::is_alphanumeric) && says_why.is_match(without_markers(rest))
}

/// A line without its bullet, its id, and the bars of a table's row.
fn without_markers(line: &str) -> &str {
    let text = after_bullet(line).unwrap_or(line);
    let text = text.trim_matches(['|', ' ']);
    let text = split_id(text).map_or(text, |(_, rest)| rest);
    text.trim_matches(['|', ' '])
}
