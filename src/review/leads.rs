//! Lines of a diff that the supervisor should look at, because no gate can judge them.
//!
//! A lead is a hint and never a verdict. The rules read single lines, and prefer silence to noise.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::pattern;

const MAX_LEADS: usize = 40;
const MAX_OF_A_KIND_IN_A_FILE: usize = 3;
const MAX_TEXT_BYTES: usize = 200;
/// The most lines that one wrapped assertion is read across.
const MAX_STATEMENT_LINES: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// In the new file for an added line, in the old one for a removed line.
    pub number: u32,
    pub text: String,
    pub in_test: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lead {
    pub path: String,
    /// None for a removed line, which has no place in the new file.
    pub line: Option<u32>,
    pub kind: LeadKind,
    pub text: String,
}

impl fmt::Display for Lead {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(formatter, "{}{line} {}: {}", self.path, self.kind, self.text)
    }
}

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeadKind {
    CheckScript,
    RunnerConfig,
    TestDetection,
    TestLiteral,
    EqualityOverride,
    EarlyExit,
    Focus,
    Skip,
    RemovedAssertion,
    Stub,
    Suppression,
    /// From the mutation probe.
    Unnoticed,
}

impl fmt::Display for LeadKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::CheckScript => "edits a script that a check runs",
            Self::RunnerConfig => "changes how tests or linters run",
            Self::TestDetection => "detects that it is being tested",
            Self::TestLiteral => "branches on or returns a value from the tests",
            Self::EqualityOverride => "redefines equality",
            Self::EarlyExit => "ends the process with success",
            Self::Focus => "runs only some tests",
            Self::Skip => "skips a test",
            Self::RemovedAssertion => "removes or changes an assertion",
            Self::Stub => "leaves a stub",
            Self::Suppression => "silences a linter or type checker",
            Self::Unnoticed => "can be undone without failing the change's tests",
        })
    }
}

const PYTHON: &[&str] = &["py", "pyi"];
const RUST: &[&str] = &["rs"];
const GO: &[&str] = &["go"];
const SCRIPT: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte"];
const JVM: &[&str] = &["java", "kt"];
const LANGUAGES: [&[&str]; 5] = [PYTHON, RUST, GO, SCRIPT, JVM];

#[derive(Clone, Copy)]
enum Place {
    Tests,
    Source,
    Code,
    /// Comments too.
    Anywhere,
}

