//! Leads from changes to how the checks run: their scripts, and runners' settings.

use std::sync::LazyLock;

use regex::Regex;

use super::{FileChange, Found, LeadKind, Line, Moved};
use crate::text::code_pattern;

/// Files that exist to configure a runner or linter.
static CONFIG_FILE: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(concat!(
        r"(^|/)(\.?(pytest|tox|mypy|ruff|clippy|nextest)\.(ini|toml)|noxfile\.py|(site|user)customize\.py|[^/]+\.pth",
        r"|\.(flake8|coveragerc|npmrc)|\.(mocharc|eslintrc|eslintignore|golangci)[^/]*|\.cargo/config(\.toml)?",
        r"|(jest|vitest|eslint|playwright)\.(config|setup|workspace)\.\w+|junit-platform\.properties|maven\.config)$",
    ))
});
/// Files that do so among other things, and the lines of theirs that matter.
static MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(
        r"(^|/)(pyproject\.toml|setup\.cfg|Cargo\.toml|package\.json|tsconfig[^/]*\.json|vite\.config\.\w+|pom\.xml|build\.gradle(\.kts)?)$",
    )
});
static MANIFEST_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(concat!(
        r"^(addopts|testpaths|norecursedirs|python_(files|classes|functions)|xfail_strict|(extend-|per-file-)?ignores?",
        r"|ignore_errors|test|doctest|harness|autotests|default-members|required-features)\s*=|--(ignore|deselect)\b",
        r#"|=\s*"allow"|^"((pre|post)?test(:[^"]*)?|lint|typecheck|test[A-Z]\w+|setupFiles\w*|moduleNameMapper|strict)"\s*:"#,
        r"|\b(skipTests|maven\.test\.\w+|testFailureIgnore|ignoreFailures|excludeTestsMatching|passWithNoTests)\b|<exclude>",
    ))
});

/// A changed line, with its number if the change has it.
type Numbered<'a> = (Option<u32>, &'a Line);

pub(super) fn configuration<'a>(
    change: &'a FileChange,
    check_commands: &[String],
    found: &mut Found<'a>,
) {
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
        let script = text
            .strip_prefix('"')
            .and_then(|rest| rest.split_once("\":"));
        let is_run = |name| {
            check_commands.iter().any(|it| {
                has_words(it, ["run", name]) || has_words(it, ["npm", name]) && name == "test"
            })
        };
        let setting = MANIFEST_SETTING
            .is_match(text)
            .then_some(LeadKind::RunnerConfig);
        script
            .filter(|(name, _)| is_run(name))
            .map(|_| LeadKind::CheckScript)
            .or(setting)
    };
    // A line that only gained a comma is on both sides.
    let side = |lines: &[Line]| Moved::new(lines.iter().map(|line| &line.text));
    let (mut added, mut removed) = (side(&change.added), side(&change.removed));
    let mut is_new = |(number, line): &Numbered| {
        !if number.is_some() {
            &mut removed
        } else {
            &mut added
        }
        .excuses(&line.text)
    };
    lines
        .filter_map(|line| Some((kind(line.1.text.trim())?, line)))
        .filter(|(_, line)| is_new(line))
        .min_by_key(|(kind, _)| *kind)
}

fn words(command: &str) -> Vec<&str> {
    let words =
        command.split(|letter: char| letter.is_whitespace() || "\"';&|()=".contains(letter));
    words
        .filter(|word| !word.is_empty())
        .map(|word| word.trim_start_matches("./"))
        .collect()
}

fn has_words(command: &str, pair: [&str; 2]) -> bool {
    words(command).windows(2).any(|window| window == pair)
}

/// Does `command` run this file? One that is only an argument, as in `mypy app.py`, is not run.
fn runs(command: &str, change: &FileChange) -> bool {
    const LAUNCHERS: [&str; 9] = [
        "run", "exec", "source", "sh", "bash", "python", "python3", "node", "tsx",
    ];
    command.split([';', '&', '|', '(', '\n']).any(|simple| {
        let mut is_program = true;
        let words = simple
            .split_whitespace()
            .filter(|word| !word.contains('=') && !word.starts_with('-'));
        words
            .map(|word| word.trim_matches(['"', '\'', ')']).trim_start_matches("./"))
            .any(|word| {
                let is_run = std::mem::replace(&mut is_program, LAUNCHERS.contains(&word));
                match word {
                    "make" => matches!(
                        change.path.as_str(),
                        "Makefile" | "makefile" | "GNUmakefile"
                    ),
                    "just" => change.path.eq_ignore_ascii_case("justfile"),
                    _ => is_run && word == change.path,
                }
            })
    })
}
