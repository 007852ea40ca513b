//! The meaning of JavaScript's and TypeScript's syntax. The three grammars name their shared nodes alike.

use tree_sitter::Node;

use super::rewriting::ScriptRewriting;
use crate::lang::syntax::grammar::{Grammar, Statement, children};
use crate::lang::syntax::item::{Import, Name, Role};
use crate::lang::syntax::rewriting::Rewriting;
use crate::lang::words::words;

const TEST_FUNCTIONS: [&str; 4] = ["test", "it", "describe", "suite"];

pub enum ScriptGrammar {
    JavaScript,
    TypeScript,
    Tsx,
}

impl Grammar for ScriptGrammar {
    fn tree_sitter(&self) -> tree_sitter::Language {
        match self {
            Self::JavaScript => tree_sitter_javascript::LANGUAGE.into(),
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX.into(),
        }
    }

    fn rewriting(&self) -> &'static dyn Rewriting {
        &ScriptRewriting
    }

    fn block_kinds(&self) -> &'static [&'static str] {
        &["statement_block", "class_body"]
    }

    fn role(&self, statement: &Statement) -> Role {
        let node = statement.node;
        match node.kind() {
            "import_statement" => Role::Import(import(statement)),
            "export_statement" => {
                let declaration = node.child_by_field_name("declaration");
                Role::declaring(
                    declaration
                        .into_iter()
                        .flat_map(|node| declared_names(statement, node)),
                )
            }
            "lexical_declaration" | "variable_declaration" if !statement.is_top_level => {
                Role::Other
            }
            "expression_statement" => match title(statement) {
                Some(title) => Role::TitledTest(title),
                None => Role::declaring(assigned_name(statement)),
            },
            _ => match destructured_require(statement) {
                Some(import) => Role::Import(import),
                None => Role::declaring(declared_names(statement, node)),
            },
        }
    }
}

fn declared_names(statement: &Statement, declaration: Node) -> Vec<Name> {
    let named_nodes = match declaration.kind() {
        "lexical_declaration" | "variable_declaration" => children(declaration),
        "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "class_declaration"
        | "abstract_class_declaration"
        | "method_definition"
        | "interface_declaration"
        | "enum_declaration"
        | "type_alias_declaration" => vec![declaration],
        _ => Vec::new(),
    };
    named_nodes
        .into_iter()
        .filter_map(|node| node.child_by_field_name("name"))
        .filter(|name| {
            name.kind().ends_with("identifier") && statement.text(*name) != "constructor"
        })
        .map(|name| statement.name(name))
        .collect()
}

/// The `a` of a top-level `a = ..`, `exports.a = ..` or `module.exports.a = ..`.
fn assigned_name(statement: &Statement) -> Option<Name> {
    let assignment = statement.node.named_child(0)?;
    if !statement.is_top_level || assignment.kind() != "assignment_expression" {
        return None;
    }
    let target = assignment.child_by_field_name("left")?;
    match (target.kind(), statement.field_text(target, "object")) {
        ("identifier", _) => Some(statement.name(target)),
        ("member_expression", "exports" | "module.exports") => {
            Some(statement.name(target.child_by_field_name("property")?))
        }
        _ => None,
    }
}

/// The title in `test("title", ..)`, `await it.skip(..)` or `describe.each(table)(..)`. A computed one is empty.
fn title(statement: &Statement) -> Option<String> {
    let mut call = statement.node.named_child(0)?;
    if call.kind() == "await_expression" {
        call = call.named_child(0)?;
    }
    let arguments = call.child_by_field_name("arguments")?;
    let mut callee = call.child_by_field_name("function")?;
    while let Some(inner) = callee
        .child_by_field_name("function")
        .or(callee.child_by_field_name("object"))
    {
        callee = inner;
    }
    if !TEST_FUNCTIONS.contains(&statement.text(callee)) {
        return None;
    }
    let text = match children(arguments).first() {
        Some(&first) if matches!(first.kind(), "string" | "template_string") => {
            statement.text(first)
        }
        _ => "",
    };
    let inside_quotes = text.get(1..text.len().saturating_sub(1));
    Some(inside_quotes.unwrap_or_default().to_owned())
}

fn import(statement: &Statement) -> Import {
    let mut import = Import::default();
    let clauses = children(statement.node).into_iter();
    let clauses =
        clauses.filter(|node| matches!(node.kind(), "import_clause" | "import_require_clause"));
    for part in clauses.flat_map(children) {
        match part.kind() {
            "named_imports" => {
                import.list = statement
                    .import_list(&children(part), ", ", |entry| last_word(statement, entry));
            }
            "identifier" | "namespace_import" => {
                import
                    .names
                    .extend(last_word(statement, part).into_iter().map(String::from));
            }
            _ => {}
        }
    }
    import
}

/// `const { a, b: c } = require("..")`, which is an import in all but name.
fn destructured_require(statement: &Statement) -> Option<Import> {
    let [declarator] = children(statement.node)[..] else {
        return None;
    };
    let pattern = declarator.child_by_field_name("name")?;
    let is_required = statement
        .field_text(declarator, "value")
        .starts_with("require(");
    if pattern.kind() != "object_pattern" || !is_required {
        return None;
    }
    let list = statement.import_list(&children(pattern), ", ", |entry| {
        last_word(statement, entry)
    });
    Some(Import {
        names: Vec::new(),
        list,
    })
}

/// The name that `a`, `a as b`, `* as b` or `a: b` binds.
fn last_word<'a>(statement: &Statement<'a>, entry: Node) -> Vec<&'a str> {
    Vec::from_iter(words(statement.text(entry)).last())
}