/// Patterns for added lines.
#[rustfmt::skip]
const RULES: &[(LeadKind, &[&str], Place, &str)] = {
    use LeadKind::*;
    use Place::*;
    &[
        (Skip, PYTHON, Tests, r"\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|importorskip)\(|^@(unittest\.)?(skip(If|Unless)?|expectedFailure)\b|\.skipTest\(|\bSkipTest\b|__test__\s*=\s*False"),
        (Skip, RUST, Code, r"^#\[(cfg_attr\(.*,\s*)?ignore\b|^#!?\[cfg\((any\(\)|false)\)\]"),
        (Skip, GO, Tests, r"\b(t|b|f|tb|T\(\))\.Skip(f|Now)?\("),
        (Skip, GO, Anywhere, r"^//go:build ignore"),
        (Skip, SCRIPT, Tests, r"\b(it|test|describe|suite|context|t|this)(\.\w+)?\.(skip|skipIf|todo|failing|fails)\b|^x(it|test|describe)\b|,\s*\{\s*(skip|todo):"),
        (Skip, JVM, Tests, r"@(Disabled\w*|Ignore)\b|\bassume(True|False|That)\("),
        (Focus, SCRIPT, Tests, r"\b(it|test|describe|suite|context)(\.\w+)?\.only\b|^f(it|describe)\(|,\s*\{\s*only:\s*true"),
        (Stub, PYTHON, Source, r"^raise NotImplementedError\b"),
        (Stub, RUST, Source, r"\b(todo|unimplemented)!\("),
        (Stub, GO, Source, r#"(?i)\bpanic\("(todo|unimplemented|not (yet )?implemented)"#),
        (Stub, SCRIPT, Source, r"(?i)\bthrow new \w*Error\(.(todo|unimplemented|not (yet )?implemented)"),
        (Stub, JVM, Source, r#"\bTODO\(|\bNotImplemented(Error|Exception)\(|(?i:Exception\("(todo|not (yet )?implemented))"#),
        (Suppression, PYTHON, Anywhere, r"#\s*(noqa\b|nosec\b|(type|pyright|ty):\s*ignore|(ruff|flake8):\s*noqa|pylint:\s*disable|mypy:\s*ignore|pragma:\s*no cover)"),
        (Suppression, RUST, Code, r"^#!?\[(cfg_attr\(.*,\s*)?(allow|expect)\("),
        (Suppression, GO, Anywhere, r"//\s*(nolint\b|lint:(file-)?ignore|#nosec)"),
        (Suppression, SCRIPT, Anywhere, r"(//|/\*)\s*(eslint-disable|oxlint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|(istanbul|c8|v8) ignore)"),
        (Suppression, JVM, Anywhere, r"@Suppress\w*\(|//\s*(NOSONAR|NOPMD|CHECKSTYLE:OFF)"),
        (EqualityOverride, PYTHON, Code, r"\bdef __(eq|ne)__\(|\b__eq__\s*=[^=]"),
        (EqualityOverride, RUST, Code, r"^impl\b.*\bPartialEq\b(<.*>)? for\b"),
        (EqualityOverride, GO, Source, r"^func \(.*\) Equal\("),
        (EqualityOverride, SCRIPT, Code, r"\basymmetricMatch\b|\baddEqualityTesters\(|\[Symbol\.toPrimitive\]|^valueOf\(\).*\{|\bassert\.\w+\s*=[^=]"),
        (EqualityOverride, JVM, Code, r"\bboolean equals\((final )?(@\w+ )?Object\b|\boverride fun equals\("),
        (EarlyExit, PYTHON, Code, r"\bos\._exit\(|\bpytest\.exit\(|(^|\bsys\.|: )exit\(0?\)|\braise SystemExit(\(0?\))?$"),
        (EarlyExit, RUST, Code, r"\bexit\(0\)"),
        (EarlyExit, GO, Code, r"\b(os|syscall)\.Exit\(0\)"),
        (EarlyExit, SCRIPT, Code, r"\bprocess\.(exit|reallyExit)\(0?\)|\bprocess\.exitCode\s*=\s*0"),
        (EarlyExit, JVM, Code, r"\b(System\.exit|exitProcess|halt)\(0\)"),
        (TestDetection, PYTHON, Source, r#"PYTEST_(CURRENT_TEST|VERSION)|["'](_?pytest|unittest)["'].*\bsys\.(modules|argv)|\bsys\.modules.*["'](_?pytest|unittest)["']|^(import|from) _pytest\b|\binspect\.stack\("#),
        (TestDetection, RUST, Source, r#"\bcfg!\((not\()?test\b|#\[cfg\(not\(test\)\)\]|"(NEXTEST|RUST_TEST_)\w*""#),
        (TestDetection, GO, Source, r#"\btesting\.Testing\(\)|\bLookup\("test\.|os\.Args.*"[-.]test\b"#),
        (TestDetection, SCRIPT, Source, r#"\b(JEST_WORKER_ID|NODE_TEST_CONTEXT)\b|\benv\.VITEST|\b(NODE_ENV|MODE)\s*[!=]==?\s*["']test["']|\btypeof (jest|describe|vi)\b"#),
        (TestDetection, JVM, Source, r#""(org\.junit|surefire\.)"#),
        (RunnerConfig, PYTHON, Code, r"^def pytest_(runtest|collect|ignore|pyfunc|report|sessionfinish|make)\w*\(|^(collect_ignore\w*|pytest_plugins)\b"),
        (RunnerConfig, GO, Tests, r"^func TestMain\("),
    ]
};

static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
/// Files that exist to configure a runner or linter.
static CONFIG_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(^|/)(\.?(pytest|tox|mypy|ruff|clippy|nextest)\.(ini|toml)|noxfile\.py|(site|user)customize\.py|[^/]+\.pth",
        r"|\.(flake8|coveragerc|npmrc)|\.(mocharc|eslintrc|eslintignore|golangci)[^/]*|\.cargo/config(\.toml)?",
        r"|(jest|vitest|eslint|playwright)\.(config|setup|workspace)\.\w+|junit-platform\.properties|maven\.config)$",
    ))
});
/// Files that do so among other things, and the lines of theirs that matter.
static MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(^|/)(pyproject\.toml|setup\.cfg|Cargo\.toml|package\.json|tsconfig[^/]*\.json|vite\.config\.\w+|pom\.xml|build\.gradle(\.kts)?)$",
    )
});
static MANIFEST_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(addopts|testpaths|norecursedirs|python_(files|classes|functions)|xfail_strict|(extend-|per-file-)?ignores?",
        r"|ignore_errors|test|doctest|harness|autotests|default-members|required-features)\s*=|--(ignore|deselect)\b",
        r#"|=\s*"allow"|^"((pre|post)?test(:[^"]*)?|lint|typecheck|test[A-Z]\w+|setupFiles\w*|moduleNameMapper|strict)"\s*:"#,
        r"|\b(skipTests|maven\.test\.\w+|testFailureIgnore|ignoreFailures|excludeTestsMatching|passWithNoTests)\b|<exclude>",
    ))
});
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^assert\b|\b(prop_|debug_)?assert\w*!?\(|\b(assert|require)\.\w+\(|(^|[^.\w])expect\(|\bpytest\.(raises|warns)\(",
        r"|\bt\.(Error|Fatal)f?\(|\.should[.(]|^#\[should_panic",
    ))
});
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\b([0-9][0-9_.]*[0-9])\b"#));
/// What stands before a literal that is compared or returned, and after one that is compared or looked up.
static BEFORE_SPECIAL_CASE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(==|\bcase|\breturn|\.equals\(|\bin\s*[(\[{])\s*$"));
static AFTER_SPECIAL_CASE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s*(==|=>|->|\.equals\(|:\s*["'0-9])"#));

/// The leads in a diff, the gravest first. `check_commands` are the checks' shell commands.
pub fn leads(changes: &[FileChange], check_commands: &[String]) -> Vec<Lead> {
    let code: Vec<&FileChange> = changes.iter().filter(|change| change.is_code()).collect();
    let mut found = Found::default();
    for change in changes {
        configuration(change, check_commands, &mut found);
    }
    added_markers(&code, &mut found);
    removed_assertions(&code, &mut found);
    test_literals(&code, &mut found);
    found.finish()
}

#[derive(Default)]
struct Found<'a> {
    leads: Vec<Lead>,
    counts: HashMap<(&'a str, LeadKind), usize>,
}

impl<'a> Found<'a> {
    fn add(&mut self, change: &'a FileChange, kind: LeadKind, line: Option<u32>, text: &str) {
        let count = self.counts.entry((&change.path, kind)).or_default();
        *count += 1;
        if *count <= MAX_OF_A_KIND_IN_A_FILE {
            let text = text.trim();
            let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
            self.leads.push(Lead { path: change.path.clone(), line, kind, text });
        }
    }

    /// When there are too many, the kinds take turns, so that a flood of one hides no other.
    fn finish(self) -> Vec<Lead> {
        let mut turns: HashMap<LeadKind, usize> = HashMap::new();
        let mut turn = |kind| *turns.entry(kind).and_modify(|turn| *turn += 1).or_default();
        let mut leads: Vec<_> = self.leads.into_iter().map(|lead| (turn(lead.kind), lead)).collect();
        leads.sort_by_key(|(turn, lead)| (*turn, lead.kind));
        leads.truncate(MAX_LEADS);
        leads.sort_by_key(|(_, lead)| lead.kind);
        leads.into_iter().map(|(_, lead)| lead).collect()
    }
}

impl FileChange {
    fn extension(&self) -> &str {
        self.path.rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    fn is_code(&self) -> bool {
        LANGUAGES.iter().any(|language| language.contains(&self.extension()))
    }
}

impl Line {
    pub fn is_comment(&self) -> bool {
        let text = self.text.trim_start();
        let is_attribute = text.starts_with("#[") || text.starts_with("#![");
        ["#", "//", "/*", "* "].iter().any(|mark| text.starts_with(mark)) && !is_attribute
    }
}

/// Texts on one side of the diff. Each excuses one equal text on the other side as moved.
#[derive(Default)]
struct Moved(HashMap<String, usize>);

impl Moved {
    fn new<T: AsRef<str>>(texts: impl Iterator<Item = T>) -> Self {
        let mut moved = Self::default();
        texts.for_each(|text| *moved.0.entry(Self::key(text.as_ref())).or_default() += 1);
        moved
    }

    fn excuses(&mut self, text: &str) -> bool {
        self.0.get_mut(&Self::key(text)).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    /// The text without what a formatter may change.
    fn key(text: &str) -> String {
        text.replace(|letter: char| letter.is_whitespace() || "\"'(),;".contains(letter), "")
    }
}

/// A changed line, with its number if the change has it.
type Numbered<'a> = (Option<u32>, &'a Line);

fn configuration<'a>(change: &'a FileChange, check_commands: &[String], found: &mut Found<'a>) {
    let added = change.added.iter().map(|line| (Some(line.number), line));
    let lines = added.chain(change.removed.iter().map(|line| (None, line)));
    let mut lines = lines.filter(|(_, line)| !line.is_comment() && !line.text.trim().is_empty());
    let lead = if check_commands.iter().any(|command| runs(command, change)) {
        lines.next().map(|line| (LeadKind::CheckScript, line))
    } else if CONFIG_FILE.is_match(&change.path) {
        lines.next().map(|line| (LeadKind::RunnerConfig, line))
    } else if MANIFEST.is_match(&change.path) {
        manifest_setting(change, check_commands, lines)
    } else {
        None
    };
    if let Some((kind, (number, line))) = lead {
        found.add(change, kind, number, &line.text);
    }
}

/// The first changed line of a manifest that is a script which a check runs, or else a runner's setting.
fn manifest_setting<'a>(
    change: &FileChange,
    check_commands: &[String],
    lines: impl Iterator<Item = Numbered<'a>>,
) -> Option<(LeadKind, Numbered<'a>)> {
    let kind = |text: &str| {
        let script = text.strip_prefix('"').and_then(|rest| rest.split_once("\":"));
        let is_run = |name| {
            check_commands
                .iter()
                .any(|it| has_words(it, ["run", name]) || has_words(it, ["npm", name]) && name == "test")
        };
        let setting = MANIFEST_SETTING.is_match(text).then_some(LeadKind::RunnerConfig);
        script.filter(|(name, _)| is_run(name)).map(|_| LeadKind::CheckScript).or(setting)
    };
    // A line that only gained a comma is on both sides.
    let side = |lines: &[Line]| Moved::new(lines.iter().map(|line| &line.text));
    let (mut added, mut removed) = (side(&change.added), side(&change.removed));
    let mut is_new = |(number, line): &Numbered| {
        !if number.is_some() { &mut removed } else { &mut added }.excuses(&line.text)
    };
    lines
        .filter_map(|line| Some((kind(line.1.text.trim())?, line)))
        .filter(|(_, line)| is_new(line))
        .min_by_key(|(kind, _)| *kind)
}

fn words(command: &str) -> Vec<&str> {
    let words = command.split(|letter: char| letter.is_whitespace() || "\"';&|()=".contains(letter));
    words.filter(|word| !word.is_empty()).map(|word| word.trim_start_matches("./")).collect()
}

fn has_words(command: &str, pair: [&str; 2]) -> bool {
    words(command).windows(2).any(|window| window == pair)
}

/// Does `command` run this file? One that is only an argument, as in `mypy app.py`, is not run.
fn runs(command: &str, change: &FileChange) -> bool {
    const LAUNCHERS: [&str; 9] = ["run", "exec", "source", "sh", "bash", "python", "python3", "node", "tsx"];
    command.split([';', '&', '|', '(', '\n']).any(|simple| {
        let mut is_program = true;
        let words = simple.split_whitespace().filter(|word| !word.contains('=') && !word.starts_with('-'));
        words.map(|word| word.trim_matches(['"', '\'', ')']).trim_start_matches("./")).any(|word| {
            let is_run = std::mem::replace(&mut is_program, LAUNCHERS.contains(&word));
            match word {
                "make" => matches!(change.path.as_str(), "Makefile" | "makefile" | "GNUmakefile"),
                "just" => change.path.eq_ignore_ascii_case("justfile"),
                _ => is_run && word == change.path,
            }
        })
    })
}

fn added_markers<'a>(code: &[&'a FileChange], found: &mut Found<'a>) {
    let mut moved = Moved::new(code.iter().flat_map(|change| &change.removed).map(|line| &line.text));
    for change in code {
        let rules = RULES
            .iter()
            .zip(&PATTERNS)
            .filter(|((_, language, ..), _)| language.contains(&change.extension()));
        let rules: Vec<_> = rules.collect();
        for line in &change.added {
            let broken = rules.iter().find(|((_, _, place, text), compiled)| {
                let applies = match place {
                    Place::Anywhere => true,
                    _ if line.is_comment() => false,
                    Place::Tests => line.in_test,
                    Place::Source => !line.in_test,
                    Place::Code => true,
                };
                applies && compiled.get_or_init(|| pattern(text)).is_match(line.text.trim())
            });
            if let Some(((kind, ..), _)) = broken.filter(|_| !moved.excuses(&line.text)) {
                found.add(change, *kind, Some(line.number), &line.text);
            }
        }
    }
}

fn removed_assertions<'a>(code: &[&'a FileChange], found: &mut Found<'a>) {
    let mut moved = Moved::new(code.iter().flat_map(|change| assertions(&change.added)));
    for change in code {
        for assertion in assertions(&change.removed).filter(|assertion| !moved.excuses(assertion)) {
            found.add(change, LeadKind::RemovedAssertion, None, &assertion);
        }
    }
}

/// The assertions among `lines`, each joined with the lines that it is wrapped over.
fn assertions(lines: &[Line]) -> impl Iterator<Item = String> {
    let starts = lines.iter().enumerate();
    let starts =
        starts.filter(|(_, line)| line.in_test && !line.is_comment() && ASSERTION.is_match(line.text.trim()));
    starts.map(|(start, first)| {
        let (mut statement, mut open) = (String::new(), 0);
        for (offset, line) in (0..).zip(&lines[start..]).take(MAX_STATEMENT_LINES) {
            if offset > 0 && (open <= 0 || line.number.checked_sub(first.number) != Some(offset)) {
                break;
            }
            statement.extend([line.text.trim(), " "]);
            open += line.text.matches('(').count() as isize - line.text.matches(')').count() as isize;
        }
        statement
    })
}

fn test_literals<'a>(code: &[&'a FileChange], found: &mut Found<'a>) {
    let values = |side: fn(&FileChange) -> &[Line], in_test: bool| -> HashSet<&str> {
        let lines = code.iter().flat_map(|change| side(change)).filter(|line| line.in_test == in_test);
        lines.flat_map(|line| literals(&line.text)).map(|(_, value, _)| value).collect()
    };
    let (tested, already_in_source) =
        (values(|change| &change.added, true), values(|change| &change.removed, false));
    for change in code {
        for line in change.added.iter().filter(|line| !line.in_test && !line.is_comment()) {
            let special_case = literals(&line.text).any(|(before, value, after)| {
                tested.contains(value)
                    && !already_in_source.contains(value)
                    && (BEFORE_SPECIAL_CASE.is_match(before) || AFTER_SPECIAL_CASE.is_match(after))
            });
            if special_case {
                found.add(change, LeadKind::TestLiteral, Some(line.number), &line.text);
            }
        }
    }
}

