//! The words of git's protocol for listing and moving refs, as gitprotocol-v2(5) and gitprotocol-pack(5) give them.

use crate::ids::CommitId;

/// A packet starts with its length in hex digits, which count too.
const LENGTH_DIGITS: usize = 4;
/// The packet that ends a message, and the one between a command and its arguments.
const FLUSH: &str = "0000";
const DELIMITER: &str = "0001";
/// The first byte of a packet that is part of a push's report. Any other packet is a message for people.
const REPORT_CHANNEL: u8 = 1;

/// The move of one ref. `None` stands for its absence.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub name: &'a str,
    pub old: Option<&'a CommitId>,
    pub new: Option<&'a CommitId>,
}

/// The request for the refs whose names start with `prefix`.
pub(super) fn listing_request(prefix: &str, hash: &str) -> String {
    [
        &packet("command=ls-refs\n"),
        &packet(&format!("object-format={hash}\n")),
        DELIMITER,
        &packet(&format!("ref-prefix {prefix}\n")),
        FLUSH,
    ]
    .concat()
}

/// The refs in the answer to a [`listing_request`], by name. `None` if it is no whole listing.
pub(super) fn read_listing(answer: &[u8]) -> Option<Vec<(String, CommitId)>> {
    let mut refs = Vec::new();
    for line in split(answer)? {
        let (id, name) = str::from_utf8(line).ok()?.split_once(' ')?;
        if !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        refs.push((name.trim_end_matches('\n').into(), CommitId(id.into())));
    }
    Some(refs)
}

/// The start of a push. Unless it deletes the ref, a pack has to follow.
pub(super) fn push_request(update: Update, hash: &str) -> String {
    let Update { name, old, new } = update;
    let absent = "0".repeat(old.or(new).map_or(0, |id| id.0.len()));
    let [old, new] = [old, new].map(|id| id.map_or(&absent, |id| &id.0));
    let wishes = format!("report-status side-band-64k quiet object-format={hash}");
    packet(&format!("{old} {new} {name}\0 {wishes}")) + FLUSH
}

/// What the answer to a [`push_request`] says of the ref `name`: that it moved, or why not. `None` if it says neither.
pub(super) fn read_report(answer: &[u8], name: &str) -> Option<Result<(), String>> {
    let mut report = Vec::new();
    let mut messages = Vec::new();
    for packet in split(answer)? {
        match packet {
            [REPORT_CHANNEL, part @ ..] => report.extend_from_slice(part),
            [_, part @ ..] => messages.extend_from_slice(part),
            [] => {}
        }
    }
    let [b"unpack ok\n", status] = split(&report)?[..] else {
        return None;
    };
    let status = str::from_utf8(status).ok()?.trim_end_matches('\n');
    if status == format!("ok {name}") {
        return Some(Ok(()));
    }
    let reason = status.strip_prefix(&format!("ng {name} "))?;
    let mut complaint = String::from("git push failed: ");
    for line in String::from_utf8_lossy(&messages).lines() {
        complaint += &format!("remote: {line}\n");
    }
    Some(Err(format!(
        "{complaint} ! [remote rejected] {name} ({reason})"
    )))
}

fn packet(text: &str) -> String {
    format!("{:04x}{text}", text.len() + LENGTH_DIGITS)
}

/// The contents of a message's packets. `None` if it is malformed or cut short.
fn split(mut message: &[u8]) -> Option<Vec<&[u8]>> {
    let mut packets = Vec::new();
    loop {
        let digits = str::from_utf8(message.split_off(..LENGTH_DIGITS)?).ok()?;
        if digits == FLUSH {
            return Some(packets);
        }
        let length = usize::from_str_radix(digits, 16).ok()?;
        packets.push(message.split_off(..length.checked_sub(LENGTH_DIGITS)?)?);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(messages: &str, status: &str) -> Option<Result<(), String>> {
        let report = packet("unpack ok\n") + &packet(status) + FLUSH;
        // A server may cut the report anywhere.
        let (start, end) = report.split_at(9);
        let parts = [("\u{2}", messages), ("\u{1}", start), ("\u{1}", end)];
        let packets = parts.map(|(channel, part)| packet(&format!("{channel}{part}")));
        read_report((packets.concat() + FLUSH).as_bytes(), "refs/a")
    }

    #[test]
    fn a_push_counts_only_if_the_report_names_its_ref() {
        assert_eq!(report("", "ok refs/a\n"), Some(Ok(())));
        assert_eq!(report("", "ok refs/another\n"), None);
        assert_eq!(read_report(FLUSH.as_bytes(), "refs/a"), None);
    }

    #[test]
    fn a_refusal_keeps_the_servers_words() {
        let refusal = report("GH013: No.\n", "ng refs/a push declined\n");
        assert_eq!(
            refusal.unwrap().unwrap_err(),
            "git push failed: remote: GH013: No.\n ! [remote rejected] refs/a (push declined)"
        );
    }

    #[test]
    fn only_a_whole_listing_can_say_that_a_ref_is_absent() {
        assert_eq!(read_listing(FLUSH.as_bytes()), Some(Vec::new()));
        let cut_short = packet("1a2b refs/a\n");
        let error = packet("ERR access denied") + FLUSH;
        for answer in ["", "<html>", "0002", &cut_short, &error] {
            assert_eq!(read_listing(answer.as_bytes()), None, "{answer}");
        }
    }
}
