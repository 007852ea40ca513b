//! Reads how the parts of a series stand.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::graphql::Nodes;
use super::issues::unless_absent;
use super::labels::{self, Label};
use super::repository::GitHub;
use crate::ids::{IssueNumber, PullNumber};
use crate::task::{
    self, Event, IssueFact, Membership, PartFacts, Progress, PullFact, Series, States,
};

/// The fields of a [`Node`] that is an issue. A pull request that was closed unmerged is left out by default.
const ISSUE_FIELDS: &str = "state stateReason labels(first: 100) { nodes { name } } \
    closedByPullRequestsReferences(first: 20, includeClosedPrs: true) { nodes { number state } }";
/// How many of the files that an earlier part changed are named to the agents.
const MAX_FILES: usize = 60;

/// An issue or a pull request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    state: State,
    state_reason: Option<String>,
    labels: Option<Nodes<Label>>,
    closed_by_pull_requests_references: Option<Nodes<Closer>>,
}

#[derive(Deserialize)]
struct Closer {
    number: PullNumber,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum State {
    Open,
    Closed,
    Merged,
}

/// What GitHub says of each part that has an issue, in one request.
pub async fn facts(
    github: &GitHub,
    label: &str,
    series: &Series,
    states: &States,
) -> Result<BTreeMap<IssueNumber, PartFacts>> {
    let numbers: Vec<_> = series.numbers().collect();
    if numbers.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut fields = String::new();
    for number in &numbers {
        fields += &format!("i{number}: issue(number: {number}) {{ {ISSUE_FIELDS} }} ");
        let record = states.get(number).and_then(|state| state.record.as_ref());
        if let Some(pull) = record.and_then(|record| record.shown.pull) {
            fields += &format!("p{number}: pullRequest(number: {pull}) {{ state }} ");
        }
    }
    let query = format!(
        "query Series($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields}}} }}"
    );
    let (mut nodes, absent): (HashMap<String, Option<Node>>, _) = github
        .query_with_absences(&query, json!({}))
        .await
        .trying_to("read the parts of a series", Permission::PullRequests)?;

    let mut facts = BTreeMap::new();
    for number in numbers {
        let field = format!("i{number}");
        let issue = unless_absent(nodes.remove(&field).flatten(), &field, &absent)?;
        let pull = nodes.remove(&format!("p{number}")).flatten();
        facts.insert(number, facts_of(issue, pull, label));
    }
    Ok(facts)
}

fn facts_of(issue: Option<Node>, pull: Option<Node>, label: &str) -> PartFacts {
    let closers = issue
        .iter()
        .flat_map(|issue| &issue.closed_by_pull_requests_references);
    let mut closers = closers.flat_map(|closers| &closers.nodes);
    let merged = closers.find(|closer| closer.state == State::Merged);
    PartFacts {
        issue: issue
            .as_ref()
            .map_or(IssueFact::Dropped, |issue| issue_fact(issue, label)),
        own_pull: pull.map(|pull| match pull.state {
            State::Open => PullFact::Open,
            State::Closed => PullFact::Closed,
            State::Merged => PullFact::Merged,
        }),
        merged_pull: merged.map(|closer| closer.number),
    }
}

fn issue_fact(issue: &Node, label: &str) -> IssueFact {
    let has_label = issue
        .labels
        .iter()
        .any(|own| labels::include(&own.nodes, label));
    match (issue.state, issue.state_reason.as_deref()) {
        (State::Open, _) if has_label => IssueFact::Labelled,
        (State::Open, _) => IssueFact::Unlabelled,
        (_, Some("COMPLETED")) => IssueFact::Completed,
        _ => IssueFact::Dropped,
    }
}

/// The progress of each part.
pub(super) async fn survey(
    github: &GitHub,
    label: &str,
    series: &Series,
    states: &States,
) -> Result<Vec<Progress>> {
    let facts = facts(github, label, series, states).await?;
    Ok(task::survey(series, &facts, states))
}

/// What the issue `number` knows of its series, if it is a part of one. `known` is what it knew before.
pub(super) async fn membership(
    github: &GitHub,
    label: &str,
    number: IssueNumber,
    states: &States,
    known: Option<&Membership>,
) -> Result<Option<Membership>> {
    let Some(mut parent) = task::parent_of(number, states).cloned() else {
        return Ok(None);
    };
    if let Some(series) = &parent.series {
        let survey = survey(github, label, series, states).await?;
        parent.apply(Event::Surveyed(survey));
    }
    let mut membership = parent.membership_of(number, states);
    for part in membership
        .iter_mut()
        .flat_map(|membership| &mut membership.done)
    {
        let mut known_parts = known.iter().flat_map(|known| &known.done);
        if let Some(known) = known_parts.find(|known| known.pull == part.pull) {
            part.files.clone_from(&known.files);
        } else if let Some(pull) = part.pull {
            part.files = changed_files(github, pull).await?;
        }
    }
    Ok(membership)
}

/// The first of the files that a pull request changed.
async fn changed_files(github: &GitHub, pull: PullNumber) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct File {
        filename: String,
    }

    let files: Vec<File> = github
        .client
        .get(&format!("/pulls/{pull}/files?per_page={MAX_FILES}"))
        .await
        .trying_to("read a pull request's files", Permission::PullRequests)?;
    Ok(files.into_iter().map(|file| file.filename).collect())
}
