//! The unprivileged user that jobs run as.

use std::io;
use std::os::unix::fs::lchown;
use std::path::Path;

use anyhow::{Context, Result};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{Uid, User};
use serde::{Deserialize, Serialize};

/// Galley's image has a user of its own, and every Unix has `nobody`.
const CANDIDATES: [&str; 2] = ["galley", "nobody"];

/// A user and its group.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
}

impl Account {
    /// The user to drop to, or `None` if Galley is not root and so cannot.
    pub fn unprivileged() -> Result<Option<Self>> {
        if !Uid::effective().is_root() {
            return Ok(None);
        }
        // That user has to read the git objects and prompts that Galley writes.
        umask(Mode::from_bits_truncate(0o022));
        let user = CANDIDATES.into_iter().find_map(ordinary_user).context(
            "Galley is root and finds no user to run agents as. Add one with `useradd galley`",
        )?;
        Ok(Some(Self {
            name: user.name,
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
        }))
    }

    /// Gives one file or folder to `account`, if there is one. Never follows a link.
    pub fn give(account: Option<&Self>, path: &Path) -> io::Result<()> {
        match account {
            Some(account) => lchown(path, Some(account.uid), Some(account.gid)),
            None => Ok(()),
        }
    }
}

fn ordinary_user(name: &str) -> Option<User> {
    let user = User::from_name(name).ok()??;
    (!user.uid.is_root()).then_some(user)
}
