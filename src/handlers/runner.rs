//! What the Actions runner gives a step, and what it takes back.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use secrecy::SecretString;

use crate::forge::github::Address;
use crate::host::variable;
use crate::input::InvalidInput;

/// Where a container action finds the runner's temporary folder.
const MOUNTED_TEMP: &str = "/github/runner_temp";

/// One of the action's inputs. An empty one is unset.
pub fn input(name: &str) -> Option<String> {
    variable(&format!("INPUT_{}", name.to_uppercase()))
}

pub fn secret(name: &str) -> Option<SecretString> {
    input(name).map(SecretString::from)
}

/// The label that starts Galley.
pub fn label() -> String {
    input("label").unwrap_or_else(|| "galley".into())
}

/// The error for an input with a `flaw`, such as "`issue` must be a number".
pub fn invalid_input(flaw: &str) -> anyhow::Error {
    InvalidInput(format!("The input {flaw}.")).into()
}

/// A variable that the runner always sets.
pub fn required(name: &str) -> Result<String> {
    variable(name).with_context(|| {
        format!("{name} is not set. `galley action` runs in a workflow; try `galley run`")
    })
}

/// The JSON of the event that started the workflow.
pub fn event_payload() -> Result<String> {
    let path = required("GITHUB_EVENT_PATH")?;
    fs::read_to_string(path).context("Galley could not read the event's file")
}

/// The workflow run's id and attempt.
pub fn run() -> (u64, u64) {
    let id = number("GITHUB_RUN_ID").unwrap_or(0);
    let attempt = number("GITHUB_RUN_ATTEMPT").unwrap_or(1);
    (id, attempt)
}

fn number(name: &str) -> Option<u64> {
    variable(name)?.parse().ok()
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
    let id = variable("GITHUB_RUN_ID")?;
    Some(format!(
        "{}/{}/actions/runs/{id}",
        address.server_url, address.repository
    ))
}

pub fn temp() -> PathBuf {
    variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from)
}

/// `path` as later steps see it.
///
/// The runner does not translate a container's outputs, but it keeps its temporary folder beside the one that
/// `RUNNER_WORKSPACE` names.
pub fn outside_container(path: &Path) -> PathBuf {
    if let Ok(inside_temp) = path.strip_prefix(MOUNTED_TEMP)
        && let Some(workspace) = variable("RUNNER_WORKSPACE")
        && let Some(work_folder) = Path::new(&workspace).parent()
    {
        return work_folder.join("_temp").join(inside_temp);
    }
    path.to_owned()
}

/// Appends to the runner's file that the variable `name` points to, such as `GITHUB_OUTPUT`.
pub fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else {
        return Ok(());
    };
    File::options()
        .append(true)
        .open(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {name}"))
}
