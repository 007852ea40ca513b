//! Works out from an attempt's claim what the executor says in each review thread that it dealt with.

use super::amendment::Reply;
use super::record::Record;
use super::thread_reply::{Occasion, ThreadReply};
use crate::contract::{Claim, same_id};

/// A request and a thread's comment are cut at different lengths, so only their starts are compared.
const COMPARED_BYTES: usize = 200;

/// Takes the replies of the last attempt into the record, in place of earlier ones to the same.
pub(super) fn note_replies(record: &mut Record) {
    let attempt = record.attempts.len() - 1;
    let Some(claim) = &record.attempts[attempt].claim else {
        return;
    };
    let mut replies = to_writers(record, claim, attempt);
    replies.extend(to_findings(record, claim, attempt));
    for reply in replies {
        let mut known = record.thread_replies.iter_mut();
        match known.find(|known| known.to == reply.to) {
            Some(known) if reply.text.is_some() => {
                known.text = reply.text;
                known.attempt = attempt;
            }
            Some(_) => {}
            None => record.thread_replies.push(reply),
        }
    }
}

fn to_writers(record: &Record, claim: &Claim, attempt: usize) -> Vec<ThreadReply> {
    let mut replies = Vec::new();
    for said in record
        .replies
        .chunk_by(|one, next| one.thread == next.thread)
    {
        let last = &said[said.len() - 1];
        let (Some(thread), Some(comment)) = (last.thread, last.comment) else {
            continue;
        };
        let text = words_on(claim, &thread.to_string()).or_else(|| words_on(claim, &last.about));
        let mut unanswered = said
            .iter()
            .rev()
            .take_while(|one| !is_answered(record, one));
        let is_owed = unanswered.any(|one| is_a_request(record, one));
        if text.is_some() || is_owed {
            replies.push(ThreadReply {
                to: Occasion::Comment { thread, comment },
                text,
                attempt,
                is_owed,
            });
        }
    }
    replies
}

/// The replies in the threads of open findings in which no writer has spoken.
fn to_findings(record: &Record, claim: &Claim, attempt: usize) -> Vec<ThreadReply> {
    let reviews = record.attempts.iter().filter_map(|one| one.review.as_ref());
    let raised: Vec<_> = reviews
        .flat_map(|review| &review.verdict.findings)
        .collect();
    let mut replies = Vec::new();
    for finding in record.ledger(attempt).open {
        let id = finding.id();
        let has_writer = record.replies.iter().any(|said| said.about == id);
        if let Some(text) = words_on(claim, id).filter(|_| !has_writer) {
            let raised = raised.iter().filter(|other| other.id() == id).count();
            replies.push(ThreadReply {
                to: Occasion::Finding {
                    id: id.to_owned(),
                    raised,
                },
                text: Some(text),
                attempt,
                is_owed: false,
            });
        }
    }
    replies
}

/// What `claim` says in the thread `name`, or else its reason for disputing the finding of that name.
fn words_on(claim: &Claim, name: &str) -> Option<String> {
    let mut replies = claim.replies.iter();
    let reply = replies.find(|reply| same_id(&reply.thread, name) && !reply.text.trim().is_empty());
    if let Some(reply) = reply {
        return Some(reply.text.clone());
    }
    let mut disputes = claim.disputes.iter();
    let dispute = disputes.find(|dispute| same_id(&dispute.finding, name))?;
    Some(dispute.reason.clone())
}

fn is_answered(record: &Record, said: &Reply) -> bool {
    let mut replies = record.thread_replies.iter();
    replies.any(|reply| matches!(reply.to, Occasion::Comment { comment, .. } if Some(comment) == said.comment))
}

/// Whether a writer's words in a thread became part of a request, in which they follow their place and a colon.
fn is_a_request(record: &Record, said: &Reply) -> bool {
    let start = &said.text[..said.text.floor_char_boundary(COMPARED_BYTES)];
    let quoted = format!(": {start}");
    let mut criteria = record.contract.task.criteria.iter();
    criteria.any(|criterion| criterion.is_request() && criterion.text.contains(&quoted))
}
