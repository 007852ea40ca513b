//! Finds the assertions that a test may never get to, and puts a failure in front of each.
//!
//! A test that still passes has not run them, or has swallowed what they threw.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use super::edit::{self, Edit};
use super::grammar::{first_line, outermost};
use super::parse::{grammar_of, syntax_tree};
use super::rewriting::{Rewriting, has_parent, insertion};
use crate::lang::assertions::{count_escapes_for_what_follows, is_assertion};
use crate::lang::words::{code_regex, words};

const BLOCKS: [&str; 3] = ["block", "statement_block", "statement_list"];
/// The last words of the calls that declare a test, as `it` does. Any other callback may never be called.
const TEST_DECLARERS: &str = "it test specify each only concurrent serial sequential Run";

pub struct GuardedAssertion {
    pub line: u32,
    pub text: String,
}

pub struct TrippedFile {
    pub assertions: Vec<GuardedAssertion>,
    /// The file with a failure in front of each of them.
    pub text: String,
}

/// The guarded assertions that start on `lines` of a file of tests. It is `None` if there are none.
pub fn trip_guarded_assertions(
    path: &str,
    text: &str,
    lines: &BTreeSet<u32>,
) -> Option<TrippedFile> {
    let grammar = grammar_of(path)?;
    let rewriting = grammar.rewriting();
    let tree = syntax_tree(grammar, text, 0..text.len())?;
    let guarded = outermost(tree.root_node(), |node| {
        lines.contains(&first_line(node))
            && stands_alone(node)
            && is_meant_to_hold(&text[node.byte_range()])
            && is_guarded(node, text, rewriting)
    });
    // A failure in a handler would hide that the handler swallows those of the assertions before it.
    let hides_another = |node: Node| {
        watched_by_handler(node, text).is_some_and(|watched| {
            guarded
                .iter()
                .any(|one| watched.contains(&one.start_byte()))
        })
    };
    let mut assertions = Vec::new();
    let mut edits = Vec::new();
    for &node in guarded.iter().filter(|node| !hides_another(**node)) {
        edits.extend(tripwire(node, rewriting));
        assertions.push(GuardedAssertion {
            line: first_line(node),
            text: text[node.byte_range()].to_owned(),
        });
    }
    (!assertions.is_empty()).then(|| TrippedFile {
        assertions,
        text: edit::apply(text, edits),
    })
}

/// Whether it is a simple statement of a block, or all that a callback does.
fn stands_alone(node: Node) -> bool {
    match node.kind() {
        "expression_statement" | "assert_statement" => true,
        "call_expression" => has_parent(node, &["arrow_function"]),
        _ => false,
    }
}

/// An assertion such as `assert False` marks a place that the test must not reach.
fn is_meant_to_hold(statement: &str) -> bool {
    let always_fails = code_regex!(concat!(
        r"^[\w.!]+[( ]\s*(t, )?(False|false|0)\s*($|[,);])|^expect\((true|false|\d)\)",
        r"|^[\w.]+\.((?i:fail)\w*|unreachable|ifError)\(",
    ));
    is_assertion(statement) && !always_fails.is_match(statement)
}

/// Whether a condition, a loop, a handler, an early return or a callback stands between its test's start and it.
fn is_guarded(assertion: Node, source: &str, rewriting: &dyn Rewriting) -> bool {
    let guard = code_regex!(r"^(if|else|for|enhanced_for|while|try|except|catch|match|switch)_");
    for ancestor in std::iter::successors(assertion.parent(), Node::parent) {
        if rewriting.function_kinds().contains(&ancestor.kind()) {
            let before = &source[ancestor.start_byte()..assertion.start_byte()];
            return is_callback(ancestor, source) || count_escapes_for_what_follows(before) > 0;
        }
        if guard.is_match(ancestor.kind()) {
            return true;
        }
    }
    false
}

