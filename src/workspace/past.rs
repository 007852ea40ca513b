//! Copies chosen objects out of a repository: its past up to one commit, or some trees as a pack.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::git::Git;
use super::layout::lay_out;
use super::repository::Repository;
use super::run_files::Workspace;
use super::submodules::MODULES;
use crate::ids::CommitId;
use crate::text::compiled;

const LFS_OBJECTS: &str = "lfs/objects";

impl Workspace {
    /// Makes a repository whose `branch` stands at `base`, and gives its folder, which lasts as long as this workspace.
    ///
    /// It has the ancestors of `base`, their tags and the commit `extra`. It borrows nothing, so no later object can be
    /// read through it.
    pub async fn copy_past(
        &self,
        base: &CommitId,
        branch: &str,
        extra: &CommitId,
    ) -> Result<PathBuf> {
        let source = self.users_git_directory();
        let format = "--format=%(objectname) %(refname)";
        let listing = ["for-each-ref", format, "--merged", &base.0, "refs/tags"];
        let tags = Git::at(source, &listing).text().await?;
        let mut refs = format!("{base} refs/heads/{branch}\n");
        let mut wanted = vec![extra.0.as_str(), &base.0];
        for line in tags.lines() {
            refs += &format!("{line}\n");
            wanted.extend(line.split(' ').next());
        }

        let folder = self.agent_folder("past")?;
        let git = folder.join(".git");
        lay_out(&git, source, &format!("ref: refs/heads/{branch}"))?;
        fs::remove_file(git.join("objects/info/alternates"))?;
        fs::write(git.join("packed-refs"), refs)?;
        let packs = git.join("objects/pack");
        self.repository.write_pack(&wanted, &packs).await.context(
            "The history cannot be copied. In a partial clone, run `git fetch --refetch --no-filter`",
        )?;
        copy_large_files(source, base, &git).await?;
        // Jobs may run as another user, whatever the umask is.
        for entry in WalkDir::new(&git) {
            let entry = entry?;
            let mode = if entry.file_type().is_dir() {
                0o755
            } else {
                0o644
            };
            fs::set_permissions(entry.path(), Permissions::from_mode(mode))?;
        }
        // Only Galley follows this link, to fill the checkout's submodules.
        if source.join(MODULES).is_dir() {
            symlink(source.join(MODULES), git.join(MODULES))?;
        }
        Ok(folder)
    }
}

impl Repository {
    /// Writes to `folder` a pack of all that `wanted` reach. An entry that starts with `^` takes away what it reaches.
    pub async fn write_pack(&self, wanted: &[&str], folder: &Path) -> Result<()> {
        // Git makes the pack in its own directory and renames it, which fails across file systems.
        let staging = tempfile::tempdir_in(&*self.directory)?;
        let prefix = staging.path().join("pack");
        let arguments = [
            "pack-objects",
            "--quiet",
            "--revs",
            &prefix.to_string_lossy(),
        ];
        let input = wanted.join("\n") + "\n";
        self.git(&arguments).input(input).run().await?;
        copy_packs(staging.path(), folder)
    }

    /// Takes in the objects that [`Self::write_pack`] wrote to `folder`.
    pub fn read_pack(&self, folder: &Path) -> Result<()> {
        copy_packs(folder, &self.directory.join("objects/pack"))
    }
}

/// Copies the objects of Git LFS that `base` uses, and none of a later version.
async fn copy_large_files(source: &Path, base: &CommitId, target: &Path) -> Result<()> {
    if !source.join(LFS_OBJECTS).is_dir() {
        return Ok(());
    }
    let listing = Git::at(source, &["lfs", "ls-files", "--long", &base.0])
        .text()
        .await?;
    for found in compiled!(r"(?m)^([0-9a-f]{2})([0-9a-f]{2})[0-9a-f]{60}").captures_iter(&listing) {
        let folder = Path::new(LFS_OBJECTS).join(&found[1]).join(&found[2]);
        let file = folder.join(&found[0]);
        fs::create_dir_all(target.join(folder))?;
        fs::copy(source.join(&file), target.join(&file)).with_context(|| {
            format!("A large file is missing. Run `git lfs fetch origin {base}`")
        })?;
    }
    Ok(())
}

fn copy_packs(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from).with_context(|| format!("cannot read {}", from.display()))? {
        let entry = entry?;
        // A pack is named by its content.
        let copy = to.join(entry.file_name());
        if !copy.exists() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
