//! The faults that can be put in one expression. The grammars name these nodes nearly alike.

use tree_sitter::Node;

use crate::lang::syntax::grammar::outermost;
use crate::lang::syntax::rewriting::{Rewriting, has_parent};

/// A longer expression is not copied, and would not be readable in a report.
pub const MAX_COPIED_BYTES: usize = 200;

#[rustfmt::skip]
const BINARY_KINDS: [&str; 4] = ["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
/// The places where a literal is a plain value, and not a pattern, a type or a key.
#[rustfmt::skip]
const VALUE_PARENTS: [&str; 22] = [
    "binary_expression", "binary_operator", "comparison_operator", "argument_list", "arguments", "keyword_argument",
    "assignment", "augmented_assignment", "assignment_expression", "augmented_assignment_expression",
    "compound_assignment_expr", "let_declaration", "variable_declarator", "return_statement", "return_expression",
    "expression_list", "field_initializer", "subscript", "subscript_expression", "slice", "range_expression",
    "conditional_expression",
];
/// The nodes that bind a name for the code after a condition.
#[rustfmt::skip]
const BINDING_KINDS: [&str; 5] = [
    "let_condition", "let_chain", "named_expression", "instanceof_expression", "assignment_expression",
];

/// A kind of fault. Those that tests miss most often come first, and the first two that fit a line are its main mutants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operator {
    Boundary,
    Connector,
    Number,
    AlwaysTrue,
    AlwaysFalse,
    Truth,
    Arithmetic,
    Equality,
    Word,
    Skip,
    Probe,
    // Only extra mutants have the rest.
    Part,
    Dropped,
    Pattern,
    Emptied,
}

impl Operator {
    pub fn gives_truth(self) -> bool {
        use Operator::*;
        matches!(
            self,
            Boundary | Connector | AlwaysTrue | AlwaysFalse | Truth | Equality | Part
        )
    }
}

/// Each fault that fits the expression `node`, with the code that takes its place.
pub fn replacements(
    node: Node,
    source: &str,
    rewriting: &dyn Rewriting,
) -> Vec<(Operator, String)> {
    let mut found = Vec::new();
    found.extend(other_operator(node, source));
    if is_plain_value(node) && !is_bound(node, source) {
        found.extend(other_literal(node, source, rewriting));
    }
    if let Some(owner) = owner_of_condition(node)
        && !matches!(node.kind(), "true" | "false" | "boolean_literal")
        && !binds_a_name(node)
    {
        let [yes, no] = rewriting.truths();
        // A loop that never ends is noticed, and costs a whole time limit.
        if !["for", "while", "do"]
            .iter()
            .any(|word| owner.kind().starts_with(word))
        {
            found.push((Operator::AlwaysTrue, yes.to_owned()));
        }
        found.push((Operator::AlwaysFalse, no.to_owned()));
    }
    found
}

fn other_operator(node: Node, source: &str) -> Option<(Operator, String)> {
    let text = source.get(node.byte_range())?;
    let can_be_copied = text.len() <= MAX_COPIED_BYTES && !text.contains('\n');
    if !BINARY_KINDS.contains(&node.kind()) || node.child_count() != 3 || !can_be_copied {
        return None;
    }
    with_other_sign(node, node.child(1)?, source)
}

/// The expression `node` with another sign in place of `sign`, which is one of its children.
pub fn with_other_sign(node: Node, sign: Node, source: &str) -> Option<(Operator, String)> {
    let joins_text = [sign.prev_sibling()?, sign.next_sibling()?]
        .iter()
        .any(|side| side.kind().contains("string"));
    let (operator, other) = match sign.kind() {
        "<" => (Operator::Boundary, "<="),
        "<=" => (Operator::Boundary, "<"),
        ">" => (Operator::Boundary, ">="),
        ">=" => (Operator::Boundary, ">"),
        "&&" => (Operator::Connector, "||"),
        "||" => (Operator::Connector, "&&"),
        "and" => (Operator::Connector, "or"),
        "or" => (Operator::Connector, "and"),
        "==" => (Operator::Equality, "!="),
        "!=" => (Operator::Equality, "=="),
        "===" => (Operator::Equality, "!=="),
        "!==" => (Operator::Equality, "==="),
        "+" if !joins_text => (Operator::Arithmetic, "-"),
        "-" => (Operator::Arithmetic, "+"),
        "*" if !joins_text => (Operator::Arithmetic, "/"),
        "/" | "//" => (Operator::Arithmetic, "*"),
        "%" if !joins_text => (Operator::Arithmetic, "/"),
        "<<" => (Operator::Arithmetic, ">>"),
        ">>" => (Operator::Arithmetic, "<<"),
        "&" => (Operator::Arithmetic, "|"),
        "|" | "^" => (Operator::Arithmetic, "&"),
        _ => return None,
    };
    if binds_a_name(node) {
        return None;
    }
    let before = &source[node.start_byte()..sign.start_byte()];
    let after = &source[sign.end_byte()..node.end_byte()];
    Some((operator, format!("{before}{other}{after}")))
}

/// To move a number that is a bound by one is much what its comparison's own mutant does.
fn is_bound(node: Node, source: &str) -> bool {
    let is_number = source[node.byte_range()].starts_with(|letter: char| letter.is_ascii_digit());
    let around = node.parent().filter(|_| is_number);
    let fault = around.and_then(|parent| other_operator(parent, source));
    matches!(fault, Some((Operator::Boundary, _)))
}

pub fn other_literal(
    node: Node,
    source: &str,
    rewriting: &dyn Rewriting,
) -> Option<(Operator, String)> {
    if node.named_child_count() > 3 {
        return None;
    }
    let text = source.get(node.byte_range())?;
    let [yes, no] = rewriting.truths();
    if text == yes || text == no {
        let other = if text == yes { no } else { yes };
        return Some((Operator::Truth, other.to_owned()));
    }
    if text.starts_with(|letter: char| letter.is_ascii_digit()) {
        let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
        let is_number = node.named_child_count() == 0;
        let next = whole.parse::<u32>().ok()?.checked_add(1)?;
        return is_number.then(|| (Operator::Number, format!("{next}{fraction}")));
    }
    // A text with a space in it is taken for a message.
    let is_word = node.kind().contains("string")
        && text.starts_with(['"', '\''])
        && text.len() <= MAX_COPIED_BYTES
        && !text.contains(char::is_whitespace);
    is_word.then(|| (Operator::Word, "\"mutant\"".to_owned()))
}

pub fn is_plain_value(node: Node) -> bool {
    let is_value_of_pair = node.parent().is_some_and(|parent| {
        parent.kind() == "pair" && parent.child_by_field_name("value") == Some(node)
    });
    is_value_of_pair || has_parent(node, &VALUE_PARENTS)
}

/// The `if`, loop or the like whose condition `node` is, within any brackets that the language demands.
pub fn owner_of_condition(node: Node) -> Option<Node> {
    if node.kind() == "parenthesized_expression" || node.kind().ends_with("_statement") {
        return None;
    }
    let mut condition = node;
    let mut owner = node.parent()?;
    if owner.kind() == "parenthesized_expression" {
        condition = owner;
        owner = owner.parent()?;
    }
    // Python's `a if condition else b` has no fields.
    let expected = match owner.kind() {
        "conditional_expression" => owner.named_child(1),
        "if_clause" => owner.named_child(0),
        _ => owner.child_by_field_name("condition"),
    };
    (expected == Some(condition)).then_some(owner)
}

pub fn binds_a_name(node: Node) -> bool {
    !outermost(node, |inner| BINDING_KINDS.contains(&inner.kind())).is_empty()
}
