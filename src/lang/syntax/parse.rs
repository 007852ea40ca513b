//! Parses a source file into items, within limits on size, work and depth.
//!
//! Parsing a large file takes long enough to stall other work, so async code calls it through `spawn_blocking`.

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Point, Tree};

use super::grammar::{Grammar, Statement, is_comment, outermost};
use super::item::{Anchor, Item, MAX_DEPTH, Role};
use super::{by_indentation, comments};
use crate::lang::registry::language_of;
use crate::lang::words::extension;

/// A larger file is generated, or is data.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;

/// The parser reports its progress after every hundred steps, and sound code takes about one step a byte. Counting
/// steps, not time, makes the result the same on every machine.
const BYTES_PER_PROGRESS_REPORT: usize = 10;
const MIN_PROGRESS_REPORTS: usize = 100;

/// The key of a file that exists only in a test build.
pub(super) const WHOLE_FILE: &str = "the whole file";

/// A source file with its items.
#[derive(Debug, Default)]
pub struct ParsedFile {
    pub text: String,
    /// The same text with a space for each byte of a comment.
    pub(super) code: String,
    pub(super) items: Vec<Item>,
}

impl ParsedFile {
    /// Parses `text` as the language of `path`. Where no grammar can, the items are told by indentation.
    pub fn new(path: &str, text: String) -> Self {
        let Reading { items, comments } =
            parse_by_grammar(path, &text).unwrap_or_else(|| Reading {
                items: by_indentation::items(&text, 0..text.len()),
                comments: comments::comments(path, &text),
            });
        let code = blank_out(&text, &comments);
        Self { text, code, items }
    }

    /// Its text, with every line in its place.
    pub fn without_comments(&self) -> &str {
        &self.code
    }

    /// Its lines without their comments, and without those that then hold nothing.
    pub fn code_lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.code.lines().map(str::trim_end);
        lines.filter(|line| !line.is_empty())
    }
}

/// Whether a grammar, rather than indentation, is what reads the file `path`.
pub fn has_grammar(path: &str) -> bool {
    grammar_of(path).is_some()
}

pub(super) fn grammar_of(path: &str) -> Option<&'static dyn Grammar> {
    language_of(path)?.grammar(extension(path))
}

#[derive(Default)]
struct Reading {
    items: Vec<Item>,
    comments: Vec<Range<usize>>,
}

/// An error inside an item spoils little. One between items may have swallowed the rest of the file.
fn parse_by_grammar(path: &str, text: &str) -> Option<Reading> {
    let reader = Reader {
        grammar: grammar_of(path)?,
        source: text,
    };
    let tree = syntax_tree(reader.grammar, text, 0..text.len())?;
    if !has_error_between_items(tree.root_node()) {
        return Some(reader.read(&tree));
    }
    // Indentation shows other items well enough, but only the grammar can tell inline tests from code.
    if language_of(path)?.has_inline_tests() {
        parse_in_parts(&reader)
    } else {
        None
    }
}

/// Starts afresh at each top-level item with an attribute, so that syntax which the grammar lacks hides no test.
fn parse_in_parts(reader: &Reader) -> Option<Reading> {
    let text = reader.source;
    let rough_items = by_indentation::items(text, 0..text.len());
    let mut bounds: Vec<_> = rough_items.iter().map(|item| item.bytes.start).collect();
    bounds.retain(|&start| start > 0 && text[start..].starts_with("#["));
    bounds.push(text.len());
    let mut whole = Reading::default();
    let mut start = 0;
    for end in bounds {
        let part = reader.read(&syntax_tree(reader.grammar, text, start..end)?);
        whole.items.extend(part.items);
        whole.comments.extend(part.comments);
        start = end;
    }
    Some(whole)
}

