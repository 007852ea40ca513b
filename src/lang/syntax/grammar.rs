//! The part of parsing that differs between languages: saying what one statement is.

use std::ops::Range;

use tree_sitter::Node;

use super::item::{Anchor, ImportEntry, ImportList, Name, Role};
use super::rewriting::Rewriting;

/// A tree-sitter grammar, and the meaning of its nodes.
pub trait Grammar: Sync {
    fn tree_sitter(&self) -> tree_sitter::Language;

    fn rewriting(&self) -> &'static dyn Rewriting;

    /// The kinds of the nodes whose children are statements.
    fn block_kinds(&self) -> &'static [&'static str];

    fn role(&self, statement: &Statement) -> Role;

    /// Whether a node belongs to the statement after it, as a Rust attribute does.
    fn is_prefix(&self, _node: Node) -> bool {
        false
    }

    /// The anchor of a statement, or of the whole file if it is given the root.
    fn anchor(&self, _statement: &Statement) -> Anchor {
        Anchor::default()
    }

    /// The part of a statement that holds tests which the grammar leaves as tokens, as in a macro's input.
    fn unparsed_block(&self, _statement: &Statement) -> Option<Range<usize>> {
        None
    }
}

/// A statement's node, with what is needed to read it.
pub struct Statement<'a> {
    pub node: Node<'a>,
    pub prefixes: &'a [Node<'a>],
    /// The text of the whole file.
    pub source: &'a str,
    /// A variable counts as a declaration only at the top of a file.
    pub is_top_level: bool,
}

impl<'a> Statement<'a> {
    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of one of a node's fields. It is empty if the node lacks that field.
    pub fn field_text(&self, node: Node, field: &str) -> &'a str {
        node.child_by_field_name(field)
            .map_or("", |child| self.text(child))
    }

    pub fn name(&self, identifier: Node) -> Name {
        Name {
            text: self.text(identifier).to_owned(),
            start: identifier.start_byte(),
        }
    }

    /// The name in a node's `name` field.
    pub fn name_of(&self, node: Node) -> Option<Name> {
        Some(self.name(node.child_by_field_name("name")?))
    }

    /// The list that `nodes` make up. `bound_names` gives the names by which code may use one of them.
    pub fn import_list(
        &self,
        nodes: &[Node<'a>],
        separator: &'static str,
        bound_names: impl Fn(Node<'a>) -> Vec<&'a str>,
    ) -> Option<ImportList> {
        let entries = nodes.iter().map(|&node| ImportEntry {
            text: self.text(node).to_owned(),
            names: bound_names(node).into_iter().map(String::from).collect(),
        });
        Some(ImportList {
            bytes: span(nodes)?,
            separator,
            entries: entries.collect(),
        })
    }
}

/// The bytes from the start of the first node to the end of the last.
pub fn span(nodes: &[Node]) -> Option<Range<usize>> {
    Some(nodes.first()?.start_byte()..nodes.last()?.end_byte())
}

/// The number of the line on which `node` starts, from 1.
pub fn first_line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

pub fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

/// A node's children, without punctuation, keywords and comments.
pub fn children(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    let named = node.named_children(&mut cursor);
    named.filter(|child| !is_comment(*child)).collect()
}

/// All the children in a field that may be repeated.
pub fn fields<'a>(node: Node<'a>, field: &str) -> Vec<Node<'a>> {
    let mut cursor = node.walk();
    let in_field = node.children_by_field_name(field, &mut cursor);
    in_field.filter(|child| child.is_named()).collect()
}

/// The outermost nodes, from `root` down, for which `is_wanted` holds. The walk does not recurse, so any depth is safe.
pub fn outermost<'a>(root: Node<'a>, is_wanted: impl Fn(Node) -> bool) -> Vec<Node<'a>> {
    let mut found = Vec::new();
    let mut cursor = root.walk();
    loop {
        if is_wanted(cursor.node()) {
            found.push(cursor.node());
        } else if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
}
