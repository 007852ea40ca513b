//! Reads the criteria that a Markdown section lists.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::criterion::WrittenCriterion;
use super::items::{after_bullet, is_item, split_id};
use super::page::{Line, Page, events};
use crate::input::yaml::At;
use crate::text::compiled;

/// One criterion for each top-level item, or for each line if there is no list. Other text goes to `prose`.
pub fn read(body: &[Line], prose: &mut Vec<Line>) -> Vec<WrittenCriterion> {
    let body = unfenced(body);
    let plain = with_plain_bullets(body);
    let entries = entries(&plain);
    let mut done = 0;
    for Range { start, end } in &entries {
        prose.extend_from_slice(&body[done.min(*start)..*start]);
        done = *end;
    }
    prose.extend_from_slice(&body[done..]);
    entries
        .into_iter()
        .filter_map(|lines| criterion(&plain[lines]))
        .collect()
}

/// The section without the code block that an issue form with `render:` wraps the whole answer in.
fn unfenced(body: &[Line]) -> &[Line] {
    let start = body.iter().position(|line| !line.is_blank()).unwrap_or(0);
    let end = body
        .iter()
        .rposition(|line| !line.is_blank())
        .map_or(0, |last| last + 1);
    match &body[start..end] {
        [open, inside @ .., close]
            if is_fence(open) && is_fence(close) && !inside.iter().any(is_fence) =>
        {
            inside
        }
        _ => body,
    }
}

fn is_fence(line: &Line) -> bool {
    compiled!(r"(?i)^```(markdown|md|text)?\s*$").is_match(&line.text)
}

/// The lines of each top-level item. Without a list, each line of a paragraph that does not end in a colon.
fn entries(lines: &[Line]) -> Vec<Range<usize>> {
    let page = Page::new(lines);
    let mut items = Vec::new();
    let mut paragraph_lines = Vec::new();
    let mut block_end = 0;
    for (event, range) in events(&page.text) {
        let Event::Start(tag) = event else { continue };
        if matches!(tag, Tag::List(_)) || range.start < block_end {
            continue;
        }
        match tag {
            Tag::Item => items.push(page.lines(&range)),
            Tag::Paragraph => paragraph_lines.extend(page.lines(&range)),
            _ => {}
        }
        block_end = range.end;
    }
    if !items.is_empty() {
        return items;
    }
    paragraph_lines
        .into_iter()
        .filter(|&index| !lines[index].text.trim_end().ends_with([':', '：']))
        .map(|index| index..index + 1)
        .collect()
}

/// Rewrites every kind of top-level bullet as `- `, and indents what belongs under it, for the parser's sake.
fn with_plain_bullets(body: &[Line]) -> Vec<Line> {
    let is_code = in_fenced_code(body);
    let first_item = body
        .iter()
        .zip(&is_code)
        .find(|(line, is_code)| !**is_code && is_item(&line.text));
    let Some((first_item, _)) = first_item else {
        return body.to_vec();
    };
    let top_indent = indent_width(&first_item.text);
    // Under `AC1: ...` or `### AC1`, everything up to the next id is detail.
    let is_listed_by_id = after_bullet(&first_item.text).is_none();

    let mut plain = Vec::new();
    for (line, is_code) in body.iter().zip(&is_code) {
        let indent = indent_width(&line.text);
        let text = line.text.trim_start();
        let is_rule = compiled!(r"^([-*_]\s*){3,}$").is_match(text);
        let is_top = !is_code && indent <= top_indent + 1 && !is_rule;
        let text = match after_bullet(text) {
            Some(text) if is_top && !is_listed_by_id => format!("- {text}"),
            _ if is_top && split_id(text).is_some() => format!("- {text}"),
            _ if line.number < first_item.number => line.text.clone(),
            _ if is_listed_by_id => format!("  {}", line.text),
            _ if is_top => text.to_owned(),
            _ => " ".repeat(indent.saturating_sub(top_indent)) + text,
        };
        plain.push(Line {
            number: line.number,
            text,
        });
    }
    plain
}

/// For each line, whether it is part of a fenced code block.
fn in_fenced_code(lines: &[Line]) -> Vec<bool> {
    let page = Page::new(lines);
    let mut is_code = vec![false; lines.len()];
    for (event, range) in events(&page.text) {
        if let Event::Start(Tag::CodeBlock(kind)) = event {
            is_code[page.lines(&range)].fill(kind.is_fenced());
        }
    }
    is_code
}

/// The indentation in columns. A tab or a full-width space counts as four.
fn indent_width(text: &str) -> usize {
    text.chars()
        .take_while(|c| c.is_whitespace())
        .map(|c| if matches!(c, '\t' | '\u{3000}') { 4 } else { 1 })
        .sum()
}

/// The criterion of one item, or `None` for an empty bullet that a template left.
fn criterion(lines: &[Line]) -> Option<WrittenCriterion> {
    let (first, details) = lines.split_first()?;
    let mut criterion = WrittenCriterion::default();
    let mut text = first
        .text
        .strip_prefix("- ")
        .unwrap_or(&first.text)
        .trim()
        .to_owned();
    if let Some((number, rest)) = split_id(&text) {
        criterion.id = Some(written_on(first, &format!("AC{number}")));
        // In `**AC1: text**`, the id took the start of the bold span with it.
        let is_unbalanced = text.starts_with("**") && rest.matches("**").count() % 2 == 1;
        text = if is_unbalanced {
            rest.replacen("**", "", 1)
        } else {
            rest.to_owned()
        };
    }

    let evidence_line = compiled!(r"(?i)^\**evidence\**[:：]\**\s*`?([\w-]+(?: tests?)?)`?$");
    let verification_line = compiled!(r"(?i)^\**verification\**[:：]\**\s*(.+)$");
    for line in details {
        let content = after_bullet(&line.text).unwrap_or(&line.text).trim();
        if let Some(found) = evidence_line.captures(content) {
            criterion.evidence = Some(written_on(line, &found[1]));
        } else if let Some(found) = verification_line.captures(content)
            && criterion.verification.is_none()
        {
            criterion.verification = Some(found[1].to_owned());
        } else {
            text.extend(["\n", line.text.trim_end()]);
        }
    }

    let evidence_tag = compiled!(
        r"(?im)[ \t]*[(\[（]evidence[:：]\s*`?(?<kind>[\w -]+)`?[)\]）](?<stop>\.?)[ \t]*$"
    );
    if let Some(found) = evidence_tag.captures(&text) {
        criterion.evidence = Some(written_on(first, &found["kind"]));
        text = evidence_tag.replace(&text, "$stop").into_owned();
    }
    criterion.text = written_on(first, &text);
    (!criterion.text.value.is_empty()).then_some(criterion)
}

fn written_on(line: &Line, value: &str) -> At<String> {
    At {
        value: value.trim().to_owned(),
        line: Some(line.number),
    }
}
