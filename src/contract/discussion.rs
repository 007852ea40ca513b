//! What was said under an issue, as far as agents hear it.

use serde::{Deserialize, Serialize};

use crate::text::clip;

const MAX_COMMENT_BYTES: usize = 6000;
const MAX_TOTAL_BYTES: usize = 30_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Discussion {
    /// What writers said, oldest first.
    pub comments: Vec<String>,
    /// How many older comments of writers there was no room for.
    pub too_old: usize,
    /// How many comments are by anybody else.
    pub by_others: usize,
}

impl Discussion {
    /// Keeps as many of the newest of the writers' `comments` as there is room for.
    pub fn new(comments: &[String], by_others: usize) -> Self {
        let mut room = MAX_TOTAL_BYTES;
        let mut kept = Vec::new();
        for comment in comments.iter().rev() {
            let comment = clip(comment, MAX_COMMENT_BYTES);
            let Some(left) = room.checked_sub(comment.len()) else {
                break;
            };
            room = left;
            kept.insert(0, comment.into_owned());
        }
        Self {
            too_old: comments.len() - kept.len(),
            comments: kept,
            by_others,
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_comments_make_room() {
        let comments: Vec<_> = (0..10).map(|n| n.to_string().repeat(5000)).collect();
        let discussion = Discussion::new(&comments, 0);
        assert_eq!(discussion.comments, comments[4..]);
        assert_eq!(discussion.too_old, 4);
    }
}
