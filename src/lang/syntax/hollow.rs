//! Makes a hollow file: the base's behaviour behind the change's declarations.
//!
//! It starts from the base's text and only adds to it: new functions with bodies that do nothing, new parameters that
//! nothing reads, and the types and imports that those need. The change's bodies go in as comments, for tests that read
//! source as text. A test that passes on such a file does not depend on what the change does.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::cut::without_unused_imports;
use super::edit::{self, Edit};
use super::functions::{name, named_functions};
use super::grammar::children;
use super::item::{Item, Role, all_items};
use super::parse::{ParsedFile, grammar_of, syntax_tree};
use super::rewriting::{Filler, Function, Rewriting, insertion};
use crate::lang::words::indentation_at;

pub struct HollowFile {
    pub text: String,
    /// The functions that are new or have new parameters, by the words that callers use.
    pub hollowed: BTreeSet<String>,
}

/// The hollow file between two versions of `path`. `old` is empty for a new file. It is `None` without a grammar.
pub fn hollow(path: &str, old: &str, new: &str, filler: Filler) -> Option<HollowFile> {
    let grammar = grammar_of(path)?;
    let rewriting = grammar.rewriting();
    let old_tree = syntax_tree(grammar, old, 0..old.len())?;
    let new_tree = syntax_tree(grammar, new, 0..new.len())?;
    let old_file = ParsedFile::new(path, old.to_owned());
    let new_file = ParsedFile::new(path, new.to_owned());
    let mut merge = Merge {
        rewriting,
        filler,
        old: Side::new(&old_file, old_tree.root_node(), rewriting),
        new: Side::new(&new_file, new_tree.root_node(), rewriting),
        edits: Vec::new(),
        hollowed: BTreeSet::new(),
    };
    let mut text = if old_file.items.is_empty() {
        merge.emptied(0..new.len())
    } else {
        merge.add_members(&old_file.items, &new_file.items);
        edit::apply(old, merge.edits)
    };
    if rewriting.rejects_unused_imports() {
        text = without_unused_imports(&ParsedFile::new(path, text));
    }
    Some(HollowFile {
        text,
        hollowed: merge.hollowed,
    })
}

/// One version of the file.
struct Side<'a> {
    text: &'a str,
    /// Its outermost functions, in order, but for inline tests.
    functions: Vec<Function<'a>>,
}

impl<'a> Side<'a> {
    fn new(file: &'a ParsedFile, root: Node<'a>, rewriting: &dyn Rewriting) -> Self {
        let test_items = all_items(&file.items).filter(|item| item.anchor.test_mark.is_some());
        let tests: Vec<_> = test_items.map(|item| &item.bytes).collect();
        let mut functions = named_functions(root, &file.text, rewriting);
        functions.retain(|function| {
            let start = function.node.start_byte();
            !tests.iter().any(|test| test.contains(&start))
        });
        Self {
            text: &file.text,
            functions,
        }
    }

    fn text_of(&self, item: &Item) -> &'a str {
        &self.text[item.bytes.clone()]
    }

    fn functions_in(&self, bytes: &Range<usize>) -> &[Function<'a>] {
        let first = self
            .functions
            .partition_point(|function| function.node.start_byte() < bytes.start);
        let end = self
            .functions
            .partition_point(|function| function.node.start_byte() < bytes.end);
        &self.functions[first..end]
    }

    /// The function that `item` is. A class with one method is none, since its member lies outside that method's body.
    fn function_of(&self, item: &Item) -> Option<Function<'a>> {
        let [function] = self.functions_in(&item.bytes) else {
            return None;
        };
        let body = function.body.byte_range();
        let mut members = item.members.iter();
        members
            .all(|member| body.contains(&member.bytes.start))
            .then_some(*function)
    }

    /// What the same item is known by in the other version.
    fn key(&self, item: &Item) -> String {
        let names = item.role.declared_names();
        if item.anchor.closing_brace.is_some() {
            return item.anchor.key.clone();
        }
        let Some(first) = names.first() else {
            let function = self.function_of(item);
            let own_name = function.as_ref().and_then(name);
            return own_name.unwrap_or(self.text_of(item)).to_owned();
        };
        // Go's methods stand outside their types.
        let function = self.function_of(item);
        let receiver = function.and_then(|function| function.field("receiver"));
        format!("{} {}", receiver.unwrap_or_default(), first.text)
    }
}

/// The edits that turn the old text into the hollow one.
struct Merge<'a> {
    rewriting: &'a dyn Rewriting,
    filler: Filler,
    old: Side<'a>,
    new: Side<'a>,
    edits: Vec<Edit>,
    hollowed: BTreeSet<String>,
}

