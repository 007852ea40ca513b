//! What the Actions runner gives a step, and what it takes back.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cli::variable;
use crate::forge::github::Address;

/// Where a container action finds the runner's temporary folder.
const MOUNTED_TEMP: &str = "/github/runner_temp";

/// An issue as it stood when the sender labelled it. Later edits do not count.
pub struct Labelled {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub sender: String,
}

pub fn input(name: &str) -> Option<String> {
    variable(&format!("INPUT_{}", name.to_uppercase()))
}

pub fn required(name: &str) -> Result<String> {
    variable(name)
        .with_context(|| format!("{name} is not set. `galley action` runs in a workflow; try `galley run`"))
}

/// The issue, if this job's event is that it was given `label`.
pub fn labelled(label: &str) -> Result<Option<Labelled>> {
    if required("GITHUB_EVENT_NAME")? != "issues" {
        return Ok(None);
    }
    let event: Value = serde_json::from_slice(&fs::read(required("GITHUB_EVENT_PATH")?)?)
        .context("cannot read the event")?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let is_ours =
        event["action"] == "labeled" && text(&event["label"]["name"]).to_lowercase() == label.to_lowercase();
    Ok(event["issue"]["number"].as_u64().filter(|_| is_ours).map(|number| Labelled {
        number,
        title: text(&event["issue"]["title"]),
        body: text(&event["issue"]["body"]),
        sender: text(&event["sender"]["login"]),
    }))
}

pub fn address() -> Result<Address> {
    Ok(Address {
        server_url: required("GITHUB_SERVER_URL")?,
        api_url: required("GITHUB_API_URL")?,
        graphql_url: required("GITHUB_GRAPHQL_URL")?,
        repository: required("GITHUB_REPOSITORY")?,
    })
}

pub fn run_url(address: &Address) -> Option<String> {
    Some(format!("{}/{}/actions/runs/{}", address.server_url, address.repository, variable("GITHUB_RUN_ID")?))
}

pub fn temp() -> PathBuf {
    variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from)
}

/// `path` as later steps see it. The runner does not translate a container's outputs, but it keeps its temporary
/// folder beside the one that `RUNNER_WORKSPACE` names.
pub fn outside_container(path: &Path) -> PathBuf {
    let translate = || {
        let work = PathBuf::from(variable("RUNNER_WORKSPACE")?);
        Some(work.parent()?.join("_temp").join(path.strip_prefix(MOUNTED_TEMP).ok()?))
    };
    translate().unwrap_or_else(|| path.to_owned())
}

/// Appends to one of the runner's files, such as `GITHUB_OUTPUT`.
pub fn append(file: &str, text: &str) -> Result<()> {
    let Some(path) = variable(file) else { return Ok(()) };
    File::options()
        .append(true)
        .open(path)
        .and_then(|mut it| it.write_all(text.as_bytes()))
        .context(file.to_owned())
}
