//! Many issues at once, in few requests, for the schedule.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::read::{default_of, next_page, nodes};
use super::trust::{HISTORY, RECURRING_LABEL, vouchers};
use super::{GitHub, needs};
use crate::text::shorten;

const LABELLED: &str = "query Labelled($owner: String!, $name: String!, $label: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    base: defaultBranchRef { name target { oid } }
    issues(labels: [$label], states: [OPEN], orderBy: {field: CREATED_AT, direction: ASC}, first: 100, after: $after) {
      nodes { ...History }
      pageInfo { hasNextPage endCursor }
    }
  }
}";
const OCCURRENCES: &str = "query Occurrences($owner: String!, $name: String!, $label: String!) {
  repository(owner: $owner, name: $name) {
    open: issues(labels: [$label], states: [OPEN], orderBy: {field: CREATED_AT, direction: ASC}, first: 1) { nodes { number } }
    latest: issues(labels: [$label], orderBy: {field: CREATED_AT, direction: DESC}, first: 1) { nodes { createdAt } }
  }
}";
const MAX_LABEL_CHARS: usize = 50;

/// The issues that one recurring task has had.
pub struct Occurrences {
    pub oldest_open: Option<u64>,
    pub last_opened: Option<Timestamp>,
}

impl GitHub {
    /// The open issues that have `label`, oldest first, each with whether writers vouch for its text.
    pub async fn labelled(&mut self, label: &str) -> Result<Vec<(u64, bool)>> {
        let (mut issues, mut page) = (Vec::new(), Some(Value::Null));
        while let Some(after) = page {
            let repository = self
                .api
                .query(
                    &format!("{LABELLED}{HISTORY}"),
                    json!({"label": label, "after": after}),
                )
                .await;
            let repository = repository.map_err(needs("list the issues", "issues"))?;
            issues.extend(
                nodes(&repository["issues"])
                    .filter_map(|it| Some((it["number"].as_u64()?, vouchers(it, label)))),
            );
            (self.default, page) = (default_of(&repository), next_page(&repository["issues"]));
        }
        self.writers
            .learn(
                &self.api,
                issues.iter().flat_map(|(_, people)| people).flatten(),
            )
            .await?;
        let mut judged = Vec::new();
        for (number, people) in issues {
            judged.push((number, self.all_write(people).await?));
        }
        Ok(judged)
    }

    /// Those of `numbers` that are closed, or gone.
    pub async fn closed_among(&self, numbers: &[u64]) -> Result<Vec<u64>> {
        let mut closed = Vec::new();
        for numbers in numbers.chunks(100) {
            let fields: String = numbers
                .iter()
                .map(|number| format!("i{number}: issue(number: {number}) {{ state }} "))
                .collect();
            let query = format!(
                "query States($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields}}} }}"
            );
            let repository = self.api.query(&query, json!({})).await?;
            closed.extend(
                numbers
                    .iter()
                    .filter(|number| repository[format!("i{number}")]["state"] != "OPEN"),
            );
        }
        Ok(closed)
    }

    pub async fn occurrences(&self, task: &str) -> Result<Occurrences> {
        let repository = self
            .api
            .query(OCCURRENCES, json!({"label": recurring_label(task)}))
            .await?;
        Ok(Occurrences {
            oldest_open: repository["open"]["nodes"][0]["number"].as_u64(),
            last_opened: repository["latest"]["nodes"][0]["createdAt"]
                .as_str()
                .and_then(|time| time.parse().ok()),
        })
    }

    /// Opens an issue for a recurring task. If another job did so at the same moment, the later issue is closed.
    pub async fn open_occurrence(
        &self,
        task: &str,
        title: &str,
        body: &str,
        label: &str,
    ) -> Result<Option<u64>> {
        let find = async || {
            Ok(self
                .occurrences(task)
                .await?
                .oldest_open
                .map(|number| json!({"number": number})))
        };
        let issue = json!({"title": title, "body": body, "labels": [label, recurring_label(task)]});
        let issue = self
            .api
            .client
            .create("/issues", issue, &find)
            .await
            .map_err(needs("open an issue", "issues"))?;
        let number = issue["number"]
            .as_u64()
            .context("the new issue has no number")?;
        if self
            .occurrences(task)
            .await?
            .oldest_open
            .is_some_and(|oldest| oldest < number)
        {
            let close = Some(json!({"state": "closed", "state_reason": "not_planned"}));
            self.api
                .client
                .call::<Value>(http::Method::PATCH, &format!("/issues/{number}"), close)
                .await?;
            return Ok(None);
        }
        Ok(Some(number))
    }
}

fn recurring_label(task: &str) -> String {
    shorten(
        &format!("{RECURRING_LABEL}{}", task.replace(',', "-")),
        MAX_LABEL_CHARS,
    )
    .into()
}
