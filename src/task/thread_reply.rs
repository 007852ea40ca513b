//! A reply of the executor's in a review thread, as the record keeps it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ThreadReply {
    pub to: Occasion,
    /// The executor's words, if it had any.
    pub text: Option<String>,
    /// The index of the attempt that they are about.
    pub attempt: usize,
    /// Whether a writer asked for something there, and so hears how that went even if the executor says nothing.
    pub is_owed: bool,
}

/// What a reply is to. Each gets one reply, however many attempts repeat it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    /// A writer's latest comment in the thread that starts with the comment `thread`.
    Comment { thread: u64, comment: u64 },
    /// A finding, as raised by this many reviews.
    Finding { id: String, raised: usize },
}