impl Merge<'_> {
    /// Brings what the `new` members of a file, class or module declare among the `old` ones.
    fn add_members(&mut self, old: &[Item], new: &[Item]) {
        let Some(first_old) = old.first() else {
            return;
        };
        let indentation = indentation_at(self.old.text, first_old.bytes.start);
        let twins = self.twins(old, new);
        let mut last_twin: Option<&Item> = None;
        let mut added = Vec::new();
        for (item, twin) in new.iter().zip(twins) {
            if let Some(twin) = twin {
                self.update(twin, item);
                last_twin = Some(twin);
            } else if self.is_declarative(item) {
                let text = self.emptied(item.bytes.clone());
                self.edits.push(match last_twin {
                    Some(twin) => insertion(twin.bytes.end, format!("\n{indentation}{text}")),
                    None => insertion(first_old.bytes.start, format!("{text}\n{indentation}")),
                });
                added.push(item);
            }
        }
        self.remove_superseded(old, &added);
    }

    /// For each of the `new` items, the old one that it is a version of. Overloads pair up by their text first.
    fn twins<'i>(&self, old: &'i [Item], new: &[Item]) -> Vec<Option<&'i Item>> {
        let mut unpaired: HashMap<String, Vec<&Item>> = HashMap::new();
        for item in old {
            unpaired.entry(self.old.key(item)).or_default().push(item);
        }
        let mut twins = vec![None; new.len()];
        for needs_same_text in [true, false] {
            for (item, twin) in new.iter().zip(&mut twins) {
                let Some(candidates) = unpaired.get_mut(&self.new.key(item)) else {
                    continue;
                };
                let place = candidates.iter().position(|candidate| {
                    !needs_same_text || self.old.text_of(candidate) == self.new.text_of(item)
                });
                if let (None, Some(place)) = (&twin, place) {
                    *twin = Some(candidates.remove(place));
                }
            }
        }
        twins
    }

    /// Whether an item only declares. Any other new statement may be the very behaviour in question.
    fn is_declarative(&self, item: &Item) -> bool {
        match item.role {
            Role::Declaration { .. } | Role::Import(_) => true,
            Role::TitledTest(_) | Role::Docstring => false,
            Role::Other => {
                item.anchor.closing_brace.is_some()
                    || self.new.function_of(item).is_some()
                    || self.rewriting.is_export_list(self.new.text_of(item))
            }
        }
    }

    /// Takes out the old imports and lists of exports that would clash with `added` ones.
    fn remove_superseded(&mut self, old: &[Item], added: &[&Item]) {
        let mut bound = HashSet::new();
        let mut has_exports = false;
        for item in added {
            if let Role::Import(import) = &item.role {
                bound.extend(import.bound_names());
            }
            has_exports |= self.rewriting.is_export_list(self.new.text_of(item));
        }
        for item in old {
            let text = self.old.text_of(item);
            let clashes = match &item.role {
                Role::Import(import) => import.bound_names().any(|name| bound.contains(name)),
                _ => has_exports && self.rewriting.is_export_list(text),
            };
            if clashes && !self.new.text.contains(text) {
                self.edits.push((item.bytes.clone(), String::new()));
            }
        }
    }

    /// Gives an old item what its new version declares.
    fn update(&mut self, old: &Item, new: &Item) {
        let new_text = self.new.text_of(new);
        if self.old.text_of(old) == new_text {
            return;
        }
        if let (Some(old), Some(new)) = (self.old.function_of(old), self.new.function_of(new)) {
            self.update_function(&old, &new);
        } else if self.rewriting.is_export_list(new_text) && new.members.is_empty() {
            self.edits.push((old.bytes.clone(), new_text.to_owned()));
        } else {
            self.add_members(&old.members, &new.members);
        }
    }

    fn update_function(&mut self, old: &Function, new: &Function) {
        if let Some(edit) = with_new_parameters(old, new) {
            self.edits.push(edit);
            self.hollowed.extend(name(new).map(String::from));
        }
        let body = self
            .rewriting
            .with_comment(old, old.text(old.body), new.text(new.body));
        self.edits.push((old.body.byte_range(), body));
    }

    /// A part of the new text, in which each function does nothing.
    fn emptied(&mut self, bytes: Range<usize>) -> String {
        let mut edits = Vec::new();
        for function in self.new.functions_in(&bytes) {
            let Some(empty) = self.rewriting.empty_body(function, self.filler) else {
                continue;
            };
            let body = function.body.byte_range();
            let comment = function.text(function.body);
            edits.push((
                body.start - bytes.start..body.end - bytes.start,
                self.rewriting.with_comment(function, &empty, comment),
            ));
            self.hollowed.extend(name(function).map(String::from));
        }
        edit::apply(&self.new.text[bytes], edits)
    }
}

