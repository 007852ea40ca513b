//! The scheduled run: finds the tasks that are due, and cleans up after closed ones.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use tracing::{info, warn};

use super::job::Job;
use super::{contribution, recurring};
use crate::engine::ending_of;
use crate::forge::Store;
use crate::forge::github::backlog::{self, LabelledIssue};
use crate::forge::github::{GitHub, issues, runs};
use crate::host::now;
use crate::ids::{IssueNumber, PullNumber};
use crate::task::{Ending, Outcome, RequestKind, TaskKey, TaskState};
use crate::text::count;
use crate::workspace::Repository;

/// GitHub's limit for a job matrix.
const MAX_DUE: usize = 256;
/// Each is a request. For further runs that hold a task, the lease decides.
const MAX_RUN_LOOKUPS: usize = 6;

/// The state of each issue that has one, or why it cannot be read.
type States = BTreeMap<IssueNumber, Result<TaskState>>;
/// The same for other people's pull requests.
type PullStates = BTreeMap<PullNumber, Result<TaskState>>;

/// Lists the due issues for a job matrix.
pub async fn plan(job: &mut Job) -> Result<Ending> {
    job.outputs.matrix = due_issues(job).await?;
    let tasks = count(job.outputs.matrix.len(), "task");
    Ok(Outcome::Skipped.because(format!("{tasks} due.")))
}

/// Works the due tasks one after another. The job ends as the worst of them did.
pub async fn work_through_backlog(job: &mut Job) -> Result<Ending> {
    let mut worst = Outcome::Skipped.because("Nothing is due.");
    for issue in due_issues(job).await? {
        if job.context.interrupt.reason().is_some() {
            break;
        }
        info!("Issue {issue}");
        let ending = resume(job, issue)
            .await
            .unwrap_or_else(|error| ending_of(&error, job.secrets()));
        info!("Issue {issue}: {}", ending.describe());
        worst = std::cmp::max_by_key(worst, ending, severity);
    }
    Ok(worst)
}

/// Orders endings by exit code, and then puts one of work done above one of none.
fn severity(ending: &Ending) -> (u8, bool) {
    let has_worked = !matches!(ending.outcome, Outcome::Skipped | Outcome::Refused);
    (ending.outcome.exit_code(), has_worked)
}

/// Starts or goes on with an issue that nobody has just asked about, if it is due.
pub async fn resume(job: &mut Job, number: IssueNumber) -> Result<Ending> {
    job.outputs.issue = Some(number);
    let issue = issues::find(&job.github, number).await?;
    // Issues and pull requests share their numbers.
    let pull = PullNumber(number.0);
    if issue.is_none() && job.state_at(&TaskKey::Pull(pull)).await? != TaskState::default() {
        let request = job.own_request(RequestKind::Resume, None);
        return contribution::tell(job, pull, request).await;
    }
    let Some(issue) = issue.filter(|issue| issue.asks_for_work(&job.label)) else {
        let label = &job.label;
        let reason = format!("Issue {number} is not an open issue with the label `{label}`.");
        return Ok(Outcome::Skipped.because(reason));
    };
    let text = issue.vouched_text(&job.github, &job.label).await?;
    let request = job.own_request(RequestKind::Resume, text);
    job.run_task(job.task(issue), request).await
}

/// The issues that are due, oldest first. On the way, recurring tasks get their issues and old states are deleted.
async fn due_issues(job: &Job) -> Result<Vec<IssueNumber>> {
    let workspace = job.reading_workspace().await?;
    let repository = &workspace.repository;
    let (backlog, states) = tokio::join!(
        backlog::read(&job.github, &job.label),
        read_states(&job.github, repository),
    );
    let mut backlog = backlog?;
    let (mut states, pull_states) = states?;
    for number in recurring::open_due(job, repository, &backlog.default_branch).await? {
        backlog.issues.push(LabelledIssue {
            number,
            is_vouched: true,
        });
    }

    let mut holders = Holders::new(&job.github);
    let mut due = Vec::new();
    for LabelledIssue { number, is_vouched } in backlog.issues {
        let is_due = match states.remove(&number) {
            None => is_vouched,
            Some(Ok(state)) => state.is_due(now()) && !holders.is_held(&state).await,
            Some(Err(error)) => {
                warn!("The state of issue {number} cannot be read: {error:#}");
                false
            }
        };
        if is_due {
            due.push(number);
        }
    }
    match due_pulls(&job.github, repository, pull_states, &mut holders).await {
        Ok(pulls) => due.extend(pulls.into_iter().map(|pull| IssueNumber(pull.0))),
        Err(error) => warn!("The work on other people's pull requests is left as it is: {error:#}"),
    }
    due.truncate(MAX_DUE);

    if let Err(error) = delete_closed(&job.github, repository, states, &mut holders).await {
        warn!("Old state could not be deleted: {error:#}");
    }
    Ok(due)
}

async fn read_states(github: &GitHub, repository: &Repository) -> Result<(States, PullStates)> {
    let mut of_issues = States::new();
    let mut of_pulls = PullStates::new();
    for (name, state) in Store::list(repository, github.remote()).await? {
        if let Ok(number) = name.parse() {
            of_issues.insert(IssueNumber(number), state);
        } else if let Some(Ok(number)) = name.strip_prefix("pull/").map(str::parse) {
            of_pulls.insert(PullNumber(number), state);
        }
    }
    Ok((of_issues, of_pulls))
}

/// The open pull requests whose review or fix is due. On the way, the states of closed ones are deleted.
async fn due_pulls(
    github: &GitHub,
    repository: &Repository,
    states: PullStates,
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

/// Deletes those of `states` whose issues are closed. An issue that only lost its label may get it back.
async fn delete_closed(
    github: &GitHub,
    repository: &Repository,
    states: States,
    holders: &mut Holders<'_>,
) -> Result<()> {
    let numbers: Vec<_> = states.keys().copied().collect();
    let mut names = Vec::new();
    for issue in backlog::closed_among(github, &numbers).await? {
        match &states[&issue] {
            Ok(state) if holders.is_held(state).await => {}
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
