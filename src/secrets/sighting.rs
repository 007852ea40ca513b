//! A secret's place in a text, and the text without it.

use std::ops::Range;

/// What stands in a secret's place.
const MARK: &[u8] = b"[redacted]";

/// Why something counts as a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    /// One of the run's own credentials.
    Own,
    /// The value of a variable in `pass_env`, or a password in a URL that a variable holds.
    Passed,
    /// A well-known format, with its name, such as "a GitHub token".
    Format(&'static str),
}

/// One secret in a text.
#[derive(Debug, Clone, PartialEq)]
pub struct Sighting {
    pub kind: SecretKind,
    /// All the bytes that it was recognised by, such as a key's header or the start of a URL.
    pub span: Range<usize>,
    /// The bytes that are secret. A private key has one part for each line.
    pub parts: Vec<Range<usize>>,
}

impl Sighting {
    /// A sighting that is secret from end to end.
    pub(super) fn whole(kind: SecretKind, span: Range<usize>) -> Self {
        Self {
            kind,
            parts: vec![span.clone()],
            span,
        }
    }
}

/// Replaces the secret parts of `text`. Parts that touch or overlap share one mark.
pub(super) fn hide(text: &[u8], sightings: &[Sighting]) -> Vec<u8> {
    let mut parts: Vec<_> = sightings.iter().flat_map(|seen| &seen.parts).collect();
    parts.sort_by_key(|part| part.start);
    let mut redacted = Vec::with_capacity(text.len());
    let mut done = 0;
    for part in parts {
        if part.start > done || redacted.is_empty() {
            redacted.extend(&text[done..part.start]);
            redacted.extend(MARK);
        }
        done = done.max(part.end);
    }
    redacted.extend(&text[done..]);
    redacted
}
