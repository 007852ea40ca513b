//! Enforces a job's limits on files, with Landlock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The files that a job may use. Folders can be listed everywhere.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileLimits {
    /// What may be read and written, with no exception.
    pub writable: Vec<PathBuf>,
    /// What may be read, as paths with no links in them.
    pub readable: BTreeSet<PathBuf>,
    /// The exceptions inside `readable` folders. A `readable` path inside one of these is readable again.
    pub withheld: BTreeSet<PathBuf>,
    /// Whether the limit on writes is lifted. That on reads, and on Unix sockets, still holds.
    pub writes_anywhere: bool,
}

/// What may be read, with no exception left in it.
#[cfg(target_os = "linux")]
#[derive(Default)]
pub struct ReadableParts {
    pub whole: Vec<PathBuf>,
    /// The links that lie beside an exception. A link's target has a rule of its own, or is meant to have none.
    pub links: Vec<PathBuf>,
}

/// What the kernel's Landlock can do.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Support {
    None,
    Files,
    /// It also keeps a job from connecting to Unix sockets outside its own folders.
    FilesAndSockets,
}

impl Support {
    /// Tries Landlock in a thread that then ends, since a limit cannot be lifted.
    pub fn detect() -> Self {
        match std::thread::spawn(|| FileLimits::default().apply()).join() {
            Ok(Ok(support)) => support,
            _ => Self::None,
        }
    }
}

impl FileLimits {
    /// Whether a job may read `path`, which has no links in it.
    pub fn allows_reading(&self, path: &Path) -> bool {
        let nearest_rule = path
            .ancestors()
            .find(|above| self.readable.contains(*above) || self.withheld.contains(*above));
        nearest_rule.is_some_and(|rule| self.readable.contains(rule)) || self.allows_writing(path)
    }

    pub fn allows_writing(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether anything that a job may use lies in `folder`.
    pub fn gives_anything_in(&self, folder: &Path) -> bool {
        let mut given = self.readable.iter().chain(&self.writable);
        given.any(|path| path.starts_with(folder))
    }

    /// Landlock has no exceptions. So a folder with one in it is replaced by its other entries.
    #[cfg(target_os = "linux")]
    pub fn readable_parts(&self) -> ReadableParts {
        let withheld: Vec<_> = self.withheld.iter().filter(|path| path.exists()).collect();
        let mut parts = ReadableParts::default();
        let mut pending: Vec<_> = self.readable.iter().cloned().collect();
        while let Some(path) = pending.pop() {
            let has_exception = withheld
                .iter()
                .any(|exception| **exception != path && exception.starts_with(&path));
            if !has_exception {
                parts.whole.push(path);
                continue;
            }
            for entry in path.read_dir().into_iter().flatten().flatten() {
                if self.withheld.contains(&entry.path()) {
                    continue;
                }
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                    parts.links.push(entry.path());
                } else {
                    pending.push(entry.path());
                }
            }
        }
        parts
    }

    /// Confines this thread and what it starts.
    #[cfg(target_os = "linux")]
    pub fn apply(&self) -> anyhow::Result<Support> {
        use landlock::{
            ABI, Access, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
            path_beneath_rules,
        };
        const NEWEST_KNOWN: ABI = ABI::V9;

        let read_and_write = AccessFs::from_write(NEWEST_KNOWN) | AccessFs::ReadFile;
        let mut write_only = AccessFs::from_write(NEWEST_KNOWN);
        write_only.remove(AccessFs::ResolveUnix);
        let everywhere = self.writes_anywhere.then_some("/");
        let status = Ruleset::default()
            .handle_access(read_and_write)?
            .scope(Scope::from_all(NEWEST_KNOWN))?
            .create()?
            .add_rules(path_beneath_rules(
                self.readable_parts().whole,
                AccessFs::ReadFile,
            ))?
            // Terminals, /dev/null and a process's own settings. Their modes still apply.
            .add_rules(path_beneath_rules(
                ["/dev", "/proc"],
                AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev,
            ))?
            .add_rules(path_beneath_rules(&self.writable, read_and_write))?
            .add_rules(path_beneath_rules(everywhere, write_only))?
            .restrict_self()?;
        Ok(match status.landlock {
            LandlockStatus::Available { effective_abi, .. } if effective_abi >= ABI::V9 => {
                Support::FilesAndSockets
            }
            // The first version refuses every rename between folders, which no build survives.
            LandlockStatus::Available { effective_abi, .. } if effective_abi >= ABI::V2 => {
                Support::Files
            }
            _ => Support::None,
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn apply(&self) -> anyhow::Result<Support> {
        Ok(Support::None)
    }
}
