//! Finds a file's functions, and their names.

use tree_sitter::Node;

use super::grammar::outermost;
use super::rewriting::{Function, Rewriting};
use crate::lang::words::words;

const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];
/// The nodes that give a name to a function that has none, each with the field that holds it.
const NAMING_PARENTS: [(&str, &str); 5] = [
    ("variable_declarator", "name"),
    ("assignment_expression", "left"),
    ("pair", "key"),
    ("field_definition", "property"),
    ("public_field_definition", "name"),
];

/// The function that `node` is, if it is one.
pub fn as_function<'a>(
    node: Node<'a>,
    source: &'a str,
    rewriting: &dyn Rewriting,
) -> Option<Function<'a>> {
    if !rewriting.function_kinds().contains(&node.kind()) {
        return None;
    }
    let body = node.child_by_field_name("body")?;
    Some(Function { node, body, source })
}

/// The functions with a name that are in no other such function, in order. One without a name may wrap a whole module.
pub fn named_functions<'a>(
    root: Node<'a>,
    source: &'a str,
    rewriting: &dyn Rewriting,
) -> Vec<Function<'a>> {
    let nodes = outermost(root, |node| {
        as_function(node, source, rewriting).is_some_and(|function| name(&function).is_some())
    });
    nodes
        .into_iter()
        .filter_map(|node| as_function(node, source, rewriting))
        .collect()
}

/// The word by which callers know a function. That of a constructor is its class.
pub fn name<'a>(function: &Function<'a>) -> Option<&'a str> {
    let own = match function.field("name") {
        Some(own) => own,
        None => given_name(function)?,
    };
    if !CONSTRUCTORS.contains(&own) {
        return Some(own);
    }
    let mut ancestors = std::iter::successors(function.node.parent(), Node::parent);
    let class = ancestors.find_map(|ancestor| ancestor.child_by_field_name("name"))?;
    Some(function.text(class))
}

fn given_name<'a>(function: &Function<'a>) -> Option<&'a str> {
    let parent = function.node.parent()?;
    if parent.kind() == "export_statement" {
        return Some("default");
    }
    let (_, field) = NAMING_PARENTS
        .iter()
        .find(|(kind, _)| *kind == parent.kind())?;
    words(function.text(parent.child_by_field_name(field)?)).last()
}