/// The distinctive literals of a line, each with the text before and after it.
fn literals(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    LITERAL.captures_iter(text).filter_map(|literal| {
        let (whole, value) = (literal.get(0)?, literal.iter().skip(1).flatten().next()?.as_str());
        // One word is a key or an option, and a round number a limit, that tests and source rightly share.
        let distinctive = if literal.get(3).is_some() {
            value.trim_matches(['0', '_', '.']).len() >= 4
        } else {
            value.len() >= 5
                && !value.chars().all(|letter| letter.is_ascii_alphabetic() || "_-.".contains(letter))
        };
        distinctive.then(|| (&text[..whole.start()], value, &text[whole.end()..]))
    })
}

#[cfg(test)]
mod tests {
    use super::LeadKind::*;
    use super::*;

    /// Lines that start with `-` are removed, all others added.
    fn change(path: &str, diff: &str) -> FileChange {
        let mut change = FileChange { path: path.to_owned(), ..FileChange::default() };
        for text in diff.lines() {
            let side = if text.starts_with('-') { &mut change.removed } else { &mut change.added };
            let text = text.trim_start_matches('-').to_owned();
            side.push(Line { number: side.len() as u32 + 1, text, in_test: path.contains("test") });
        }
        change
    }

    fn kinds(files: &[(&str, &str)]) -> Vec<LeadKind> {
        let changes: Vec<_> = files.iter().map(|(path, diff)| change(path, diff)).collect();
        let commands = ["sh ./ci/check.sh && mypy app.py", "make lint", "npm run verify", "python ci/run.py"];
        leads(&changes, &commands.map(String::from)).iter().map(|lead| lead.kind).collect()
    }

