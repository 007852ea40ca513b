//! Reads the criteria and the paths that a Markdown section lists.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::WrittenCriterion;
use super::page::{Line, Page, events};
use crate::input::problem::{Problem, quoted};
use crate::input::yaml::At;
use crate::text::compiled;

/// What follows a line's bullet, number or checkbox.
pub fn item(line: &str) -> Option<&str> {
    let marker = compiled!(
        r"(?x) ^\s* (?: (?: [-*+–—ー] | \d{1,3}[.)] | [a-z]\) ) (?:\s+|$) | [•·・･●○◦▪‣－＊＋→▶➡☐☑✓✔✅□①-⑳] \u{FE0F}? \s* | [(（]\d{1,3}[)）]\s*
            | \d{1,3}[．）、]\s* | [\[［][\sxX]?[\]］]\s+ ) (?: [\[［][\sxX]?[\]］](?:\s+|$) )?"
    );
    // With no space after the marker, `-v` and `1.5` are text, but `-Empty` and `1.空` are items.
    let tight = compiled!(r"^\s*(?:-|\d{1,3}[.)])(\p{Lu}\p{Ll}|[\p{Lo}`「])");
    let start = marker
        .find(line)
        .map(|it| it.end())
        .or_else(|| Some(tight.captures(line)?.get(1)?.start()));
    Some(&line[start?..])
}

/// Splits `AC1: text` into its number and its text.
fn numbered(text: &str) -> Option<(&str, &str)> {
    let id = compiled!(
        r"(?i)^(?:\#+\s+)?(?:\*\*|__|\[)?AC[- ]?([0-9]{1,4}(?:\.[0-9]{1,3})*)(?:\*\*|__|\])?(?:\s*[:：.)–—-](?:\*\*|__)?\s*|\s+|$)"
    );
    let found = id.captures(text)?;
    Some((found.get(1)?.as_str(), &text[found.get_match().end()..]))
}

pub fn is_item(line: &str) -> bool {
    item(line).is_some() || numbered(line).is_some()
}

/// One criterion for each top-level item, or for each line if there is no list. Other text goes to `rest`.
pub fn criteria(body: &[Line], rest: &mut Vec<Line>) -> Vec<WrittenCriterion> {
    let body = unfenced(body);
    let plain = with_plain_bullets(body);
    let page = Page::new(&plain);
    let (mut items, mut paragraphs) = (Vec::new(), Vec::new());
    let mut block_end = 0;
    for (event, range) in events(&page.text) {
        match event {
            Event::Start(Tag::List(_)) => continue,
            Event::Start(_) if range.start < block_end => continue,
            Event::Start(Tag::Item) => items.push(page.lines(&range)),
            Event::Start(Tag::Paragraph) => {
                paragraphs.extend(page.lines(&range).map(|line| line..line + 1))
            }
            Event::Start(_) => {}
            _ => continue,
        }
        block_end = range.end;
    }
    if items.is_empty() {
        items = paragraphs;
        items.retain(|line| !plain[line.start].text.trim_end().ends_with([':', '：']));
    }
    let mut done = 0;
    for Range { start, end } in &items {
        rest.extend_from_slice(&body[done.min(*start)..*start]);
        done = *end;
    }
    rest.extend_from_slice(&body[done..]);
    items
        .into_iter()
        .filter_map(|lines| criterion(&plain[lines]))
        .collect()
}

/// Rewrites every kind of top-level bullet as `- `, and indents what belongs under it, for the parser's sake.
fn with_plain_bullets(body: &[Line]) -> Vec<Line> {
    let page = Page::new(body);
    let mut is_code = vec![false; body.len()];
    for (event, range) in events(&page.text) {
        if let Event::Start(Tag::CodeBlock(kind)) = event {
            is_code[page.lines(&range)].fill(kind.is_fenced());
        }
    }
    let width = |text: &str| -> usize {
        text.chars()
            .take_while(|c| c.is_whitespace())
            .map(|c| if matches!(c, '\t' | '　') { 4 } else { 1 })
            .sum()
    };
    let first = body
        .iter()
        .zip(&is_code)
        .find(|(line, is_code)| !**is_code && is_item(&line.text));
    let Some((first, _)) = first else {
        return body.to_vec();
    };
    let top = width(&first.text);
    // Under `AC1: ...` or `### AC1`, everything up to the next id is detail.
    let by_id = item(&first.text).is_none();
    let rewrite = |(line, is_code): (&Line, &bool)| {
        let (indent, text) = (width(&line.text), line.text.trim_start());
        let is_top =
            !is_code && indent <= top + 1 && !compiled!(r"^([-*_]\s*){3,}$").is_match(text);
        let text = match item(text) {
            Some(text) if is_top && !by_id => format!("- {text}"),
            _ if is_top && numbered(text).is_some() => format!("- {text}"),
            _ if line.number < first.number => line.text.clone(),
            _ if by_id => format!("  {}", line.text),
            _ if is_top => text.to_owned(),
            _ => format!("{}{text}", " ".repeat(indent.saturating_sub(top))),
        };
        Line {
            number: line.number,
            text,
        }
    };
    body.iter().zip(&is_code).map(rewrite).collect()
}

