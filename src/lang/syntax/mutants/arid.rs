//! Code that no test should have to pin: logging, messages, timing and assertions. It is told by its names, loosely.

use tree_sitter::Node;

use crate::lang::syntax::grammar::children;
use crate::lang::words::code_regex;

/// The nodes that hold no logic of the product's, or that hold none which can take a switch.
#[rustfmt::skip]
const OPAQUE_KINDS: [&str; 17] = [
    "assert_statement", "attribute_item", "const_block", "const_declaration", "const_item", "decorator", "annotation",
    "static_item", "type", "type_annotation", "type_arguments", "array_type", "switch_label", "case_pattern",
    "string", "template_string", "token_tree",
];
const MESSAGE_KINDS: [&str; 2] = ["raise_statement", "throw_statement"];

/// Whether nothing in `node` is to be mutated, and it is not to be left out either.
pub fn is_arid(node: Node, source: &str) -> bool {
    is_arid_call(node, source) || only_guards_arid_calls(node, source)
}

/// Whether `node` may be mutated as a whole, but nothing inside it.
pub fn is_opaque(node: Node, source: &str) -> bool {
    let makes_an_error = code_regex!(r"(Error|Errorf|Exception|errors\.New|\.expect|context)$");
    OPAQUE_KINDS.contains(&node.kind())
        || MESSAGE_KINDS.contains(&node.kind())
        || callee(node, source)
            .is_some_and(|callee| makes_an_error.is_match(callee) || is_logging(callee))
}

/// Whether a block has no statement but arid ones and strings.
pub fn does_nothing_of_note(block: Node, source: &str) -> bool {
    let mut statements = children(block);
    if let [list] = statements[..]
        && list.kind() == "statement_list"
    {
        statements = children(list);
    }
    statements.into_iter().all(|statement| {
        let expression = expression_of(statement);
        is_arid_call(statement, source) || matches!(expression.kind(), "string" | "pass_statement")
    })
}

fn is_arid_call(node: Node, source: &str) -> bool {
    let Some(callee) = callee(expression_of(node), source) else {
        return false;
    };
    let timing = code_regex!(r"(?i)(sleep|timeout|backoff|deadline|delay)$");
    // `Math.log(x)` has a value that somebody uses.
    let is_statement = node.kind() == "expression_statement" || node.kind() == "macro_invocation";
    timing.is_match(callee) || (is_statement && is_logging(callee))
}

fn is_logging(callee: &str) -> bool {
    let logger = code_regex!(
        r"(?i)(^|[._:])(log|logger|logging|slog|console|tracing|metrics|warnings)([._:]|$)"
    );
    let bare = code_regex!(r"^(debug|trace|info|warn|error|eprintln|dbg|(debug_)?assert\w*)$");
    logger.is_match(callee) || bare.is_match(callee)
}

/// Whether `node` is an `if` with no `else`, around nothing but logging.
fn only_guards_arid_calls(node: Node, source: &str) -> bool {
    let Some(block) = node.child_by_field_name("consequence") else {
        return false;
    };
    let is_block = block.kind().ends_with("block");
    let is_dull = is_arid_call(block, source) || (is_block && does_nothing_of_note(block, source));
    is_dull && node.child_by_field_name("alternative").is_none()
}

/// The expression of a statement, without its `await`. Any other node is its own.
fn expression_of(mut node: Node) -> Node {
    while matches!(
        node.kind(),
        "expression_statement" | "await" | "await_expression"
    ) && let Some(inner) = node.named_child(0)
    {
        node = inner;
    }
    node
}

/// The text of what a call calls, up to its arguments.
fn callee<'a>(node: Node, source: &'a str) -> Option<&'a str> {
    let end = match node.child_by_field_name("macro") {
        Some(name) => name.end_byte(),
        None => node.child_by_field_name("arguments")?.start_byte(),
    };
    source.get(node.start_byte()..end)
}