fn is_callback(function: Node, source: &str) -> bool {
    let arguments = function.parent().filter(|list| list.kind() == "arguments");
    let callee = arguments.and_then(|list| list.parent()?.child_by_field_name("function"));
    callee.is_some_and(|callee| {
        // In `it.each(rows)(title, body)`, the rows are no part of the name.
        let mut name = source[callee.byte_range()].split(['(', '`']);
        let outer = match callee.kind() {
            "call_expression" => name.next(),
            _ => name.next_back(),
        };
        let last_word = outer.and_then(|name| words(name).last());
        !TEST_DECLARERS
            .split(' ')
            .any(|word| Some(word) == last_word)
    })
}

/// The code whose failures go to the handler that `assertion` is in: a `try` block, or a promise before its `.catch`.
fn watched_by_handler(assertion: Node, source: &str) -> Option<Range<usize>> {
    std::iter::successors(assertion.parent(), Node::parent).find_map(|ancestor| {
        let watched = match ancestor.kind() {
            "catch_clause" | "except_clause" => ancestor.parent()?.child_by_field_name("body"),
            "arguments" => {
                let callee = ancestor.parent()?.child_by_field_name("function");
                callee.filter(|callee| source[callee.byte_range()].ends_with(".catch"))
            }
            _ => None,
        };
        watched.map(|node| node.byte_range())
    })
}

fn tripwire(assertion: Node, rewriting: &dyn Rewriting) -> Vec<Edit> {
    let failure = rewriting.failure();
    let start = assertion.start_byte();
    if has_parent(assertion, &BLOCKS) {
        return vec![insertion(start, format!("{failure}; "))];
    }
    vec![
        insertion(start, format!("{{ {failure}; ")),
        insertion(assertion.end_byte(), " }".into()),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tripped(path: &str, text: &str) -> Option<String> {
        trip_guarded_assertions(path, text, &(1..=20).collect()).map(|file| file.text)
    }

    #[test]
    fn an_assertion_in_a_loop_a_branch_or_a_callback_gets_a_failure_in_front() {
        for (path, text, expected) in [
            (
                "t.py",
                "def test_a():\n    assert f()\n    for n in f():\n        assert n\n",
                "def test_a():\n    assert f()\n    for n in f():\n        assert False; assert n\n",
            ),
            (
                "t.js",
                "it('a', async () => { await f().catch((e) => assert.ok(e)) })",
                "it('a', async () => { await f().catch((e) => { JSON.parse(''); assert.ok(e) }) })",
            ),
            (
                "t.ts",
                "it('a', () => { if (!x) return; expect(x).toBe(2) })",
                "it('a', () => { if (!x) return; JSON.parse(''); expect(x).toBe(2) })",
            ),
            (
                "t.rs",
                "fn a() { if let Some(n) = f() { assert_eq!(n, 1); } }",
                "fn a() { if let Some(n) = f() { assert!(false); assert_eq!(n, 1); } }",
            ),
        ] {
            assert_eq!(tripped(path, text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_handler_gets_no_failure_that_would_hide_what_it_swallows() {
        for (path, text, expected) in [
            (
                "t.js",
                "it('a', () => f().then((n) => assert.ok(n)).catch((e) => assert.ok(e)))",
                "it('a', () => f().then((n) => { JSON.parse(''); assert.ok(n) }).catch((e) => assert.ok(e)))",
            ),
            (
                "t.py",
                "def test_a():\n    try:\n        assert f()\n    except Exception as e:\n        assert e\n",
                "def test_a():\n    try:\n        assert False; assert f()\n    except Exception as e:\n        assert e\n",
            ),
        ] {
            assert_eq!(tripped(path, text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn plain_assertions_and_those_that_mark_a_wrong_turn_get_none() {
        for (path, text) in [
            (
                "t.py",
                "def test_a():\n    if f():\n        assert False, 'no'\n",
            ),
            (
                "t.js",
                "it('a', async () => { await f().catch(log); expect(x).toBe(2) })",
            ),
            ("t.js", "it.each([f()])('a', (n) => { expect(n).toBe(2) })"),
            (
                "t.js",
                "it('a', () => { try { f(); assert.fail('no') } finally {} })",
            ),
            (
                "t.go",
                "package a\nfunc TestA(t *testing.T) { if f() { t.Fatal(1) } }",
            ),
        ] {
            assert_eq!(tripped(path, text), None, "{text}");
        }
    }
}
