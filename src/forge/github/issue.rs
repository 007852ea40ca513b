//! The one status comment and the one state label on the issue.

use std::collections::BTreeMap;

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::read::segment;
use super::{Api, ApiError};
use crate::report::{LABELS, Status};

pub struct Issue {
    pub number: u64,
    labels: Labels,
    comment: Comment,
}

/// Each with whether it is surely there. A request that was cut off may or may not have added it.
type Labels = BTreeMap<String, bool>;

#[derive(Default)]
struct Comment {
    id: Option<u64>,
    /// What this run last wrote in it.
    body: Option<String>,
    /// Posting it failed, and may have taken effect all the same.
    is_in_doubt: bool,
}

#[derive(Deserialize)]
struct Posted {
    id: u64,
}

impl Issue {
    pub fn new(number: u64, labels: Vec<String>, comment: Option<u64>) -> Self {
        let labels = labels.into_iter().map(|label| (label, true)).collect();
        Self {
            number,
            labels,
            comment: Comment {
                id: comment,
                ..Comment::default()
            },
        }
    }

    pub async fn reconcile(&mut self, api: &Api, wanted: &Status) -> Result<()> {
        let (written, labelled) = tokio::join!(
            self.comment.write(api, self.number, &wanted.body),
            relabel(api, self.number, &mut self.labels, wanted.label)
        );
        written.and(labelled)
    }

    pub async fn add_label(&mut self, api: &Api, label: &str) -> Result<()> {
        add_label(api, self.number, &mut self.labels, label).await
    }
}

impl Comment {
    async fn write(&mut self, api: &Api, issue: u64, text: &str) -> Result<()> {
        if self.body.as_deref() == Some(text) {
            return Ok(());
        }
        let (body, find) = (json!({"body": text}), async || {
            Ok(api.issue(issue).await?.1.map(|id| Posted { id }))
        });
        if self.is_in_doubt {
            self.id = find().await?.map(|posted| posted.id);
        }
        let is_edited = match self.id.map(|id| format!("/issues/comments/{id}")) {
            Some(path) => was_there(
                api.client
                    .call(Method::PATCH, &path, Some(body.clone()))
                    .await,
            )?,
            None => false,
        };
        if !is_edited {
            self.is_in_doubt = true;
            self.id = Some(
                api.client
                    .create(&format!("/issues/{issue}/comments"), body, find)
                    .await?
                    .id,
            );
        }
        (self.body, self.is_in_doubt) = (Some(text.into()), false);
        Ok(())
    }
}

async fn add_label(api: &Api, issue: u64, labels: &mut Labels, label: &str) -> Result<()> {
    if !*labels.entry(label.into()).or_default() {
        let (path, body) = (
            format!("/issues/{issue}/labels"),
            json!({"labels": [label]}),
        );
        api.client
            .call::<IgnoredAny>(Method::POST, &path, Some(body))
            .await?;
        labels.insert(label.into(), true);
    }
    Ok(())
}

/// Label by label: replacing the whole set would drop one that somebody added meanwhile.
async fn relabel(api: &Api, issue: u64, labels: &mut Labels, wanted: Option<&str>) -> Result<()> {
    if let Some(label) = wanted {
        add_label(api, issue, labels, label).await?;
    }
    for label in LABELS.into_iter().filter(|label| Some(*label) != wanted) {
        if let Some(is_sure) = labels.get_mut(label) {
            *is_sure = false;
            was_there(
                api.client
                    .call(
                        Method::DELETE,
                        &format!("/issues/{issue}/labels/{}", segment(label)),
                        None,
                    )
                    .await,
            )?;
            labels.remove(label);
        }
    }
    Ok(())
}

/// A person may have deleted the comment or taken off the label.
fn was_there(result: Result<IgnoredAny>) -> Result<bool> {
    match result {
        Err(error) if matches!(ApiError::refusal(&error), Some((404, _))) => Ok(false),
        result => result.map(|_| true),
    }
}
