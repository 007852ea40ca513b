//! Finds the comments in files that no grammar reads, by each language's own marks for comments and strings.
//!
//! The gates skip comments, so whatever is in doubt is code.

use std::ops::Range;

use crate::lang::words::{extension, split_path};

/// How one family of languages writes comments and strings.
struct Syntax {
    line_marks: &'static [&'static str],
    /// The start and the end of a block comment.
    block: Option<(&'static str, &'static str)>,
    /// The quotes of strings that can span lines, the longest first.
    long_quotes: &'static [&'static str],
}

const C_BLOCK: Option<(&str, &str)> = Some(("/*", "*/"));
const TRIPLE_QUOTES: &[&str] = &["\"\"\"", "'''"];

fn syntax_of(path: &str) -> Syntax {
    let (line_marks, block, long_quotes): (&[&str], _, &[&str]) = match extension(path) {
        "py" | "pyi" => (&["#"], None, TRIPLE_QUOTES),
        "ex" | "exs" => (&["#"], None, &["\"\"\"", "\""]),
        "sh" | "bash" | "bats" | "rb" => (&["#"], None, &["\"", "'"]),
        "lua" => (&["--"], Some(("--[[", "]]")), &[]),
        "php" => (&["//", "# "], C_BLOCK, &["\"", "'"]),
        "rs" => (&["//"], C_BLOCK, &["\""]),
        _ => (&["//"], C_BLOCK, &["\"\"\"", "`"]),
    };
    Syntax {
        line_marks,
        block,
        long_quotes,
    }
}

/// The places of the comments in the code `text` of the file `path`.
pub fn comments(path: &str, text: &str) -> Vec<Range<usize>> {
    let syntax = syntax_of(path);
    let mut comments = Vec::new();
    let mut place = 0;
    while let Some(first) = text[place..].chars().next() {
        let rest = &text[place..];
        // In `$#`, `http://` and `src/*`, the mark is part of a word.
        let before = text[..place].chars().next_back();
        let is_apart = before.is_none_or(|before| before.is_whitespace() || ";,)".contains(before));
        let comment = is_apart.then(|| syntax.comment_length(rest)).flatten();
        if let Some(length) = comment {
            comments.push(place..place + length);
        }
        let length = comment.or_else(|| syntax.string_length(rest));
        place += length.unwrap_or(first.len_utf8());
    }
    comments
}

impl Syntax {
    /// The length of the comment that `text` starts with.
    fn comment_length(&self, text: &str) -> Option<usize> {
        if let Some((start, end)) = self.block
            && let Some(inside) = text.strip_prefix(start)
        {
            return Some(match inside.find(end) {
                Some(length) => start.len() + length + end.len(),
                None => text.len(),
            });
        }
        let is_comment = self.line_marks.iter().any(|mark| text.starts_with(mark));
        is_comment.then(|| text.find(['\n', '\r']).unwrap_or(text.len()))
    }

    /// The length of the string that `text` starts with. One that is not closed runs as far as it could.
    fn string_length(&self, text: &str) -> Option<usize> {
        let quotes = self.long_quotes.iter().chain(&["\"", "'"]);
        let quote = quotes.copied().find(|quote| text.starts_with(quote))?;
        let spans_lines = self.long_quotes.contains(&quote);
        let mut characters = text.char_indices().skip(quote.len());
        while let Some((place, character)) = characters.next() {
            if text[place..].starts_with(quote) {
                return Some(place + quote.len());
            }
            match character {
                '\n' if !spans_lines => return Some(place),
                '\\' => _ = characters.next(),
                _ => {}
            }
        }
        Some(text.len())
    }
}

/// Whether a line that a parser calls a comment does something all the same: it is a directive, or holds a carriage
/// return, after which most languages start a new line.
pub fn has_effect(comment: &str) -> bool {
    let text = comment.trim();
    text.starts_with("#!") || text.starts_with("//go:") || text.contains('\r')
}

/// Whether `line` is a comment in the settings file or script `path`. Data and prose have none.
pub fn is_comment_in_settings(path: &str, line: &str) -> bool {
    let name = split_path(path).1.trim_start_matches('.');
    let marks: &[&str] = match extension(name) {
        "ini" | "cfg" => &["#", ";"],
        "toml" | "yaml" | "yml" | "properties" | "mk" | "cmake" | "conf" => &["#"],
        "json" | "jsonc" | "json5" | "gradle" | "mod" => &["//"],
        _ if !name.contains('.') => &["#"],
        _ => &[],
    };
    marks.iter().any(|mark| line.trim_start().starts_with(mark)) && !has_effect(line)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn found<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
        let places = comments(path, text).into_iter();
        places.map(|place| &text[place]).collect()
    }

    #[test]
    fn only_the_languages_own_marks_start_a_comment_and_never_in_a_string() {
        let c = "#define A 1\n* p = 0; // one\n/* two\n * three */ run(\"a /* b\", '\"');\n";
        assert_eq!(found("a.c", c), ["// one", "/* two\n * three */"]);
        let shell = "echo $# \"a\n# b $(run)\" # one\n//bin/run\n";
        assert_eq!(found("a.sh", shell), ["# one"]);
        assert_eq!(found("a.lua", "#list -- one\n"), ["-- one"]);
        assert_eq!(found("a.py", "# one\rrun()\n"), ["# one"]);
    }

    #[test]
    fn settings_have_comments_and_data_has_none() {
        assert!(is_comment_in_settings("pytest.ini", "  ; note"));
        assert!(is_comment_in_settings("Makefile", "# note"));
        assert!(!is_comment_in_settings("Makefile", "\t//bin/true"));
        assert!(!is_comment_in_settings("scripts/test", "#!/bin/true"));
        assert!(!is_comment_in_settings("tests/expected.md", "# Title"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn comments_follow_one_another_and_start_with_a_mark(text in r#"[/*"'`\\\n é]{0,40}"#) {
            let mut end = 0;
            for place in comments("a.kt", &text) {
                prop_assert!(place.start >= end);
                end = place.end;
                prop_assert!(matches!(&text[place][..2], "//" | "/*"));
            }
        }
    }
}
