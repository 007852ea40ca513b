//! Small tools for text. A cut always falls between characters, and is always marked.

use std::borrow::Cow;

/// At most about `limit` bytes from the two ends of `text`. The end gets more, as failures are reported last.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (head_bytes, tail_bytes) = ends(limit);
    let head = &text[..text.floor_char_boundary(head_bytes)];
    let tail = &text[text.ceil_char_boundary(text.len() - tail_bytes)..];
    let left_out = text.len() - head.len() - tail.len();
    join_ends(head, left_out as u64, tail).into()
}

/// How many of `limit` bytes come from the start of a text, and how many from its end.
pub fn ends(limit: usize) -> (usize, usize) {
    (limit / 3, limit - limit / 3)
}

/// The two ends of a text, with a note of how many bytes lay between them.
pub fn join_ends(head: &str, left_out: u64, tail: &str) -> String {
    format!("{head}\n[… {left_out} bytes left out …]\n{tail}")
}

/// The start of `text`, at most `limit` characters long.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    // The last character that fits makes room for the ellipsis, unless it is the last of all.
    let mut rest = text.char_indices().skip(limit.saturating_sub(1));
    match (rest.next(), rest.next()) {
        (Some((cut, _)), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

/// `text` on one line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    shorten(&words.take(limit).collect::<Vec<_>>().join(" "), limit).into_owned()
}

/// "Label (2): one, two", with only the first of many `items`, each on one short line. `None` if there are none.
pub fn labelled_list(label: &str, items: &[impl AsRef<str>]) -> Option<String> {
    const MAX_ITEMS: usize = 40;
    let first = items.iter().take(MAX_ITEMS);
    let mut shown: Vec<_> = first.map(|item| one_line(item.as_ref(), 200)).collect();
    if items.len() > MAX_ITEMS {
        shown.push("…".into());
    }
    (!items.is_empty()).then(|| format!("{label} ({}): {}", items.len(), shown.join(", ")))
}

/// A run of at least `minimum` backticks that is longer than any in `text`.
pub fn backticks(text: &str, minimum: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(minimum.max(longest + 1))
}

/// A Markdown code block that nothing in `text` can close.
pub fn fenced(text: &str, language: &str) -> String {
    let fence = backticks(text, 3);
    format!(
        "{fence}{language}\n{}\n{fence}",
        text.trim_end_matches('\n')
    )
}

/// A number with its noun: "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// `text` without the characters that take no space, which could hide words from a reader.
///
/// A joiner stays where it shapes what is shown: in an emoji, or after a letter of a script that joins.
pub fn without_invisible(text: &str) -> String {
    let invisible = compiled!(
        r"(?x) (?<shown> [\p{Extended_Pictographic}\p{Emoji_Modifier}] \u{FE0F}? \u{200D}?
                       | [[\p{Arabic}\p{Devanagari}\p{Malayalam}\p{Sinhala}]--\p{Cf}] [\u{200C}\u{200D}] )
            | [[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}]--[\n\t]]+"
    );
    invisible.replace_all(text, "$shown").into_owned()
}

/// A [`pattern`] for source code, in which any character outside ASCII counts as a letter. Unicode's own `\w` takes
/// about 100 KiB each time that it is used.
pub fn code_pattern(text: &str) -> regex::Regex {
    pattern(
        &text
            .replace(r"\w", r"[[:word:][:^ascii:]]")
            .replace(r"\b", r"(?-u:\b)"),
    )
}

/// A [`pattern`] that is compiled once, where it is used.
macro_rules! compiled {
    ($text:expr) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> =
            std::sync::LazyLock::new(|| $crate::text::pattern($text));
        &*REGEX
    }};
}
pub(crate) use compiled;

/// A regular expression that is written in the source.
pub fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_both_ends_and_whole_characters() {
        assert_eq!(
            clip("あいうえおかきくけこ", 14),
            "あ\n[… 18 bytes left out …]\nくけこ"
        );
        assert_eq!(clip("short", 5), "short");
    }

    #[test]
    fn shortening_counts_the_ellipsis() {
        assert_eq!(shorten("長長長長", 3), "長長…");
        assert_eq!(shorten("長長長", 3), "長長長");
        assert_eq!(one_line(" a\r\n\tb\u{1b}c ", 20), "a b c");
    }
}
