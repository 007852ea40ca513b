//! Galley's own git directory, with the git programs that stay running on it.
//!
//! A run reads and writes a few hundred small objects, and starting git for each would take far longer than the work.
//! So each [`Service`] is started once, and answers one request after another.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

use super::git::{Git, Output, Running};
use super::layout::Format;
use super::tracked::Tracked;

/// A git program that answers requests for as long as its input is open.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Service {
    /// Takes `contents NAME` and `info NAME`.
    ReadObjects,
    /// Takes the path of a file, as does `WriteCommits`.
    WriteBlobs,
    WriteCommits,
    /// Takes a tree's entries, in any order, and then an empty one.
    WriteTrees,
}

impl Service {
    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::ReadObjects => &["cat-file", "--batch-command", "--follow-symlinks"],
            Self::WriteBlobs => &["hash-object", "-w", "--no-filters", "--stdin-paths"],
            Self::WriteCommits => &["hash-object", "-w", "-t", "commit", "--stdin-paths"],
            // Without `--missing` it would not see the objects that were written since it started.
            Self::WriteTrees => &["mktree", "-z", "--missing", "--batch"],
        }
    }
}

/// The path of the directory, and its idle services. Clones share them, and they end with the last clone.
#[derive(Clone)]
pub(super) struct GitDirectory {
    path: PathBuf,
    pub format: Format,
    idle: Arc<Mutex<Vec<(Service, Running)>>>,
    known_folders: Arc<Mutex<HashMap<String, Tracked>>>,
}

impl GitDirectory {
    pub(super) fn new(path: PathBuf, format: Format) -> Self {
        Self {
            path,
            format,
            idle: Arc::default(),
            known_folders: Arc::default(),
        }
    }

    /// The files of each tree that has been read for them, by its id.
    pub(super) fn known_folders(&self) -> MutexGuard<'_, HashMap<String, Tracked>> {
        self.known_folders.lock().expect("no holder panics")
    }

    /// Sends `request` to `service`, and lets `read` take the whole answer.
    ///
    /// A program whose answer was not read to its end, after an error or a cancel, is ended and not used again.
    pub(super) async fn ask<T>(
        &self,
        service: Service,
        request: &[u8],
        read: impl AsyncFnOnce(&mut Output) -> Result<T>,
    ) -> Result<T> {
        let mut program = match self.take_idle(service) {
            Some(program) => program,
            None => Git::own(&self.path, service.arguments()).keep_running()?,
        };
        let answer = program.ask(request, read).await?;
        self.idle().push((service, program));
        Ok(answer)
    }

    fn take_idle(&self, service: Service) -> Option<Running> {
        let mut idle = self.idle();
        let place = idle.iter().position(|(found, _)| *found == service)?;
        let (_, mut program) = idle.swap_remove(place);
        program.is_alive().then_some(program)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Service, Running)>> {
        self.idle.lock().expect("no holder panics")
    }
}

impl Deref for GitDirectory {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl AsRef<Path> for GitDirectory {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
