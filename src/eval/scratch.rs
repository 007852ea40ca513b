//! A repository and a workspace that last for one trial.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::case_files::FixtureFile;
use crate::contract::Contract;
use crate::ids::Revision;
use crate::sandbox::Account;
use crate::task::{Origin, Record, TaskKey};
use crate::workspace::{Git, Workspace};

pub struct Scratch {
    pub workspace: Workspace,
    pub base: Revision,
    /// The repository that the workspace reads, if it was made for this.
    _source: Option<TempDir>,
}

impl Scratch {
    /// Makes a repository whose one commit holds `files`.
    pub async fn of_files(
        files: impl IntoIterator<Item = &FixtureFile>,
        account: Option<&Account>,
    ) -> Result<Self> {
        // Agents that run as another user read its objects.
        let mode = if account.is_some() { 0o755 } else { 0o700 };
        let source = tempfile::Builder::new()
            .prefix("galley-case-")
            .permissions(Permissions::from_mode(mode))
            .tempdir()?;
        for file in files {
            write(source.path(), file).with_context(|| format!("cannot write `{}`", file.path))?;
        }
        Git::create_repository(source.path(), "Start").await?;
        let scratch = Self::at_commit(source.path(), "HEAD", account).await?;
        Ok(Self {
            _source: Some(source),
            ..scratch
        })
    }

    /// Makes a workspace on a commit of the repository in `folder`.
    pub async fn at_commit(folder: &Path, commit: &str, account: Option<&Account>) -> Result<Self> {
        let Some(id) = Git::commit_named(folder, commit).await else {
            bail!("The repository has no commit {commit}. Fetch it");
        };
        let workspace = Workspace::beside(folder, account.cloned()).await?;
        let base = workspace.repository.revision(&id).await?;
        Ok(Self {
            workspace,
            base,
            _source: None,
        })
    }

    /// The record of a task that starts here. It has no name and no branch, since it is never published.
    pub fn new_record(&self, contract: Contract) -> Record {
        let origin = Origin {
            key: TaskKey::Local(String::new()),
            nonce: String::new(),
            base: self.base.clone(),
            base_branch: String::new(),
            branch: String::new(),
            inherited: None,
        };
        Record::new(origin, contract)
    }
}

fn write(folder: &Path, file: &FixtureFile) -> io::Result<()> {
    let path = folder.join(&file.path);
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::write(&path, &file.content)?;
    let mode = if file.is_executable { 0o755 } else { 0o644 };
    fs::set_permissions(&path, Permissions::from_mode(mode))
}
