//! Finds what looks like a check in a test, and cannot fail it.

use std::iter::successors;

use tree_sitter::Node;

use super::grammar::{children, first_line, outermost};
use super::parse::{grammar_of, syntax_tree};
use crate::lang::assertions::is_assertion;
use crate::lang::words::code_regex;

/// The first line of each such statement in `text`. There are none without a grammar.
pub fn idle_checks(path: &str, text: &str) -> Vec<u32> {
    let Some(tree) = grammar_of(path).and_then(|grammar| syntax_tree(grammar, text, 0..text.len()))
    else {
        return Vec::new();
    };
    let idle = outermost(tree.root_node(), |node| match node.kind() {
        "expression_statement" => drops_its_answer(node, text) || is_meant_to_panic(node, text),
        "macro_invocation" => is_meant_to_panic(node, text),
        "comment" | "line_comment" => holds_an_assertion(&text[node.byte_range()]),
        "assert_statement" => is_always_true(node, text),
        "if_statement" | "if_expression" => only_logs_a_mismatch(node, text),
        _ => false,
    });
    let lines = idle.iter().map(|node| first_line(*node));
    lines.collect()
}

/// Such as `a == b`, `expect(a === b)` with no matcher, or a matcher that is never called.
fn drops_its_answer(statement: Node, source: &str) -> bool {
    let Some(expression) = statement.named_child(0) else {
        return false;
    };
    let text = &source[expression.byte_range()];
    let field = |name| {
        expression
            .child_by_field_name(name)
            .map(|node| &source[node.byte_range()])
    };
    // The last expression of a Rust block is its value, and `with pytest.raises` may expect a comparison to throw.
    let is_used = statement.parent().and_then(|block| block.parent());
    let is_used = is_used.is_some_and(|owner| owner.kind() == "with_statement");
    match expression.kind() {
        "comparison_operator" => !is_used,
        "binary_expression" => matches!(field("operator"), Some("==" | "===" | "!=" | "!==")),
        "call_expression" => field("function") == Some("expect"),
        "member_expression" | "attribute" => {
            code_regex!(r"^expect\(.*\)\.(not\.)?to[A-Z]\w*$|\.assert_\w+$").is_match(text)
        }
        _ => false,
    }
}

/// The last assertion of a Rust test that has to panic. Either it never runs, or the test passes because it fails.
fn is_meant_to_panic(statement: Node, source: &str) -> bool {
    let is_last = statement.next_named_sibling().is_none();
    let owner = statement.parent().and_then(|block| block.parent());
    let Some(function) = owner.filter(|owner| is_last && owner.kind() == "function_item") else {
        return false;
    };
    let mut attributes = successors(function.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|node| node.kind() == "attribute_item");
    is_assertion(&source[statement.byte_range()])
        && attributes.any(|node| source[node.byte_range()].starts_with("#[should_panic"))
}

/// Whether a comment is an assertion that was put aside, and not prose that starts with such a word.
fn holds_an_assertion(comment: &str) -> bool {
    let inside = comment.strip_prefix("//").or(comment.strip_prefix('#'));
    let inside = inside.unwrap_or_default().trim();
    is_assertion(inside) && code_regex!(r"\w!?\(|[!=]=").is_match(inside)
}

/// Python's `assert (a, "message")` and `assert a or True`.
fn is_always_true(assertion: Node, source: &str) -> bool {
    assertion.named_child(0).is_some_and(|condition| {
        condition.kind() == "tuple" || source[condition.byte_range()].ends_with(" or True")
    })
}

fn only_logs_a_mismatch(branch: Node, source: &str) -> bool {
    let text = |node: Node| &source[node.byte_range()];
    let (Some(condition), Some(body), None) = (
        branch.child_by_field_name("condition"),
        branch.child_by_field_name("consequence"),
        branch.child_by_field_name("alternative"),
    ) else {
        return false;
    };
    let mut statements = children(body);
    if let [list] = statements[..]
        && list.kind() == "statement_list"
    {
        statements = children(list);
    }
    let logs = code_regex!(
        r"^(e?print(ln|f)?!?|(t\.Log|fmt\.Print|console\.|warnings\.warn|log(ger|ging)?\.|System\.\w+\.print)\w*)\("
    );
    // An error of a clean-up may rightly be only logged.
    let compares_values = code_regex!(r"!==?\s*[^\sn=]").is_match(text(condition));
    compares_values
        && !statements.is_empty()
        && statements
            .into_iter()
            .all(|statement| logs.is_match(text(statement)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_whose_answer_goes_nowhere_is_idle() {
        for (path, text) in [
            ("t.py", "f() == 1"),
            ("t.py", "assert (f() == 1, 'one')"),
            ("t.py", "sent.assert_called_once"),
            ("t.py", "if f() != 1: print('odd')"),
            ("t.js", "expect(f().length === 1);"),
            ("t.ts", "expect(f()).toBeTruthy;"),
            ("t.ts", "// expect(f()).toBe(1)"),
            ("t.py", "# assert total == 1"),
            (
                "t.rs",
                "#[should_panic] #[test] fn a() { assert_eq!(f(), 1); }",
            ),
            (
                "t.go",
                "package a; func A() { if n := f(); n != 6 { t.Logf(\"%d\", n) } }",
            ),
            ("t.rs", "fn a() { if f() != 1 { eprintln!(\"odd\"); } }"),
        ] {
            assert_eq!(idle_checks(path, text), [1], "{text}");
        }
    }

    #[test]
    fn checks_that_can_fail_are_not() {
        for (path, text) in [
            ("t.py", "with raises(TypeError):\n    f() < 1"),
            ("t.py", "assert (f() == 1), 'one'"),
            ("t.js", "expect(f()).to.be.true; expect(f()).toBe(1)"),
            (
                "t.go",
                "package a; func A() { if err := f(); err != nil { t.Log(err) } }",
            ),
            (
                "t.go",
                "package a; func A() { if f() != 6 { t.Log(1); t.Fail() } }",
            ),
            ("t.rs", "fn a() -> bool { f() == 1 }"),
            ("t.py", "# assert that it is empty"),
            ("t.rs", "/// assert_eq!(f(), 1);\nfn f() {}"),
            ("t.rs", "#[should_panic] fn a() { assert!(f()); g(); }"),
        ] {
            assert_eq!(idle_checks(path, text), [0; 0], "{text}");
        }
    }
}
