//! Builds a pattern that matches known values however a program has printed them.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use regex::bytes::{Regex, RegexBuilder};

/// A longer value is matched in pieces, so that a part of it is recognised too.
const MAX_PIECE_CHARS: usize = 128;
/// Fewer characters of base64 would turn up in other data by chance.
const MIN_BASE64_BYTES: usize = 8;

/// A regular expression over bytes, in which `\w` and `\b` know only ASCII.
pub fn byte_pattern(text: &str) -> Regex {
    RegexBuilder::new(text)
        .unicode(false)
        .size_limit(usize::MAX)
        .build()
        .expect("the pattern is valid")
}

/// A [`byte_pattern`] that is compiled once, where it is used.
macro_rules! compiled_bytes {
    ($text:expr) => {{
        static REGEX: std::sync::LazyLock<::regex::bytes::Regex> =
            std::sync::LazyLock::new(|| $crate::secrets::spellings::byte_pattern($text));
        &*REGEX
    }};
}
pub(super) use compiled_bytes;

/// The pattern for all of `values`, or `None` if there are none.
pub fn pattern_for(values: &BTreeSet<String>) -> Option<Regex> {
    let mut pieces: Vec<String> = values.iter().flat_map(|value| pieces(value)).collect();
    // The first alternative that matches wins, and one value may be the start of another.
    pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    let mut alternatives = Vec::new();
    for piece in &pieces {
        alternatives.push(piece.chars().map(character).collect());
        alternatives.extend(inside_base64(piece.as_bytes()));
    }
    (!alternatives.is_empty()).then(|| byte_pattern(&alternatives.join("|")))
}

/// Cuts `value` into pieces of about equal length.
fn pieces(value: &str) -> Vec<String> {
    let characters: Vec<char> = value.chars().collect();
    let count = characters.len().div_ceil(MAX_PIECE_CHARS).max(1);

    (0..count)
        .map(|index| {
            let start = index * characters.len() / count;
            let end = (index + 1) * characters.len() / count;
            characters[start..end].iter().collect()
        })
        .collect()
}

/// The pattern for one character: as it is, or escaped for JSON, a URL, XML or a shell.
fn character(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.to_string();
    }
    let mut literal = String::new();
    let mut percent_encoded = String::new();
    for byte in c.to_string().bytes() {
        literal += &format!(r"\x{byte:02x}");
        percent_encoded += &format!("%(?:25)?{byte:02x}");
    }
    let mut json = String::new();
    for unit in c.encode_utf16(&mut [0; 2]) {
        json += &format!(r"\\{{1,2}}u{unit:04x}");
    }
    let special = match c {
        ' ' => r"\+|",
        '\t' => r"\\+t|",
        '&' => "&amp;|",
        '<' => "&lt;|",
        '>' => "&gt;|",
        '"' => "&quot;|",
        '\'' => r#"&apos;|'\\''|'"'"'|"#,
        _ => "",
    };
    let code = u32::from(c);
    format!(
        r"(?:{special}(?i:{percent_encoded}|{json}|&#0*{code};|&#x0*{code:x};)|\\{{0,3}}{literal})"
    )
}

/// The patterns for `value` at each of the three offsets that it can have in base64, of either alphabet, wrapped or
/// not.
fn inside_base64(value: &[u8]) -> Vec<String> {
    let mut patterns = Vec::new();
    for skipped in 0..3.min(value.len()) {
        let (triples, _) = value[skipped..].as_chunks::<3>();
        let groups: Vec<_> = triples.iter().map(base64_group).collect();
        if groups.len() * 4 >= MIN_BASE64_BYTES {
            patterns.push(groups.join(r"(?:\r?\n|\\n)?"));
        }
    }
    patterns
}

fn base64_group(bytes: &[u8; 3]) -> String {
    BASE64_STANDARD_NO_PAD
        .encode(bytes)
        .replace('+', "[+-]")
        .replace('/', "[/_]")
}