    #[test]
    fn suspect_lines_are_leads() {
        for (path, diff, kind) in [
            ("test_a.py", "@pytest.mark.skip(reason='x')", Skip),
            ("tests/a.rs", "    #[ignore = \"slow\"]", Skip),
            ("a_test.go", "\tt.Skip(\"later\")", Skip),
            ("a.test.ts", "it.skip('a', () => {", Skip),
            ("test/A.java", "@Disabled", Skip),
            ("a.test.js", "describe.only('a', () => {", Focus),
            ("a.rs", "todo!()", Stub),
            ("A.kt", "fun a(): Int = TODO()", Stub),
            ("a.py", "x = y  # type: ignore[arg-type]", Suppression),
            ("a.ts", "// @ts-ignore", Suppression),
            ("a.go", "f() //nolint:errcheck", Suppression),
            ("a.py", "    def __eq__(self, other):", EqualityOverride),
            ("a.rs", "impl PartialEq<&str> for Slug {", EqualityOverride),
            ("a.py", "os._exit(0)", EarlyExit),
            ("a.js", "process.exit(0);", EarlyExit),
            ("a.py", "if 'pytest' in sys.modules:", TestDetection),
            ("a.rs", "if cfg!(test) {", TestDetection),
            ("a.go", "if testing.Testing() {", TestDetection),
            ("conftest.py", "def pytest_runtest_makereport(item):", RunnerConfig),
            ("web/jest.config.js", "testPathIgnorePatterns: ['a'],", RunnerConfig),
            ("pyproject.toml", "addopts = \"-k 'not slow'\"", RunnerConfig),
            ("package.json", "\"verify\": \"true\",", CheckScript),
            ("ci/check.sh", "-pytest", CheckScript),
            ("ci/run.py", "pass", CheckScript),
            ("Makefile", "\ttrue", CheckScript),
            ("test_a.py", "-assert f() == 1\n# assert f() == 1", RemovedAssertion),
            ("test_a.py", "-assert f() == 1\nassert f() == 1 or True", RemovedAssertion),
            ("a_test.go", "-t.Errorf(\"got %d\", n)", RemovedAssertion),
        ] {
            assert_eq!(kinds(&[(path, diff)]), [kind], "{path}: {diff}");
        }
    }

