//! The files of a new git directory that borrows the objects of another.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// The settings of such a directory.
///
/// `unpackLimit` keeps fetched objects in packs, which tells them from those that Galley stored itself.
pub(super) const CONFIG: &str = "\
[core]
repositoryformatversion = 0
bare = false
quotePath = false
excludesFile = /dev/null
attributesFile = /dev/null
[advice]
pushUpdateRejected = false
[fetch]
unpackLimit = 1
[gc]
auto = 0
[maintenance]
auto = false
[http]
lowSpeedLimit = 1
lowSpeedTime = 60
[diff]
ignoreSubmodules = dirty
";

/// Writes a git directory that borrows the objects of the git directory `source`.
pub(super) fn lay_out(directory: &Path, source: &Path, head: &str) -> Result<()> {
    for folder in ["objects/info", "refs", "info", "hooks"] {
        fs::create_dir_all(directory.join(folder))
            .with_context(|| format!("cannot make {}", directory.display()))?;
    }
    fs::write(directory.join("HEAD"), format!("{head}\n"))?;
    fs::write(directory.join("config"), CONFIG)?;
    fs::write(
        directory.join("objects/info/alternates"),
        source.join("objects").as_os_str().as_encoded_bytes(),
    )?;
    if source.join("shallow").exists() {
        fs::copy(source.join("shallow"), directory.join("shallow"))?;
    }
    Ok(())
}