/// The edit that gives `old` the parameters that `new` gains. Those that it has keep their defaults, which are behaviour.
fn with_new_parameters(old: &Function, new: &Function) -> Option<Edit> {
    let old_list = old.node.child_by_field_name("parameters")?;
    let old_parameters = children(old_list);
    let new_parameters = children(new.node.child_by_field_name("parameters")?);
    if new_parameters.len() <= old_parameters.len() {
        return None;
    }
    let mut texts = Vec::new();
    for parameter in new_parameters {
        let wanted = parameter_name(new, parameter);
        let mut known = old_parameters.iter().copied();
        texts.push(
            match known.find(|known| parameter_name(old, *known) == wanted) {
                Some(known) => old.text(known),
                None => new.text(parameter),
            },
        );
    }
    Some((old_list.byte_range(), format!("({})", texts.join(", "))))
}

fn parameter_name<'a>(function: &Function<'a>, parameter: Node) -> &'a str {
    let mut fields = ["name", "pattern", "left"].into_iter();
    let name = fields.find_map(|field| parameter.child_by_field_name(field));
    function.text(name.unwrap_or(parameter))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    fn shown(path: &str, old: &str, new: &str) -> String {
        let file = hollow(path, old, new, Filler::Zero).unwrap();
        format!("{:?}\n{}", file.hollowed, file.text)
    }

    #[test]
    fn python_keeps_its_old_bodies_defaults_and_constants() {
        let old = "TOP = 1\nclass Slug:\n    def make(self, text, sep='-'):\n        return text\n";
        let new = "import re\nTOP = 2\nregister(TOP)\nclass Slug:\n    def make(self, text, sep='_', limit=None):\n        \
                   return text[:limit]\n    def size(self): return 3\ndef cut(text):\n    return text[:2]\n";
        assert_snapshot!(shown("a.py", old, new), @r#"
        {"cut", "make", "size"}
        import re
        TOP = 1
        class Slug:
            def make(self, text, sep='-', limit=None):
                
                # return text[:limit]
                return text
            def size(self): 
                # return 3
                return
        def cut(text):
            
            # return text[:2]
            return
        "#);
    }

    #[test]
    fn a_script_exports_its_new_functions() {
        let old = "function a() { return 1 }\nmodule.exports = { a }\n";
        let new = "function a() { return 2 }\nconst b = (n) => n /* twice */ * 2\nmodule.exports = { a, b }\n";
        assert_snapshot!(shown("a.js", old, new), @r#"
        {"b"}
        function a() {/* { return 2 } */ return 1 }
        const b = (n) => {/* n / * twice * / * 2 */ return JSON.parse('[]')[0]; }
        module.exports = { a, b }
        "#);
    }

    #[test]
    fn rust_returns_what_its_types_allow_and_leaves_its_tests_whole() {
        let new = "impl Slug {\n    fn new() -> Self { Self }\n    fn size(&self) -> io::Result<Option<u8>> { size() }\n}\n\
                   #[test]\nfn sizes() { assert!(true); }\n";
        assert_snapshot!(shown("a.rs", "", new), @r#"
        {"new", "size"}
        impl Slug {
            fn new() -> Self {/* { Self } */ #![allow(warnings, unused)] unimplemented!() }
            fn size(&self) -> io::Result<Option<u8>> {/* { size() } */ #![allow(warnings, unused)] Ok(None) }
        }
        #[test]
        fn sizes() { assert!(true); }
        "#);
    }

    #[test]
    fn go_loses_the_imports_that_only_the_new_bodies_use() {
        let old = "package kit\n\nfunc A() {}\n";
        let new = "package kit\n\nimport \"strings\"\n\nfunc A() {}\n\nfunc Up(s string) (string, error) { return strings.ToUpper(s), nil }\n";
        assert_snapshot!(shown("a.go", old, new), @r#"
        {"Up"}
        package kit

        func A() {}
        func Up(s string) (string, error) {/* { return strings.ToUpper(s), nil } */ return *new(string), *new(error) }
        "#);
    }

    #[test]
    fn java_tells_a_new_overload_from_the_old_method() {
        let old = "class A {\n  int f() { return 1; }\n}\n";
        let new = "class A {\n  int f(int n) { return n; }\n  int f() { return 1; }\n}\n";
        assert_snapshot!(shown("A.java", old, new), @r#"
        {"f"}
        class A {
          int f(int n) {/* { return n; } */ return 0; }
          int f() { return 1; }
        }
        "#);
    }
}
