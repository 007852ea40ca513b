//! Somebody's pull request: `/galley review`, `/galley fix`, and the review that a writer's push asks for.

use anyhow::Result;

use super::job::Job;
use super::source::Source;
use super::{allow, submission};
use crate::contract::Command;
use crate::forge::github::contributions::{self, Pull};
use crate::forge::github::{ContributionForge, runs};
use crate::ids::PullNumber;
use crate::report::{answers, contribution_answers as words};
use crate::task::{
    Ending, FixRequest, Outcome, Purpose, Request, RequestKind, ReviewRequest, Submission, TaskKey,
    TaskState,
};

/// What a command asks Galley to do with the change.
enum Work {
    Review,
    Fix {
        request: Option<String>,
        is_restart: bool,
    },
}

/// A pull request was opened, made ready or pushed to by `author`. That asks for a review only if they are a writer.
pub async fn updated(job: &mut Job, number: PullNumber, author: &str) -> Result<Ending> {
    if let Some(refusal) = job.refusal_of(author).await? {
        return Ok(refusal);
    }
    let pull = contributions::read(&job.github, number).await?;
    if !pull.facts.is_open() || pull.facts.is_draft {
        return Ok(Outcome::Skipped.because("The pull request is closed, or a draft."));
    }
    if job.issue_on(&pull.facts.branch).await?.is_some() {
        return Ok(Outcome::Skipped.because("The pull request's own task reviews it."));
    }
    job.learn_secrets_at(pull.default_branch.tip()).await;
    let Some(submission) = submission::vouched(job, &pull.facts, author).await? else {
        return Ok(Outcome::Skipped.because(words::PUSHED_SINCE));
    };
    let review = ReviewRequest {
        submission,
        is_typed: false,
    };
    let request = job.own_request(RequestKind::Review(Box::new(review)), None);
    run(job, pull, Purpose::Review, request).await
}

pub async fn obey(
    job: &mut Job,
    command: Command,
    number: PullNumber,
    source: &Source,
) -> Result<Ending> {
    let work = match command {
        Command::Review => Work::Review,
        Command::Fix(request) => Work::Fix {
            request,
            is_restart: false,
        },
        other => return steer(job, other, number, source).await,
    };
    start(job, work, number, source).await
}

/// Obeys a command that is about whatever Galley last did on the pull request.
async fn steer(
    job: &mut Job,
    command: Command,
    number: PullNumber,
    source: &Source,
) -> Result<Ending> {
    let state = job.state_at(&TaskKey::Pull(number)).await?;
    if state == TaskState::default() {
        return source.refuse(job, words::NOT_STARTED).await;
    }
    let is_restart = command == Command::Restart;
    let work = match (command, purpose_of(&state)) {
        (Command::Retry(request), Purpose::Fix) => Work::Fix {
            request,
            is_restart,
        },
        (Command::Restart, Purpose::Fix) => Work::Fix {
            request: None,
            is_restart,
        },
        (Command::Retry(None) | Command::Restart, Purpose::Review) => Work::Review,
        (Command::Stop, purpose) => {
            let reason = format!("{} asked Galley to stop.", source.sender);
            let pull = contributions::read(&job.github, number).await?;
            let request = source.request(RequestKind::Stop { reason });
            return run(job, pull, purpose, request).await;
        }
        (Command::Allow(written), Purpose::Fix) => {
            let paths = match allow::read(job, &written).await? {
                Ok(paths) => paths,
                Err(why) => return source.refuse(job, &why).await,
            };
            let pull = contributions::read(&job.github, number).await?;
            let request = source.request(RequestKind::Allow { paths });
            return run(job, pull, Purpose::Fix, request).await;
        }
        (Command::Status, _) => {
            source
                .answer(job, &answers::standing(&state, &job.context.links))
                .await?;
            return Ok(Outcome::Skipped.because(answers::ANSWERED));
        }
        _ => return source.refuse(job, words::NOT_STARTED).await,
    };
    start(job, work, number, source).await
}

