//! The way in which Go is rewritten for hollow proof and mutants.

use tree_sitter::Node;

use crate::lang::syntax::edit::Edit;
use crate::lang::syntax::grammar::{children, fields, outermost};
use crate::lang::syntax::rewriting::{
    Filler, Function, Rewriting, Wrap, expression_kind, has_parent, insertion, literal,
};
use crate::lang::words::{has_word, words};

const IMPORTS: &str =
    r#"; import (galleyos "os"; galleystrconv "strconv"; galleyatomic "sync/atomic")"#;
/// The files of a package share their names, so each file's switch has the file's number.
const SWITCH: &str = r#"
var galleyKnownFILE [1000]int32

func galleyMutantFILE(number int) bool {
	known := &galleyKnownFILE[number%1000]
	if galleyatomic.LoadInt32(known) == 0 {
		name := galleystrconv.Itoa(number)
		_ = galleyos.Mkdir(FOLDER+"/"+name, 0777)
		state := int32(1)
		if _, err := galleyos.Stat(FOLDER + "/on-" + name); err == nil {
			state = 2
		}
		galleyatomic.StoreInt32(known, state)
	}
	return galleyatomic.LoadInt32(known) == 2
}
"#;

pub struct GoRewriting;

impl Rewriting for GoRewriting {
    fn function_kinds(&self) -> &'static [&'static str] {
        &["function_declaration", "method_declaration"]
    }

    fn failure(&self) -> &'static str {
        "panic(0)"
    }

    fn empty_body(&self, function: &Function, filler: Filler) -> Option<String> {
        let statement = return_statement(function, filler);
        let statement = statement.as_deref().unwrap_or("panic(\"hollow\")");
        Some(format!("{{ {statement} }}"))
    }

    fn rejects_unused_imports(&self) -> bool {
        true
    }

    fn switch(&self, file: usize, number: usize) -> String {
        format!("galleyMutant{file}({number})")
    }

    fn define_switch(&self, root: Node, _: &[Function], file: usize, folder: &str) -> Vec<Edit> {
        let mut statements = children(root).into_iter();
        let Some(package) = statements.find(|node| node.kind() == "package_clause") else {
            return Vec::new();
        };
        let definition = SWITCH
            .replace("FILE", &file.to_string())
            .replace("FOLDER", &literal(folder));
        vec![
            insertion(package.end_byte(), IMPORTS.to_owned()),
            insertion(root.end_byte(), definition),
        ]
    }

    fn return_early(&self, function: &Function, switch: &str) -> Option<Wrap> {
        let statement = return_statement(function, Filler::Zero)?;
        let before = format!("if {switch} {{ {statement} }}; ");
        Some(Wrap::first_in(function.body, before))
    }

    /// Go has no expression that chooses between two values of any type.
    fn choose(&self, _node: Node, _switch: &str, _other: &str) -> Option<Wrap> {
        None
    }

    /// The comparison or the statement around the value is copied, so a constant keeps the type that its place gives it.
    fn choose_in(&self, node: Node, source: &str, switch: &str, other: &str) -> Option<Wrap> {
        let mut ancestors = std::iter::successors(node.parent(), Node::parent);
        let outer = ancestors.find(|outer| is_comparison(*outer) || is_statement(*outer))?;
        let before = &source[outer.start_byte()..node.start_byte()];
        let after = &source[node.end_byte()..outer.end_byte()];
        // A sign of another rank must not take its neighbours with it.
        let copy = format!("{before}({other}){after}");
        // `go test` refuses a format that does not fit its arguments.
        let is_format = node.kind().contains("string") && source[node.byte_range()].contains('%');
        if copy.contains('\n') || is_format {
            return None;
        }
        if is_comparison(outer) {
            return self.choose_truth(outer, switch, &copy);
        }
        if !has_parent(outer, &["statement_list"]) {
            return None;
        }
        let (before, after) = match outer.kind() {
            "return_statement" => (format!("if {switch} {{ {copy} }}; "), String::new()),
            "assignment_statement" | "expression_statement" | "send_statement" => {
                (format!("if {switch} {{ {copy} }} else {{ "), " }".into())
            }
            "short_var_declaration" if can_be_repeated(outer, source) => {
                let assignment = copy.replacen(":=", "=", 1);
                (String::new(), format!("; if {switch} {{ {assignment} }}"))
            }
            _ => return None,
        };
        Some(Wrap::around(outer, before, &after))
    }

    fn choose_truth(&self, node: Node, switch: &str, other: &str) -> Option<Wrap> {
        let before = format!("({switch} && ({other}) || !{switch} && (");
        Some(Wrap::around(node, before, "))"))
    }

    fn skip(&self, statement: Node, source: &str, switch: &str) -> Option<Wrap> {
        let acts = matches!(
            statement.kind(),
            "assignment_statement"
                | "inc_statement"
                | "dec_statement"
                | "send_statement"
                | "defer_statement"
                | "continue_statement"
        ) || expression_kind(statement) == Some("call_expression");
        let ends_the_function = source[statement.start_byte()..].starts_with("panic(");
        (acts && !ends_the_function && has_parent(statement, &["statement_list"]))
            .then(|| Wrap::around(statement, format!("if !{switch} {{ "), " }"))
    }

    fn probe(&self, statement: Node, switch: &str) -> Option<Wrap> {
        has_parent(statement, &["statement_list"])
            .then(|| Wrap::around(statement, format!("{switch}; "), ""))
    }
}

fn is_comparison(node: Node) -> bool {
    let sign = node.child_by_field_name("operator");
    sign.is_some_and(|sign| matches!(sign.kind(), "==" | "!=" | "<" | "<=" | ">" | ">="))
}

fn is_statement(node: Node) -> bool {
    node.kind().ends_with("_statement") || node.kind().ends_with("_declaration")
}

/// Whether the values of `a := b` are the same if they are worked out again afterwards, and that has no effect.
fn can_be_repeated(declaration: Node, source: &str) -> bool {
    let text = &source[declaration.byte_range()];
    let (names, values) = text.split_once(":=").unwrap_or_default();
    let calls = outermost(declaration, |node| {
        let callee = node.child_by_field_name("function");
        callee.is_some_and(|callee| !matches!(&source[callee.byte_range()], "len" | "cap"))
    });
    calls.is_empty() && !values.contains("<-") && !words(names).any(|name| has_word(values, name))
}

/// The statement that returns the filler for each of a function's results, if each has one.
fn return_statement(function: &Function, filler: Filler) -> Option<String> {
    let mut values = Vec::new();
    for written in result_types(function) {
        values.push(match (filler, written) {
            (Filler::Zero, _) => format!("*new({written})"),
            (Filler::Other, "bool") => "true".to_owned(),
            (Filler::Other, "string") => "\"hollow\"".to_owned(),
            (Filler::Other, "int" | "int64" | "uint" | "float64") => "1".to_owned(),
            (Filler::Other, _) => return None,
        });
    }
    Some(format!("return {}", values.join(", ")))
}

fn result_types<'a>(function: &Function<'a>) -> Vec<&'a str> {
    let Some(result) = function.node.child_by_field_name("result") else {
        return Vec::new();
    };
    if result.kind() != "parameter_list" {
        return vec![function.text(result)];
    }
    let mut types = Vec::new();
    for declaration in children(result) {
        let written = declaration.child_by_field_name("type");
        let written = written.map_or("", |written| function.text(written));
        let count = fields(declaration, "name").len().max(1);
        types.extend(std::iter::repeat_n(written, count));
    }
    types
}
