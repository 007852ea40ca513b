//! Leads that one added line gives by itself, such as a skip or a stub.

use std::sync::OnceLock;

use regex::Regex;

use super::{FileChange, Found, LeadKind, Moved};
use crate::text::code_pattern;

const PYTHON: &[&str] = &["py", "pyi"];
const RUST: &[&str] = &["rs"];
const GO: &[&str] = &["go"];
const SCRIPT: &[&str] = &[
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte",
];
const JVM: &[&str] = &["java", "kt"];
pub(super) const LANGUAGES: [&[&str]; 5] = [PYTHON, RUST, GO, SCRIPT, JVM];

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

pub(super) fn added_markers<'a>(code: &[&'a FileChange], found: &mut Found<'a>) {
    let mut moved = Moved::new(
        code.iter()
            .flat_map(|change| &change.removed)
            .map(|line| &line.text),
    );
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
                applies
                    && compiled
                        .get_or_init(|| code_pattern(text))
                        .is_match(line.text.trim())
            });
            if let Some(((kind, ..), _)) = broken.filter(|_| !moved.excuses(&line.text)) {
                found.add(change, *kind, Some(line.number), &line.text);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles_and_spares_an_empty_line() {
        assert!(
            RULES
                .iter()
                .all(|(.., text)| !code_pattern(text).is_match(""))
        );
    }
}
