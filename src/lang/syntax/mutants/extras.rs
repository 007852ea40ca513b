//! The faults that only extra mutants put in. They find more weak tests, but many of them crash the code, which even a
//! test with no assertion notices. So no waiver rests on them.

use tree_sitter::Node;

use super::operators::{
    MAX_COPIED_BYTES, Operator, binds_a_name, is_plain_value, other_literal, owner_of_condition,
    with_other_sign,
};
use crate::lang::syntax::grammar::children;
use crate::lang::syntax::rewriting::{Rewriting, has_parent};
use crate::lang::words::code_regex;

const COMPARISONS: [&str; 12] = [
    "<", "<=", ">", ">=", "==", "!=", "===", "!==", "in", "not in", "is", "is not",
];
/// The methods of Python and JavaScript that give back much what they were called on.
#[rustfmt::skip]
const TIDYING_METHODS: [&str; 17] = [
    "casefold", "copy", "filter", "lower", "lstrip", "reverse", "rstrip", "slice", "sort", "strip", "substring",
    "toLowerCase", "toUpperCase", "trim", "trimEnd", "trimStart", "upper",
];
/// The further places where a literal is a plain value.
#[rustfmt::skip]
const LITERAL_PARENTS: [&str; 7] = [
    "array", "list", "set", "switch_case", "ternary_expression", "tuple", "tuple_expression",
];

/// Each extra fault that fits the expression `node`, with the code that takes its place.
pub fn replacements(
    node: Node,
    source: &str,
    rewriting: &dyn Rewriting,
) -> Vec<(Operator, String)> {
    let mut found = Vec::new();
    let truths = fixed_truths(node, rewriting);
    found.extend(truths.iter().map(|&truth| (Operator::Part, truth.into())));
    let text = &source[node.byte_range()];
    found.extend(empty_value(node, source).map(|empty| (Operator::Emptied, empty.into())));
    if text.len() > MAX_COPIED_BYTES || text.contains('\n') {
        return found;
    }
    if node.kind() == "comparison_operator" && node.child_count() > 3 {
        let mut cursor = node.walk();
        let signs = node.children(&mut cursor);
        found.extend(signs.filter_map(|sign| with_other_sign(node, sign, source)));
    }
    if is_plain_value(node) || has_parent(node, &LITERAL_PARENTS) {
        found.extend(other_literal(node, source, rewriting));
    }
    found.extend(without_sign(node, source));
    found.extend(without_method(node, source));
    if node.kind() == "regex" {
        let patterns = other_patterns(text).into_iter();
        found.extend(patterns.map(|other| (Operator::Pattern, other)));
    }
    found
}

/// The sign between the two sides of `node`, if it has two.
fn sign_of(node: Node<'_>) -> Option<&str> {
    let is_binary = node.kind().ends_with("_operator") || node.kind() == "binary_expression";
    Some(node.child(1).filter(|_| is_binary)?.kind())
}

/// Whether `node` joins two conditions, and if so whether it needs both.
fn needs_both(node: Node) -> Option<bool> {
    match sign_of(node)? {
        "&&" | "and" => Some(true),
        "||" | "or" => Some(false),
        _ => None,
    }
}

/// The same for the expression that `node` is a side of, within any brackets.
fn parent_needs_both(node: Node) -> Option<bool> {
    let mut ancestors = std::iter::successors(node.parent(), Node::parent);
    needs_both(ancestors.find(|ancestor| ancestor.kind() != "parenthesized_expression")?)
}

/// The truths that take one part out of a condition, or that fix a comparison whose result is a value.
fn fixed_truths(node: Node, rewriting: &dyn Rewriting) -> Vec<&'static str> {
    let [yes, no] = rewriting.truths();
    let is_comparison = sign_of(node).is_some_and(|sign| COMPARISONS.contains(&sign));
    // A default, as in `options || {}`, often works as well if it is false.
    let is_literal = code_regex!(
        r"^(array|dictionary|false|integer|list|none|null|number|object|string|true|tuple|undefined)$"
    );
    let truths = match parent_needs_both(node) {
        _ if node.kind() == "parenthesized_expression" || is_literal.is_match(node.kind()) => {
            vec![]
        }
        Some(both) if needs_both(node) == Some(both) => vec![],
        Some(true) => vec![yes],
        Some(false) => vec![no],
        None if owner_of_condition(node).is_some() => vec![],
        None if is_comparison || needs_both(node).is_some() => vec![yes, no],
        None => vec![],
    };
    if truths.is_empty() || binds_a_name(node) {
        return Vec::new();
    }
    truths
}

/// An empty list or object, or in Python `None` for what is passed on or assigned.
fn empty_value(node: Node, source: &str) -> Option<&'static str> {
    let parent = node.parent()?;
    let has_items = is_plain_value(node) && !children(node).is_empty();
    match node.kind() {
        "array" | "list" if has_items => return Some("[]"),
        "object" | "dictionary" if has_items => return Some("{}"),
        "attribute" | "call" | "identifier" | "subscript" => {}
        _ => return None,
    }
    let is_passed_on = match parent.kind() {
        "argument_list" => {
            let call = parent.parent()?;
            let callee = &source[call.start_byte()..parent.start_byte()];
            // The first argument of `cast` is only read by type checkers.
            call.kind() == "call" && !callee.ends_with("cast")
        }
        "keyword_argument" => parent.child_by_field_name("value") == Some(node),
        "assignment" => parent.child_by_field_name("right") == Some(node),
        _ => false,
    };
    is_passed_on.then_some("None")
}

/// A value without its negation or its minus. A condition's own mutants say more than that would.
fn without_sign(node: Node, source: &str) -> Option<(Operator, String)> {
    if !matches!(
        node.kind(),
        "not_operator" | "unary_expression" | "unary_operator"
    ) || !is_plain_value(node)
        || parent_needs_both(node).is_some()
        || owner_of_condition(node).is_some()
    {
        return None;
    }
    let operand = &source[node.child(1)?.byte_range()];
    matches!(node.child(0)?.kind(), "!" | "not" | "-").then(|| (Operator::Dropped, operand.into()))
}

fn without_method(node: Node, source: &str) -> Option<(Operator, String)> {
    let callee = node.child_by_field_name("function")?;
    let receiver = &source[callee.child_by_field_name("object")?.byte_range()];
    let callee = &source[callee.byte_range()];
    let (_, method) = callee.rsplit_once('.')?;
    // Brackets around a part of an optional chain would end it there.
    (TIDYING_METHODS.contains(&method) && !callee.contains("?."))
        .then(|| (Operator::Dropped, receiver.into()))
}

/// A regular expression of JavaScript, each time without one of its anchors or quantifiers.
fn other_patterns(literal: &str) -> Vec<String> {
    let parts = code_regex!(r"^/(\^).[^/]|[^\\/](\$)/[a-z]*$|(?:\\[a-zA-Z.]|\])([+*?])");
    let mut others = Vec::new();
    let mut start = 0;
    while let Some(found) = parts.captures_at(literal, start)
        && let Some(part) = found.iter().skip(1).flatten().next()
    {
        others.push([&literal[..part.start()], &literal[part.end()..]].concat());
        // The last letter of a part may be what stands before the next.
        start = part.start();
    }
    others
}