/// The tree of the part `bytes` of `text`, unless that is past a limit.
pub(super) fn syntax_tree(grammar: &dyn Grammar, text: &str, bytes: Range<usize>) -> Option<Tree> {
    if text.len() > MAX_SOURCE_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&grammar.tree_sitter()).ok()?;
    // Only bytes are ever asked of a node, so rows and columns may be off.
    let part = tree_sitter::Range {
        start_byte: bytes.start,
        end_byte: bytes.end,
        start_point: Point::new(0, 0),
        end_point: Point::new(bytes.len(), 0),
    };
    parser.set_included_ranges(&[part]).ok()?;
    let mut reports_left = MIN_PROGRESS_REPORTS + bytes.len() / BYTES_PER_PROGRESS_REPORT;
    parser.parse_with_options(
        &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
        None,
        Some(
            ParseOptions::new()
                .progress_callback(&mut |_: &ParseState| count_down(&mut reports_left)),
        ),
    )
}

fn count_down(left: &mut usize) -> ControlFlow<()> {
    if *left == 0 {
        return ControlFlow::Break(());
    }
    *left -= 1;
    ControlFlow::Continue(())
}

fn has_error_between_items(root: Node) -> bool {
    root.is_error()
        || root
            .children(&mut root.walk())
            .any(|child| child.is_error())
}

/// `text` with spaces in place of `ranges`. Its line breaks and the places of all else stay.
fn blank_out(text: &str, ranges: &[Range<usize>]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for range in ranges {
        for byte in bytes.get_mut(range.clone()).unwrap_or_default() {
            if *byte != b'\n' {
                *byte = b' ';
            }
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

/// The walk from a syntax tree to items.
struct Reader<'a> {
    grammar: &'a dyn Grammar,
    source: &'a str,
}

impl Reader<'_> {
    fn read(&self, tree: &Tree) -> Reading {
        let comments = outermost(tree.root_node(), is_comment);
        Reading {
            items: self.file(tree.root_node()),
            comments: comments.iter().map(Node::byte_range).collect(),
        }
    }

    fn file(&self, root: Node) -> Vec<Item> {
        let items = self.block(root, 0);
        let file = Statement {
            node: root,
            prefixes: &[],
            source: self.source,
            is_top_level: true,
        };
        let test_mark = self.grammar.anchor(&file).test_mark;
        if test_mark.is_none() {
            return items;
        }
        vec![Item {
            bytes: 0..root.end_byte(),
            role: Role::Other,
            anchor: Anchor {
                key: WHOLE_FILE.to_owned(),
                test_mark,
                closing_brace: None,
            },
            members: items,
        }]
    }

    fn block(&self, block: Node, depth: usize) -> Vec<Item> {
        let mut items: Vec<Item> = Vec::new();
        let mut prefixes = Vec::new();
        for node in block.named_children(&mut block.walk()) {
            if self.grammar.is_prefix(node) {
                prefixes.push(node);
            } else if let ("empty_statement", Some(last)) = (node.kind(), items.last_mut()) {
                // The semicolon after a macro's call goes wherever the call goes.
                last.bytes.end = node.end_byte();
            } else if !is_comment(node) && !node.byte_range().is_empty() {
                let statement = Statement {
                    node,
                    prefixes: &prefixes,
                    source: self.source,
                    is_top_level: depth == 0,
                };
                items.push(self.item(&statement, depth));
                prefixes.clear();
            }
        }
        items
    }

    fn item(&self, statement: &Statement, depth: usize) -> Item {
        let first = statement.prefixes.first().unwrap_or(&statement.node);
        Item {
            bytes: first.start_byte()..statement.node.end_byte(),
            role: self.grammar.role(statement),
            anchor: self.grammar.anchor(statement),
            members: self.members(statement, depth + 1),
        }
    }

    fn members(&self, statement: &Statement, depth: usize) -> Vec<Item> {
        if depth >= MAX_DEPTH {
            return Vec::new();
        }
        if let Some(bytes) = self.grammar.unparsed_block(statement) {
            return by_indentation::items(self.source, bytes);
        }
        let kinds = self.grammar.block_kinds();
        let blocks = outermost(statement.node, |node| kinds.contains(&node.kind()));
        blocks
            .into_iter()
            .flat_map(|block| self.block(block, depth))
            .collect()
    }
}
