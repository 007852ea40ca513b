//! The meaning of Rust's syntax: its items, which of them exist only for tests, and what a `use` binds.

use std::ops::Range;

use tree_sitter::Node;

use super::rewriting::RustRewriting;
use crate::lang::syntax::grammar::{Grammar, Statement, children, span};
use crate::lang::syntax::item::{
    Anchor, Import, ImportEntry, ImportList, MAX_DEPTH, Role, TestMark, WILDCARD,
};
use crate::lang::syntax::rewriting::Rewriting;
use crate::lang::words::words;

const TEST_ATTRIBUTES: [&str; 7] = [
    "test",
    "bench",
    "rstest",
    "test_case",
    "test_matrix",
    "proptest",
    "quickcheck",
];

pub struct RustGrammar;

impl Grammar for RustGrammar {
    fn tree_sitter(&self) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn rewriting(&self) -> &'static dyn Rewriting {
        &RustRewriting
    }

    fn block_kinds(&self) -> &'static [&'static str] {
        &["declaration_list", "block"]
    }

    fn role(&self, statement: &Statement) -> Role {
        match statement.node.kind() {
            "use_declaration" => Role::Import(import(statement)),
            kind if namespace(kind).is_some() => Role::declaring(statement.name_of(statement.node)),
            _ => Role::Other,
        }
    }

    fn is_prefix(&self, node: Node) -> bool {
        let is_outer_documentation = node.child_by_field_name("outer").is_some();
        node.kind() == "attribute_item" || is_outer_documentation
    }

    fn anchor(&self, statement: &Statement) -> Anchor {
        let is_scope = matches!(
            statement.node.kind(),
            "mod_item" | "impl_item" | "trait_item"
        );
        let body = statement
            .node
            .child_by_field_name("body")
            .filter(|_| is_scope);
        let closing_brace = body.map(|body| body.end_byte() - 1);
        Anchor {
            key: key(statement),
            test_mark: test_mark(statement, body),
            // The parser makes up a brace that is missing.
            closing_brace: closing_brace
                .filter(|&place| statement.source.as_bytes()[place] == b'}'),
        }
    }

    fn unparsed_block(&self, statement: &Statement) -> Option<Range<usize>> {
        let input = input_with_tests(statement)?;
        Some(input.start_byte() + 1..input.end_byte() - 1)
    }
}

/// The namespace of the name that a node of this kind declares, if it declares one.
fn namespace(kind: &str) -> Option<&'static str> {
    match kind {
        "function_item" | "function_signature_item" => Some("fn"),
        "struct_item" | "enum_item" | "union_item" | "type_item" | "associated_type" => {
            Some("type")
        }
        "trait_item" => Some("trait"),
        "const_item" => Some("const"),
        "static_item" => Some("static"),
        "mod_item" => Some("mod"),
        "macro_definition" => Some("macro"),
        _ => None,
    }
}

fn key(statement: &Statement) -> String {
    let node = statement.node;
    if let Some(call) = macro_call(node) {
        return format!("{}!", compact_field(statement, call, "macro"));
    }
    match node.kind() {
        "impl_item" => {
            let of_trait = compact_field(statement, node, "trait");
            format!(
                "impl {of_trait} for {}",
                compact_field(statement, node, "type")
            )
        }
        "use_declaration" => format!("use {}", compact_field(statement, node, "argument")),
        kind => {
            let namespace = namespace(kind).unwrap_or(kind);
            format!("{namespace} {}", statement.field_text(node, "name"))
        }
    }
}

/// The text of a field without the white space that a formatter may change.
fn compact_field(statement: &Statement, node: Node, field: &str) -> String {
    statement
        .field_text(node, field)
        .split_whitespace()
        .collect()
}

fn macro_call(statement: Node) -> Option<Node> {
    let call = match statement.kind() {
        "expression_statement" => statement.named_child(0)?,
        _ => statement,
    };
    (call.kind() == "macro_invocation").then_some(call)
}

