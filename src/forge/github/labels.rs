//! Labels. GitHub ignores their letter case.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::error::if_found;
use super::repository::{GitHub, segment};
use crate::ids::IssueNumber;

/// A label, as REST, GraphQL and events alike give it.
#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

impl Label {
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

pub fn include(labels: &[Label], name: &str) -> bool {
    labels.iter().any(|label| label.is(name))
}

/// Whether the repository has the label.
pub async fn exists(github: &GitHub, name: &str) -> Result<bool> {
    let path = format!("/labels/{}", segment(name));
    let label = if_found(github.client.get::<IgnoredAny>(&path).await);
    Ok(label
        .trying_to("read labels", Permission::Issues)?
        .is_some())
}

pub async fn add(github: &GitHub, issue: IssueNumber, name: &str) -> Result<()> {
    let path = format!("/issues/{issue}/labels");
    github
        .client
        .update(Method::POST, &path, json!({"labels": [name]}))
        .await
        .trying_to("label the issue", Permission::Issues)
}

/// Takes a label off, unless somebody has done so already.
pub async fn remove(github: &GitHub, issue: IssueNumber, name: &str) -> Result<()> {
    let path = format!("/issues/{issue}/labels/{}", segment(name));
    if_found(github.client.delete(&path).await)
        .trying_to("take a label off the issue", Permission::Issues)?;
    Ok(())
}
