//! The way in which Rust is rewritten for hollow proof and mutants.

use tree_sitter::Node;

use crate::lang::syntax::edit::Edit;
use crate::lang::syntax::rewriting::{
    Filler, Function, Rewriting, Wrap, expression_kind, has_parent, insertion,
};
use crate::lang::words::code_regex;

const ALLOW: &str = "#[allow(warnings, unused, clippy::all, clippy::pedantic)] ";
/// It stands in each function that uses it, so no path has to lead to it, and brings its own `std` for `no_std` crates.
/// It has no `use`, which in the 2015 edition would start at the crate's root.
const SWITCH: &str = "fn galley_mutant(number: usize) -> bool { extern crate std as galley_std; \
    type AtomicU8 = galley_std::sync::atomic::AtomicU8; type Ordering = galley_std::sync::atomic::Ordering; \
    const UNKNOWN: AtomicU8 = AtomicU8::new(0); \
    static KNOWN: [AtomicU8; 1000] = [UNKNOWN; 1000]; let known = &KNOWN[number % 1000]; \
    if known.load(Ordering::Relaxed) == 0 { \
    let _ = galley_std::fs::create_dir(galley_std::format!(\"{}/{}\", FOLDER, number)); \
    let is_on = galley_std::fs::metadata(galley_std::format!(\"{}/on-{}\", FOLDER, number)).is_ok(); \
    known.store(if is_on { 2 } else { 1 }, Ordering::Relaxed); } known.load(Ordering::Relaxed) == 2 } ";
/// A type is taken apart no deeper than this.
const MAX_TYPE_DEPTH: usize = 3;

pub struct RustRewriting;

impl Rewriting for RustRewriting {
    fn function_kinds(&self) -> &'static [&'static str] {
        &["function_item"]
    }

    fn failure(&self) -> &'static str {
        "assert!(false)"
    }

    fn empty_body(&self, function: &Function, filler: Filler) -> Option<String> {
        let value = result(function, filler).unwrap_or_else(|| "unimplemented!()".into());
        Some(format!("{{ #![allow(warnings, unused)] {value} }}"))
    }

    fn switch(&self, _file: usize, number: usize) -> String {
        format!("galley_mutant({number})")
    }

    fn define_switch(&self, _: Node, functions: &[Function], _: usize, folder: &str) -> Vec<Edit> {
        let definition = SWITCH.replace("FOLDER", &format!("{folder:?}"));
        let mut edits = Vec::new();
        for function in functions {
            edits.push(insertion(function.node.start_byte(), ALLOW.to_owned()));
            edits.push(insertion(
                function.body.start_byte() + 1,
                definition.clone(),
            ));
        }
        edits
    }

    fn return_early(&self, function: &Function, switch: &str) -> Option<Wrap> {
        let value = result(function, Filler::Zero)?;
        let before = format!("if {switch} {{ return {value}; }} ");
        Some(Wrap::first_in(function.body, before))
    }

    fn choose(&self, node: Node, switch: &str, other: &str) -> Option<Wrap> {
        let before = format!("(if {switch} {{ {other} }} else {{ ");
        Some(Wrap::around(node, before, " })"))
    }

    fn skip(&self, statement: Node, source: &str, switch: &str) -> Option<Wrap> {
        let acts = matches!(
            expression_kind(statement)?,
            "call_expression"
                | "try_expression"
                | "await_expression"
                | "assignment_expression"
                | "compound_assignment_expr"
        );
        let has_no_value = source[statement.byte_range()].ends_with(';');
        (acts && has_no_value).then(|| Wrap::around(statement, format!("if !{switch} {{ "), " }"))
    }

    fn probe(&self, statement: Node, switch: &str) -> Option<Wrap> {
        let parent = statement.parent()?;
        if parent.kind() == "match_arm" && parent.child_by_field_name("value") == Some(statement) {
            return Some(Wrap::around(statement, format!("{{ {switch}; "), " }"));
        }
        let has_attribute = statement
            .prev_named_sibling()
            .is_some_and(|before| before.kind() == "attribute_item");
        let is_item = statement.kind().ends_with("_item") || statement.kind() == "use_declaration";
        let is_code = !is_item && !has_attribute && statement.kind() != "label";
        (is_code && has_parent(statement, &["block"]))
            .then(|| Wrap::around(statement, format!("{switch}; "), ""))
    }
}

/// A value of the type that a function returns, if its name tells one.
fn result(function: &Function, filler: Filler) -> Option<String> {
    let written = function.field("return_type").unwrap_or("()");
    value_of(written, filler, 0)
}

fn value_of(written: &str, filler: Filler, depth: usize) -> Option<String> {
    let (path, arguments) = written.split_once('<').unwrap_or((written, ""));
    let name = path.rsplit([':', ' ', '&']).next()?.trim();
    let is_zero = filler == Filler::Zero;
    let is_borrowed = path.starts_with('&');
    let value = match name {
        "()" => "()",
        "str" if is_borrowed && !path.contains("mut ") && is_zero => "\"\"",
        _ if is_borrowed => return None,
        "bool" if is_zero => "false",
        "bool" => "true",
        "String" if !is_zero => "\"hollow\".into()",
        "Option" if is_zero => "None",
        "String" | "Vec" | "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" if is_zero => {
            "Default::default()"
        }
        "Option" | "Result" if depth < MAX_TYPE_DEPTH => {
            let inner = value_of(first_argument(arguments), filler, depth + 1)?;
            let variant = if name == "Option" { "Some" } else { "Ok" };
            return Some(format!("{variant}({inner})"));
        }
        _ if code_regex!(r"^[iuf](8|16|32|64|128|size)$").is_match(name) => {
            return Some(format!("{}{name}", u8::from(!is_zero)));
        }
        _ => return None,
    };
    Some(value.to_owned())
}

/// The first of a type's arguments, which is given from after its `<`. `fmt::Result` has none, and holds `()`.
fn first_argument(arguments: &str) -> &str {
    if arguments.is_empty() {
        return "()";
    }
    let first = arguments.split([',', '>']).next();
    first.unwrap_or(arguments).trim()
}
