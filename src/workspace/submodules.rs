//! Submodules. Commits keep their gitlinks as they are, and their files count as installed dependencies.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tracing::warn;
use walkdir::WalkDir;

use super::repository::lay_out;
use super::{Git, Workspace};
use crate::sandbox::Account;

/// Where a git directory keeps those of its submodules, each under its name.
pub const MODULES: &str = "modules";

/// The git directories of the initialised submodules of the git directory `parent`, nested ones too.
pub fn directories(parent: &Path) -> Vec<PathBuf> {
    let (mut found, mut entries) = (Vec::new(), WalkDir::new(parent.join(MODULES)).into_iter());
    while let Some(Ok(entry)) = entries.next() {
        if entry.path().join("HEAD").is_file() {
            entries.skip_current_dir();
            found.extend(
                directories(entry.path())
                    .into_iter()
                    .chain([entry.into_path()]),
            );
        }
    }
    found
}

impl Workspace {
    pub(super) fn modules(&self) -> PathBuf {
        self.root.join(".git").join(MODULES)
    }

    /// Each submodule's own git directory, with its name.
    fn real_modules(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let source = self.objects.parent().unwrap_or(&self.objects);
        let named = |real: PathBuf| {
            Some((
                real.strip_prefix(source.join(MODULES)).ok()?.to_owned(),
                real,
            ))
        };
        directories(source).into_iter().filter_map(named)
    }

    /// Puts a disposable git directory where each submodule of a borrowed checkout looks for its own.
    pub(super) fn show_submodules(&self) -> Result<()> {
        for (name, real) in self.real_modules() {
            let view = self.modules().join(name);
            lay_out(&view, &real, fs::read_to_string(real.join("HEAD"))?.trim())?;
            for file in ["index", "packed-refs"]
                .into_iter()
                .filter(|file| real.join(file).exists())
            {
                fs::write(view.join(file), fs::read(real.join(file))?)?;
            }
        }
        self.hand_over(&self.modules())
    }

    /// Fills a new work tree's submodules from the user's own copies. No agent has been in it yet.
    pub(super) async fn clone_submodules(&self) -> Result<()> {
        let url = |(name, real): (PathBuf, PathBuf)| {
            (
                format!("submodule.{}.url", name.display()),
                real.display().to_string(),
            )
        };
        let mut settings: Vec<_> = self.real_modules().map(url).collect();
        if settings.is_empty() {
            return Ok(());
        }
        settings.push(("protocol.file.allow".into(), "always".into()));
        let update = Git::own(
            &self.root.join(".git"),
            &["submodule", "update", "--quiet", "--checkout", "--no-fetch"],
        );
        if let Err(error) = update.work_tree(&self.root).settings(&settings).run().await {
            warn!("The submodules could not be copied: {error}");
        }
        self.hand_over(&self.root)
    }

    /// Gives agents all under `folder`, except the two folders that they must not be able to swap.
    fn hand_over(&self, folder: &Path) -> Result<()> {
        let shared = [self.root.join(".git"), self.modules()];
        for entry in WalkDir::new(folder).min_depth(1) {
            let path = entry?.into_path();
            if !shared.contains(&path) {
                Account::give(self.account.as_ref(), &path)?;
            }
        }
        Ok(())
    }
}
