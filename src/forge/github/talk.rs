//! Hearing people and answering them: commands, reviews and threads.

use anyhow::Result;
use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tracing::warn;

use super::read::nodes;
use super::trust::person;
use super::{GitHub, needs};
use crate::contract::visible_text;
use crate::report::{MARKER_START, finding_of};
use crate::task::Reply;
use crate::text::clip;

const MAX_REPLIES: usize = 40;
const MAX_REPLY_BYTES: usize = 3000;

impl GitHub {
    /// A reaction is a courtesy, so its failure stops nothing.
    pub async fn acknowledge(&self, comment: u64) {
        let (path, body) = (
            format!("/issues/comments/{comment}/reactions"),
            json!({"content": "eyes"}),
        );
        if let Err(error) = self
            .api
            .client
            .call::<IgnoredAny>(Method::POST, &path, Some(body))
            .await
        {
            warn!("Galley could not react to the comment: {error}");
        }
    }

    pub async fn has_answered(&self, number: u64, id: &str) -> Result<bool> {
        Ok(self
            .api
            .find_marked(&format!("/issues/{number}/comments"), &answer_marker(id))
            .await?
            .is_some())
    }

    /// Comments on an issue or a pull request, unless the event `id` has its answer already.
    pub async fn answer(&self, number: u64, id: &str, text: &str) -> Result<()> {
        let (path, marker) = (format!("/issues/{number}/comments"), answer_marker(id));
        let find = async || self.api.find_marked(&path, &marker).await;
        if find().await?.is_none() {
            let posted = self
                .api
                .client
                .create(&path, json!({"body": format!("{marker}\n{text}")}), find)
                .await;
            posted.map_err(needs("answer the command", "issues"))?;
        }
        Ok(())
    }

    /// Labels the issue that was last read.
    pub async fn add_label(&mut self, label: &str) -> Result<()> {
        match &mut self.issue {
            Some(issue) => issue
                .add_label(&self.api, label)
                .await
                .map_err(needs("label the issue", "issues")),
            None => Ok(()),
        }
    }

    /// A pull request's branch, unless that is in a fork.
    pub async fn branch_of(&self, pull: u64) -> Result<Option<String>> {
        Ok(own_branch(
            &self.api.client.get(&format!("/pulls/{pull}")).await?,
        ))
    }

    /// A review's inline comments, each with its place.
    pub async fn inline_comments(&self, pull: u64, review: u64) -> Result<Vec<String>> {
        let comments = self
            .api
            .client
            .list(&format!("/pulls/{pull}/reviews/{review}/comments"))
            .await?;
        let describe = |comment: &Value| {
            let line = comment["line"]
                .as_u64()
                .or(comment["original_line"].as_u64())
                .map(|line| format!(":{line}"));
            Some(format!(
                "{}{}: {}",
                comment["path"].as_str()?,
                line.unwrap_or_default(),
                visible_text(comment["body"].as_str()?)
            ))
        };
        Ok(comments.iter().filter_map(describe).collect())
    }

    pub(super) async fn read_replies(&mut self, pull: u64) -> Result<Vec<Reply>> {
        let mut said = Vec::new();
        for thread in self
            .api
            .threads(pull)
            .await?
            .iter()
            .filter(|thread| thread["isResolved"] == false)
        {
            let first = &thread["comments"]["nodes"][0];
            let finding = first["body"]
                .as_str()
                .filter(|_| first["viewerDidAuthor"] == true)
                .and_then(finding_of);
            let about = finding.or(thread["path"].as_str()).unwrap_or_default();
            for comment in nodes(&thread["comments"]) {
                let body = comment["body"]
                    .as_str()
                    .filter(|body| !body.starts_with(MARKER_START));
                let reply = body.map(|body| Reply {
                    about: about.into(),
                    text: clip(&visible_text(body), MAX_REPLY_BYTES).into(),
                });
                said.extend(person(&comment["author"]).zip(reply));
            }
        }
        self.writers
            .learn(&self.api, said.iter().map(|(login, _)| login))
            .await?;
        let mut replies = Vec::new();
        for (login, reply) in said {
            replies.extend(
                self.writers
                    .include(&self.api, &[login])
                    .await?
                    .then_some(reply),
            );
        }
        Ok(replies.split_off(replies.len().saturating_sub(MAX_REPLIES)))
    }
}

fn answer_marker(id: &str) -> String {
    format!("{MARKER_START}answer:{id} -->")
}

/// The branch of a pull request as the REST API and events describe it, unless that is in a fork.
pub fn own_branch(pull: &Value) -> Option<String> {
    let is_own = pull["head"]["repo"]["id"].is_u64()
        && pull["head"]["repo"]["id"] == pull["base"]["repo"]["id"];
    pull["head"]["ref"]
        .as_str()
        .filter(|_| is_own)
        .map(String::from)
}
