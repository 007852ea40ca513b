//! Removes what a reader of the rendered Markdown does not see, so that it cannot steer an agent.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::page::{Line, events, join};
use crate::text::{compiled, without_invisible};

/// The parser's events, each with its bytes of the source.
type Events<'a> = [(Event<'a>, Range<usize>)];

/// Bytes of the source, and what takes their place.
struct Edit {
    range: Range<usize>,
    replacement: String,
}

impl Edit {
    fn replace(range: Range<usize>, replacement: String) -> Self {
        Self { range, replacement }
    }

    fn remove(range: Range<usize>) -> Self {
        Self::replace(range, String::new())
    }
}

/// Markdown without comments, unused definitions, tooltips, attributes and invisible characters.
pub fn visible_text(markdown: &str) -> String {
    join(&visible_lines(markdown))
}

/// The lines of [`visible_text`], each with its number in `markdown`.
pub fn visible_lines(markdown: &str) -> Vec<Line> {
    let source = markdown
        .strip_prefix('\u{feff}')
        .unwrap_or(markdown)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let events: Vec<_> = events(&source).collect();
    let mut edits = hidden_html(&source, &events);
    edits.extend(definitions(&source, &events));
    edits.extend(hidden_syntax(&source, &events));
    let mut lines = apply(&source, edits);
    // Invisible characters go last: one in front of a fence decides whether a comment is inside code.
    for line in &mut lines {
        line.text = without_invisible(&line.text);
    }
    lines
}

/// The lines of `source` with `edits` made. Of edits that overlap, the outer one's replacement is used.
fn apply(source: &str, mut edits: Vec<Edit>) -> Vec<Line> {
    edits.sort_by_key(|edit| (edit.range.start, Reverse(edit.range.end)));
    // This one brings in the text after the last real edit.
    edits.push(Edit::remove(source.len()..source.len()));

    let mut lines = Vec::new();
    let mut number = 1;
    let mut line = Line {
        number,
        text: String::new(),
    };
    let mut done = 0;
    for Edit { range, replacement } in edits {
        if range.start >= done {
            let mut kept = source[done..range.start].split('\n');
            line.text.push_str(kept.next().unwrap_or_default());
            for text in kept {
                lines.push(line);
                number += 1;
                line = Line {
                    number,
                    text: text.to_owned(),
                };
            }
            line.text.push_str(&replacement);
            done = range.start;
        }
        let end = range.end.max(done);
        number += source[done..end].matches('\n').count();
        done = end;
    }
    lines.push(line);
    lines
}

/// The edits that remove comments, declarations and the attributes of tags.
fn hidden_html(source: &str, events: &Events) -> Vec<Edit> {
    let markup = compiled!(
        r#"(?sx) <!--(?: -?> | .*?--!?> ) | (?<open><!--.*) | <\?.*?(?:\?>|\z) | <!\[CDATA\[.*?(?:\]\]>|\z) | <![^>]*>?
            | (?<tag></?[A-Za-z][A-Za-z0-9-]*) (?<attributes>[\s/](?:"[^"]*"|'[^']*'|[^>])*) >?"#
    );
    let mut edits = Vec::new();
    // A comment left open swallows the blocks that follow. Only raw HTML can close it.
    let mut open_comment = None;
    for (event, range) in events {
        if !matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)) {
            continue;
        }
        let mut from = range.start;
        if let Some(start) = open_comment {
            let Some(close) = source[range.clone()].find("-->") else {
                continue;
            };
            from += close + "-->".len();
            edits.push(Edit::remove(start..from));
            open_comment = None;
        }
        for found in markup.captures_iter(&source[from..range.end]) {
            let whole = found.get_match();
            let whole = from + whole.start()..from + whole.end();
            if found.name("open").is_some() {
                open_comment = Some(whole.start);
            } else if let Some(tag) = found.name("tag") {
                let addresses = address_attributes(&found["attributes"]);
                edits.push(Edit::replace(
                    whole,
                    format!("{}{addresses}>", tag.as_str()),
                ));
            } else {
                edits.push(Edit::remove(whole));
            }
        }
    }
    if let Some(start) = open_comment {
        edits.push(Edit::remove(start..source.len()));
    }
    edits
}

