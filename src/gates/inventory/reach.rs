//! Whether a change to one file of tests could bear on the tests in others. If it cannot, a narrow run will do.

use std::collections::BTreeSet;

use crate::gates::change::{ChangedFile, Line};
use crate::lang::{LineKind, assigned_name, code_regex, is_test_module, language_of};

/// Whether a file only gains test code that keeps to itself. Data, fixtures and removals can reach any test.
/// `reported_files` are those that a report names as holding tests.
pub fn affects_only_its_own_tests(file: &ChangedFile, reported_files: &BTreeSet<&str>) -> bool {
    let added: Vec<_> = file
        .added_lines()
        .filter(|line| is_test_code(line))
        .collect();
    let holds_tests = reported_files.contains(file.path())
        || file.inline_tests.is_some()
        || is_test_module(file.path())
        || added.iter().any(|line| line.kind == LineKind::Test);
    // A file without hunks is binary, or too large to have been read.
    let only_gains_lines = !file.hunks.is_empty() && !file.removed_lines().any(is_test_code);
    holds_tests && only_gains_lines && !changes_shared_state(file.path(), &added)
}

fn is_test_code(line: &Line) -> bool {
    line.in_test && !line.is_comment()
}

fn changes_shared_state(path: &str, added: &[&Line]) -> bool {
    let texts: Vec<_> = added.iter().map(|line| line.text.as_str()).collect();
    // `module.attribute = ..` outside any function, or a patch that is started by hand.
    let patches = code_regex!(r#"^[A-Za-z_][\w.\[\]'"]*[.\]]\w*\s*=[^=]|\.start\(\)"#);
    texts.iter().any(|text| patches.is_match(text))
        || assigns_to_an_import(added)
        || language_of(path).is_some_and(|language| language.affects_other_tests(&texts))
}

fn assigns_to_an_import(lines: &[&Line]) -> bool {
    let mut imported = BTreeSet::new();
    for line in lines {
        if let LineKind::Import(names) = &line.kind {
            imported.extend(names.iter().map(String::as_str));
        }
    }
    let mut targets = lines.iter().filter_map(|line| assigned_name(&line.text));
    targets.any(|name| imported.contains(name))
}
