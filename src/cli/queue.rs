//! `galley list` and `galley show`: the local tasks, as their states tell them.

use std::path::Path;

use anyhow::Result;
use tracing::warn;

use super::print;
use crate::engine::is_held;
use crate::forge::{Forge, Local, Store};
use crate::report;
use crate::task::{Outcome, Record, TaskState};
use crate::text::{count, one_line};
use crate::workspace::Workspace;

pub struct Entry {
    pub name: String,
    pub slot: TaskState,
    is_running: bool,
}

impl Entry {
    fn state(&self) -> &'static str {
        match self.slot.ending() {
            _ if self.is_running => "working",
            Some(ending) => ending.outcome.name(),
            None => "cut_off",
        }
    }

    pub fn is_waiting(&self) -> bool {
        !self.is_running && self.slot.is_due(u64::MAX)
    }

    fn to_json(&self) -> serde_json::Value {
        let record = self.slot.record.as_ref();
        serde_json::json!({
            "task": self.name, "state": self.state(), "reason": self.slot.ending().map(|ending| ending.reason),
            "branch": record.filter(|it| it.shown.pushed.is_some()).map(|it| &it.origin.branch),
            "attempts": record.map_or(0, Record::turns_in_all), "usage": record.map(Record::usage).unwrap_or_default(),
        })
    }
}

pub async fn entries() -> Result<Vec<Entry>> {
    let forge = Local::open(Path::new("."), None).await?;
    let (workspace, mut entries) = (Workspace::beside(Path::new("."), None).await?, Vec::new());
    for (name, slot) in Store::list(&workspace.repository, forge.remote()).await? {
        match slot {
            Ok(slot) => entries.push(Entry {
                is_running: is_held(&slot, &forge).await,
                name,
                slot,
            }),
            Err(error) => warn!("The state of `{name}` cannot be read: {error:#}"),
        }
    }
    Ok(entries)
}

/// The task of this name, or the only one whose name starts so.
pub async fn find(name: &str) -> Result<Entry> {
    let name = name.trim_start_matches("galley/");
    let mut entries: Vec<_> = entries()
        .await?
        .into_iter()
        .filter(|entry| entry.name.starts_with(name))
        .collect();
    match entries
        .iter()
        .position(|entry| entry.name == name)
        .or((entries.len() == 1).then_some(0))
    {
        Some(at) => Ok(entries.swap_remove(at)),
        None => {
            let reason = format!(
                "`{name}` names {}. `galley list` shows them all.",
                count(entries.len(), "task")
            );
            Err(Outcome::Invalid.because(reason).into())
        }
    }
}

pub async fn list(as_json: bool) -> Result<Outcome> {
    let entries = entries().await?;
    let width = entries
        .iter()
        .map(|entry| entry.name.chars().count())
        .max()
        .unwrap_or(0);
    let row = |entry: &Entry| {
        let reason = entry
            .slot
            .ending()
            .map(|ending| one_line(&ending.reason, 70))
            .unwrap_or_default();
        format!("{:width$}  {:11}  {reason}\n", entry.name, entry.state())
    };
    print(&match &entries[..] {
        _ if as_json => format!(
            "{:#}",
            entries
                .iter()
                .map(Entry::to_json)
                .collect::<serde_json::Value>()
        ),
        [] => "No task has been run here. Start one with `galley run TASK.yaml`.".into(),
        entries => entries.iter().map(row).collect(),
    });
    Ok(Outcome::Skipped)
}

pub async fn show(name: &str, as_json: bool) -> Result<Outcome> {
    let entry = find(name).await?;
    if as_json {
        let mut json = entry.to_json();
        json["record"] = serde_json::to_value(&entry.slot.record)?;
        print(&format!("{json:#}"));
    } else {
        let ending = entry.slot.ending().filter(|_| !entry.is_running);
        let pull = entry.slot.record.as_ref().and_then(report::pull_request);
        let details = pull.map(|pull| {
            format!(
                "\n\nBranch: {}\n\n# {}\n\n{}",
                pull.branch, pull.title, pull.body
            )
        });
        let state = ending.map_or(entry.state().into(), |ending| ending.describe());
        print(&format!(
            "{}\n{state}{}",
            entry.name,
            details.unwrap_or_default()
        ));
    }
    Ok(Outcome::Skipped)
}
