//! The part of rewriting code that differs between languages: how to say "do nothing", "skip this" or "choose".

use std::ops::Range;

use tree_sitter::Node;

use super::edit::Edit;

/// What a function returns when its body does nothing.
///
/// A test may rightly expect nothing, zero or `false`. So it says nothing only if it passes with both.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Filler {
    /// Nothing, zero, `false` or empty.
    Zero,
    /// Something that is none of those.
    Other,
}

/// Text that goes around some code, which stays in its place.
#[derive(Debug, Clone)]
pub struct Wrap {
    pub bytes: Range<usize>,
    pub before: String,
    pub after: String,
}

impl Wrap {
    pub fn around(node: Node, before: String, after: &str) -> Self {
        Self {
            bytes: node.byte_range(),
            before,
            after: after.to_owned(),
        }
    }

    /// Text that goes first in a block with braces.
    pub fn first_in(block: Node, before: String) -> Self {
        Self {
            bytes: block.start_byte() + 1..block.end_byte(),
            before,
            after: String::new(),
        }
    }
}

/// A function with a body, in the text of its file.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub node: Node<'a>,
    pub body: Node<'a>,
    pub source: &'a str,
}

impl<'a> Function<'a> {
    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of one of its fields, if it has that field.
    pub fn field(&self, name: &str) -> Option<&'a str> {
        Some(self.text(self.node.child_by_field_name(name)?))
    }
}

/// The way in which one language's code is rewritten. A `switch` is an expression that is true while a mutant is on.
///
/// What a method gives need not compile everywhere. A mutant that does not is dropped, and a hollow tree that does not
/// fails its tests, which counts for the proof.
pub trait Rewriting: Sync {
    fn function_kinds(&self) -> &'static [&'static str];

    /// A body that does nothing, or `None` if this function cannot have one.
    fn empty_body(&self, function: &Function, filler: Filler) -> Option<String>;

    /// The same `body`, with `text` in it as a comment.
    fn with_comment(&self, _function: &Function, body: &str, text: &str) -> String {
        let comment = text.replace("*/", "* /").replace("/*", "/ *");
        match body.strip_prefix('{') {
            Some(rest) => format!("{{/* {comment} */{rest}"),
            None => format!("/* {comment} */ {body}"),
        }
    }

    /// A statement that fails a test, and after which no compiler takes the code for dead.
    fn failure(&self) -> &'static str;

    /// Whether a file has to be rid of imports that it does not use.
    fn rejects_unused_imports(&self) -> bool {
        false
    }

    /// Whether a statement only lists what its file offers to others.
    fn is_export_list(&self, _statement: &str) -> bool {
        false
    }

    /// The expression that tells whether the mutant `number` of the file `file` is on, and notes that it was reached.
    fn switch(&self, file: usize, number: usize) -> String;

    /// The edits that define the switch. It makes the folder `FOLDER/N`, and is true if `FOLDER/on-N` exists.
    /// `functions` are the outermost ones that use it.
    fn define_switch(
        &self,
        root: Node,
        functions: &[Function],
        file: usize,
        folder: &str,
    ) -> Vec<Edit>;

    /// Makes a function return at once.
    fn return_early(&self, function: &Function, switch: &str) -> Option<Wrap>;

    /// Puts the value `other` in place of the expression `node`.
    fn choose(&self, node: Node, switch: &str, other: &str) -> Option<Wrap>;

    /// The same, for a language that has to copy some of the `source` around the expression.
    fn choose_in(&self, node: Node, _source: &str, switch: &str, other: &str) -> Option<Wrap> {
        self.choose(node, switch, other)
    }

    /// The same for an expression whose value is true or false.
    fn choose_truth(&self, node: Node, switch: &str, other: &str) -> Option<Wrap> {
        self.choose(node, switch, other)
    }

    /// Leaves a statement out, if it is of a kind that can be.
    fn skip(&self, statement: Node, source: &str, switch: &str) -> Option<Wrap>;

    /// Only asks the switch before a statement, to learn whether a test gets there.
    fn probe(&self, statement: Node, switch: &str) -> Option<Wrap>;

    /// The words for true and false.
    fn truths(&self) -> [&'static str; 2] {
        ["true", "false"]
    }
}

pub fn has_parent(node: Node, kinds: &[&str]) -> bool {
    node.parent()
        .is_some_and(|parent| kinds.contains(&parent.kind()))
}

/// The kind of the expression that makes up a statement.
pub fn expression_kind(statement: Node<'_>) -> Option<&str> {
    let is_expression = statement.kind() == "expression_statement";
    Some(statement.named_child(0).filter(|_| is_expression)?.kind())
}

pub fn insertion(place: usize, text: String) -> Edit {
    (place..place, text)
}

/// `text` as a string literal, in the notation that all these languages share with JSON.
pub fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
