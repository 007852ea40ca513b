//! Reads the criteria that a Markdown section lists.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::criterion::WrittenCriterion;
use super::items::{after_bullet, indent_width, is_item, split_id};
use super::page::{Line, Page, events};
use super::struck::without_struck;
use super::{scenarios, tables};
use crate::input::yaml::At;
use crate::text::compiled;

/// One criterion for each top-level item, or for each line if there is no list, and for each scenario and table. Other
/// text goes to `prose`.
pub fn read(body: &[Line], prose: &mut Vec<Line>) -> Vec<WrittenCriterion> {
    let body = with_rows_as_items(&without_struck(unfenced(body)));
    let plain = with_plain_bullets(&body);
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
    compiled!(r"(?i)^```(markdown|md|text|gherkin|feature|cucumber)?\s*$").is_match(&line.text)
}

/// The section with each table that lists criteria written as a list.
fn with_rows_as_items(body: &[Line]) -> Vec<Line> {
    let mut lines = body.to_vec();
    for table in Blocks::of(body).tables.into_iter().rev() {
        if let Some(items) = tables::rows_as_items(&body[table.clone()]) {
            lines.splice(table, items);
        }
    }
    lines
}

/// The lines of a section's outermost blocks, by their kind.
#[derive(Default)]
struct Blocks {
    items: Vec<Range<usize>>,
    /// Each line of a paragraph, by itself.
    sentences: Vec<Range<usize>>,
    tables: Vec<Range<usize>>,
    code: Vec<Range<usize>>,
}

impl Blocks {
    fn of(lines: &[Line]) -> Self {
        let page = Page::new(lines);
        let mut blocks = Self::default();
        let mut block_end = 0;
        for (event, range) in events(&page.text) {
            let Event::Start(tag) = event else { continue };
            if matches!(tag, Tag::List(_)) || range.start < block_end {
                continue;
            }
            let span = page.lines(&range);
            match tag {
                Tag::Item => blocks.items.push(span),
                Tag::Paragraph => blocks.sentences.extend(span.map(|line| line..line + 1)),
                Tag::Table(_) => blocks.tables.push(span),
                Tag::CodeBlock(_) => blocks.code.push(span),
                _ => {}
            }
            block_end = range.end;
        }
        blocks
    }

    /// The items, with a step that leads in to some of them, such as `Given:`, as one entry with those.
    fn items_and_listed_steps(&self, lines: &[Line]) -> Vec<Range<usize>> {
        let mut entries = self.items.clone();
        for (index, sentence) in self.sentences.iter().enumerate() {
            let line = &lines[sentence.start];
            let next = self.sentences.get(index + 1);
            let below = sentence.end..next.map_or(lines.len(), |next| next.start);
            let last = self.items.iter().rfind(|item| below.contains(&item.start));
            if let Some(last) = last.filter(|_| leads_in(line) && scenarios::is_step(line)) {
                entries.push(sentence.start..last.end);
            }
        }
        without_overlaps(entries)
    }
}

/// The lines of each criterion, in order.
fn entries(lines: &[Line]) -> Vec<Range<usize>> {
    let blocks = Blocks::of(lines);
    let is_statement = |sentence: &Range<usize>| {
        let line = &lines[sentence.start];
        !leads_in(line) && !line.text.starts_with("Feature:")
    };
    let mut entries = if blocks.items.is_empty() {
        let statements = blocks.sentences.into_iter().filter(is_statement);
        scenarios::join(lines, &statements.collect::<Vec<_>>())
    } else {
        let mut listed = scenarios::join(lines, &blocks.items_and_listed_steps(lines));
        // Beside a list, a sentence is only a remark, but a scenario is not.
        let sentences = scenarios::join(lines, &blocks.sentences).into_iter();
        listed.extend(sentences.filter(|entry| entry.len() > 1));
        listed
    };
    for table in blocks.tables {
        entries.push(lead_in_of(lines, &table).unwrap_or(table.start)..table.end);
    }
    for code in blocks.code {
        entries.extend(lead_in_of(lines, &code).map(|start| start..code.end));
    }
    without_overlaps(entries)
}

fn leads_in(line: &Line) -> bool {
    let text = line.text.trim_end().trim_end_matches('*');
    text.ends_with([':', '：'])
}

/// The line that introduces `block`. The examples of a scenario belong to its last step.
fn lead_in_of(lines: &[Line], block: &Range<usize>) -> Option<usize> {
    let before = |end: usize| lines[..end].iter().rposition(|line| !line.is_blank());
    let lead_in = before(block.start).filter(|&index| leads_in(&lines[index]))?;
    if compiled!(r"(?i)^\W*(for )?examples?\W*$").is_match(&lines[lead_in].text) {
        return before(lead_in).or(Some(lead_in));
    }
    Some(lead_in)
}

/// `entries` in order, with those that share a line made one.
fn without_overlaps(mut entries: Vec<Range<usize>>) -> Vec<Range<usize>> {
    entries.sort_by_key(|entry| entry.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for entry in entries {
        match merged.last_mut() {
            Some(last) if entry.start < last.end => last.end = last.end.max(entry.end),
            Some(_) | None => merged.push(entry),
        }
    }
    merged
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
        plain.push(line.with_text(text));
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
            // The steps of a scenario may be items of their own.
            let step = line
                .text
                .strip_prefix("- ")
                .filter(|_| scenarios::is_step(line));
            text.extend(["\n", step.unwrap_or(&line.text).trim_end()]);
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
