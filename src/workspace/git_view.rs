//! The disposable `.git` in the checkout, which lets git work as usual for jobs. Galley never trusts it.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::layout::lay_out;
use super::submodules::MODULES;
use super::{acl, disk};
use crate::ids::CommitId;
use crate::sandbox::Account;
use crate::text::compiled;

/// The name under which a borrowed checkout's real git directory waits inside the disposable one.
pub const REAL_GIT: &str = "galley-kept";
/// With the sticky bit, the group can add entries but cannot remove or rename anyone else's.
const SHARED_MODE: u32 = 0o1775;

/// The refs that jobs see.
pub struct Refs<'a> {
    /// Those of the user's repository, as the text of a `packed-refs` file.
    pub packed: &'a str,
    pub base_branch: Option<&'a str>,
    pub base: &'a CommitId,
}

impl Refs<'_> {
    /// The base goes by the names that it has in a clone, so that `git diff origin/main` shows just the change.
    fn write(&self, view: &Path) -> io::Result<()> {
        fs::write(view.join("packed-refs"), self.packed)?;
        let Some(branch) = self.base_branch.and_then(branch_name) else {
            return Ok(());
        };
        for namespace in ["refs/heads", "refs/remotes/origin"] {
            let file = view.join(namespace).join(branch);
            fs::create_dir_all(file.parent().unwrap_or(view))?;
            fs::write(file, format!("{}\n", self.base))?;
        }
        let target = format!("ref: refs/remotes/origin/{branch}\n");
        fs::write(view.join("refs/remotes/origin/HEAD"), target)
    }
}

/// The branch that `revision` names. `None` for another kind of revision, as `galley verify --base HEAD^` gives.
fn branch_name(revision: &str) -> Option<&str> {
    let prefixes = ["refs/heads/", "refs/remotes/origin/", "origin/"];
    let stripped = prefixes
        .iter()
        .find_map(|prefix| revision.strip_prefix(prefix));
    let name = stripped.unwrap_or(revision);
    let other = compiled!(r"HEAD$|^[0-9a-f]{7,}$|^@?$|^/|/$|\.\.|@\{|[\s~^:?*\[\\]");
    (!other.is_match(name)).then_some(name)
}

/// Lets `account` work in `root` and its `.git`, without being able to swap the `.git` or what Galley keeps in it.
pub fn share(root: &Path, account: Option<&Account>) -> io::Result<()> {
    let git = root.join(".git");
    let modules = git.join(MODULES);
    fs::create_dir_all(&modules)?;
    let Some(account) = account else {
        return Ok(());
    };
    // What jobs add to the checkout still inherits its list.
    acl::remove_own(root);
    acl::remove_all(&git);
    acl::remove_all(&modules);
    for folder in [root, &git, &modules] {
        lchown(folder, Some(0), Some(account.gid))?;
        fs::set_permissions(folder, Permissions::from_mode(SHARED_MODE))?;
    }
    Ok(())
}

/// Replaces the `.git` of `root` with one that is at `head`, and has the objects and the index of `galleys_git`.
pub fn renew(root: &Path, galleys_git: &Path, head: &CommitId, refs: &Refs) -> Result<()> {
    let view = root.join(".git");
    disk::make_real_folder(&view)?;
    for entry in disposable_entries(&view)? {
        disk::remove(&entry)?;
    }
    lay_out(&view, galleys_git, &head.0)?;
    refs.write(&view)?;
    for file in ["config", "index", "info/exclude"] {
        fs::copy(galleys_git.join(file), view.join(file))?;
    }
    Ok(())
}

/// Gives `account` what [`renew`] has written.
pub fn hand_over(root: &Path, account: &Account) -> io::Result<()> {
    for entry in disposable_entries(&root.join(".git"))? {
        disk::change_owner(&entry, account.uid, account.gid)?;
    }
    Ok(())
}

/// The entries of `view`, other than a borrowed checkout's real git directory and those of submodules.
fn disposable_entries(view: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(view)? {
        let entry = entry?;
        if entry.file_name() != REAL_GIT && entry.file_name() != MODULES {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_branch_gives_the_base_its_names() {
        assert_eq!(branch_name("origin/release/1.x"), Some("release/1.x"));
        for revision in [
            "HEAD^",
            "origin/HEAD",
            "1a2b3c4d",
            "main@{1}",
            "../config",
            "",
        ] {
            assert_eq!(branch_name(revision), None, "{revision}");
        }
    }
}
