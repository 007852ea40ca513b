//! Keeps a turn's events for assertions, and notes with each call the files that it changed.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use crate::ids::TreeId;
use crate::trace::{Assertion, Event, Observed, Tool};
use crate::workspace::{Repository, Watch, Workspace};

/// Of a file whose content is asserted on.
const MAX_FILE_BYTES: usize = 4 << 20;

pub struct Witness {
    watch: Watch,
    repository: Repository,
    events: Vec<Event>,
}

impl Witness {
    /// Call it once the agent's files are in place.
    pub async fn new(workspace: &Workspace) -> Result<Self> {
        Ok(Self {
            watch: workspace.watch().await?,
            repository: workspace.repository.clone(),
            events: Vec::new(),
        })
    }

    /// The agent does not wait, so what changed after the event `arrived` is left for a later call.
    pub async fn note(&mut self, event: &mut Event, arrived: SystemTime) -> Result<()> {
        let root = format!("{}/", self.watch.root().display());
        if let Event::Call(call) = event {
            // Patterns name paths from the repository's root, which is another folder in every run.
            (call.input, call.output) = (
                call.input.replace(&root, ""),
                call.output.replace(&root, ""),
            );
            call.changed = match call.tool {
                Tool::Read | Tool::Search => Vec::new(),
                Tool::Shell | Tool::Other => self.watch.changes(arrived, |_| true).await?,
                Tool::Edit => {
                    let path = call.input.trim_start_matches("./");
                    self.watch
                        .changes(arrived, |changed| changed == path)
                        .await?;
                    Vec::from_iter(
                        (call.succeeded && Path::new(path).is_relative()).then(|| path.to_owned()),
                    )
                }
            };
        }
        self.events.push(event.clone());
        Ok(())
    }

    /// What the turn did that led from one tree to the other. The answer and the usage are left to the caller.
    pub async fn finish(
        mut self,
        from: &TreeId,
        to: &TreeId,
        assertions: &[Assertion],
    ) -> Result<Observed> {
        let unexplained = self.watch.changes(SystemTime::now(), |_| true).await?;
        self.events.extend(Event::unreported_edit(unexplained));
        let paths = || assertions.iter().filter_map(Assertion::path);
        let texts = self.repository.read(to, paths(), MAX_FILE_BYTES).await?;
        Ok(Observed {
            events: self.events,
            changed: self
                .repository
                .changes(from, to)
                .await?
                .into_iter()
                .map(|it| it.path)
                .collect(),
            files: paths()
                .map(|path| (path.to_owned(), texts.get(path).cloned()))
                .collect(),
            ..Observed::default()
        })
    }
}
