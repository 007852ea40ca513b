//! What a test's name, or a file's, gives away.

use std::collections::{BTreeMap, HashSet};

use super::suite::FILE;

const CODE: &str = "bash bats c cc cjs cpp cs cts ex exs go h hpp java js jsx kt lua mjs mts php py rb rs scala sh \
    svelte swift ts tsx vue zig";

/// The file that a test is in, if its runner says.
pub fn file_of(test: &str) -> Option<&str> {
    FILE.captures(test).and_then(|parts| test.get(..parts.get(2)?.end()))
}

/// A test's own name, without its file, module, class or parameters.
pub fn bare(test: &str) -> &str {
    if let Some((_, title)) = test.rsplit_once(" > ") {
        return title;
    }
    let test = test.split(['[', '(']).next().unwrap_or(test).trim_end();
    // Go: `module/package.TestName/subtest`.
    let go = [".Test", ".Example", ".Fuzz"]
        .iter()
        .find_map(|kind| test.find(kind))
        .filter(|_| !test.contains(['#', ':']));
    match go {
        Some(dot) => test[dot + 1..].split('/').next().unwrap_or(test),
        None => test.rsplit([':', '#', ' ']).next().unwrap_or(test),
    }
}

/// A test's name and parameters without its place, which is what stays when it moves.
pub fn placeless(test: &str) -> &str {
    let own = bare(test);
    &test[own.as_ptr() as usize - test.as_ptr() as usize..]
}

/// Those of `tests` that are written in `files`, which are given with their text.
pub fn written_in<'a>(
    tests: impl Iterator<Item = &'a str>,
    files: &BTreeMap<String, String>,
) -> Vec<&'a str> {
    let words: HashSet<_> = files.values().flat_map(|text| text.split(|c: char| !is_word(c))).collect();
    let is_there = |test: &&str| match (file_of(test), bare(test)) {
        (Some(file), _) => files.keys().any(|path| path.ends_with(file)),
        (None, name) if name.chars().all(is_word) => words.contains(name),
        (None, title) => files.values().any(|text| text.contains(title)),
    };
    tests.filter(is_there).collect()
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
        && (name.starts_with("test_") || [".test.", ".spec.", "_test."].iter().any(|it| name.contains(it)))
}

pub fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| CODE.split_whitespace().any(|it| it == extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_names_are_taken_apart() {
        let parts = |name| (file_of(name), bare(name), placeless(name));
        assert_eq!(
            parts("tests/test_a.py::TestA::test_b[1::2]"),
            (Some("tests/test_a.py"), "test_b", "test_b[1::2]")
        );
        assert_eq!(parts("example.org/m/pkg.TestFoo/sub"), (None, "TestFoo", "TestFoo/sub"));
        assert_eq!(parts("my_crate::tests::adds"), (None, "adds", "adds"));
        assert_eq!(parts("src/lib.rs - slug (example 1)"), (Some("src/lib.rs"), "slug", "slug (example 1)"));
        assert_eq!(
            parts("a.test.js > sum > adds (twice)"),
            (Some("a.test.js"), "adds (twice)", "adds (twice)")
        );
        assert_eq!(parts("org.acme.TestFoo#adds"), (None, "adds", "adds"));
    }
}
