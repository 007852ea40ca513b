//! `galley list` and `galley show`: the local tasks, as their states tell them.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tracing::warn;

use super::task_result::pushed_branch;
use super::terminal::print;
use crate::engine::is_held;
use crate::forge::{Forge, Local, Store};
use crate::input::InvalidInput;
use crate::report;
use crate::task::{Outcome, Record, TaskState, TaskText};
use crate::text::{count, one_line};
use crate::workspace::Workspace;

/// A task that was run in this repository.
pub struct Entry {
    pub name: String,
    pub state: TaskState,
    is_running: bool,
}

impl Entry {
    /// Whether it is paused, was cut off, or failed before its first attempt.
    pub fn is_waiting(&self) -> bool {
        let has_failed = self
            .state
            .ending()
            .is_some_and(|ending| ending.outcome == Outcome::Failed);
        let has_no_attempt = self
            .state
            .record
            .as_ref()
            .is_some_and(|record| record.attempts.is_empty());
        !self.is_running && (self.state.is_due(u64::MAX) || (has_failed && has_no_attempt))
    }

    pub fn has_pull_request(&self) -> bool {
        let record = self.state.record.as_ref();
        record.is_some_and(|record| record.shown.pull.is_some())
    }

    /// The text that it was last started with.
    pub fn text(&self) -> Option<&TaskText> {
        let mut requests = self.state.inbox.iter().rev();
        let waiting = requests.find_map(|request| request.text.as_ref());
        waiting.or(self.state.text.as_ref())
    }

    /// How it stands, in one word.
    fn status(&self) -> &'static str {
        match self.state.ending() {
            _ if self.is_running => "working",
            Some(ending) => ending.outcome.name(),
            None => "cut_off",
        }
    }

    fn to_json(&self) -> Value {
        let record = self.state.record.as_ref();
        json!({
            "task": self.name,
            "state": self.status(),
            "reason": self.state.ending().map(|ending| ending.reason),
            "branch": record.and_then(pushed_branch),
            "attempts": record.map_or(0, Record::turns_in_all),
            "usage": record.map(Record::usage).unwrap_or_default(),
        })
    }

    /// Its name, its ending and the text of its pull request.
    fn describe(&self) -> String {
        let status = match self.state.ending() {
            Some(ending) if !self.is_running => ending.describe(),
            _ => self.status().into(),
        };
        let mut text = format!("{}\n{status}", self.name);
        if let Some(pull) = self.state.record.as_ref().and_then(report::pull_request) {
            text += &format!(
                "\n\nBranch: {}\n\n# {}\n\n{}",
                pull.branch, pull.title, pull.body
            );
        }
        text
    }
}

/// All the tasks of the repository in the current folder, by name.
pub async fn entries() -> Result<Vec<Entry>> {
    let forge = Local::open(Path::new("."), None).await?;
    let workspace = Workspace::beside(Path::new("."), None).await?;
    let mut entries = Vec::new();
    for (name, state) in Store::list(&workspace.repository, forge.remote()).await? {
        match state {
            Ok(state) => entries.push(Entry {
                is_running: is_held(&state, &forge).await,
                name,
                state,
            }),
            Err(error) => warn!("The state of `{name}` cannot be read: {error:#}"),
        }
    }
    Ok(entries)
}

/// The task of this name, or the only one whose name starts so.
pub async fn find(name: &str) -> Result<Entry> {
    let name = name.trim_start_matches("galley/");
    let mut matches = entries().await?;
    matches.retain(|entry| entry.name.starts_with(name));
    if matches.iter().any(|entry| entry.name == name) {
        matches.retain(|entry| entry.name == name);
    }
    if matches.len() != 1 {
        let tasks = count(matches.len(), "task");
        return Err(InvalidInput(format!(
            "`{name}` names {tasks}. `galley list` shows them all."
        ))
        .into());
    }
    Ok(matches.remove(0))
}

pub async fn list(as_json: bool) -> Result<Outcome> {
    let entries = entries().await?;
    if as_json {
        let json: Value = entries.iter().map(Entry::to_json).collect();
        print(&format!("{json:#}"));
    } else if entries.is_empty() {
        print("No task has been run here. Start one with `galley run TASK.yaml`.");
    } else {
        print(&table(&entries));
    }
    Ok(Outcome::Skipped)
}

fn table(entries: &[Entry]) -> String {
    let widths = entries.iter().map(|entry| entry.name.chars().count());
    let width = widths.max().unwrap_or(0);
    let mut rows = String::new();
    for entry in entries {
        let ending = entry.state.ending();
        let reason = ending
            .map(|ending| one_line(&ending.reason, 70))
            .unwrap_or_default();
        rows += &format!("{:width$}  {:11}  {reason}\n", entry.name, entry.status());
    }
    rows
}

pub async fn show(name: &str, as_json: bool) -> Result<Outcome> {
    let entry = find(name).await?;
    if as_json {
        let mut json = entry.to_json();
        json["record"] = serde_json::to_value(&entry.state.record)?;
        print(&format!("{json:#}"));
    } else {
        print(&entry.describe());
    }
    Ok(Outcome::Skipped)
}
