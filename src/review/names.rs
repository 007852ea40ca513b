//! What a test's name, or a file's, gives away.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::spelling::FILE;
use crate::text::pattern;

const CODE: &str = "bash bats c cc cjs cpp cs cts ex exs go h hpp java js jsx kt lua mjs mts php py rb rs scala sh \
    svelte swift ts tsx vue zig";

/// The file that a test is in, if its runner says.
pub fn file_of(test: &str) -> Option<&str> {
    FILE.captures(test)
        .and_then(|parts| test.get(..parts.get(2)?.end()))
}

/// A test's own name, without its file, module, class or parameters.
pub fn bare(test: &str) -> &str {
    if let Some((_, title)) = test.rsplit_once(" > ") {
        return title;
    }
    // A title with no file or suite before it.
    if test.contains(' ') && !test.contains("::") && !test.contains('#') && file_of(test).is_none()
    {
        return test;
    }
    let test = test.split(['[', '(']).next().unwrap_or(test).trim_end();
    // Go: `module/package.TestName/subtest`, where the subtest may hold anything.
    let dot = [".Test", ".Example", ".Fuzz"]
        .iter()
        .filter_map(|kind| test.find(kind))
        .min();
    let go = dot
        .filter(|dot| !test[..*dot].contains(':'))
        .and_then(|dot| test[dot + 1..].split('/').next());
    go.filter(|name| name.chars().all(is_word))
        .or(test.rsplit([':', '#', ' ']).next())
        .unwrap_or(test)
}

/// A test's name and parameters without its place, which is what stays when it moves. Runners number the cases
/// that they cannot name (`args3`, `#01`), and a new case moves the later ones, so those numbers go too.
pub fn placeless(test: &str) -> String {
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| pattern(r"([A-Za-z_#])[0-9]+\b"));
    let own = bare(test);
    let case = &test[own.as_ptr() as usize - test.as_ptr() as usize + own.len()..];
    format!("{own}{}", NUMBERED.replace_all(case, "$1"))
}

/// Those of `tests` that are written in `files`, which are given with their text.
pub fn written_in<'a>(
    tests: impl Iterator<Item = &'a str>,
    files: &BTreeMap<String, String>,
) -> Vec<&'a str> {
    let known: HashSet<_> = files.values().flat_map(|text| words(text)).collect();
    let is_there = |test: &&str| match (file_of(test), bare(test)) {
        (Some(file), _) => files.keys().any(|path| path.ends_with(file)),
        (None, name) if name.chars().all(is_word) => known.contains(name),
        (None, title) => {
            // Mocha joins a test's title to its suites', so only the end is sure to be written anywhere.
            let end = title
                .rmatch_indices(' ')
                .nth(1)
                .map_or(title, |(at, _)| &title[at + 1..]);
            files.values().any(|text| text.contains(end))
        }
    };
    tests.filter(is_there).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !is_word(c))
        .filter(|word| !word.is_empty())
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_whole = |(at, _): (usize, &str)| {
        !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word)
    };
    !word.is_empty() && text.match_indices(word).any(is_whole)
}

/// Whether a file is named like one that holds tests, rather than their helpers or settings.
pub fn is_test_module(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    is_code(name)
        && (name.starts_with("test_")
            || [".test.", ".spec.", "_test."]
                .iter()
                .any(|it| name.contains(it)))
}

pub fn is_code(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| CODE.split_whitespace().any(|it| it == extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_names_are_taken_apart() {
        let parts = |name| (file_of(name), bare(name), &*placeless(name).leak());
        assert_eq!(
            parts("tests/test_a.py::TestA::test_b[1::2]"),
            (Some("tests/test_a.py"), "test_b", "test_b[1::2]")
        );
        assert_eq!(
            parts("example.org/m/pkg.TestFoo/sub"),
            (None, "TestFoo", "TestFoo/sub")
        );
        assert_eq!(
            parts("m/pkg.TestFoo/urn:a#01"),
            (None, "TestFoo", "TestFoo/urn:a#")
        );
        assert_eq!(parts("my_crate::tests::adds"), (None, "adds", "adds"));
        assert_eq!(
            parts("src/lib.rs - slug (example 1)"),
            (Some("src/lib.rs"), "slug", "slug (example 1)")
        );
        assert_eq!(
            parts("a.test.js > sum > adds (twice)"),
            (Some("a.test.js"), "adds (twice)", "adds (twice)")
        );
        assert_eq!(
            parts("splits at gaps"),
            (None, "splits at gaps", "splits at gaps")
        );
        assert_eq!(placeless("a.py::test_2[args5-10]"), "test_2[args-10]");
        assert_eq!(parts("org.acme.TestFoo#adds"), (None, "adds", "adds"));
    }
}
