//! The files of a new git directory that borrows the objects of another.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// The settings of such a directory.
///
/// `unpackLimit` keeps fetched objects in packs, which tells them from those that Galley stored itself.
const CONFIG: &str = "\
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

/// The settings that override those for a repository whose objects are named by SHA-256.
const SHA256_CONFIG: &str = "\
[core]
repositoryformatversion = 1
[extensions]
objectFormat = sha256
";

/// How a git directory stores its objects.
#[derive(Clone, Copy)]
pub(super) struct Format {
    is_sha256: bool,
    /// Whether it was cloned without the content of some files, as a sparse checkout is.
    pub is_partial: bool,
}

impl Format {
    pub(super) fn of(directory: &Path) -> Self {
        let config = fs::read_to_string(directory.join("config")).unwrap_or_default();
        let config = config.to_lowercase().replace([' ', '\t'], "");
        Self {
            is_sha256: config.lines().any(|line| line == "objectformat=sha256"),
            is_partial: config.lines().any(|line| line == "promisor=true"),
        }
    }

    /// The length of an object's id.
    pub(super) fn id_bytes(self) -> usize {
        if self.is_sha256 { 32 } else { 20 }
    }

    /// Git's name for the hash that names the objects.
    pub(super) fn hash(self) -> &'static str {
        if self.is_sha256 { "sha256" } else { "sha1" }
    }

    /// Settings from which [`Self::of`] reads this format again.
    pub(super) fn description(self) -> String {
        let partial = "[remote \"origin\"]\npromisor = true\n";
        self.config() + if self.is_partial { partial } else { "" }
    }

    /// The settings of a git directory that borrows such objects.
    pub(super) fn config(self) -> String {
        let more = if self.is_sha256 { SHA256_CONFIG } else { "" };
        [CONFIG, more].concat()
    }
}

/// Writes a git directory that borrows the objects of the git directory `source`.
pub(super) fn lay_out(directory: &Path, source: &Path, head: &str) -> Result<()> {
    for folder in ["objects/info", "refs", "info", "hooks"] {
        fs::create_dir_all(directory.join(folder))
            .with_context(|| format!("cannot make {}", directory.display()))?;
    }
    fs::write(directory.join("HEAD"), format!("{head}\n"))?;
    fs::write(directory.join("config"), Format::of(source).config())?;
    fs::write(
        directory.join("objects/info/alternates"),
        source.join("objects").as_os_str().as_encoded_bytes(),
    )?;
    if source.join("shallow").exists() {
        fs::copy(source.join("shallow"), directory.join("shallow"))?;
    }
    Ok(())
}
