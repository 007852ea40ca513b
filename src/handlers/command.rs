//! A `/galley` command.

use anyhow::Result;

use super::contribution::{self, PullCommand};
use super::event::Commented;
use super::job::Job;
use super::learn;
use crate::contract::Command;
use crate::forge::github::comments::{self, Conversation};
use crate::forge::github::{issues, pulls};
use crate::ids::{IssueNumber, PullNumber};
use crate::report::{answers, contribution_answers};
use crate::task::{Ending, Outcome, Request, RequestKind, TaskText};

/// Who gave a command, and where. The sender is known to be a writer.
pub struct Source {
    /// The same for every delivery of the event.
    pub id: String,
    pub sender: String,
    pub conversation: Conversation,
    /// The issue as the sender saw it, if they were looking at it.
    pub issue_text: Option<TaskText>,
}

/// What a command is about.
#[derive(Clone, Copy)]
pub enum Target {
    Task(IssueNumber),
    /// A pull request that is no task's.
    Contribution(PullNumber),
}

impl Target {
    /// The target of a command on the pull request from `branch`, which is `None` for a fork's.
    pub async fn of_pull(job: &Job, pull: PullNumber, branch: Option<&str>) -> Result<Self> {
        let Some(branch) = branch else {
            return Ok(Self::Contribution(pull));
        };
        let issue = job.issue_on(branch).await?;
        Ok(issue.map_or(Self::Contribution(pull), Self::Task))
    }
}

pub async fn commented(job: &mut Job, event: Commented) -> Result<Ending> {
    if let Some(refusal) = job.refusal_of(&event.sender).await? {
        return Ok(refusal);
    }
    comments::acknowledge(&job.github, event.comment).await;
    let target = match event.conversation {
        Conversation::Issue(issue) => Target::Task(issue),
        // Any pull request is reviewed in the same way, which saves asking whose it is.
        Conversation::Pull(pull) if event.command == Command::Review => Target::Contribution(pull),
        Conversation::Pull(pull) => {
            let branch = pulls::read_ends(&job.github, pull).await?.own_branch();
            Target::of_pull(job, pull, branch.as_deref()).await?
        }
    };
    let source = Source {
        id: format!("comment-{}", event.comment.0),
        sender: event.sender,
        conversation: event.conversation,
        issue_text: event.issue_text,
    };
    obey(job, event.command, source, target).await
}

pub async fn obey(
    job: &mut Job,
    command: Command,
    source: Source,
    target: Target,
) -> Result<Ending> {
    let issue = match target {
        Target::Task(issue) => issue,
        Target::Contribution(pull) => return obey_on_pull(job, command, source, pull).await,
    };
    job.outputs.issue = Some(issue);
    match command {
        Command::Help => answer(job, &source, answers::HELP).await,
        Command::Status => {
            let standing = answers::standing(&job.state_of(issue).await?, &job.context.links);
            answer(job, &source, &standing).await
        }
        Command::Learn => learn::answer(job, source.conversation, &source.id, Some(issue)).await,
        Command::Stop => {
            let reason = format!("{} asked Galley to stop.", source.sender);
            steer(job, issue, RequestKind::Stop { reason }, source).await
        }
        Command::Restart => steer(job, issue, RequestKind::Restart, source).await,
        Command::Retry(request) | Command::Fix(request) => {
            steer(job, issue, RequestKind::Retry { request }, source).await
        }
        Command::Review => match source.conversation {
            Conversation::Pull(pull) => obey_on_pull(job, command, source, pull).await,
            Conversation::Issue(_) => {
                answer(job, &source, contribution_answers::NO_PULL_REQUEST).await
            }
        },
    }
}

/// Obeys a command that is about a pull request itself, and not about an issue's task.
async fn obey_on_pull(
    job: &mut Job,
    command: Command,
    source: Source,
    pull: PullNumber,
) -> Result<Ending> {
    match command {
        Command::Help => answer(job, &source, answers::HELP).await,
        // A task's state is gone once it is merged, and that is when there is most to learn.
        Command::Learn => learn::answer(job, source.conversation, &source.id, None).await,
        command => {
            let source = PullCommand {
                pull,
                id: &source.id,
                sender: &source.sender,
            };
            contribution::obey(job, command, &source).await
        }
    }
}

async fn answer(job: &Job, source: &Source, text: &str) -> Result<Ending> {
    comments::answer(&job.github, source.conversation, &source.id, text).await?;
    Ok(Outcome::Skipped.because(answers::ANSWERED))
}

/// Gives the task a request.
async fn steer(
    job: &mut Job,
    number: IssueNumber,
    mut kind: RequestKind,
    source: Source,
) -> Result<Ending> {
    let issue = issues::read(&job.github, number).await?;
    if !issue.is_open {
        answer(job, &source, answers::ISSUE_CLOSED).await?;
        return Ok(Outcome::Skipped.because(answers::ISSUE_CLOSED));
    }
    if let RequestKind::Retry {
        request: Some(request),
    } = &mut kind
    {
        job.learn_secrets(&issue).await;
        *request = job.safe_request(request);
    }
    let text = match source.issue_text {
        // The sender was not looking at the issue, so its text counts only if writers vouch for it.
        None if kind == RequestKind::Restart => issue.vouched_text(&job.github, &job.label).await?,
        seen => seen,
    };

    // The schedule looks after labelled issues only.
    let needs_label = !issue.has_label(&job.label) && !kind.stops_the_task();
    let mut task = job.task(issue);
    if needs_label {
        task.forge.add_label().await?;
    }
    let request = Request {
        id: source.id,
        kind,
        text,
    };
    job.run_task(task, request).await
}
