//! The meaning of Python's syntax.

use tree_sitter::Node;

use super::rewriting::{PythonRewriting, is_string};
use crate::lang::syntax::grammar::{Grammar, Statement, fields};
use crate::lang::syntax::item::{Import, Name, Role, WILDCARD};
use crate::lang::syntax::rewriting::Rewriting;
use crate::lang::words::{has_word, words};

pub struct PythonGrammar;

impl Grammar for PythonGrammar {
    fn tree_sitter(&self) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn rewriting(&self) -> &'static dyn Rewriting {
        &PythonRewriting
    }

    fn block_kinds(&self) -> &'static [&'static str] {
        &["block"]
    }

    fn role(&self, statement: &Statement) -> Role {
        match statement.node.kind() {
            "function_definition" | "class_definition" | "decorated_definition" => {
                definition(statement)
            }
            _ if is_string(statement.node) => Role::Docstring,
            "expression_statement" | "type_alias_statement" if statement.is_top_level => {
                Role::declaring(assigned_variable(statement))
            }
            "import_statement" | "import_from_statement" => Role::Import(import(statement)),
            _ => Role::Other,
        }
    }
}

fn definition(statement: &Statement) -> Role {
    let node = statement.node;
    let definition = node.child_by_field_name("definition").unwrap_or(node);
    let Some(name) = statement.name_of(definition) else {
        return Role::Other;
    };
    let decorators = &statement.source[node.start_byte()..definition.start_byte()];
    let is_setup =
        definition.kind() == "function_definition" && name.text.to_lowercase().starts_with("setup");
    Role::Declaration {
        names: vec![name],
        is_hook: is_setup || has_word(decorators, "autouse"),
    }
}

fn assigned_variable(statement: &Statement) -> Option<Name> {
    let target = match statement.node.kind() {
        "type_alias_statement" => statement.node.child_by_field_name("left")?.named_child(0)?,
        _ => {
            let assignment = statement
                .node
                .named_child(0)
                .filter(|node| node.kind() == "assignment")?;
            assignment.child_by_field_name("left")?
        }
    };
    (target.kind() == "identifier").then(|| statement.name(target))
}

fn import(statement: &Statement) -> Import {
    let entries = fields(statement.node, "name");
    if entries.is_empty() {
        return Import::of(WILDCARD);
    }
    let list = statement.import_list(&entries, ", ", |entry| {
        Vec::from_iter(bound_name(statement, entry))
    });
    Import {
        names: Vec::new(),
        list,
    }
}

/// `import a.b` binds `a`, and `import a.b as c` binds `c`.
fn bound_name<'a>(statement: &Statement<'a>, entry: Node) -> Option<&'a str> {
    let name = entry.child_by_field_name("alias").unwrap_or(entry);
    words(statement.text(name)).next()
}
