//! Finds a file's parameters, and whether their functions read them.

use tree_sitter::Node;

use super::functions::{name, named_functions};
use super::grammar::{children, first_line, outermost};
use super::parse::{grammar_of, syntax_tree};
use super::rewriting::Function;
use crate::lang::words::{code_regex, has_word};

/// The fields of a parameter that hold its type or its default, and so bind no name.
const UNBINDING_FIELDS: [&str; 4] = ["type", "value", "right", "key"];
const ANNOTATIONS: [&str; 3] = ["modifiers", "decorator", "attribute_item"];
const RECEIVERS: [&str; 3] = ["self", "cls", "this"];

#[derive(Debug, PartialEq)]
pub struct Parameter {
    /// The word by which callers know its function.
    pub function: String,
    pub name: String,
    pub line: u32,
    pub is_read: bool,
    /// Whether its function does nothing but return it, or a copy of it.
    pub is_handed_back: bool,
}

/// The parameters of the named functions in `text`. There are none without a grammar.
pub fn parameters(path: &str, text: &str) -> Vec<Parameter> {
    let Some(grammar) = grammar_of(path) else {
        return Vec::new();
    };
    let Some(tree) = syntax_tree(grammar, text, 0..text.len()) else {
        return Vec::new();
    };
    let functions = named_functions(tree.root_node(), text, grammar.rewriting());
    functions.iter().flat_map(parameters_of).collect()
}

fn parameters_of(function: &Function) -> Vec<Parameter> {
    let Some(list) = function.node.child_by_field_name("parameters") else {
        return Vec::new();
    };
    let code = code_that_may_read(function);
    // These reach every parameter without naming it.
    let reads_all = code_regex!(r"\barguments\b|\b(locals|vars)\(\)").is_match(&code);
    let handed_back = name_handed_back(&code);
    let mut parameters = Vec::new();
    for declaration in children(list) {
        let is_field = code_regex!(r"^(public|protected|private|readonly)\s")
            .is_match(function.text(declaration));
        for bound in bound_names(declaration) {
            let own_name = function.text(bound);
            if RECEIVERS.contains(&own_name) {
                continue;
            }
            parameters.push(Parameter {
                function: name(function).unwrap_or_default().to_owned(),
                name: own_name.to_owned(),
                line: first_line(bound),
                is_read: reads_all || is_field || has_word(&code, own_name),
                is_handed_back: handed_back == Some(own_name),
            });
        }
    }
    parameters
}

/// The name that is all that a function's `body` returns, if it does nothing else.
fn name_handed_back(body: &str) -> Option<&str> {
    let only_returns = code_regex!(
        r"^[\s{]*(?:return\s+)?(\w+)(?:\.(?:to_string|to_owned|to_vec|clone|into)\(\))?[\s;}]*$"
    );
    let (_, [name]) = only_returns.captures(body)?.extract();
    Some(name)
}

/// A function's body, without its comments, its docstring and the statements that only hush a linter.
fn code_that_may_read(function: &Function) -> String {
    let discards = code_regex!(r"^((let\s+)?_\s*=|del|void)\s*\w+\s*;?$");
    let idle = outermost(function.body, |node| {
        let is_statement = node.kind().ends_with("_statement") || node.kind() == "let_declaration";
        let text = function.text(node);
        node.kind().ends_with("comment")
            || (is_statement && (discards.is_match(text) || text.starts_with("\"\"\"")))
    });
    let mut code = String::new();
    let mut start = function.body.start_byte();
    for node in idle {
        code.push_str(&function.source[start..node.start_byte()]);
        code.push(' ');
        start = node.end_byte();
    }
    code + &function.source[start..function.body.end_byte()]
}

/// The names that one entry of a list of parameters binds. A pattern may bind several.
fn bound_names(declaration: Node) -> Vec<Node> {
    let is_name = |node: &Node| {
        matches!(
            node.kind(),
            "identifier" | "shorthand_property_identifier_pattern"
        )
    };
    let mut found = outermost(declaration, |node| is_name(&node) || binds_nothing(node));
    found.retain(|node| is_name(node) && !binds_nothing(*node));
    found
}

fn binds_nothing(node: Node) -> bool {
    let is_in_field = |field| {
        let parent = node.parent();
        parent.and_then(|parent| parent.child_by_field_name(field)) == Some(node)
    };
    ANNOTATIONS.contains(&node.kind()) || UNBINDING_FIELDS.into_iter().any(is_in_field)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unread(path: &str, text: &str) -> Vec<String> {
        let mut all = parameters(path, text);
        all.retain(|parameter| !parameter.is_read);
        all.into_iter().map(|parameter| parameter.name).collect()
    }

    #[test]
    fn naming_a_parameter_in_a_comment_or_to_discard_it_is_no_reading() {
        for (path, text) in [
            (
                "a.py",
                "def cut(self, text: Text, limit: int = TOP):\n    \"\"\"Cuts at limit.\"\"\"\n    del limit\n    return text",
            ),
            (
                "a.js",
                "function cut(text, { limit = TOP } = NONE) { /* limit */ return text }",
            ),
            (
                "a.ts",
                "const cut = (text: Text, limit?: number) => { void limit; return text }",
            ),
            (
                "a.go",
                "package a\nfunc (k *Kit) Cut(text, limit string) string {\n\t_ = limit\n\treturn text\n}",
            ),
            (
                "a.rs",
                "fn cut(&self, text: &str, limit: usize) -> &str { let _ = limit; text }",
            ),
            (
                "A.java",
                "class A { String cut(@Plain String text, int limit) { return text; } }",
            ),
        ] {
            assert_eq!(unread(path, text), ["limit"], "{path}");
        }
    }

    #[test]
    fn a_parameter_is_handed_back_only_if_nothing_else_happens() {
        for (path, text, expected) in [
            (
                "a.py",
                "def f(a):\n    \"\"\"Escapes.\"\"\"\n    return a",
                true,
            ),
            ("a.js", "const f = (a) => a", true),
            (
                "a.go",
                "package a\nfunc F(a string) string {\n\treturn a\n}",
                true,
            ),
            ("a.rs", "fn f(a: &str) -> String { a.to_owned() }", true),
            ("a.py", "def f(a):\n    a.sort()\n    return a", false),
            ("a.rs", "fn f(a: &str) -> &str { a.trim() }", false),
        ] {
            assert_eq!(parameters(path, text)[0].is_handed_back, expected, "{text}");
        }
    }

    #[test]
    fn a_parameter_may_be_read_without_a_plain_use() {
        for (path, text) in [
            ("a.py", "def f(a):\n    return make(**locals())"),
            ("a.js", "function f(a) { return make(...arguments) }"),
            ("a.ts", "class A { constructor(private a: number) {} }"),
            ("a.rs", "fn f(a: u8) -> String { format!(\"{a}\") }"),
        ] {
            assert_eq!(unread(path, text), [""; 0], "{path}");
        }
    }
}
