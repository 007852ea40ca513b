//! Finds what looks like a check in a test, and cannot fail it.

use tree_sitter::Node;

use super::grammar::{children, first_line, outermost};
use super::parse::{grammar_of, syntax_tree};
use crate::lang::words::code_regex;

/// The first line of each such statement in `text`. There are none without a grammar.
pub fn idle_checks(path: &str, text: &str) -> Vec<u32> {
    let Some(tree) = grammar_of(path).and_then(|grammar| syntax_tree(grammar, text, 0..text.len()))
    else {
        return Vec::new();
    };
    let idle = outermost(tree.root_node(), |node| match node.kind() {
        "expression_statement" => drops_its_answer(node, text),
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
        ] {
            assert_eq!(idle_checks(path, text), [0; 0], "{text}");
        }
    }
}
