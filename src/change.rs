//! One file's difference between two trees.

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
