//! Opens an issue for each task in `.galley/tasks/` whose time has come.

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use tracing::{info, warn};

use super::job::Job;
use crate::contract::Recurring;
use crate::forge::github::branches::Branch;
use crate::forge::github::issues::NewIssue;
use crate::forge::github::recurring;
use crate::ids::IssueNumber;
use crate::input::MAX_FILE_BYTES;
use crate::report::answers;
use crate::workspace::Repository;

const TASKS_FOLDER: &str = ".galley/tasks/";
/// A task that has never had an issue does not make up for occurrences older than this.
const FIRST_LOOK_BACK: SignedDuration = SignedDuration::from_hours(24);

/// Opens the issues that are due, and gives their numbers. A file that fails stops no other.
pub async fn open_due(
    job: &Job,
    repository: &Repository,
    default_branch: &Branch,
) -> Result<Vec<IssueNumber>> {
    let tip = repository
        .obtain(job.github.remote(), default_branch.tip())
        .await?;
    let paths = repository.paths(&tip.tree).await?;
    let task_paths = paths
        .iter()
        .map(String::as_str)
        .filter(|path| task_name(path).is_some());
    let files = repository
        .read(&tip.tree, task_paths, MAX_FILE_BYTES + 1)
        .await?;

    let mut opened = Vec::new();
    for (path, text) in files {
        match open_if_due(job, &path, &text).await {
            Ok(Some(issue)) => opened.push(issue),
            Ok(None) => {}
            Err(error) => warn!("{error:#}"),
        }
    }
    Ok(opened)
}

async fn open_if_due(job: &Job, path: &str, text: &str) -> Result<Option<IssueNumber>> {
    let task = Recurring::read(path, text)?;
    let name = task_name(path).unwrap_or(path);
    let now = Timestamp::now();
    let last_due = task
        .schedule
        .find_previous_occurrence(&now.to_zoned_datetime(TimeZone::UTC), true)?
        .timestamp();
    let occurrences = recurring::occurrences(&job.github, name).await?;
    let last_opened = occurrences.last_opened.unwrap_or(now - FIRST_LOOK_BACK);
    if occurrences.oldest_open.is_some() || last_due <= last_opened {
        return Ok(None);
    }

    info!("Opening an issue for {path}");
    let issue = NewIssue {
        title: &task.title,
        body: &answers::recurring_issue(path, text.trim_start_matches('\u{feff}')),
        labels: &[&job.label],
    };
    recurring::open(&job.github, name, &issue).await
}

fn task_name(path: &str) -> Option<&str> {
    let (name, extension) = path.strip_prefix(TASKS_FOLDER)?.rsplit_once('.')?;
    matches!(extension.to_lowercase().as_str(), "yaml" | "yml").then_some(name)
}
