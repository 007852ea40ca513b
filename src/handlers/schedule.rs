//! The scheduled run: finds the tasks that are due, keeps each series up to date, and cleans up after closed tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use tracing::warn;

use super::job::Job;
use super::{recurring, resume, series};
use crate::forge::github::backlog::{self, LabelledIssue};
use crate::forge::github::{GitHub, conflicts, links, runs};
use crate::forge::{Store, Stored};
use crate::host::now;
use crate::ids::{IssueNumber, PullNumber};
use crate::task::{Ending, Outcome, Series, States, TaskKey, TaskState, parent_of};
use crate::text::count;
use crate::workspace::Repository;

/// GitHub's limit for a job matrix.
const MAX_DUE: usize = 256;
/// Each is a request. For further runs that hold a task, the lease decides.
const MAX_RUN_LOOKUPS: usize = 6;
/// Each is a request. Further new issues are listed as due, and their own jobs find out what blocks them.
const MAX_LOOKUPS_OF_NEW_ISSUES: usize = 10;

/// Lists the due issues for a job matrix.
pub async fn plan(job: &mut Job) -> Result<Ending> {
    job.outputs.matrix = due_issues(job).await?;
    let tasks = count(job.outputs.matrix.len(), "task");
    Ok(Outcome::Skipped.because(format!("{tasks} due.")))
}

/// Works the due tasks one after another. The job ends as the worst of them did.
pub async fn work_through_backlog(job: &mut Job) -> Result<Ending> {
    let due = due_issues(job).await?;
    Ok(resume::all(job, &due, Outcome::Skipped.because("Nothing is due.")).await)
}

/// The issues that are due, oldest first. On the way, recurring tasks get their issues and old states are deleted.
async fn due_issues(job: &Job) -> Result<Vec<IssueNumber>> {
    let workspace = job.reading_workspace().await?;
    let repository = &workspace.repository;
    let (backlog, stored) = tokio::join!(
        backlog::read(&job.github, &job.label),
        Store::list_by_number(repository, job.github.remote()),
    );
    let mut backlog = backlog?;
    let Stored {
        issues: states,
        unreadable,
        pulls,
    } = stored?;
    for number in recurring::open_due(job, repository, &backlog.default_branch).await? {
        backlog.issues.push(LabelledIssue {
            number,
            is_vouched: true,
        });
    }
    let listed: BTreeSet<_> = backlog.issues.iter().map(|issue| issue.number).collect();
    for (number, error) in unreadable
        .iter()
        .filter(|(number, _)| listed.contains(number))
    {
        warn!("The state of issue {number} cannot be read: {error:#}");
    }
    backlog
        .issues
        .retain(|issue| !unreadable.contains_key(&issue.number));

    let mut holders = Holders::new(&job.github);
    let mut due = due_among(job, &backlog.issues, &states, &mut holders).await?;
    match due_pulls(&job.github, repository, pulls, &mut holders).await {
        Ok(pulls) => due.extend(pulls.into_iter().map(|pull| IssueNumber(pull.0))),
        Err(error) => warn!("The work on other people's pull requests is left as it is: {error:#}"),
    }
    due.truncate(MAX_DUE);

    let stored = states.keys().chain(unreadable.keys());
    let unlisted: Vec<_> = stored
        .filter(|issue| !listed.contains(issue))
        .copied()
        .collect();
    if let Err(error) =
        delete_closed(&job.github, repository, unlisted, &states, &mut holders).await
    {
        warn!("Old state could not be deleted: {error:#}");
    }
    Ok(due)
}

async fn due_among(
    job: &Job,
    issues: &[LabelledIssue],
    states: &States,
    holders: &mut Holders<'_>,
) -> Result<Vec<IssueNumber>> {
    let free_parts = free_parts(job, issues, states).await;
    let mut new_issues = 0;
    let mut ready_pulls = BTreeMap::new();
    let mut due = Vec::new();
    for &LabelledIssue { number, is_vouched } in issues {
        let is_part = parent_of(number, states).is_some();
        let is_held_by_series = is_part && !free_parts.contains(&number);
        let is_due = match states.get(&number) {
            None if is_held_by_series || !(is_vouched || is_part) => false,
            None => {
                new_issues += 1;
                new_issues > MAX_LOOKUPS_OF_NEW_ISSUES || !is_blocked(job, number).await?
            }
            Some(state) if state.waits_for_others() => {
                !state.is_parent() && !is_held_by_series && !is_blocked(job, number).await?
            }
            Some(state) => {
                if let Some(pull) = state.mendable_pull().filter(|_| !is_held_by_series) {
                    ready_pulls.insert(pull, number);
                }
                state.is_due(now()) && !holders.is_held(state).await
            }
        };
        if is_due {
            due.push(number);
        }
    }

    let pulls: Vec<_> = ready_pulls.keys().copied().collect();
    match conflicts::among(&job.github, &pulls).await {
        Ok(conflicting) => due.extend(conflicting.iter().map(|pull| ready_pulls[pull])),
        Err(error) => warn!("{error:#}"),
    }
    due.sort();
    Ok(due)
}

