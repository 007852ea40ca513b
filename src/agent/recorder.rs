//! Keeps a turn's events for assertions, and notes with each call the files that it changed.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use crate::ids::TreeId;
use crate::trace::{Assertion, Observed, Tool, ToolCall, TraceEvent};
use crate::workspace::{Repository, Watch, Workspace};

/// The most that is read of a file whose content is asserted on.
const MAX_FILE_BYTES: usize = 4 << 20;

pub struct TurnRecorder {
    watch: Watch,
    repository: Repository,
    events: Vec<TraceEvent>,
}

impl TurnRecorder {
    /// Starts watching the checkout. The agent's files must already be in place.
    pub async fn new(workspace: &Workspace) -> Result<Self> {
        Ok(Self {
            watch: workspace.watch().await?,
            repository: workspace.repository.clone(),
            events: Vec::new(),
        })
    }

    /// Keeps an event. The agent does not wait, so what changed after the event `arrived` is left for a later call.
    pub async fn note(&mut self, event: &mut TraceEvent, arrived: SystemTime) -> Result<()> {
        if let TraceEvent::Call(call) = event {
            // Patterns name paths from the repository's root, which is another folder in every run.
            let root = format!("{}/", self.watch.root().display());
            call.input = call.input.replace(&root, "");
            call.output = call.output.replace(&root, "");
            call.changed = self.files_changed_by(call, arrived).await?;
        }
        self.events.push(event.clone());
        Ok(())
    }

    async fn files_changed_by(
        &mut self,
        call: &ToolCall,
        arrived: SystemTime,
    ) -> Result<Vec<String>> {
        match call.tool {
            Tool::Read | Tool::Search => Ok(Vec::new()),
            Tool::Shell | Tool::Other => self.watch.changes(arrived, |_| true).await,
            Tool::Edit => {
                // An edit names its file. The watch is asked only so that no later call is blamed for the change.
                let path = call.input.trim_start_matches("./");
                self.watch
                    .changes(arrived, |changed| changed == path)
                    .await?;
                let is_in_checkout = Path::new(path).is_relative();
                Ok(if call.succeeded && is_in_checkout {
                    vec![path.to_owned()]
                } else {
                    Vec::new()
                })
            }
        }
    }

    /// Describes the turn that led from one tree to the other. The answer and the usage are left to the caller.
    pub async fn finish(
        mut self,
        from: &TreeId,
        to: &TreeId,
        assertions: &[Assertion],
    ) -> Result<Observed> {
        let unexplained = self.watch.changes(SystemTime::now(), |_| true).await?;
        if let Some(edit) = TraceEvent::unreported_edit(unexplained) {
            self.events.push(edit);
        }
        let paths: Vec<&str> = assertions.iter().filter_map(Assertion::path).collect();
        let texts = self
            .repository
            .read(to, paths.iter().copied(), MAX_FILE_BYTES)
            .await?;
        let mut files = BTreeMap::new();
        for path in paths {
            files.insert(path.to_owned(), texts.get(path).cloned());
        }
        let changes = self.repository.changes(from, to).await?;
        Ok(Observed {
            events: self.events,
            changed: changes.into_iter().map(|change| change.path).collect(),
            files,
            ..Observed::default()
        })
    }
}
