//! Submodules. Commits keep their gitlinks as they are, and their files count as installed dependencies.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tracing::warn;
use walkdir::WalkDir;

use super::disk;
use super::git::Git;
use super::layout::lay_out;
use crate::sandbox::Account;

/// Where a git directory keeps those of its submodules, each under its name.
pub const MODULES: &str = "modules";

/// The git directories of the initialised submodules of the git directory `parent`, nested ones too.
pub fn git_directories(parent: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut entries = WalkDir::new(parent.join(MODULES)).into_iter();
    while let Some(Ok(entry)) = entries.next() {
        if entry.path().join("HEAD").is_file() {
            entries.skip_current_dir();
            found.extend(git_directories(entry.path()));
            found.push(entry.into_path());
        }
    }
    found
}

/// One submodule of the user's repository.
struct Submodule {
    name: PathBuf,
    git_directory: PathBuf,
}

fn submodules_of(users_git: &Path) -> Vec<Submodule> {
    let modules = users_git.join(MODULES);
    let mut submodules = Vec::new();
    for git_directory in git_directories(users_git) {
        if let Ok(name) = git_directory.strip_prefix(&modules) {
            let name = name.to_owned();
            submodules.push(Submodule {
                name,
                git_directory,
            });
        }
    }
    submodules
}

/// Puts a disposable git directory where each submodule of the borrowed checkout at `root` looks for its own.
pub fn show(root: &Path, users_git: &Path, account: Option<&Account>) -> Result<()> {
    let modules = root.join(".git").join(MODULES);
    for submodule in submodules_of(users_git) {
        let real = &submodule.git_directory;
        let view = modules.join(&submodule.name);
        lay_out(&view, real, fs::read_to_string(real.join("HEAD"))?.trim())?;
        for file in ["index", "packed-refs"] {
            if real.join(file).exists() {
                // Not `fs::copy`, which would keep the closed mode.
                fs::write(view.join(file), fs::read(real.join(file))?)?;
            }
        }
    }
    hand_over(&modules, account)
}

/// Fills the submodules of the new work tree at `root` from the user's own copies. No job has been in it yet.
pub async fn clone(root: &Path, users_git: &Path, account: Option<Account>) -> Result<()> {
    let mut settings = Vec::new();
    for submodule in submodules_of(users_git) {
        let key = format!("submodule.{}.url", submodule.name.display());
        settings.push((key, submodule.git_directory.display().to_string()));
    }
    if settings.is_empty() {
        return Ok(());
    }
    settings.push(("protocol.file.allow".into(), "always".into()));
    let arguments = ["submodule", "update", "--quiet", "--checkout", "--no-fetch"];
    let update = Git::own(&root.join(".git"), &arguments);
    if let Err(error) = update.work_tree(root).settings(&settings).run().await {
        warn!("The submodules could not be copied: {error}");
    }
    let root = root.to_owned();
    disk::finish_in_background(move || hand_over(&root, account.as_ref())).await
}

/// Gives jobs all under `folder`, except the checkout's `.git` and its `modules`, which they must not be able to swap.
fn hand_over(folder: &Path, account: Option<&Account>) -> Result<()> {
    let git = folder.join(".git");
    let modules = git.join(MODULES);
    for entry in WalkDir::new(folder).min_depth(1) {
        let path = entry?.into_path();
        if path != git && path != modules {
            Account::give(account, &path)?;
        }
    }
    Ok(())
}
