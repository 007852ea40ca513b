//! One file's difference between two trees.

use std::borrow::Cow;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub before: Option<Blob>,
    pub after: Option<Blob>,
    pub path: String,
    pub kind: ChangeKind,
    /// The size of the new file.
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

/// In a path's text, this and two hexadecimal digits stand for one byte.
const ESCAPE: char = char::REPLACEMENT_CHARACTER;

/// A path as text. Git's paths are bytes, so those that are not UTF-8 are escaped, and no two paths get one text.
pub fn path_text(path: &[u8]) -> String {
    let mut text = String::new();
    for chunk in path.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                ESCAPE => push_escaped(&mut text, ESCAPE.to_string().as_bytes()),
                _ => text.push(character),
            }
        }
        push_escaped(&mut text, chunk.invalid());
    }
    text
}

fn push_escaped(text: &mut String, bytes: &[u8]) {
    for byte in bytes {
        let _ = write!(text, "{ESCAPE}{byte:02X}");
    }
}

/// The path that [`path_text`] made `text` of.
pub fn path_bytes(text: &str) -> Vec<u8> {
    let mut parts = text.split(ESCAPE);
    let mut path = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).unwrap_or_default();
        match u8::from_str_radix(digits, 16) {
            Ok(byte) if !byte.is_ascii() => {
                path.push(byte);
                path.extend(rest.bytes());
            }
            _ => path.extend(format!("{ESCAPE}{part}").bytes()),
        }
    }
    path
}

/// A path for a list with one on each line. It is quoted if it could otherwise pass for more than one.
pub fn quoted_path(path: &str) -> Cow<'_, str> {
    if path.contains(|character: char| character.is_control() || character == '"') {
        format!("{path:?}").into()
    } else {
        path.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn text_cannot_spell_a_slash_or_a_dot_in_disguise() {
        assert_eq!(path_text(b"caf\xe9/\xe6\x97\xa5"), "caf\u{fffd}E9/日");
        assert_eq!(path_bytes("\u{fffd}2Egit"), "\u{fffd}2Egit".as_bytes());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_path_comes_back_from_its_text(
            pieces in prop::collection::vec(prop::sample::select(
                vec![&b"\xef\xbf\xbd"[..], b"\xef", b"\xff", b"E9", b"/", b"\n", b"\xc3\xa9"]
            ), 0..8),
        ) {
            let path = pieces.concat();
            prop_assert_eq!(path_bytes(&path_text(&path)), path);
        }
    }
}