async fn start(job: &mut Job, work: Work, number: PullNumber, source: &Source) -> Result<Ending> {
    let pull = contributions::read(&job.github, number).await?;
    if !pull.facts.is_open() {
        source.answer(job, words::CLOSED).await?;
        return Ok(Outcome::Skipped.because(words::CLOSED));
    }
    if matches!(work, Work::Fix { .. }) && pull.facts.is_from_fork {
        return source.refuse(job, words::NO_FIX_FOR_A_FORK).await;
    }
    job.learn_secrets_at(pull.default_branch.tip()).await;
    let Some(submission) = submission::vouched(job, &pull.facts, &source.sender).await? else {
        return source.refuse(job, words::PUSHED_SINCE).await;
    };
    match work {
        Work::Review if job.state_at(&TaskKey::Pull(number)).await?.is_fixing() => {
            source.answer(job, words::FIXING).await?;
            Ok(Outcome::Skipped.because(words::FIXING))
        }
        Work::Review => {
            let review = ReviewRequest {
                submission,
                is_typed: true,
            };
            let request = source.request(RequestKind::Review(Box::new(review)));
            run(job, pull, Purpose::Review, request).await
        }
        // A pull request from one lasting branch to another must not get Galley to push to the default branch.
        Work::Fix { .. } if submission.branch == pull.default_branch.name => {
            source
                .refuse(job, words::NO_FIX_FOR_THE_DEFAULT_BRANCH)
                .await
        }
        Work::Fix {
            request,
            is_restart,
        } => {
            let fix = fix_request(job, submission, request, is_restart).await;
            let request = source.request(RequestKind::Fix(Box::new(fix)));
            run(job, pull, Purpose::Fix, request).await
        }
    }
}

async fn fix_request(
    job: &Job,
    submission: Submission,
    request: Option<String>,
    is_restart: bool,
) -> FixRequest {
    FixRequest {
        failed_ci: runs::failures_on(&job.github, &submission.head, job.secrets()).await,
        request: request.map(|request| job.safe_request(&request)),
        submission,
        is_restart,
    }
}

/// Gives a request that is the job's own to the work on a pull request, if Galley has any.
pub async fn tell(job: &mut Job, number: PullNumber, request: Request) -> Result<Ending> {
    let state = job.state_at(&TaskKey::Pull(number)).await?;
    if state == TaskState::default() {
        return Ok(Outcome::Skipped.because("Galley is not working on that pull request."));
    }
    let pull = contributions::read(&job.github, number).await?;
    if pull.facts.is_open() == (request.kind == RequestKind::Close) {
        return Ok(Outcome::Skipped.because("The pull request was closed or reopened since."));
    }
    run(job, pull, purpose_of(&state), request).await
}

fn purpose_of(state: &TaskState) -> Purpose {
    let mut waiting = state.inbox.iter();
    if waiting.any(|request| matches!(request.kind, RequestKind::Fix(_))) {
        return Purpose::Fix;
    }
    let record = state.record.as_ref();
    record
        .and_then(|record| record.purpose())
        .unwrap_or(Purpose::Review)
}

async fn run(job: &mut Job, pull: Pull, purpose: Purpose, request: Request) -> Result<Ending> {
    let key = TaskKey::Pull(pull.facts.number);
    // A review of Galley's own pull request knows no criteria, so it must not overrule the task's verdict.
    let mut judged_elsewhere = None;
    if !pull.facts.is_from_fork
        && let Some(issue) = job.issue_on(&pull.facts.branch).await?
    {
        let record = job.state_of(issue).await?.record;
        judged_elsewhere = record.map(|record| record.head().commit);
    }
    let mut forge = ContributionForge::new(job.github.clone(), pull, purpose, judged_elsewhere);
    let workspace = job.borrow_checkout().await;
    job.run_at(&key, &mut forge, workspace, request).await
}
