//! Finds the body of a private key, whatever stands between its lines: quotes, escapes, comment signs or a log's
//! prefixes.

use std::ops::Range;

use super::sighting::{SecretKind, Sighting};
use super::spellings::compiled_bytes;
use super::words::is_repetitive;

const PRIVATE_KEY: SecretKind = SecretKind::Format("a private key");
/// The most that may stand between two lines of a key. `go test -json` wraps each line in about 200 bytes.
const MAX_GAP_BYTES: usize = 400;
/// A shorter run of base64 characters is more likely a word.
const MIN_LINE_BYTES: usize = 16;
/// The base64 of 32 bytes, which the smallest keys have.
const MIN_BODY_BYTES: usize = 43;
/// Room for the indentation, sign or number that stands before a line.
const MAX_PREFIX_BYTES: usize = 12;

/// The private keys in `text`. A header that no key follows is not one.
pub fn keys(text: &[u8]) -> Vec<Sighting> {
    // A header, or the fixed start of a body: PKCS #8 and PKCS #1 RSA, P-256 twice, Ed25519 and X25519, OpenSSH, and a
    // whole PEM file in base64.
    let starts = compiled_bytes!(
        r"(?x) (?<header> BEGIN[\x20+][A-Z0-9\x20+]{0,30}PRIVATE[\x20+]KEY (?:\x20BLOCK)? \x20?-{4,5}
                        | Private-Lines:\x20\d+ )
        | MII[A-Za-z0-9+/]{2}(?:IBADANBgkqhkiG9w0BAQEFAAS|IBAAK[BC]) | MHcCAQEEI | MIGHAgEAMBMGByqGSM49
        | MC4CAQAwBQYDK2V[uw]BCIEI | b3BlbnNzaC1rZXktdjE
        | LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFURS|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVE)"
    );
    let mut keys = Vec::new();
    let mut done = 0;
    while let Some(groups) = starts.captures_at(text, done) {
        let start = groups.get_match();
        let body_start = groups
            .name("header")
            .map_or(start.start(), |header| header.end());
        let parts = body(text, body_start);
        done = start.end();
        if let Some(last) = parts.last().filter(|_| is_long_enough(text, &parts)) {
            done = done.max(last.end);
            keys.push(Sighting {
                kind: PRIVATE_KEY,
                span: start.start()..done,
                parts,
            });
        }
    }
    keys
}

/// The lines of base64 from `start` up to the key's footer, or up to the first long gap.
fn body(text: &[u8], start: usize) -> Vec<Range<usize>> {
    // Escaped line ends are tokens, so that the `n` of `\n` does not join the next line.
    let tokens = compiled_bytes!(
        r"(?x) \\+[nrt] | &\#x?\w{1,4}; | %0[ADad] | \x1b\[[\d;]*m
        | (?<armor> -{4,5}\x20?(?:END|BEGIN) ) | (?<run> (?:[A-Za-z0-9+/=]|\\/|%2[BFbf]|%3[Dd])+ ) | [\s\S]"
    );
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut short_runs = Vec::new();
    for token in tokens.captures_iter(&text[start..]) {
        let found = token.get_match();
        let range = start + found.start()..start + found.end();
        let last_end = lines.last().map_or(start, |line| line.end);
        if range.start - last_end > MAX_GAP_BYTES {
            break;
        }
        if token.name("armor").is_some() {
            if !lines.is_empty() {
                lines.extend(last_line(text, &short_runs));
            }
            break;
        }
        let Some(run) = token.name("run") else {
            continue;
        };
        if is_key_line(run.as_bytes()) {
            lines.push(range);
            short_runs.clear();
        } else if run.len() >= 4 {
            short_runs.push(range);
        }
    }
    lines
}

/// A key's last line may be as short as a word. It is known by its padding, or by standing alone before the footer.
fn last_line(text: &[u8], runs: &[Range<usize>]) -> Vec<Range<usize>> {
    if runs.len() == 1 {
        return runs.to_vec();
    }
    let padded = runs.iter().filter(|run| text[run.end - 1] == b'=');
    padded.cloned().collect()
}

/// Whether `run` looks random. Over half of base64 is capitals and digits, and far less of a name in source code.
fn is_key_line(run: &[u8]) -> bool {
    let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let digits = run.iter().filter(|byte| byte.is_ascii_digit()).count();
    run.len() >= MIN_LINE_BYTES && capitals > 0 && (capitals + digits) * 4 >= run.len()
}

/// Whether `lines` hold enough for a key, not counting `XXXX…` and the `MIIEvQ...` of a manual.
fn is_long_enough(text: &[u8], lines: &[Range<usize>]) -> bool {
    let mut bytes = 0;
    for line in lines {
        let after = &text[line.end..];
        let is_abridged = after.starts_with(b"...") || after.starts_with("…".as_bytes());
        if !is_abridged && !is_repetitive(&text[line.clone()]) {
            bytes += line.len();
        }
    }
    bytes >= MIN_BODY_BYTES
}

/// Lines that could be from the middle of a key, being as wide as PEM or OpenSSH writes them: two or more in a row,
/// or one that is nearly all of `text`.
///
/// A certificate looks the same, so these are hidden in logs but fail no gate.
pub fn fragments(text: &[u8]) -> Vec<Sighting> {
    let runs = compiled_bytes!(r"[A-Za-z0-9+/]{64,}");
    let line_break = compiled_bytes!(r"^(?:[^A-Za-z]|\\[nrt]){1,40}$");
    let mut groups: Vec<Sighting> = Vec::new();
    for run in runs.find_iter(text) {
        if run.len() > 72 || !is_key_line(run.as_bytes()) {
            continue;
        }
        let starts_in_escape = text[..run.start()].ends_with(b"\\");
        let line = run.start() + usize::from(starts_in_escape)..run.end();
        match groups.last_mut() {
            Some(group) if line_break.is_match(&text[group.span.end..line.start]) => {
                group.span.end = line.end;
                group.parts.push(line);
            }
            _ => groups.push(Sighting::whole(PRIVATE_KEY, line)),
        }
    }
    groups
        .retain(|group| group.parts.len() > 1 || text.len() <= group.span.len() + MAX_PREFIX_BYTES);
    groups
}
