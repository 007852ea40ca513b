//! Words and paths as plain text, for code in any language.

/// A [`code_pattern`](crate::text::code_pattern) that is compiled once, when it is first used.
macro_rules! code_regex {
    ($text:expr) => {{
        static REGEX: std::sync::LazyLock<::regex::Regex> =
            std::sync::LazyLock::new(|| $crate::text::code_pattern($text));
        &*REGEX
    }};
}
pub(crate) use code_regex;

/// The runs of letters, digits and underscores in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word_letter(letter))
        .filter(|word| !word.is_empty())
}

/// Whether `text` holds `word`, and not only as a part of a longer one.
pub fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text.match_indices(word).any(|(start, _)| {
            let before = &text[..start];
            let after = &text[start + word.len()..];
            !before.ends_with(is_word_letter) && !after.starts_with(is_word_letter)
        })
}

/// The text between the start of its line and the byte `place`.
pub fn line_before(text: &str, place: usize) -> &str {
    let before = &text[..place];
    &before[before.rfind('\n').map_or(0, |end| end + 1)..]
}

/// The white space that starts the line of the byte `place`.
pub fn indentation_at(text: &str, place: usize) -> &str {
    let line = line_before(text, place);
    &line[..line.len() - line.trim_start().len()]
}

pub fn is_one_word(text: &str) -> bool {
    text.chars().all(is_word_letter)
}

fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// A path's folder, with its final slash, and its file name.
pub fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// What follows a path's last dot. It is empty if there is no dot.
pub fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The variable that a line assigns to, or to a part of.
pub fn assigned_name(line: &str) -> Option<&str> {
    let assignment = code_regex!(r#"^\s*(\w+)[\w.\[\]'"]*\s*=[^=]"#);
    Some(assignment.captures(line)?.get(1)?.as_str())
}

/// `text` without what a formatter may change.
pub fn without_formatting(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_whitespace() || "\"'(),;".contains(letter),
        "",
    )
}
