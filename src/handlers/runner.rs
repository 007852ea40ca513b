//! What the Actions runner gives a step, and what it takes back.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use secrecy::SecretString;

use super::event::{self, Trigger};
use crate::forge::github::Address;
use crate::host::variable;
use crate::task::{Ending, Outcome};

/// Where a container action finds the runner's temporary folder.
const MOUNTED_TEMP: &str = "/github/runner_temp";

pub fn input(name: &str) -> Option<String> {
    variable(&format!("INPUT_{}", name.to_uppercase()))
}

pub fn required(name: &str) -> Result<String> {
    variable(name).with_context(|| {
        format!("{name} is not set. `galley action` runs in a workflow; try `galley run`")
    })
}

pub fn secret(name: &str) -> Option<SecretString> {
    input(name).map(SecretString::from)
}

pub fn invalid(flaw: &str) -> Ending {
    Outcome::Invalid.because(format!("The input {flaw}."))
}

/// What the inputs ask of Galley, or else the event.
pub fn trigger(label: &str) -> Result<Option<Trigger>> {
    match input("mode").map(|mode| mode.to_lowercase()).as_deref() {
        None | Some("run") => {}
        Some("plan") => return Ok(Some(Trigger::Plan)),
        Some(_) => bail!(invalid("`mode` must be `run` or `plan`")),
    }
    if let Some(issue) = input("issue") {
        let number = issue
            .trim_start_matches('#')
            .parse()
            .map_err(|_| invalid("`issue` must be an issue's number"))?;
        return Ok(Some(Trigger::Resume(number)));
    }
    let (name, payload) = (
        required("GITHUB_EVENT_NAME")?,
        fs::read(required("GITHUB_EVENT_PATH")?)?,
    );
    Ok(event::read(
        &name,
        &serde_json::from_slice(&payload).context("cannot read the event")?,
        label,
    ))
}

/// The workflow run's id and attempt.
pub fn run() -> (u64, u64) {
    let number = |name| variable(name).and_then(|value| value.parse().ok());
    (
        number("GITHUB_RUN_ID").unwrap_or(0),
        number("GITHUB_RUN_ATTEMPT").unwrap_or(1),
    )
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
    Some(format!(
        "{}/{}/actions/runs/{}",
        address.server_url,
        address.repository,
        variable("GITHUB_RUN_ID")?
    ))
}

pub fn temp() -> PathBuf {
    variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from)
}

/// `path` as later steps see it. The runner does not translate a container's outputs, but it keeps its temporary
/// folder beside the one that `RUNNER_WORKSPACE` names.
pub fn outside_container(path: &Path) -> PathBuf {
    let translate = || {
        let work = PathBuf::from(variable("RUNNER_WORKSPACE")?);
        Some(
            work.parent()?
                .join("_temp")
                .join(path.strip_prefix(MOUNTED_TEMP).ok()?),
        )
    };
    translate().unwrap_or_else(|| path.to_owned())
}

/// Appends to one of the runner's files, such as `GITHUB_OUTPUT`.
pub fn append(file: &str, text: &str) -> Result<()> {
    let Some(path) = variable(file) else {
        return Ok(());
    };
    File::options()
        .append(true)
        .open(path)
        .and_then(|mut it| it.write_all(text.as_bytes()))
        .context(file.to_owned())
}
