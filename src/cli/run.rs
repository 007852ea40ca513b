//! `galley run` and `galley retry`: tasks on the user's own machine, each in a work tree of its own.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use futures_util::StreamExt;
use tracing::{Instrument, Span, info, info_span};

use super::local_task::{Delivery, LocalTask};
use super::queue::{self, Entry};
use super::stack;
use super::task_names::TaskNames;
use super::task_result::TaskResult;
use super::user::mention_uncommitted_work;
use crate::engine::Interrupt;
use crate::input::InvalidInput;
use crate::sandbox::Account;
use crate::task::{Outcome, RequestKind};

#[derive(clap::Args)]
pub struct Run {
    /// YAML tasks, Markdown files written like an issue, or folders of YAML tasks
    #[arg(required = true)]
    tasks: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Retry {
    /// A name from `galley list`. Without one, every task goes on that is paused, was cut off, or failed before its first attempt
    task: Option<String>,
    /// What you want besides, or your answer to a question
    request: Vec<String>,
    /// Start again from the base
    #[arg(long, requires = "task", conflicts_with = "request")]
    restart: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// How many tasks to work on at once
    #[arg(long, short, default_value = "1")]
    jobs: std::num::NonZeroUsize,
    /// Also push the branch to `origin` and open a pull request
    #[arg(long)]
    pr: bool,
    /// Print each result as JSON
    #[arg(long)]
    json: bool,
}

impl Options {
    fn delivery(&self) -> Delivery {
        if self.pr {
            Delivery::PullRequest
        } else {
            Delivery::Branch
        }
    }
}

pub async fn run(
    Run {
        tasks: files,
        options,
    }: Run,
) -> Result<Outcome> {
    match read_tasks(&files, options.delivery()).await {
        Ok(waves) => work_on_all(waves, &options).await,
        Err(error) => {
            let result = TaskResult::failed(String::new(), &error);
            Ok(tell(&result, &options))
        }
    }
}

/// Reads all the files before any work starts, so that a mistake in the last does not show hours later.
///
/// The tasks come in waves, each after those that it builds on.
async fn read_tasks(paths: &[PathBuf], delivery: Delivery) -> Result<Vec<Vec<LocalTask>>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let found = LocalTask::files_in(path)?;
        if found.is_empty() {
            bail!(InvalidInput(format!(
                "{} holds no `.yaml` file. Name the task files instead.",
                path.display()
            )));
        }
        files.extend(found);
    }
    let mut texts = Vec::new();
    for file in &files {
        texts.push(LocalTask::read(file)?);
    }
    let mut names = TaskNames::of(&queue::entries().await?);
    let mut waves = Vec::new();
    for places in stack::waves(&texts)? {
        let mut wave = Vec::new();
        for text in places.into_iter().map(|place| texts[place].clone()) {
            wave.push(LocalTask::start(names.assign(&text)?, text, delivery));
        }
        waves.push(wave);
    }
    mention_uncommitted_work(Path::new("."), &files).await;
    Ok(waves)
}

pub async fn retry(
    Retry {
        task,
        request,
        restart,
        options,
    }: Retry,
) -> Result<Outcome> {
    let kind = if restart {
        RequestKind::Restart
    } else {
        let request = Some(request.join(" ")).filter(|request| !request.trim().is_empty());
        RequestKind::Retry { request }
    };
    let entries = match &task {
        Some(name) => vec![queue::find(name).await?],
        None => {
            let entries = queue::entries().await?;
            entries.into_iter().filter(Entry::is_waiting).collect()
        }
    };
    if entries.is_empty() {
        info!("No task is waiting. To ask more of a finished one, give its name");
        return Ok(Outcome::Skipped);
    }
    let mut tasks = Vec::new();
    for entry in entries {
        let delivery = if entry.has_pull_request() {
            Delivery::PullRequest
        } else {
            options.delivery()
        };
        tasks.push(LocalTask::go_on(entry.name, kind.clone(), delivery));
    }
    mention_uncommitted_work(Path::new("."), &[]).await;
    work_on_all(vec![tasks], &options).await
}

/// Works on one wave of tasks after another, and gives the worst of their outcomes.
///
/// After Ctrl-C those that were still waiting are recorded as paused, so `galley retry` goes on with all.
async fn work_on_all(waves: Vec<Vec<LocalTask>>, options: &Options) -> Result<Outcome> {
    let interrupt = Interrupt::on_signals()?;
    let account = Account::unprivileged()?;
    let is_alone = waves.iter().flatten().count() == 1;
    let mut outcomes = Vec::new();
    for tasks in waves {
        let of_wave: Vec<_> = futures_util::stream::iter(tasks)
            .map(|task| {
                let span = if is_alone {
                    Span::none()
                } else {
                    info_span!("task", name = task.name())
                };
                work_on(task, account.clone(), &interrupt, options).instrument(span)
            })
            .buffer_unordered(options.jobs.get())
            .collect()
            .await;
        outcomes.extend(of_wave);
    }
    let worst = outcomes
        .into_iter()
        .max_by_key(|outcome| outcome.exit_code());
    Ok(worst.unwrap_or(Outcome::Skipped))
}

async fn work_on(
    task: LocalTask,
    account: Option<Account>,
    interrupt: &Interrupt,
    options: &Options,
) -> Outcome {
    let result = task.work(Path::new("."), account, interrupt).await;
    tell(&result, options)
}

fn tell(result: &TaskResult, options: &Options) -> Outcome {
    result.log();
    if options.json {
        result.print_json();
    } else {
        result.print_table();
    }
    result.ending.outcome
}
