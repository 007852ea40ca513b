//! The way in which Java is rewritten for hollow proof and mutants.

use tree_sitter::Node;

use crate::lang::syntax::edit::Edit;
use crate::lang::syntax::rewriting::{
    Filler, Function, Rewriting, Wrap, expression_kind, has_parent, insertion, literal,
};

/// The files of a package share their names, so each file's switch has the file's number.
const SWITCH: &str = r#"
final class GalleyMutantsFILE {
    private static final byte[] KNOWN = new byte[1000];

    private GalleyMutantsFILE() {}

    static boolean isOn(int number) {
        if (KNOWN[number % 1000] == 0) {
            new java.io.File(FOLDER + "/" + number).mkdir();
            KNOWN[number % 1000] = (byte) (new java.io.File(FOLDER + "/on-" + number).exists() ? 2 : 1);
        }
        return KNOWN[number % 1000] == 2;
    }
}
"#;

pub struct JavaRewriting;

impl Rewriting for JavaRewriting {
    fn function_kinds(&self) -> &'static [&'static str] {
        &["method_declaration", "constructor_declaration"]
    }

    fn failure(&self) -> &'static str {
        "Integer.parseInt(\"\")"
    }

    fn empty_body(&self, function: &Function, filler: Filler) -> Option<String> {
        Some(format!("{{ {} }}", return_statement(function, filler)?))
    }

    fn switch(&self, file: usize, number: usize) -> String {
        format!("GalleyMutants{file}.isOn({number})")
    }

    fn define_switch(&self, root: Node, _: &[Function], file: usize, folder: &str) -> Vec<Edit> {
        let definition = SWITCH
            .replace("FILE", &file.to_string())
            .replace("FOLDER", &literal(folder));
        vec![insertion(root.end_byte(), definition)]
    }

    fn return_early(&self, function: &Function, switch: &str) -> Option<Wrap> {
        let statement = return_statement(function, Filler::Zero)?;
        let before = format!("if ({switch}) {{ {statement} }} ");
        Some(Wrap::first_in(function.body, before))
    }

    fn choose(&self, node: Node, switch: &str, other: &str) -> Option<Wrap> {
        let before = format!("({switch} ? ({other}) : (");
        Some(Wrap::around(node, before, "))"))
    }

    /// A plain assignment stays, since the compiler may need it to see a variable or a final field set.
    fn skip(&self, statement: Node, source: &str, switch: &str) -> Option<Wrap> {
        let acts = match expression_kind(statement)? {
            "method_invocation" | "update_expression" => true,
            "assignment_expression" => {
                let sign = statement.named_child(0)?.child_by_field_name("operator")?;
                &source[sign.byte_range()] != "="
            }
            _ => false,
        };
        (acts && !has_parent(statement, &["switch_rule"]))
            .then(|| Wrap::around(statement, format!("{{ if (!{switch}) {{ "), " } }"))
    }

    fn probe(&self, statement: Node, switch: &str) -> Option<Wrap> {
        let must_be_first = statement.kind() == "explicit_constructor_invocation";
        (has_parent(statement, &["block", "constructor_body"]) && !must_be_first)
            .then(|| Wrap::around(statement, format!("{switch}; "), ""))
    }
}

/// The statement that returns the filler. A constructor has none, since it has to set its final fields.
fn return_statement(function: &Function, filler: Filler) -> Option<String> {
    let value = match (function.field("type")?, filler) {
        ("void", _) => "",
        ("boolean", Filler::Zero) => "false",
        ("boolean", Filler::Other) => "true",
        ("byte" | "short" | "char" | "int" | "long" | "float" | "double", Filler::Zero) => "0",
        ("byte" | "short" | "char" | "int" | "long" | "float" | "double", Filler::Other) => "1",
        (_, Filler::Zero) => "null",
        ("String", Filler::Other) => "\"hollow\"",
        (_, Filler::Other) => return Some("throw new AssertionError();".into()),
    };
    Some(format!("return {value};"))
}
