//! The issues of recurring tasks, which are known by a label that names the task.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::graphql::Nodes;
use super::issues::{self, NewIssue, Numbered};
use super::repository::GitHub;
use super::trust::RECURRING_LABEL;
use crate::ids::IssueNumber;
use crate::text::shorten;

const OCCURRENCES: &str = "query Occurrences($owner: String!, $name: String!, $label: String!) {
  repository(owner: $owner, name: $name) {
    open: issues(labels: [$label], states: [OPEN], orderBy: {field: CREATED_AT, direction: ASC}, first: 1) {
      nodes { number }
    }
    latest: issues(labels: [$label], orderBy: {field: CREATED_AT, direction: DESC}, first: 1) {
      nodes { createdAt }
    }
  }
}";
const MAX_LABEL_CHARS: usize = 50;

/// The issues that one recurring task has had.
pub struct Occurrences {
    pub oldest_open: Option<IssueNumber>,
    pub last_opened: Option<Timestamp>,
}

pub async fn occurrences(github: &GitHub, task: &str) -> Result<Occurrences> {
    #[derive(Deserialize)]
    struct Answer {
        open: Nodes<Numbered>,
        latest: Nodes<Created>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Created {
        created_at: Timestamp,
    }

    let answer: Answer = github
        .query(OCCURRENCES, json!({"label": label_of(task)}))
        .await
        .trying_to("list the issues", Permission::Issues)?;
    Ok(Occurrences {
        oldest_open: answer.open.nodes.first().map(|issue| issue.number),
        last_opened: answer.latest.nodes.first().map(|issue| issue.created_at),
    })
}

/// Opens an issue for `task`. If another job did so at the same moment, the later one closes its own and gets `None`.
pub async fn open(
    github: &GitHub,
    task: &str,
    issue: &NewIssue<'_>,
) -> Result<Option<IssueNumber>> {
    let task_label = label_of(task);
    let labels = [issue.labels, &[task_label.as_str()]].concat();
    let issue = NewIssue {
        labels: &labels,
        ..*issue
    };
    let number = issues::open(github, &issue, async || {
        Ok(occurrences(github, task).await?.oldest_open)
    })
    .await?;

    let oldest = occurrences(github, task).await?.oldest_open;
    if oldest.is_some_and(|oldest| oldest < number) {
        issues::close(github, number, issues::Closing::NotPlanned).await?;
        return Ok(None);
    }
    Ok(Some(number))
}

fn label_of(task: &str) -> String {
    let label = format!("{RECURRING_LABEL}{}", task.replace(',', "-"));
    shorten(&label, MAX_LABEL_CHARS).into_owned()
}
