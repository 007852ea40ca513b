//! Finds tests whose assertions cannot fail them, because a handler catches the failure and carries on.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::edit;
use super::grammar::{children, outermost};
use super::parse::{grammar_of, syntax_tree};
use crate::lang::assertions::assertions;
use crate::lang::words::code_regex;

/// Whether `code`, a test of the file `path` with its helpers, has assertions, and swallows every one.
pub fn swallows_every_assertion(path: &str, code: &str) -> bool {
    let Some(tree) = grammar_of(path).and_then(|grammar| syntax_tree(grammar, code, 0..code.len()))
    else {
        return false;
    };
    let swallowing = outermost(tree.root_node(), |node| {
        node.kind() == "try_statement"
            && children(node).into_iter().any(|part| swallows(part, code))
    });
    let bodies = swallowing
        .iter()
        .filter_map(|node| node.child_by_field_name("body"));
    let removals = bodies.map(|body| (body.byte_range(), String::new()));
    asserts(code) && !asserts(&edit::apply(code, removals.collect()))
}

fn asserts(code: &str) -> bool {
    !assertions(code, &BTreeSet::new()).is_empty()
}

/// Whether a part of a `try` is a handler that takes a failed assertion, and lets the test go on.
fn swallows(part: Node, code: &str) -> bool {
    let Some(body) = children(part).pop() else {
        return false;
    };
    let head = &code[part.start_byte()..body.start_byte()];
    // The last form is JavaScript's, whose handlers take everything.
    let takes_assertions = code_regex!(concat!(
        r"^except\s*:|^except\b.*\b(AssertionError|Exception|BaseException)\b",
        r"|^catch\b.*\b(AssertionError|Error|Throwable)\b|^catch\s*(\(\s*\w+(:\s*\w+)?\s*\))?\s*$",
    ));
    let passes_it_on = code_regex!(r"\b(raise|throw|fail|done|reject|append|push|add)\b|=[^=]");
    takes_assertions.is_match(head) && !passes_it_on.is_match(&code[body.byte_range()])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_python(handler: &str) -> bool {
        let code = format!("def test_a():\n    try:\n        assert f() == 1\n    {handler}\n");
        swallows_every_assertion("test_a.py", &code)
    }

    #[test]
    fn only_a_handler_that_takes_the_failure_and_drops_it_swallows() {
        assert!(in_python("except AssertionError:\n        print('odd')"));
        assert!(in_python("except:\n        pass"));
        assert!(!in_python("except KeyError:\n        pass"));
        assert!(!in_python("except Exception:\n        raise"));
        assert!(!in_python(
            "except Exception as error:\n        assert 'x' in str(error)"
        ));
        assert!(!in_python("finally:\n        pass"));
    }

    #[test]
    fn a_script_catches_everything() {
        let test = |handler| {
            format!(
                "test('a', () => {{ try {{ assert.equal(f(), 1) }} catch (e) {{ {handler} }} }})"
            )
        };
        assert!(swallows_every_assertion("a.test.js", &test("")));
        assert!(!swallows_every_assertion("a.test.js", &test("done(e)")));
    }
}
