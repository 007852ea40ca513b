//! The way in which JavaScript and TypeScript are rewritten for hollow proof and mutants.

use tree_sitter::Node;

use crate::lang::syntax::edit::Edit;
use crate::lang::syntax::rewriting::{
    Filler, Function, Rewriting, Wrap, expression_kind, has_parent, insertion, literal,
};

/// A test script often lints and checks types first, and would stop at the switches.
const UNCHECKED: &str = "/* eslint-disable */ /* istanbul ignore file */ // @ts-nocheck\n";
/// It is valid in both languages and both kinds of module. `getBuiltinModule` gets past a mocked `fs`. A reporter that
/// tries mutants inside a run answers through `galleyTrial`.
const SWITCH: &str = r#"
function galleyMutant(number) {
  var answer = typeof galleyTrial === "function" ? galleyTrial(number) : undefined;
  if (answer !== undefined) return answer;
  var known = galleyMutant.known || (galleyMutant.known = {});
  if (known[number] === undefined) {
    known[number] = false;
    try {
      var fs = process.getBuiltinModule ? process.getBuiltinModule("fs") : module.require("fs");
      known[number] = fs.existsSync(FOLDER + "/on-" + number);
      fs.mkdirSync(FOLDER + "/" + number);
    } catch (error) {}
  }
  return known[number];
}
"#;

pub struct ScriptRewriting;

impl Rewriting for ScriptRewriting {
    fn function_kinds(&self) -> &'static [&'static str] {
        &[
            "function_declaration",
            "function_expression",
            "generator_function_declaration",
            "generator_function",
            "arrow_function",
            "method_definition",
        ]
    }

    /// To a type checker, what `JSON.parse` gives fits any type.
    fn failure(&self) -> &'static str {
        "JSON.parse('')"
    }

    fn empty_body(&self, function: &Function, filler: Filler) -> Option<String> {
        if function.field("name") == Some("constructor") {
            let calls_super = function.text(function.body).contains("super(");
            return Some(if calls_super { "{ super(); }" } else { "{}" }.into());
        }
        Some(match filler {
            Filler::Zero => "{ return JSON.parse('[]')[0]; }".into(),
            Filler::Other => "{ return JSON.parse('\"hollow\"'); }".into(),
        })
    }

    fn is_export_list(&self, statement: &str) -> bool {
        let compact: String = statement.split_whitespace().take(3).collect();
        let starts = ["export{", "export*", "exporttype{", "module.exports={"];
        starts.iter().any(|start| compact.starts_with(start))
    }

    fn switch(&self, _file: usize, number: usize) -> String {
        format!("galleyMutant({number})")
    }

    fn define_switch(&self, root: Node, _: &[Function], _file: usize, folder: &str) -> Vec<Edit> {
        let hash_bang = root
            .child(0)
            .filter(|first| first.kind() == "hash_bang_line");
        let header = match hash_bang {
            Some(line) => insertion(line.end_byte(), format!("\n{UNCHECKED}")),
            None => insertion(root.start_byte(), UNCHECKED.to_owned()),
        };
        let definition = SWITCH.replace("FOLDER", &literal(folder));
        vec![header, insertion(root.end_byte(), definition)]
    }

    fn return_early(&self, function: &Function, switch: &str) -> Option<Wrap> {
        if function.body.kind() == "statement_block" {
            let before = format!("if ({switch}) return;");
            return Some(Wrap::first_in(function.body, before));
        }
        self.choose(function.body, switch, "undefined")
    }

    /// A bracket at the start of a statement would continue the line before, where semicolons are left out.
    fn choose(&self, node: Node, switch: &str, other: &str) -> Option<Wrap> {
        let mut ancestors = std::iter::successors(node.parent(), Node::parent)
            .take_while(|ancestor| ancestor.start_byte() == node.start_byte());
        if ancestors.any(|ancestor| ancestor.kind() == "expression_statement") {
            return None;
        }
        let before = format!("({switch} ? ({other}) : (");
        Some(Wrap::around(node, before, "))"))
    }

    fn skip(&self, statement: Node, source: &str, switch: &str) -> Option<Wrap> {
        let jumps = matches!(
            statement.kind(),
            "return_statement" | "throw_statement" | "break_statement" | "continue_statement"
        );
        let acts = expression_kind(statement).is_some_and(|kind| kind != "string");
        let is_super = source[statement.start_byte()..].starts_with("super(");
        let is_in_loop_head =
            statement.next_sibling().is_some() && has_parent(statement, &["for_statement"]);
        // A statement with no semicolon takes in the comment after it, so the braces close on the next line.
        ((jumps || acts) && !is_super && !is_in_loop_head)
            .then(|| Wrap::around(statement, format!("{{ if (!{switch}) {{ "), "\n} }"))
    }

    fn probe(&self, statement: Node, switch: &str) -> Option<Wrap> {
        let declares = matches!(
            statement.kind(),
            "lexical_declaration" | "variable_declaration"
        );
        (declares && has_parent(statement, &["statement_block", "switch_case"]))
            .then(|| Wrap::around(statement, format!("{switch}; "), ""))
    }
}
