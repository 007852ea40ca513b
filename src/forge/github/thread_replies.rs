//! Posts Galley's replies in review threads, each once.

use anyhow::Result;

use super::advice::{Advise, Permission};
use super::comments::{self, Conversation};
use super::graphql::Comment;
use super::repository::GitHub;
use super::reviews;
use crate::ids::PullNumber;
use crate::report::{PostedReply, ThreadStart};

/// Posts those of `replies` that their threads lack. A finding may have no thread, and a thread may be deleted.
pub async fn post(github: &GitHub, pull: PullNumber, replies: &[&PostedReply]) -> Result<()> {
    for thread in reviews::threads(github, pull).await? {
        let said = &thread.comments.nodes;
        let Some(first) = said.first() else { continue };
        for reply in replies.iter().filter(|reply| starts(first, &reply.thread)) {
            if comments::own_among(said, &reply.marker)?.is_none() {
                let conversation = Conversation::Thread(pull, first.id()?);
                comments::post(github, conversation, &reply.marker, &reply.body)
                    .await
                    .trying_to("reply in a thread", Permission::PullRequests)?;
            }
        }
    }
    Ok(())
}

fn starts(first: &Comment, thread: &ThreadStart) -> bool {
    match thread {
        ThreadStart::Id(id) => first.id().is_ok_and(|own| own.0 == *id),
        ThreadStart::Marker(marker) => first.post.is_marked(marker),
    }
}
