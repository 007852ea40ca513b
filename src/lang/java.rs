//! Java and Kotlin, with Maven or Gradle. Only Java has a grammar.

mod rewriting;

use self::rewriting::JavaRewriting;
use super::language::{Language, Manifests, Marker, MarkerKind, Place, RunnerSettings};
use super::project::{Check, Files, Folder, Project, Report, ReportFormat};
use super::syntax::grammar::{Grammar, Statement, children};
use super::syntax::item::{Import, Role, WILDCARD};
use super::syntax::rewriting::Rewriting;
use super::toolchain::Toolchain;
use super::words::{code_regex, words};
use crate::input::Problem;

pub struct Java;

impl Language for Java {
    fn extensions(&self) -> &'static [&'static str] {
        &["java", "kt"]
    }

    fn grammar(&self, extension: &str) -> Option<&'static dyn Grammar> {
        (extension == "java").then_some(&JavaGrammar)
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["**/src/testFixtures"]
    }

    fn module_path<'a>(&self, stem: &'a str, _test: &str) -> Option<&'a str> {
        Some(stem)
    }

    #[rustfmt::skip]
    fn markers(&self) -> Vec<Marker> {
        use MarkerKind::*;
        use Place::*;
        vec![
            Marker::new(Skip, Tests, code_regex!(r"@(Disabled\w*|Ignore)\b|\bassume(True|False|That)\(")),
            Marker::new(Retry, Tests, code_regex!(r"^@(RetryingTest|RepeatedIfExceptionsTest)\b")),
            Marker::new(Stub, Source, code_regex!(r#"\bTODO\(|\bNotImplemented(Error|Exception)\(|(?i:Exception\("(todo|not (yet )?implemented))"#)),
            Marker::new(Suppression, Anywhere, code_regex!(r"@Suppress\w*\(|//\s*(NOSONAR|NOPMD|CHECKSTYLE:OFF)")),
            Marker::new(EqualityOverride, Code, code_regex!(r"\bboolean equals\((final )?(@\w+ )?Object\b|\boverride fun equals\(")),
            Marker::new(EarlyExit, Code, code_regex!(r"\b(System\.exit|exitProcess|halt)\(0\)")),
            Marker::new(TestDetection, Source, code_regex!(r#""(org\.junit|surefire\.)"#)),
        ]
    }

    fn runner_settings(&self) -> RunnerSettings {
        let manifests = code_regex!(r"(^|/)(pom\.xml|build\.gradle(\.kts)?)$");
        let settings = code_regex!(
            r"\b(skipTests|maven\.test\.\w+|testFailureIgnore|ignoreFailures|excludeTestsMatching)\b|<exclude>"
        );
        RunnerSettings {
            files: code_regex!(r"(^|/)(junit-platform\.properties|maven\.config)$"),
            in_manifests: Some((manifests, settings)),
        }
    }

    fn toolchain(&self) -> Option<&'static Toolchain> {
        Some(&Toolchain {
            action: "actions/setup-java",
            commit: "be666c2fcd27ec809703dec50e508c2fdc7f6654", // v5.2.0
            programs: &["mvn", "mvnw", "gradle", "gradlew"],
            version_input: "java-version",
            version_files: &[".java-version"],
            cache_input: None,
            default_distribution: Some("temurin"),
            container_versions: &[],
        })
    }

    fn manifests(&self) -> &'static Manifests {
        &Manifests {
            package: "pom.xml",
            locks: &[
                (
                    "gradle.lockfile",
                    &["build.gradle", "build.gradle.kts", "libs.versions.toml"],
                ),
                (
                    "settings-gradle.lockfile",
                    &["settings.gradle", "settings.gradle.kts"],
                ),
            ],
            unlocked: &["pom.xml", "gradle.properties"],
            read: &[],
        }
    }

    fn project(&self, folder: &Folder) -> Result<Option<Project>, Problem> {
        Ok(maven(folder.files).or_else(|| gradle(folder.files)))
    }
}

fn maven(files: &Files) -> Option<Project> {
    let source = files.first_of(&["pom.xml"])?;
    let mvn = wrapper_or_program(files, "mvnw", "mvn");
    let report = Report::in_file(ReportFormat::Junit, "**/target/surefire-reports/TEST-*.xml");
    let tests = Check::new(
        "maven-test",
        vec![format!("{mvn} -B -fae test")],
        Some(report),
    );
    // Modules that depend on each other cannot be resolved before they are built, which is no fault.
    let fetch = format!("{mvn} -B -q --fail-never dependency:go-offline");
    Some(Project::fetch_and_test(source, fetch, tests))
}

fn gradle(files: &Files) -> Option<Project> {
    let source = files.first_of(&[
        "build.gradle.kts",
        "build.gradle",
        "settings.gradle.kts",
        "settings.gradle",
    ])?;
    let gradle = wrapper_or_program(files, "gradlew", "gradle");
    let report = Report::in_file(ReportFormat::Junit, "**/build/test-results/**/TEST-*.xml");
    let command = format!("{gradle} --no-daemon --continue test");
    let tests = Check::new("gradle-test", vec![command], Some(report));
    let fetch = format!("{gradle} --no-daemon --quiet dependencies");
    Some(Project::fetch_and_test(source, fetch, tests))
}

/// A wrapper goes through `sh`, since one that was committed from Windows is not executable.
fn wrapper_or_program(files: &Files, wrapper: &str, program: &str) -> String {
    if files.has(wrapper) {
        format!("sh ./{wrapper}")
    } else {
        program.to_owned()
    }
}

struct JavaGrammar;

impl Grammar for JavaGrammar {
    fn tree_sitter(&self) -> tree_sitter::Language {
        tree_sitter_java::LANGUAGE.into()
    }

    fn rewriting(&self) -> &'static dyn Rewriting {
        &JavaRewriting
    }

    fn block_kinds(&self) -> &'static [&'static str] {
        &[
            "class_body",
            "interface_body",
            "enum_body_declarations",
            "block",
        ]
    }

    fn role(&self, statement: &Statement) -> Role {
        let node = statement.node;
        match node.kind() {
            "method_declaration" => Role::Declaration {
                names: Vec::from_iter(statement.name_of(node)),
                is_hook: is_hook(statement),
            },
            "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "annotation_type_declaration" => Role::declaring(statement.name_of(node)),
            "import_declaration" => {
                let text = statement.text(node);
                let name = if text.contains('*') {
                    Some(WILDCARD)
                } else {
                    words(text).last()
                };
                Role::Import(Import::of(name.unwrap_or_default()))
            }
            _ => Role::Other,
        }
    }
}

/// Whether JUnit calls a method around each test: by an annotation such as `@BeforeEach`, or by JUnit 3's names.
fn is_hook(method: &Statement) -> bool {
    let modifiers = children(method.node)
        .into_iter()
        .find(|child| child.kind() == "modifiers");
    let modifiers = modifiers.map_or("", |node| method.text(node));
    matches!(method.field_text(method.node, "name"), "setUp" | "tearDown")
        || modifiers.contains("@Before")
        || modifiers.contains("@After")
}
