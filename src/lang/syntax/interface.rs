//! What a file shows to its callers: its functions' signatures, and the names and texts that it spells.

use tree_sitter::Node;

use super::functions::{name, named_functions};
use super::grammar::outermost;
use super::parameters::parameters;
use super::parse::{grammar_of, syntax_tree};
use super::rewriting::Function;
use crate::text::one_line;

const MAX_SIGNATURE_CHARS: usize = 400;

#[derive(Debug, Default)]
pub struct Interface {
    pub signatures: Vec<Signature>,
    pub identifiers: Vec<Token>,
    /// The content of its strings of one line. A longer one is mostly documentation.
    pub strings: Vec<Token>,
}

#[derive(Debug, PartialEq)]
pub struct Signature {
    /// The word by which callers know the function.
    pub name: String,
    /// The class, type or module that holds it.
    pub owner: Option<String>,
    pub parameters: Vec<String>,
    /// Its text up to its body, on one line.
    pub text: String,
}

#[derive(Debug, PartialEq)]
pub struct Token {
    pub text: String,
    pub line: u32,
}

/// The interface of the file `path`. It is `None` without a grammar.
pub fn interface(path: &str, text: &str) -> Option<Interface> {
    let grammar = grammar_of(path)?;
    let tree = syntax_tree(grammar, text, 0..text.len())?;
    let root = tree.root_node();
    let all_parameters = parameters(path, text);
    let mut signatures = Vec::new();
    for function in named_functions(root, text, grammar.rewriting()) {
        let own_name = name(&function).unwrap_or_default();
        let lines = first_line(function.node)..=first_line(function.body);
        let own_parameters = all_parameters
            .iter()
            .filter(|parameter| parameter.function == own_name && lines.contains(&parameter.line));
        let head = &text[function.node.start_byte()..function.body.start_byte()];
        signatures.push(Signature {
            name: own_name.to_owned(),
            owner: owner(&function).map(String::from),
            parameters: own_parameters.map(|found| found.name.clone()).collect(),
            text: one_line(&without_comments(&function, head), MAX_SIGNATURE_CHARS),
        });
    }
    let identifiers = outermost(root, |node| {
        node.kind().ends_with("identifier") && node.child_count() == 0
    });
    Some(Interface {
        signatures,
        identifiers: tokens(identifiers, text),
        strings: tokens(outermost(root, is_content_of_short_string), text),
    })
}

/// A comment between a function's head and its body may say how the body works.
fn without_comments(function: &Function, head: &str) -> String {
    let mut head = head.to_owned();
    for comment in outermost(function.node, |node| node.kind().ends_with("comment")) {
        if comment.start_byte() < function.body.start_byte() {
            head = head.replacen(function.text(comment), "", 1);
        }
    }
    head
}

fn owner<'a>(function: &Function<'a>) -> Option<&'a str> {
    let mut ancestors = std::iter::successors(function.node.parent(), Node::parent);
    let holder = ancestors.find(|node| node.child_by_field_name("body").is_some())?;
    let mut fields = ["name", "type"].into_iter();
    let name = fields.find_map(|field| holder.child_by_field_name(field))?;
    Some(function.text(name))
}

fn is_content_of_short_string(node: Node) -> bool {
    let kind = node.kind();
    let is_content =
        kind.contains("string") && (kind.ends_with("_content") || kind.ends_with("_fragment"));
    is_content && node.start_position().row == node.end_position().row
}

fn tokens(nodes: Vec<Node>, text: &str) -> Vec<Token> {
    let tokens = nodes.into_iter().map(|node| Token {
        text: text[node.byte_range()].to_owned(),
        line: first_line(node),
    });
    tokens.collect()
}

fn first_line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_has_its_owner_and_nothing_of_its_body() {
        let files = [
            (
                "a.py",
                "class Slug:\n  def cut(self,\n    limit=3):\n    # Slices.\n    return 1",
            ),
            (
                "a.js",
                "class Slug { cut(limit) { return 1 } }\nconst up = (text) => text",
            ),
            (
                "a.rs",
                "impl Slug { pub fn cut(&self, limit: u8) -> u8 { 1 } }",
            ),
        ];
        let mut lines = Vec::new();
        for (path, text) in files {
            for found in interface(path, text).unwrap().signatures {
                let Signature {
                    name,
                    owner,
                    parameters,
                    text,
                } = found;
                lines.push(format!("{owner:?} {name} {parameters:?} {text}"));
            }
        }
        insta::assert_snapshot!(lines.join("\n"), @r#"
        Some("Slug") cut ["limit"] def cut(self, limit=3):
        Some("Slug") cut ["limit"] cut(limit)
        None up ["text"] (text) =>
        Some("Slug") cut ["limit"] pub fn cut(&self, limit: u8) -> u8
        "#);
    }
}
