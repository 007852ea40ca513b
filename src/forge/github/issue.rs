//! The one status comment and the one state label on the issue.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::read::segment;
use super::{Api, ApiError};
use crate::report::{LABELS, Status};

#[derive(Default)]
pub struct Issue {
    pub number: u64,
    pub labels: Vec<String>,
    pub comment: Option<u64>,
    /// What this run last wrote in the comment.
    pub body: Option<String>,
    /// Posting the comment failed, and may have taken effect all the same.
    pub is_in_doubt: bool,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
}

impl Issue {
    pub async fn reconcile(&mut self, api: &Api, wanted: &Status) -> Result<()> {
        if self.body.as_ref() != Some(&wanted.body) {
            self.write_comment(api, &wanted.body).await?;
            self.body = Some(wanted.body.clone());
        }
        if let Some(label) = wanted.label {
            self.add_label(api, label).await?;
        }
        // One at a time: replacing the whole set would drop a label that somebody added meanwhile.
        while let Some(at) = self
            .labels
            .iter()
            .position(|it| Some(it.as_str()) != wanted.label && LABELS.contains(&it.as_str()))
        {
            let path = format!("/issues/{}/labels/{}", self.number, segment(&self.labels[at]));
            unless_gone(api.client.call(Method::DELETE, &path, None).await)?;
            self.labels.remove(at);
        }
        Ok(())
    }

    pub async fn add_label(&mut self, api: &Api, label: &str) -> Result<()> {
        if !self.labels.iter().any(|it| it == label) {
            let path = format!("/issues/{}/labels", self.number);
            api.client.call::<IgnoredAny>(Method::POST, &path, Some(json!({"labels": [label]}))).await?;
            self.labels.push(label.into());
        }
        Ok(())
    }

    async fn write_comment(&mut self, api: &Api, text: &str) -> Result<()> {
        let (number, body) = (self.number, json!({"body": text}));
        if let Some(id) = self.comment {
            let edit =
                api.client.call(Method::PATCH, &format!("/issues/comments/{id}"), Some(body.clone())).await;
            if unless_gone(edit)?.is_some() {
                return Ok(());
            }
        }
        let find = async || Ok(api.issue(number).await?.1.map(|id| Comment { id }));
        if std::mem::replace(&mut self.is_in_doubt, true)
            && let Some(Comment { id }) = find().await?
        {
            (self.comment, self.is_in_doubt) = (Some(id), false);
            return Box::pin(self.write_comment(api, text)).await;
        }
        let comment = api.client.create(&format!("/issues/{}/comments", self.number), body, find).await?;
        (self.comment, self.is_in_doubt) = (Some(comment.id), false);
        Ok(())
    }
}

/// A person may have deleted the comment or taken off the label.
fn unless_gone(result: Result<IgnoredAny>) -> Result<Option<IgnoredAny>> {
    match result {
        Err(error) if matches!(ApiError::refusal(&error), Some((404, _))) => Ok(None),
        result => result.map(Some),
    }
}
