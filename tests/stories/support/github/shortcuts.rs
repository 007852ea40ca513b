//! Answers to git's commonest requests that start fewer programs than git's own services, which were a quarter of
//! all that a story started. Whatever is out of the ordinary, and every refusal, is left to those services.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;

use super::State;
use crate::support::repository::{Repository, try_feed};
use crate::support::server::lock;

/// The packet that ends a section.
pub const FLUSH: &str = "0000";
const LENGTH_DIGITS: usize = 4;
/// The channel that carries the outcome of a push.
const DATA_CHANNEL: char = '\u{1}';

/// A packet starts with its length in hex digits, which count too.
pub fn packet(text: &str) -> String {
    format!("{:04x}{text}", text.len() + LENGTH_DIGITS)
}

/// The packets of a request's first section, and what follows that section.
fn first_section(mut body: &[u8]) -> Option<(Vec<&str>, &[u8])> {
    let mut packets = Vec::new();
    loop {
        let digits = str::from_utf8(body.get(..LENGTH_DIGITS)?).ok()?;
        if digits == FLUSH {
            return Some((packets, &body[LENGTH_DIGITS..]));
        }
        let length = usize::from_str_radix(digits, 16).ok()?;
        packets.push(str::from_utf8(body.get(LENGTH_DIGITS..length)?).ok()?);
        body = &body[length..];
    }
}

/// What `git receive-pack --advertise-refs` would print.
pub fn refs_for_push(repository: &Repository) -> Option<Vec<u8>> {
    let refs = repository.loose_refs()?;
    let (_, any_id) = refs.first_key_value()?;
    let format = if any_id.len() == 40 { "sha1" } else { "sha256" };
    let mut capabilities =
        format!("\0report-status delete-refs side-band-64k quiet ofs-delta object-format={format}");
    let mut listing = String::new();
    for (name, id) in &refs {
        // Only the first line has them.
        let capabilities = std::mem::take(&mut capabilities);
        listing += &packet(&format!("{id} {name}{capabilities}\n"));
    }
    Some((listing + FLUSH).into_bytes())
}

/// Takes a push that moves one ref from where it is, and that no rule of the `pre-receive` hook is about.
pub fn take_plain_push(state: &State, body: &[u8]) -> Option<Vec<u8>> {
    let repository = &state.repository;
    let (mut commands, pack) = first_section(body)?;
    commands.retain(|command| !command.starts_with("shallow "));
    let [command] = commands[..] else { return None };
    let [old, new, name, ..] = command.split([' ', '\0']).collect::<Vec<_>>()[..] else {
        return None;
    };
    let absent = "0".repeat(old.len());
    let has_rules = state.refuses_unsigned || repository.settings().contains("[rules]");
    let is_in_place = repository.loose_refs()?.get(name).unwrap_or(&absent) == old;
    if has_rules || !is_in_place || new == absent {
        return None;
    }

    // `--strict` refuses an object that is malformed, or that points to one which is missing.
    let unpack = ["unpack-objects", "-q", "--strict"];
    try_feed(repository.command().args(unpack), pack).ok()?;
    let list_workflows = ["ls-tree", new, "--", ".github/workflows/"];
    let workflows = try_feed(repository.command().args(list_workflows), b"").ok()?;
    if !workflows.is_empty() {
        return None;
    }
    let file = repository.path.join(name);
    let draft = repository.path.join("next-ref");
    fs::create_dir_all(file.parent()?).ok()?;
    fs::write(&draft, format!("{new}\n")).ok()?;
    fs::rename(draft, file).ok()?;

    let report = packet("unpack ok\n") + &packet(&format!("ok {name}\n")) + FLUSH;
    Some((packet(&format!("{DATA_CHANNEL}{report}")) + FLUSH).into_bytes())
}

/// The answer that `ask` gave the first time that this was the `question`, in any story.
pub fn remembered(question: String, ask: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    static ANSWERS: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());
    if let Some(answer) = lock(&ANSWERS).get(&question) {
        return answer.clone();
    }
    let answer = ask();
    lock(&ANSWERS).insert(question, answer.clone());
    answer
}