/// The input of a macro's call, if it holds a `#[test]` as that of `proptest!` does.
fn input_with_tests<'a>(statement: &Statement<'a>) -> Option<Node<'a>> {
    let input = children(macro_call(statement.node)?).pop()?;
    let has_test = children(input).into_iter().any(|token| {
        statement.text(token) == "[test]" && statement.source[..token.start_byte()].ends_with('#')
    });
    has_test.then_some(input)
}

fn test_mark(statement: &Statement, body: Option<Node>) -> Option<TestMark> {
    let mut attributes = statement.prefixes.to_vec();
    let file = Some(statement.node).filter(|node| node.kind() == "source_file");
    if let Some(scope) = body.or(file) {
        let members = children(scope).into_iter();
        attributes.extend(
            members
                .take_while(|member| matches!(member.kind(), "inner_attribute_item" | "shebang")),
        );
    }
    let marks: Vec<_> = attributes
        .into_iter()
        .flat_map(children)
        .filter(|node| node.kind() == "attribute")
        .filter_map(|attribute| mark_of_attribute(statement, attribute))
        .collect();
    if marks.contains(&TestMark::Test) || input_with_tests(statement).is_some() {
        return Some(TestMark::Test);
    }
    marks.first().copied()
}

fn mark_of_attribute(statement: &Statement, attribute: Node) -> Option<TestMark> {
    let name = words(statement.text(attribute.named_child(0)?)).last()?;
    if name == "cfg" {
        let conditions = conditions(statement, attribute.child_by_field_name("arguments")?, 0);
        return (conditions == [true]).then_some(TestMark::Support);
    }
    (TEST_ATTRIBUTES.contains(&name) || name.ends_with("_test")).then_some(TestMark::Test)
}

/// For each `cfg` condition in a bracketed list, whether it holds only in a test build.
fn conditions(statement: &Statement, list: Node, depth: usize) -> Vec<bool> {
    let tokens = children(list);
    let mut conditions = Vec::new();
    for (index, &token) in tokens.iter().enumerate() {
        if token.kind() != "identifier" {
            continue;
        }
        let argument = tokens
            .get(index + 1)
            .filter(|next| next.kind() != "identifier");
        let parts = match argument {
            Some(&inner) if depth < MAX_DEPTH => self::conditions(statement, inner, depth + 1),
            _ => Vec::new(),
        };
        conditions.push(match statement.text(token) {
            "test" => argument.is_none(),
            "all" => parts.contains(&true),
            "any" => !parts.is_empty() && !parts.contains(&false),
            _ => false,
        });
    }
    conditions
}

fn import(statement: &Statement) -> Import {
    let Some(argument) = statement.node.child_by_field_name("argument") else {
        return Import::default();
    };
    let Some(list) = argument.child_by_field_name("list") else {
        return Import::of(bound_name(statement.text(argument), ""));
    };
    let list = span(&children(list)).map(|bytes| ImportList {
        bytes,
        separator: ", ",
        entries: entries(statement, argument, 0),
    });
    Import {
        names: Vec::new(),
        list,
    }
}

/// One entry for each name in `path::{a, b::{c, d}}`: `a`, `b::{c}` and `b::{d}`.
fn entries(statement: &Statement, scoped_list: Node, depth: usize) -> Vec<ImportEntry> {
    let path = statement.field_text(scoped_list, "path");
    let list = scoped_list.child_by_field_name("list");
    let mut entries = Vec::new();
    for node in list.map(children).unwrap_or_default() {
        if node.kind() == "scoped_use_list" && depth < MAX_DEPTH {
            let inner_path = statement.field_text(node, "path");
            for mut entry in self::entries(statement, node, depth + 1) {
                entry.text = format!("{inner_path}::{{{}}}", entry.text);
                entries.push(entry);
            }
        } else {
            let text = statement.text(node);
            let names = vec![bound_name(text, path).to_owned()];
            entries.push(ImportEntry {
                text: text.to_owned(),
                names,
            });
        }
    }
    entries
}

/// The name that one path of a `use` binds. `parent` is the path before the list that it is in.
fn bound_name<'a>(path: &'a str, parent: &'a str) -> &'a str {
    match path {
        "self" => words(parent).last().unwrap_or_default(),
        _ if path.ends_with('*') => WILDCARD,
        _ => words(path).last().unwrap_or_default(),
    }
}
