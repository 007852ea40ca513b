//! Removes what a reader of the rendered Markdown does not see, so that it cannot steer an agent.

use std::collections::BTreeSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::page::{Line, events, join};
use crate::text::{compiled, without_invisible};

/// Bytes of the source, and what takes their place.
type Edit = (Range<usize>, String);

/// Markdown without comments, unused definitions, tooltips, attributes and invisible characters.
pub fn visible_text(markdown: &str) -> String {
    join(&visible_lines(markdown))
}

pub fn visible_lines(markdown: &str) -> Vec<Line> {
    let source = markdown
        .strip_prefix('\u{feff}')
        .unwrap_or(markdown)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    // Invisible characters go last: one in front of a fence decides whether a comment is inside code.
    let events: Vec<_> = events(&source).collect();
    let mut edits = [
        html(&source, &events),
        definitions(&source, &events),
        trimmings(&source, &events),
    ]
    .concat();
    edits.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
    edits.push((source.len()..source.len(), String::new()));

    let mut lines = Vec::new();
    let mut line = Line {
        number: 1,
        text: String::new(),
    };
    let (mut number, mut done) = (1, 0);
    for (range, replacement) in edits {
        if range.start >= done {
            let mut kept = source[done..range.start].split('\n');
            line.text.extend(kept.next());
            for text in kept {
                number += 1;
                lines.push(std::mem::replace(
                    &mut line,
                    Line {
                        number,
                        text: text.to_owned(),
                    },
                ));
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
        .into_iter()
        .map(|line| Line {
            text: without_invisible(&line.text),
            ..line
        })
        .collect()
}

/// Comments, declarations and the attributes of tags.
fn html(source: &str, events: &[(Event, Range<usize>)]) -> Vec<Edit> {
    let markup = compiled!(
        r#"(?sx) <!--(?: -?> | .*?--!?> ) | (?<open><!--.*) | <\?.*?(?:\?>|\z) | <!\[CDATA\[.*?(?:\]\]>|\z) | <![^>]*>?
            | (?<tag></?[A-Za-z][A-Za-z0-9-]*) (?<attributes>[\s/](?:"[^"]*"|'[^']*'|[^>])*) >?"#
    );
    let address = compiled!(r#"(?i)\s(?:src|href)=(?:"[^"\s]*"|'[^'\s]*')"#);
    let mut edits = Vec::new();
    // A comment left open swallows the blocks that follow. Only raw HTML can close it.
    let mut open = None;
    for (_, range) in events
        .iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)))
    {
        let mut from = range.start;
        if let Some(start) = open {
            let Some(close) = source[range.clone()].find("-->") else {
                continue;
            };
            from += close + "-->".len();
            edits.push((start..from, String::new()));
            open = None;
        }
        for found in markup.captures_iter(&source[from..range.end]) {
            let whole = found.get_match();
            if found.name("open").is_some() {
                open = Some(from + whole.start());
                continue;
            }
            let kept = found.name("tag").map(|tag| {
                let addresses: String = address
                    .find_iter(&found["attributes"])
                    .map(|one| one.as_str().replace('\n', " "))
                    .collect();
                format!("{}{addresses}>", tag.as_str())
            });
            edits.push((
                from + whole.start()..from + whole.end(),
                kept.unwrap_or_default(),
            ));
        }
    }
    edits.extend(open.map(|start| (start..source.len(), String::new())));
    edits
}

/// Link reference definitions, and footnotes that nothing refers to.
///
/// The parser reports no event for a definition, and forgets a repeated one. So they are found as the
/// text between events, where otherwise only the markers of lists and quotes stand.
fn definitions(source: &str, events: &[(Event, Range<usize>)]) -> Vec<Edit> {
    let mut footnotes = BTreeSet::new();
    for (event, _) in events {
        if let Event::FootnoteReference(label) = event {
            footnotes.insert(label.to_lowercase());
        }
    }
    let mut edits = Vec::new();
    let mut between = |gap: Range<usize>| {
        let Some(start) = source
            .get(gap.clone())
            .and_then(|text| text.find('['))
            .map(|at| gap.start + at)
        else {
            return;
        };
        let last_break = source[start..gap.end]
            .rfind('\n')
            .filter(|_| gap.end < source.len());
        edits.push((
            start..last_break.map_or(gap.end, |at| start + at),
            String::new(),
        ));
    };
    let mut unused = Vec::new();
    let mut covered = 0;
    for (event, range) in events {
        let end = match event {
            Event::End(_) => continue,
            Event::Start(Tag::List(_) | Tag::Item | Tag::BlockQuote(_)) => range.start,
            Event::Start(Tag::FootnoteDefinition(label))
                if footnotes.remove(&label.to_lowercase()) =>
            {
                range.start + source[range.clone()].find("]:").unwrap_or(0)
            }
            Event::Start(Tag::FootnoteDefinition(_)) => {
                unused.push((
                    range.start..range.start + source[range.clone()].trim_end().len(),
                    String::new(),
                ));
                range.end
            }
            _ => range.end,
        };
        between(covered..range.start);
        covered = covered.max(end);
    }
    between(covered..source.len());
    [edits, unused].concat()
}

/// What the syntax of links, images, fences and tables has room for but does not show.
fn trimmings(source: &str, events: &[(Event, Range<usize>)]) -> Vec<Edit> {
    let address = |url: &str| url.replace(char::is_whitespace, "%20");
    let mut edits = Vec::new();
    let mut links = Vec::new();
    let mut previous_end = 0;
    for (event, range) in events {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => {
                edits.push((range.clone(), format!("![]({})", address(dest_url))))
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
                links.push((!is_plain || !title.is_empty()).then_some((*link_type, dest_url)));
                previous_end = range.start + 1;
                continue;
            }
            Event::End(TagEnd::Link) => {
                if let Some((link_type, url)) = links.pop().flatten() {
                    let has_brackets =
                        link_type == LinkType::Collapsed && source[range.end..].starts_with("[]");
                    let end = range.end + if has_brackets { 2 } else { 0 };
                    edits.push((previous_end.min(end)..end, format!("]({})", address(url))));
                }
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let after_language =
                    compiled!(r"\A[`~]+[ \t]*[^\s]*([^\n]*)").captures(&source[range.clone()]);
                let rest = after_language.and_then(|found| found.get(1));
                edits.extend(rest.map(|rest| {
                    (
                        range.start + rest.start()..range.start + rest.end(),
                        String::new(),
                    )
                }));
            }
            Event::End(TagEnd::TableRow) => {
                let extra_cells = source.get(previous_end..range.end).unwrap_or("").trim_end();
                if extra_cells.len() > 1 {
                    edits.push((previous_end..previous_end + extra_cells.len(), "|".into()));
                }
            }
            _ => {}
        }
        previous_end = range.end;
    }
    edits
}