/// The `src` and `href` among a tag's attributes, on one line.
fn address_attributes(attributes: &str) -> String {
    compiled!(r#"(?i)\s(?:src|href)=(?:"[^"\s]*"|'[^'\s]*')"#)
        .find_iter(attributes)
        .map(|attribute| attribute.as_str().replace('\n', " "))
        .collect()
}

/// The edits that remove link reference definitions, and footnotes that nothing refers to.
///
/// The parser reports no event for a definition, and forgets a repeated one. So they are found as the
/// text between events, where otherwise only the markers of lists and quotes stand.
fn definitions(source: &str, events: &Events) -> Vec<Edit> {
    let mut used_footnotes = BTreeSet::new();
    for (event, _) in events {
        if let Event::FootnoteReference(label) = event {
            used_footnotes.insert(label.to_lowercase());
        }
    }
    let mut gaps = Vec::new();
    let mut unused_footnotes = Vec::new();
    let mut covered = 0;
    for (event, range) in events {
        // A container covers only its own marker, since a definition may stand inside it.
        let end = match event {
            Event::End(_) => continue,
            Event::Start(Tag::List(_) | Tag::Item | Tag::BlockQuote(_)) => range.start,
            Event::Start(Tag::FootnoteDefinition(label)) => {
                let footnote = &source[range.clone()];
                // Only the first definition of a label is shown.
                if used_footnotes.remove(&label.to_lowercase()) {
                    range.start + footnote.find("]:").unwrap_or(0)
                } else {
                    let end = range.start + footnote.trim_end().len();
                    unused_footnotes.push(Edit::remove(range.start..end));
                    range.end
                }
            }
            _ => range.end,
        };
        if covered < range.start {
            gaps.push(covered..range.start);
        }
        covered = covered.max(end);
    }
    gaps.push(covered..source.len());
    let in_gaps = gaps
        .into_iter()
        .filter_map(|gap| definitions_in(source, gap));
    in_gaps.chain(unused_footnotes).collect()
}

/// The edit that removes a gap's definitions: from its first bracket up to the line on which the next block starts.
fn definitions_in(source: &str, gap: Range<usize>) -> Option<Edit> {
    let start = gap.start + source.get(gap.clone())?.find('[')?;
    let end = match source[start..gap.end].rfind('\n') {
        Some(last_break) if gap.end < source.len() => start + last_break,
        _ => gap.end,
    };
    Some(Edit::remove(start..end))
}

/// The edits that remove what the syntax of links, images, fences and tables has room for but does not show.
fn hidden_syntax(source: &str, events: &Events) -> Vec<Edit> {
    let mut edits = Vec::new();
    // For each link that is open, its kind and address if its end has to be rewritten.
    let mut open_links = Vec::new();
    let mut previous_end = 0;
    for (event, range) in events {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => {
                let image = format!("![]({})", without_spaces(dest_url));
                edits.push(Edit::replace(range.clone(), image));
            }
            Event::Start(Tag::Link {
                link_type,
                dest_url,
                title,
                ..
            }) => {
                // A reference becomes an inline link, since its definition goes.
                let is_plain = matches!(
                    link_type,
                    LinkType::Inline | LinkType::Autolink | LinkType::Email
                );
                let needs_rewriting = !is_plain || !title.is_empty();
                open_links.push(needs_rewriting.then_some((*link_type, dest_url)));
                previous_end = range.start + "[".len();
                continue;
            }
            Event::End(TagEnd::Link) => {
                if let Some((link_type, url)) = open_links.pop().flatten() {
                    let mut end = range.end;
                    if link_type == LinkType::Collapsed && source[end..].starts_with("[]") {
                        end += "[]".len();
                    }
                    let target = format!("]({})", without_spaces(url));
                    edits.push(Edit::replace(previous_end.min(end)..end, target));
                }
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let fence = compiled!(r"\A[`~]+[ \t]*[^\s]*(?<after_language>[^\n]*)");
                let found = fence.captures(&source[range.clone()]);
                if let Some(rest) = found.and_then(|found| found.name("after_language")) {
                    edits.push(Edit::remove(
                        range.start + rest.start()..range.start + rest.end(),
                    ));
                }
            }
            Event::End(TagEnd::TableRow) => {
                let extra_cells = source.get(previous_end..range.end).unwrap_or("").trim_end();
                if extra_cells.len() > 1 {
                    let cells = previous_end..previous_end + extra_cells.len();
                    edits.push(Edit::replace(cells, "|".into()));
                }
            }
            _ => {}
        }
        previous_end = range.end;
    }
    edits
}

fn without_spaces(url: &str) -> String {
    url.replace(char::is_whitespace, "%20")
}
