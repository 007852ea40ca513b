//! Keeps a series moving: shows its progress on the parent, starts the parts whose turn has come, and closes it.
//!
//! Any job may do this at any time, since it goes only by how things stand. What one job misses, the schedule does.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tracing::{info, warn};

use super::job::Job;
use super::{resume, runner};
use crate::engine::nonce;
use crate::forge::Store;
use crate::forge::github::issues::{self, Closing};
use crate::forge::github::{runs, series};
use crate::host::now;
use crate::ids::IssueNumber;
use crate::report;
use crate::task::{
    self, Ending, Event, IssueFact, PartFacts, PartStage, PullFact, Record, Request, RequestKind,
    Series, States, TaskKey, TaskState,
};

/// Does what follows, for their series, from the tasks that this job has worked on. The result is the worst of
/// `ending` and those of the parts that this starts.
pub async fn follow_up(job: &mut Job, mut ending: Ending) -> Ending {
    let mut to_show = BTreeSet::new();
    for record in std::mem::take(&mut job.series_records) {
        let Some(parent) = record.series_parent() else {
            continue;
        };
        match &record.series {
            Some(series) if record.is_stopped() => warn_of(stop_parts(job, series).await),
            Some(_) => ending = advance(job, parent, ending).await,
            None => to_show.extend([parent]),
        }
    }
    // A job that was cancelled has seconds left.
    if job.context.interrupt.reason().is_none() {
        for parent in to_show {
            warn_of(look_and_show(job, parent).await.map(drop));
        }
    }
    ending
}

/// Works on each part of the series in `parent` whose turn has come.
pub async fn advance(job: &mut Job, parent: IssueNumber, mut ending: Ending) -> Ending {
    let mut tried = BTreeSet::new();
    while job.context.interrupt.reason().is_none() {
        // A part may take hours, so the others are looked at again after each.
        let due = look_and_show(job, parent).await.unwrap_or_else(|error| {
            warn!("The series in issue {parent} waits for the schedule: {error:#}");
            Vec::new()
        });
        let Some(part) = due.into_iter().find(|part| tried.insert(*part)) else {
            break;
        };
        if tried.len() == 1 && hand_to_backlog(job).await {
            break;
        }
        ending = resume::all(job, &[part], ending).await;
    }
    job.series_records
        .retain(|record| record.series_parent() != Some(parent));
    ending
}

/// Starts the workflow that the input `backlog_workflow` names, if it names one. The job's own token starts no
/// workflow in any other way. False if this job has to do the work itself.
pub async fn hand_to_backlog(job: &Job) -> bool {
    let Some(workflow) = runner::input("backlog_workflow") else {
        return false;
    };
    match runs::dispatch(&job.github, &workflow).await {
        Ok(()) => info!("Started {workflow}, which works on what is due"),
        Err(error) => {
            warn!("This job does the work itself: {error:#}");
            return false;
        }
    }
    true
}

/// Shows how the series in `parent` stands, and gives the parts that are due.
async fn look_and_show(job: &Job, parent: IssueNumber) -> Result<Vec<IssueNumber>> {
    let states = job.states().await?;
    let Some(record) = show(job, parent, &states).await? else {
        return Ok(Vec::new());
    };
    let mut parts = record.free_parts();
    parts.retain(|part| states.get(part).is_none_or(|state| state.is_due(now())));
    Ok(parts)
}

/// Surveys the series in `parent`, and updates the parent if anything has changed. Gives its record as surveyed, or
/// `None` if there is no series to go on with.
pub async fn show(job: &Job, parent: IssueNumber, states: &States) -> Result<Option<Record>> {
    let Some(state) = states.get(&parent) else {
        return Ok(None);
    };
    let Some(
        stored @ Record {
            series: Some(series),
            ..
        },
    ) = &state.record
    else {
        return Ok(None);
    };
    let facts = series::facts(&job.github, &job.label, series, states).await?;
    close_merged(job, series, &facts).await?;
    let mut record = stored.clone();
    record.apply(Event::Surveyed(task::survey(series, &facts, states)));

    let links = &job.context.links;
    let mut is_shown =
        state.is_published && report::status(&record, links) == report::status(stored, links);
    // A writer's request that waits is left for a job that can do all of it, which that of `mode: plan` cannot.
    let mut requests = state.inbox.iter();
    if !is_shown && requests.all(|request| request.kind == RequestKind::Recheck) {
        let shown = tell(job, parent, RequestKind::Recheck).await?;
        is_shown = shown.is_some();
        record = shown.unwrap_or(record);
    }
    if is_shown && record.series.as_ref().is_some_and(Series::is_finished) {
        finish(job, parent, series).await?;
        return Ok(None);
    }
    Ok(Some(record))
}

/// Closes the issues of the parts that were merged just now. GitHub does so only for a merge into the default branch.
async fn close_merged(
    job: &Job,
    series: &Series,
    facts: &BTreeMap<IssueNumber, PartFacts>,
) -> Result<()> {
    for part in series
        .parts
        .iter()
        .filter(|part| part.progress.stage != PartStage::Done)
    {
        if let Some(number) = part.number()
            && let Some(facts) = facts.get(&number)
            && facts.own_pull == Some(PullFact::Merged)
            && matches!(facts.issue, IssueFact::Labelled | IssueFact::Unlabelled)
        {
            issues::close(&job.github, number, Closing::Completed).await?;
        }
    }
    Ok(())
}

/// Closes the parent, and deletes the states, which were kept only for its sake.
async fn finish(job: &Job, parent: IssueNumber, series: &Series) -> Result<()> {
    info!("Closing issue {parent}, since all its parts are done");
    issues::close(&job.github, parent, Closing::Completed).await?;
    let issues = series.numbers().chain([parent]);
    let names: Vec<_> = issues
        .map(|issue| TaskKey::Issue(issue).to_string())
        .collect();
    let workspace = job.reading_workspace().await?;
    Store::delete_all(&workspace.repository, job.github.remote(), &names).await
}

/// Ends the work on the parts of a series that was stopped or closed.
async fn stop_parts(job: &Job, series: &Series) -> Result<()> {
    let states = job.states().await?;
    for part in series.numbers() {
        if states.get(&part).is_some_and(TaskState::can_be_stopped) {
            // A part that finds its series stopped waits for it.
            warn_of(tell(job, part, RequestKind::Recheck).await.map(drop));
        }
    }
    Ok(())
}

/// Gives a request to a task other than the one that this job reports on. Gives its record, unless another run holds it.
async fn tell(job: &Job, number: IssueNumber, kind: RequestKind) -> Result<Option<Record>> {
    let Some(issue) = issues::find(&job.github, number).await? else {
        return Ok(None);
    };
    let request = Request {
        id: nonce(),
        kind,
        text: None,
    };
    Ok(job.run_aside(job.task(issue), &request).await?.record)
}

fn warn_of(result: Result<()>) {
    if let Err(error) = result {
        warn!("A series could not be brought up to date: {error:#}");
    }
}
