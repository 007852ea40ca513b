//! A rough reading of code that no grammar reads, going by indentation and by keywords that many languages share.

use std::ops::Range;

use super::item::{Anchor, Import, Item, MAX_DEPTH, Name, Role, WILDCARD};
use crate::lang::words::{code_regex, words};

struct Line<'a> {
    text: &'a str,
    start: usize,
}

impl Line<'_> {
    fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }
}

/// The items in the part `bytes` of `source`.
pub fn items(source: &str, bytes: Range<usize>) -> Vec<Item> {
    let mut lines = lines(source, bytes);
    lines.retain(|line| !line.text.trim().is_empty() && !is_comment(line.text));
    block(&lines, 0)
}

/// Whether a line starts as a comment does in most languages, and so says nothing of the code's structure.
pub fn is_comment(line: &str) -> bool {
    let text = line.trim_start();
    let mut marks = ["#", "//", "/*", "* "].into_iter();
    marks.any(|mark| text.starts_with(mark)) && !text.starts_with("#[") && !text.starts_with("#![")
}

/// Whether `text`, which may be only the start of a file, calls `test`, `it` or `describe`.
pub fn has_titled_test(text: &str) -> bool {
    text.lines().any(opens_titled_test)
}

/// The role of the statement that `line` opens. `start` is the line's place in its file.
pub fn role_of(line: &str, start: usize) -> Role {
    if let Some(name) = declared_name(line) {
        let name = Name {
            text: name.as_str().to_owned(),
            start: start + name.start(),
        };
        let is_hook = name.text.to_lowercase().starts_with("setup");
        return Role::Declaration {
            names: vec![name],
            is_hook,
        };
    }
    if opens_titled_test(line) {
        let title = line.split(['\'', '"', '`']).nth(1);
        return Role::TitledTest(title.unwrap_or_default().to_owned());
    }
    if code_regex!(r"^\s*(import|from|use)\s").is_match(line) {
        return Role::Import(import(line));
    }
    Role::Other
}

fn opens_titled_test(line: &str) -> bool {
    code_regex!(r"^\s*(test|it|describe|suite)(\.\w+)*\(").is_match(line)
}

/// The name that a line declares. Local variables do not count.
fn declared_name(line: &str) -> Option<regex::Match<'_>> {
    let declaration = code_regex!(concat!(
        r"^\s*(?:(?:pub|export|default|async|unsafe|const|public|static|final)\s+)*",
        r"(?:fn|func|def|function|class|struct|enum|trait|interface|type|mod|void)\s+(\w+)",
        r"|^(?:\s*(?:pub|export)\s+)?(?:const|static|let|var)\s+(\w+)",
        r"|^(\w+)\s*(?::[^=]*)?=[^=]",
    ));
    declaration.captures(line)?.iter().skip(1).flatten().next()
}

/// An import is taken to bind any word after its keyword, and everything if it goes on past its line.
fn import(line: &str) -> Import {
    let mut names: Vec<_> = words(line).skip(1).map(String::from).collect();
    if line.contains('*') || line.trim_end().ends_with(['(', '{']) {
        names.push(WILDCARD.to_owned());
    }
    Import { names, list: None }
}

fn lines(source: &str, bytes: Range<usize>) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut start = bytes.start;
    for text in source.get(bytes).unwrap_or_default().split('\n') {
        lines.push(Line { text, start });
        start += text.len() + 1;
    }
    lines
}

/// Splits `lines` into items. Each starts at the first line's indentation, unless it closes the one before.
fn block(lines: &[Line], depth: usize) -> Vec<Item> {
    let level = lines.first().map_or(0, Line::indent);
    let mut items = Vec::new();
    let mut start = 0;
    // The item's first line that is no attribute or decorator.
    let mut header = None;
    for (index, line) in lines.iter().enumerate() {
        let code = line.text.trim();
        if line.indent() > level || code.starts_with([')', ']', '}']) || code == "end" {
            continue;
        }
        if let Some(header) = header.take() {
            items.push(item(&lines[start..index], header - start, depth));
            start = index;
        }
        if !code.starts_with('@') && !code.starts_with("#[") {
            header = Some(index);
        }
    }
    if let Some(header) = header {
        items.push(item(&lines[start..], header - start, depth));
    }
    items
}

fn item(lines: &[Line], header_index: usize, depth: usize) -> Item {
    let header = &lines[header_index];
    let after_header = &lines[header_index + 1..];
    let last_inside = after_header
        .iter()
        .rposition(|line| line.indent() > header.indent());
    let members = match last_inside {
        Some(last) if depth + 1 < MAX_DEPTH => block(&after_header[..=last], depth + 1),
        _ => Vec::new(),
    };
    let last = &lines[lines.len() - 1];
    Item {
        bytes: lines[0].start + lines[0].indent()..last.start + last.text.len(),
        role: role_of(header.text, header.start),
        anchor: Anchor::default(),
        members,
    }
}
