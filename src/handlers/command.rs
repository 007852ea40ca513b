//! A `/galley` command.

use anyhow::Result;

use super::event::Commented;
use super::job::Job;
use super::plan::{self, Decision};
use super::source::Source;
use super::{allow, ask, contribution, learn};
use crate::contract::Command;
use crate::forge::github::comments::{self, Conversation};
use crate::forge::github::{issues, pulls};
use crate::ids::{IssueNumber, PullNumber};
use crate::report::{self, answers, contribution_answers};
use crate::task::{Ending, Outcome, Request, RequestKind};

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
    let target = match event.conversation {
        Conversation::Issue(issue) => Target::Task(issue),
        // Any pull request is reviewed or asked about in the same way, which saves asking whose it is.
        Conversation::Pull(pull) | Conversation::Thread(pull, _)
            if matches!(event.command, Command::Review | Command::Ask(_)) =>
        {
            Target::Contribution(pull)
        }
        Conversation::Pull(pull) | Conversation::Thread(pull, _) => {
            let branch = pulls::read_ends(&job.github, pull).await?.own_branch();
            Target::of_pull(job, pull, branch.as_deref()).await?
        }
    };
    if !event.is_typed && !takes_an_answer(job, target).await? {
        return Ok(Outcome::Skipped.because("Galley has no question open here."));
    }
    comments::acknowledge(&job.github, event.conversation, event.comment).await;
    // Comments in threads are numbered apart from the others.
    let kind = match event.conversation {
        Conversation::Thread(..) => "inline",
        Conversation::Issue(_) | Conversation::Pull(_) => "comment",
    };
    let source = Source {
        id: format!("{kind}-{}", event.comment.0),
        sender: event.sender,
        conversation: event.conversation,
        issue_text: event.issue_text,
        written_at: event.written_at,
    };
    obey(job, event.command, source, target).await
}

async fn takes_an_answer(job: &Job, target: Target) -> Result<bool> {
    match target {
        Target::Task(issue) => Ok(job.state_of(issue).await?.takes_an_answer()),
        Target::Contribution(_) => Ok(false),
    }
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
        Command::Help(mistake) => source.answer(job, &answers::help(mistake.as_ref())).await,
        Command::Status => {
            let standing = answers::standing(&job.state_of(issue).await?, &job.context.links);
            source.answer(job, &standing).await
        }
        Command::Learn => learn::answer(job, source.conversation, &source.id, Some(issue)).await,
        Command::Stop => stop(job, issue, &source).await,
        Command::Ask(question) => ask::answer(job, &question, &source).await,
        Command::Allow(written) => match allow::read(job, &written).await? {
            Ok(paths) => steer(job, issue, RequestKind::Allow { paths }, &source).await,
            Err(why) => source.refuse(job, &why).await,
        },
        Command::Plan(request) => {
            let decision = plan::on_plan(&job.state_of(issue).await?, request);
            carry_out(job, issue, decision, source).await
        }
        Command::ApproveWithRemark => source.answer(job, report::plan::HAS_A_REMARK).await,
        Command::Approve => {
            let decision = plan::on_approve(job, issue, source.written_at).await?;
            carry_out(job, issue, decision, source).await
        }
        Command::Restart => {
            let decision = plan::on_restart(job, issue).await;
            carry_out(job, issue, decision, source).await
        }
        Command::Retry(request) | Command::Fix(request) => {
            steer(job, issue, RequestKind::Retry { request }, &source).await
        }
        Command::Review => match source.conversation {
            Conversation::Pull(pull) | Conversation::Thread(pull, _) => {
                obey_on_pull(job, command, source, pull).await
            }
            Conversation::Issue(_) => {
                source
                    .answer(job, contribution_answers::NO_PULL_REQUEST)
                    .await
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
        Command::Help(mistake) => source.answer(job, &answers::help(mistake.as_ref())).await,
        // A task's state is gone once it is merged, and that is when there is most to learn.
        Command::Learn => learn::answer(job, source.conversation, &source.id, None).await,
        Command::Ask(question) => ask::answer(job, &question, &source).await,
        Command::Plan(_) | Command::Approve | Command::ApproveWithRemark => {
            source.refuse(job, report::plan::ONLY_FOR_ISSUES).await
        }
        command => contribution::obey(job, command, pull, &source).await,
    }
}

async fn carry_out(
    job: &mut Job,
    issue: IssueNumber,
    decision: Decision,
    source: Source,
) -> Result<Ending> {
    match decision {
        Decision::Steer(kind) => steer(job, issue, kind, &source).await,
        Decision::Answer(text) => source.answer(job, text).await,
        Decision::AnswerAndResume(text) => {
            source.answer(job, text).await?;
            steer(job, issue, RequestKind::Resume, &source).await
        }
    }
}

/// Stops the work. A pull request that is ready stays so.
async fn stop(job: &mut Job, issue: IssueNumber, source: &Source) -> Result<Ending> {
    let reason = format!("{} asked Galley to stop.", source.sender);
    // A state that cannot be read is left for the task to report.
    let state = job.state_of(issue).await.unwrap_or_default();
    if state.ready_commit().is_none() || state.is_parent() {
        return steer(job, issue, RequestKind::Stop { reason }, source).await;
    }
    let ending = steer(job, issue, RequestKind::LeaveAlone, source).await?;
    if ending.outcome != Outcome::Accepted {
        return Ok(ending);
    }
    source.answer(job, answers::LEFT_ALONE).await?;
    Ok(Outcome::Stopped.because(reason))
}

/// Gives the task a request.
async fn steer(
    job: &mut Job,
    number: IssueNumber,
    mut kind: RequestKind,
    source: &Source,
) -> Result<Ending> {
    let issue = issues::read(&job.github, number).await?;
    if !issue.is_open {
        source.answer(job, answers::ISSUE_CLOSED).await?;
        return Ok(Outcome::Skipped.because(answers::ISSUE_CLOSED));
    }
    if let RequestKind::Retry {
        request: Some(request),
    }
    | RequestKind::Plan {
        request: Some(request),
    } = &mut kind
    {
        job.learn_secrets(&issue).await;
        *request = job.safe_request(request);
    }
    let text = match source.issue_text.clone() {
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
        id: source.id.clone(),
        kind,
        text,
    };
    job.run_task(task, request).await
}
