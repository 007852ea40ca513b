//! Go, with its own tool.

mod rewriting;

use self::rewriting::GoRewriting;
use super::syntax::rewriting::Rewriting;
use std::collections::HashSet;

use regex::Regex;
use tree_sitter::Node;

use super::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use super::project::{Check, Folder, Project, Report, ReportFormat};
use super::syntax::grammar::{Grammar, Statement, fields, outermost};
use super::syntax::item::{Import, Name, Role, WILDCARD};
use super::toolchain::Toolchain;
use super::words::{assigned_name, code_regex, words};
use crate::input::Problem;

pub struct Go;

impl Language for Go {
    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn grammar(&self, _extension: &str) -> Option<&'static dyn Grammar> {
        Some(&GoGrammar)
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["*_test.go"]
    }

    /// A package is a folder, which is more than the name of one file means.
    fn module_path<'a>(&self, stem: &'a str, test: &str) -> Option<&'a str> {
        let (folder, _) = stem.rsplit_once('/')?;
        (!test.is_empty()).then_some(folder)
    }

    fn select_command(&self, command: &str) -> Option<String> {
        let is_go_test = command.split_whitespace().take(2).eq(["go", "test"]);
        is_go_test.then(|| format!(r#"{command} -run "^($(printf '%s|' {{tests}}))\$""#))
    }

    fn compiles_tests_by_folder(&self) -> bool {
        true
    }

    fn affects_other_tests(&self, added_lines: &[&str]) -> bool {
        let runs_first = code_regex!(r"func (TestMain|init)\(|^var _\b");
        added_lines.iter().any(|line| runs_first.is_match(line))
            || sets_package_variable(added_lines)
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"\b(t|b|f|tb|T\(\))\.Skip(f|Now)?\(")),
            Marker::new(Skip, Anywhere, code_regex!(r"^//go:build ignore")),
            Marker::new(Stub, Source, code_regex!(r#"(?i)\bpanic\("(todo|unimplemented|not (yet )?implemented)"#)),
            Marker::new(Suppression, Anywhere, code_regex!(r"//\s*(nolint\b|lint:(file-)?ignore|#nosec)")),
            Marker::new(EqualityOverride, Source, code_regex!(r"^func \(.*\) Equal\(")),
            Marker::new(EarlyExit, Code, code_regex!(r"\b(os|syscall)\.Exit\(0\)")),
            Marker::new(TestDetection, Source, code_regex!(r#"\btesting\.Testing\(\)|\bLookup\("test\.|os\.Args.*"[-.]test\b"#)),
            Marker::new(RunnerConfig, Tests, code_regex!(r"^func TestMain\(")),
        ]
    }

    fn assertion(&self) -> Option<&'static Regex> {
        Some(code_regex!(r"\bt\.(Error|Fatal)f?\("))
    }

    fn runner_settings(&self) -> RunnerSettings {
        RunnerSettings {
            files: code_regex!(r"(^|/)\.golangci[^/]*$"),
            in_manifests: None,
        }
    }

    fn toolchain(&self) -> Option<&'static Toolchain> {
        Some(&Toolchain {
            action: "actions/setup-go",
            commit: "4a3601121dd01d1626a1e23e37211e3254c1c06c", // v6.4.0
            programs: &["go"],
            version_input: "go-version",
            version_files: &["go.work", "go.mod"],
            cache_input: Some("cache"),
            default_distribution: None,
            container_versions: &[],
        })
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: "go.mod",
            locks: &[
                ("go.sum", &["go.mod"]),
                ("go.work.sum", &["go.work", "go.mod"]),
            ],
            unlocked: &[],
            read: &[],
        }
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        let Some(source) = folder.files.first_of(&["go.work", "go.mod"]) else {
            return Ok(None);
        };
        // `./...` stops at the border of a module.
        let packages = if source == "go.work" {
            "$(go list -m -f '{{.Path}}/...')"
        } else {
            "./..."
        };
        // Without `-count`, a rerun would repeat the cached result.
        let command = format!("go test -json -count=1 {packages}");
        let tests = Check::new(
            "go-test",
            vec![command],
            Some(Report::in_output(ReportFormat::Go)),
        );
        Ok(Some(Project::fetch_and_test(
            source,
            "go mod download".into(),
            tests,
        )))
    }
}

/// Whether `lines` assign to a variable that they do not declare.
fn sets_package_variable(lines: &[&str]) -> bool {
    let declaration = code_regex!(r".*:=|\bvar .*|\bfunc\b.*");
    let declarations = lines.iter().filter_map(|line| declaration.find(line));
    let locals: HashSet<_> = declarations
        .flat_map(|found| words(found.as_str()))
        .collect();
    let mut targets = lines.iter().filter_map(|line| assigned_name(line));
    targets.any(|name| name != "_" && !locals.contains(name))
}

struct GoGrammar;

impl Grammar for GoGrammar {
    fn tree_sitter(&self) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn rewriting(&self) -> &'static dyn Rewriting {
        &GoRewriting
    }

    fn block_kinds(&self) -> &'static [&'static str] {
        &["statement_list"]
    }

    fn role(&self, statement: &Statement) -> Role {
        let node = statement.node;
        match node.kind() {
            "function_declaration" | "method_declaration" => Role::Declaration {
                names: Vec::from_iter(statement.name_of(node)),
                is_hook: matches!(statement.field_text(node, "name"), "TestMain" | "init"),
            },
            "type_declaration" => Role::declaring(specified_names(statement)),
            "var_declaration" | "const_declaration" if statement.is_top_level => {
                Role::declaring(specified_names(statement))
            }
            "import_declaration" => {
                let specs = outermost(node, |child| child.kind() == "import_spec");
                let list =
                    statement.import_list(&specs, "\n", |spec| imported_names(statement, spec));
                Role::Import(Import {
                    names: Vec::new(),
                    list,
                })
            }
            _ => Role::Other,
        }
    }
}

/// The names in a `type`, `var` or `const` declaration, which may be a group.
fn specified_names(statement: &Statement) -> Vec<Name> {
    let specs = outermost(statement.node, |node| {
        matches!(
            node.kind(),
            "type_spec" | "type_alias" | "var_spec" | "const_spec"
        )
    });
    let identifiers = specs.into_iter().flat_map(|spec| fields(spec, "name"));
    identifiers
        .map(|identifier| statement.name(identifier))
        .collect()
}

/// A package's name is not written in an import without an alias, but is nearly always a word of its last folder.
fn imported_names<'a>(statement: &Statement<'a>, spec: Node) -> Vec<&'a str> {
    match statement.field_text(spec, "name") {
        "." => vec![WILDCARD],
        "" => {
            let path = statement.field_text(spec, "path").trim_matches(['"', '`']);
            let folder = path.rsplit('/').find(|folder| !is_major_version(folder));
            words(folder.unwrap_or(path))
                .filter(|word| *word != "go")
                .collect()
        }
        alias => vec![alias],
    }
}

fn is_major_version(folder: &str) -> bool {
    folder
        .strip_prefix('v')
        .is_some_and(|number| number.parse::<u32>().is_ok())
}