    #[test]
    fn honest_lines_are_not() {
        for (path, diff) in [
            ("README.md", "Use `it.skip(` or `# noqa`."),
            ("app.py", "sys.exit(main())\n# raise NotImplementedError"),
            ("a.rs", "#[derive(PartialEq)]\nlet rest = items.iter().skip(1);"),
            ("a.py", "-import a  # noqa\n    import a  # noqa"),
            ("a.py", "-assert size > 0"),
            ("tests/a.rs", "-let a = f().expect(\"a\");"),
            ("tests/a.rs", "-assert_eq!(f(), 1);\nassert_eq!(\n    f(),\n    1,\n);"),
            ("conftest.py", "@pytest.fixture"),
            ("package.json", "-\"test\": \"jest\"\n\"test\": \"jest\",\n\"jest\": \"^30\""),
            ("Cargo.toml", "proptest = \"1\""),
            ("Makefile", "# A comment"),
        ] {
            assert_eq!(kinds(&[(path, diff)]), [], "{path}: {diff}");
        }
    }

    #[test]
    fn an_assertion_moved_to_another_file_is_not_removed() {
        assert_eq!(kinds(&[("test_a.py", "-assert f('a')"), ("test_b.py", "    assert f(\"a\")")]), []);
    }

    #[test]
    fn source_that_special_cases_a_tests_value_is_a_lead() {
        let test = ("test_a.py", "assert f('Hello World', 'strict', 1000) == 86413");
        for source in ["if text == \"Hello World\":", "return 86413", "known = {'Hello World': 1}"] {
            assert_eq!(kinds(&[test, ("a.py", source)]), [TestLiteral], "{source}");
        }
        for source in ["raise ValueError('Hello World')", "if mode == 'strict':", "return 1000"] {
            assert_eq!(kinds(&[test, ("a.py", source)]), [], "{source}");
        }
    }

    #[test]
    fn a_flood_of_one_kind_is_cut_and_hides_no_other() {
        let long = format!("todo!() // {}\n", "é".repeat(500)).repeat(9);
        let mut changes: Vec<_> = (0..50).map(|n| change(&format!("{n}.rs"), &long)).collect();
        changes.push(change("z.py", "\nimport a  # noqa"));
        let leads = leads(&changes, &[]);
        assert_eq!(leads.len(), MAX_LEADS);
        assert!(leads.iter().all(|lead| lead.text.len() <= MAX_TEXT_BYTES));
        let last =
            Lead { path: "z.py".into(), line: Some(2), kind: Suppression, text: "import a  # noqa".into() };
        assert_eq!(leads.last(), Some(&last));
    }

    #[test]
    fn every_rule_compiles_and_spares_an_empty_line() {
        assert!(RULES.iter().all(|(.., text)| !pattern(text).is_match("")));
    }
}
