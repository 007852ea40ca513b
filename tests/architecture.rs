//! The code has the shape that docs/architecture.md gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use tree_sitter::{Node, Parser};

const PAGE: &str = include_str!("../docs/architecture.md");

/// A path from the crate's root, such as `["task", "record", "Record"]`.
type ItemPath = Vec<String>;

/// What one source file names of others, outside its tests.
#[derive(Default)]
struct File {
    /// Each path that it imports or spells out, as it is written.
    paths: Vec<Vec<String>>,
    /// The names that its `use` declarations bring in, each with its path as it is written.
    imports: BTreeMap<String, Vec<String>>,
}

/// The files of `src`, by the path of their module.
struct Crate(BTreeMap<ItemPath, File>);

impl Crate {
    fn read() -> Self {
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new("src") {
            let path = entry.unwrap().into_path();
            let is_rust = path.extension().is_some_and(|extension| extension == "rs");
            if is_rust
                && !["tests.rs", "lib.rs", "main.rs"]
                    .iter()
                    .any(|name| path.ends_with(name))
            {
                files.insert(
                    module_of(&path),
                    File::parse(&fs::read_to_string(&path).unwrap()),
                );
            }
        }
        Self(files)
    }

    /// The module that defines what `written` names in `module`, through any re-exports. `None` for other crates'.
    fn resolve(&self, module: &ItemPath, written: &[String]) -> Option<ItemPath> {
        let (first, rest) = written.split_first()?;
        let child = [&module[..], std::slice::from_ref(first)].concat();
        let import = self.0.get(module).and_then(|file| file.imports.get(first));
        match (first.as_str(), import) {
            ("crate", _) => self.find(Vec::new(), rest),
            ("super", _) => self.find(module[..module.len() - 1].to_vec(), rest),
            ("self", _) => self.find(module.clone(), rest),
            _ if self.0.contains_key(&child) && !rest.is_empty() => self.find(child, rest),
            (_, Some(import)) if import[0] != *first => {
                self.resolve(module, &[import, rest].concat())
            }
            _ => None,
        }
    }

    /// The module that defines the item at `rest` below `module`.
    fn find(&self, module: ItemPath, rest: &[String]) -> Option<ItemPath> {
        let Some((first, below)) = rest.split_first() else {
            return Some(module);
        };
        let child = [&module[..], std::slice::from_ref(first)].concat();
        if self.0.contains_key(&child) {
            return self.find(child, below);
        }
        self.resolve(&module, rest).or(Some(module))
    }

    /// For each file, the other files whose items it names.
    fn imports(&self) -> BTreeMap<ItemPath, BTreeSet<ItemPath>> {
        let mut imports = BTreeMap::new();
        for (module, file) in &self.0 {
            let targets = file
                .paths
                .iter()
                .filter_map(|path| self.resolve(module, path));
            let others = targets.filter(|target| target != module && !target.is_empty());
            imports.insert(module.clone(), others.collect());
        }
        imports
    }
}

fn module_of(path: &Path) -> ItemPath {
    let path = path.with_extension("");
    let parts = path
        .iter()
        .skip(1)
        .map(|part| part.to_str().unwrap().to_owned());
    parts.filter(|part| part != "mod").collect()
}

impl File {
    fn parse(text: &str) -> Self {
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_rust::LANGUAGE.into())
            .unwrap();
        let mut file = Self::default();
        file.visit(parser.parse(text, None).unwrap().root_node(), text);
        file
    }

    fn visit(&mut self, node: Node, text: &str) {
        match node.kind() {
            // The modules that have their body in a file are its tests, and `pub(in path)` imports nothing.
            "mod_item" | "visibility_modifier" => {}
            "use_declaration" => {
                self.visit_use(node.child_by_field_name("argument").unwrap(), &[], text)
            }
            "scoped_identifier" | "scoped_type_identifier" => self.paths.push(segments(node, text)),
            _ => {
                for child in node.named_children(&mut node.walk()) {
                    self.visit(child, text);
                }
            }
        }
    }

    fn visit_use(&mut self, node: Node, prefix: &[String], text: &str) {
        let head = node.child_by_field_name("path");
        match node.kind() {
            "scoped_use_list" => {
                let prefix = [prefix, &segments(head.unwrap(), text)].concat();
                let list = node.child_by_field_name("list").unwrap();
                for child in list.named_children(&mut list.walk()) {
                    self.visit_use(child, &prefix, text);
                }
            }
            "use_as_clause" => {
                let alias = segments(node.child_by_field_name("alias").unwrap(), text).concat();
                self.import(alias, [prefix, &segments(head.unwrap(), text)].concat());
            }
            "self" => self.import(prefix[prefix.len() - 1].clone(), prefix.to_vec()),
            _ => {
                let path = [prefix, &segments(node, text)].concat();
                self.import(path[path.len() - 1].clone(), path);
            }
        }
    }

    fn import(&mut self, name: String, path: Vec<String>) {
        self.paths.push(path.clone());
        self.imports.insert(name, path);
    }
}

fn segments(node: Node, text: &str) -> Vec<String> {
    text[node.byte_range()]
        .split("::")
        .map(|part| part.trim().to_owned())
        .collect()
}

/// The files that import themselves by way of others.
fn in_cycles(imports: BTreeMap<ItemPath, BTreeSet<ItemPath>>) -> Vec<String> {
    let mut files = Vec::new();
    for (file, targets) in &imports {
        let mut reached = BTreeSet::new();
        let mut to_visit: Vec<_> = targets.iter().collect();
        while let Some(target) = to_visit.pop() {
            if reached.insert(target) {
                to_visit.extend(&imports[target]);
            }
        }
        if reached.contains(file) {
            files.push(file.join("/"));
        }
    }
    files
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(in_cycles(Crate::read().imports()), [""; 0]);
}

#[test]
fn a_circle_is_found_through_a_re_export() {
    let files = [
        ("src/a/mod.rs", "pub use b::B; pub use c::{C as D};"),
        ("src/a/b.rs", "use super::{D};"),
        ("src/a/c.rs", "fn f() -> crate::a::B {}"),
        ("src/e.rs", "use crate::a::B;"),
    ];
    let files = files.map(|(path, text)| (module_of(Path::new(path)), File::parse(text)));
    assert_eq!(in_cycles(Crate(files.into()).imports()), ["a/b", "a/c"]);
}

#[test]
fn each_module_imports_only_the_rows_below_its_own() {
    let section = PAGE
        .split("\n## ")
        .find(|section| section.starts_with("Modules"));
    let rows: Vec<_> = section
        .unwrap()
        .lines()
        .filter_map(|line| line.split('|').nth(1))
        .collect();
    for (file, targets) in Crate::read().imports() {
        for target in targets.iter().filter(|target| target[0] != file[0]) {
            assert!(
                row_of(&rows, &target[0]) > row_of(&rows, &file[0]),
                "{file:?} imports {target:?}"
            );
        }
    }
}

fn row_of(rows: &[&str], module: &str) -> usize {
    let name = format!("`{module}`");
    rows.iter()
        .position(|row| row.contains(&name))
        .expect(module)
}

#[test]
fn every_file_that_the_page_names_exists() {
    let named = Regex::new(r"`([a-z_/]+(?:\.rs|/))`").unwrap();
    let paths: Vec<_> = named
        .captures_iter(PAGE)
        .map(|found| found[1].to_owned())
        .collect();
    assert!(paths.len() > 30);
    for path in paths {
        assert!(
            Path::new("src").join(&path).exists() || Path::new(&path).exists(),
            "{path}"
        );
    }
}
