//! A person's review of a pull request. One that requests changes is a `/galley retry` with its words.

use anyhow::Result;

use super::command::{self, Target};
use super::event::Reviewed;
use super::job::Job;
use super::source::Source;
use crate::contract::Command;
use crate::forge::github::comments::Conversation;
use crate::forge::github::reviews::{self, ReviewComment};
use crate::task::{Ending, Outcome};

pub async fn submitted(job: &mut Job, event: Reviewed) -> Result<Ending> {
    if let Some(refusal) = job.refusal_of(&event.sender).await? {
        return Ok(refusal);
    }
    let target = Target::of_pull(job, event.pull, event.branch.as_deref()).await?;
    let command = match (event.command, target) {
        // The changes are asked of the pull request's author.
        (_, Target::Contribution(_)) if !event.is_typed => {
            return Ok(Outcome::Skipped.because("The pull request is not Galley's."));
        }
        (Command::Retry(request) | Command::Fix(request), Target::Task(_)) => {
            let inline = reviews::comments_of(&job.github, event.pull, event.review).await?;
            Command::Retry(whole_request(request, &inline))
        }
        (command, _) => command,
    };
    let source = Source {
        id: format!("review-{}", event.review.0),
        sender: event.sender,
        conversation: Conversation::Pull(event.pull),
        issue_text: None,
        written_at: None,
    };
    command::obey(job, command, source, target).await
}

/// The review's own words, then each inline comment with its place. One that holds a command has its own event.
fn whole_request(words: Option<String>, inline: &[ReviewComment]) -> Option<String> {
    let mut parts = Vec::from_iter(words);
    for comment in inline {
        if let (words, None) = Command::split(&comment.body) {
            parts.push(format!("{}: {words}", comment.place()));
        }
    }
    Some(parts.join("\n\n")).filter(|request| !request.is_empty())
}
