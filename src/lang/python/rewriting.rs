//! The way in which Python is rewritten for hollow proof and mutants.

use tree_sitter::Node;

use crate::lang::syntax::edit::Edit;
use crate::lang::syntax::grammar::children;
use crate::lang::syntax::rewriting::{
    Filler, Function, Rewriting, Wrap, expression_kind, insertion, literal,
};
use crate::lang::words::{indentation_at, line_before};

/// It takes its functions from `posix` at import, since tests mock `os` and `open`. All files keep their answers in one
/// place, where the reporter for pytest can see and set them.
const SWITCH: &str = r#"def _galley_mutant(
    number: int,
    _known=__import__("sys").__dict__.setdefault("_galley_switches", {}),
    _posix=__import__("posix"),
) -> bool:
    if number not in _known:
        try:
            _posix.mkdir(FOLDER + "/%d" % number)
        except OSError:
            pass
        _known[number] = _posix.access(FOLDER + "/on-%d" % number, 0)
    return _known[number]
"#;

pub struct PythonRewriting;

impl Rewriting for PythonRewriting {
    fn function_kinds(&self) -> &'static [&'static str] {
        &["function_definition"]
    }

    fn failure(&self) -> &'static str {
        "assert False"
    }

    fn empty_body(&self, function: &Function, filler: Filler) -> Option<String> {
        let must_give_none = function.field("name") == Some("__init__");
        Some(match filler {
            Filler::Other if !must_give_none => "return \"hollow\"".into(),
            Filler::Zero | Filler::Other => "return".into(),
        })
    }

    fn with_comment(&self, function: &Function, body: &str, text: &str) -> String {
        let new_line = new_line(function);
        let comments: String = text
            .split(['\n', '\r'])
            .map(|line| format!("{new_line}# {line}"))
            .collect();
        format!("{comments}{new_line}{body}")
    }

    fn is_export_list(&self, statement: &str) -> bool {
        statement.starts_with("__all__")
    }

    fn switch(&self, _file: usize, number: usize) -> String {
        format!("_galley_mutant({number})")
    }

    fn define_switch(&self, root: Node, _: &[Function], _file: usize, folder: &str) -> Vec<Edit> {
        let first_code = children(root).into_iter().find(|statement| {
            !is_string(*statement) && statement.kind() != "future_import_statement"
        });
        let definition = SWITCH.replace("FOLDER", &literal(folder));
        Vec::from_iter(first_code.map(|first| insertion(first.start_byte(), definition)))
    }

    /// It goes after the docstring, which doctests and help texts read.
    fn return_early(&self, function: &Function, switch: &str) -> Option<Wrap> {
        let mut statements = children(function.body).into_iter();
        let first = statements.find(|statement| !is_string(*statement))?;
        let new_line = new_line(function);
        Some(Wrap {
            bytes: first.start_byte()..function.body.end_byte(),
            before: format!("{new_line}if {switch}: return{new_line}"),
            after: String::new(),
        })
    }

    fn choose(&self, node: Node, switch: &str, other: &str) -> Option<Wrap> {
        let before = format!("(({other}) if {switch} else (");
        Some(Wrap::around(node, before, "))"))
    }

    fn skip(&self, statement: Node, source: &str, switch: &str) -> Option<Wrap> {
        let is_simple = matches!(
            statement.kind(),
            "return_statement"
                | "raise_statement"
                | "break_statement"
                | "continue_statement"
                | "delete_statement"
        ) || matches!(
            expression_kind(statement),
            Some("call" | "await" | "yield" | "assignment" | "augmented_assignment")
        );
        let text = source.get(statement.byte_range())?;
        // The end of a function returns nothing anyway.
        let says_nothing = matches!(text, "return" | "return None") && ends_its_function(statement);
        let starts_its_line = line_before(source, statement.start_byte())
            .trim()
            .is_empty();
        (is_simple && starts_its_line && !says_nothing)
            .then(|| Wrap::around(statement, format!("if not {switch}: "), ""))
    }

    fn probe(&self, _statement: Node, _switch: &str) -> Option<Wrap> {
        None
    }

    fn truths(&self) -> [&'static str; 2] {
        ["True", "False"]
    }
}

pub(super) fn is_string(statement: Node) -> bool {
    expression_kind(statement) == Some("string")
}

fn ends_its_function(statement: Node) -> bool {
    let owner = statement.parent().and_then(|block| block.parent());
    owner.is_some_and(|owner| owner.kind() == "function_definition")
}

/// A line break with the indentation of a function's body, which may stand on the line of its `def`.
fn new_line(function: &Function) -> String {
    let start = function.body.start_byte();
    let before = line_before(function.source, start);
    let indentation = indentation_at(function.source, start);
    if before.trim().is_empty() {
        format!("\n{indentation}")
    } else {
        format!("\n{indentation}    ")
    }
}