/// Brings each series among `issues` up to date, and gives the parts that may be worked on.
async fn free_parts(job: &Job, issues: &[LabelledIssue], states: &States) -> BTreeSet<IssueNumber> {
    let mut free = BTreeSet::new();
    for LabelledIssue { number, .. } in issues {
        match series::show(job, *number, states).await {
            Ok(parent) => free.extend(parent.iter().flat_map(|parent| parent.free_parts())),
            Err(error) => warn!("The series in issue {number} has to wait: {error:#}"),
        }
    }
    free
}

async fn is_blocked(job: &Job, issue: IssueNumber) -> Result<bool> {
    Ok(!links::blockers(&job.github, issue).await?.is_empty())
}

/// The open pull requests whose review or fix is due. On the way, the states of closed ones are deleted.
async fn due_pulls(
    github: &GitHub,
    repository: &Repository,
    states: BTreeMap<PullNumber, Result<TaskState>>,
    holders: &mut Holders<'_>,
) -> Result<Vec<PullNumber>> {
    let numbers: Vec<_> = states.keys().copied().collect();
    let closed = backlog::closed_pulls_among(github, &numbers).await?;
    let mut due = Vec::new();
    let mut obsolete = Vec::new();
    for (pull, state) in states {
        match state {
            Ok(state) if holders.is_held(&state).await => {}
            _ if closed.contains(&pull) => obsolete.push(TaskKey::Pull(pull).to_string()),
            Ok(state) if state.is_due(now()) => due.push(pull),
            Ok(_) => {}
            Err(error) => warn!("The state of pull request {pull} cannot be read: {error:#}"),
        }
    }
    Store::delete_all(repository, github.remote(), &obsolete).await?;
    Ok(due)
}

/// Deletes the states of those of `issues` that are closed. Those of a series go together, once its parent and all
/// its parts are closed. An issue that only lost its label may get it back.
async fn delete_closed(
    github: &GitHub,
    repository: &Repository,
    mut issues: Vec<IssueNumber>,
    states: &States,
    holders: &mut Holders<'_>,
) -> Result<()> {
    issues.retain(|issue| parent_of(*issue, states).is_none());
    let with_parts = |issue: IssueNumber| -> Vec<IssueNumber> {
        let record = states.get(&issue).and_then(|state| state.record.as_ref());
        let series = record.and_then(|record| record.series.as_ref());
        let parts = series.into_iter().flat_map(Series::numbers);
        parts.chain([issue]).collect()
    };
    let groups: Vec<_> = issues.into_iter().map(with_parts).collect();
    let closed = backlog::closed_among(github, &groups.concat()).await?;
    let ended = groups
        .iter()
        .filter(|group| group.iter().all(|issue| closed.contains(issue)));
    let mut names = Vec::new();
    for &issue in ended.flatten() {
        match states.get(&issue) {
            Some(state) if holders.is_held(state).await => {}
            _ => names.push(TaskKey::Issue(issue).to_string()),
        }
    }
    Store::delete_all(repository, github.remote(), &names).await
}

/// What is known of the runs that hold tasks.
struct Holders<'a> {
    github: &'a GitHub,
    /// Whether a run is alive, by its id and attempt. The jobs of a matrix share theirs.
    is_alive: HashMap<(u64, u64), bool>,
}

impl<'a> Holders<'a> {
    fn new(github: &'a GitHub) -> Self {
        Self {
            github,
            is_alive: HashMap::new(),
        }
    }

    /// Whether a live run holds the task. In doubt one does, until its lease ends.
    async fn is_held(&mut self, state: &TaskState) -> bool {
        let Some(holder) = state
            .holder
            .as_ref()
            .filter(|holder| holder.lease_ends > now())
        else {
            return false;
        };
        let run = (holder.run, holder.run_attempt);
        if !self.is_alive.contains_key(&run) && self.is_alive.len() < MAX_RUN_LOOKUPS {
            let has_ended = runs::has_ended(self.github, holder.run, holder.run_attempt).await;
            self.is_alive.insert(run, !has_ended.unwrap_or(false));
        }
        self.is_alive.get(&run).copied().unwrap_or(true)
    }
}