/// Nothing for an empty bullet that a template left.
fn criterion(lines: &[Line]) -> Option<WrittenCriterion> {
    let (first, details) = lines.split_first()?;
    let at = |value: &str, line: &Line| At {
        value: value.trim().to_owned(),
        line: Some(line.number),
    };
    let mut criterion = WrittenCriterion::default();
    let mut text = first
        .text
        .strip_prefix("- ")
        .unwrap_or(&first.text)
        .trim()
        .to_owned();
    if let Some((number, rest)) = numbered(&text) {
        criterion.id = Some(at(&format!("AC{number}"), first));
        // The id opened a bold span that the text closes.
        let is_unbalanced = text.starts_with("**") && rest.matches("**").count() % 2 == 1;
        text = rest.replacen("**", "", usize::from(is_unbalanced));
    }
    for line in details {
        let content = item(&line.text).unwrap_or(&line.text).trim();
        if let Some(found) =
            compiled!(r"(?i)^\**evidence\**[:：]\**\s*`?([\w-]+(?: tests?)?)`?$").captures(content)
        {
            criterion.evidence = Some(at(&found[1], line));
        } else if let Some(found) =
            compiled!(r"(?i)^\**verification\**[:：]\**\s*(.+)$").captures(content)
            && criterion.verification.is_none()
        {
            criterion.verification = Some(found[1].to_owned());
        } else {
            text.extend(["\n", line.text.trim_end()]);
        }
    }
    let tag = compiled!(r"(?im)[ \t]*[(\[（]evidence[:：]\s*`?([\w -]+)`?[)\]）](\.?)[ \t]*$");
    if let Some(found) = tag.captures(&text) {
        criterion.evidence = Some(at(&found[1], first));
        text = tag.replace(&text, "$2").into_owned();
    }
    criterion.text = at(&text, first);
    (!criterion.text.value.is_empty()).then_some(criterion)
}

/// Paths, one to a line or separated by commas. A line that also holds a remark goes to `rest` as well.
pub fn paths(body: &[Line], rest: &mut Vec<Line>) -> Result<Vec<At<String>>, Problem> {
    let mut paths = Vec::new();
    for line in body {
        let text = item(&line.text).unwrap_or(&line.text).trim();
        if compiled!(r"^(```|~~~)[\w`~]*$|^(---+|\*\*\*+|</?\w+>)$").is_match(text) {
            continue;
        }
        // A path in backticks, or one without white space; a comma inside braces is part of a glob.
        let entry = compiled!(
            r"^(?:`([^`]+)`|((?:\{[^{}\s]*\}|[^\s,、，;`])+))(\s*[,、，;]\s*(?:and\s+)?|\s+and\s+|\s*)"
        );
        let is_subheading = compiled!(r"^[^`]*[:：](\*\*)?$|^#+\s|^\*\*[^*/]+\*\*$").is_match(text);
        // No path starts with a hyphen, so that is a bullet.
        let mut left = if is_subheading {
            ""
        } else {
            text.trim_start_matches('-')
        };
        let mut has_remark = is_subheading;
        while let Some(found) = entry.captures(left) {
            let path = found
                .get(1)
                .or(found.get(2))
                .map_or("", |path| path.as_str());
            paths.push(At {
                value: path.trim_matches(['"', '\'']).to_owned(),
                line: Some(line.number),
            });
            left = &left[found.get_match().end()..];
            let in_backticks = found.get(1).is_some();
            if found[3].trim().is_empty() && !(in_backticks && left.starts_with('`')) {
                if compiled!(r"^([(（#:：.。]|[-–—]\s)[^`]*$").is_match(left)
                    && (in_backticks || !left.starts_with('.'))
                {
                    (has_remark, left) = (left.chars().count() > 1, "");
                }
                break;
            }
        }
        if !left.is_empty() {
            let fix = "Write one path on a line, in backticks if it holds spaces, and put any remark in parentheses.";
            let cause = format!("it is unclear which paths {} names", quoted(text));
            return Err(Problem::new(cause, fix).on_line(Some(line.number)));
        }
        if has_remark {
            rest.push(line.clone());
        }
    }
    Ok(paths)
}

/// An issue form with `render:` wraps the whole answer in a code block.
fn unfenced(body: &[Line]) -> &[Line] {
    let start = body.iter().position(|line| !line.is_blank()).unwrap_or(0);
    let end = body
        .iter()
        .rposition(|line| !line.is_blank())
        .map_or(0, |last| last + 1);
    let is_fence = |line: &Line| compiled!(r"(?i)^```(markdown|md|text)?\s*$").is_match(&line.text);
    match &body[start..end] {
        [open, inside @ .., close]
            if is_fence(open) && is_fence(close) && !inside.iter().any(is_fence) =>
        {
            inside
        }
        _ => body,
    }
}
