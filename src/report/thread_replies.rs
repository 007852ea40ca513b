//! Galley's replies in review threads.

use super::markdown::text;
use super::marker;
use crate::task::{Ending, Occasion, Outcome, Record, ThreadReply};

const MAX_REPLY_CHARS: usize = 4000;

/// A reply as it should be in its thread.
#[derive(Debug, Clone, PartialEq)]
pub struct PostedReply {
    pub thread: ThreadStart,
    /// The start of the body.
    pub marker: String,
    pub body: String,
}

/// The comment that a thread starts with.
#[derive(Debug, Clone, PartialEq)]
pub enum ThreadStart {
    Id(u64),
    /// One of Galley's own, by its marker.
    Marker(String),
}

/// The replies that are due, in a task that has come to `ending` or is still going on.
pub fn replies(record: &Record, ending: Option<&Ending>) -> Vec<PostedReply> {
    let replies = record.thread_replies.iter();
    replies
        .filter_map(|reply| posted(record, reply, ending))
        .collect()
}

fn posted(record: &Record, reply: &ThreadReply, ending: Option<&Ending>) -> Option<PostedReply> {
    let nonce = &record.origin.nonce;
    let (thread, mut name) = match &reply.to {
        Occasion::Comment { thread, comment } => (ThreadStart::Id(*thread), comment.to_string()),
        Occasion::Finding { id, raised } => (
            ThreadStart::Marker(marker::finding(nonce, id)),
            format!("{nonce}-{id}-{raised}"),
        ),
    };
    // The executor's words wait until the branch has the work that they are about.
    let mut since = record.attempts.iter().skip(reply.attempt);
    let commit = since.find_map(|attempt| attempt.commit.as_ref());
    let ending = ending.filter(|_| reply.is_owed);
    let words = match (&reply.text, commit, ending) {
        (Some(words), Some(commit), _) => {
            format!(
                "{}\n\n*The executor, as of {commit}*",
                text(words, MAX_REPLY_CHARS)
            )
        }
        (_, _, Some(ending)) if ending.outcome == Outcome::Accepted => {
            format!(
                "Done, as of {}. The supervisor agrees.",
                record.head().commit
            )
        }
        (_, _, Some(ending)) if !matches!(ending.outcome, Outcome::Paused | Outcome::Stopped) => {
            // A later run may yet do it, and say so.
            name += "-open";
            format!("Galley has not done this. {}", text(&ending.reason, 2000))
        }
        _ => return None,
    };
    let marker = marker::reply(&name);
    Some(PostedReply {
        thread,
        body: format!("{marker}\n{words}"),
        marker,
    })
}
