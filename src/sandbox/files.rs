//! Confines what a job can do to files, with Landlock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where programs keep credentials, under the home folder of whoever runs Galley.
const CREDENTIALS: &str = ".aws .azure .cargo/credentials .cargo/credentials.toml .config/gcloud .config/gh \
    .config/git/credentials .docker .git-credentials .gitconfig .gnupg .kube .netrc .npmrc .pypirc .ssh";
/// The runner's folder holds the token that `actions/checkout` stored, the scripts of other steps, and the event
/// with the hidden text.
const RUNNER_PATHS: [&str; 2] = ["RUNNER_TEMP", "GITHUB_EVENT_PATH"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileLimits {
    pub writable: Vec<PathBuf>,
    /// Their files cannot be read, except under `needed` and `writable`.
    pub hidden: Vec<PathBuf>,
    pub needed: Vec<PathBuf>,
}

/// What the kernel's Landlock can do.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Support {
    None,
    Files,
    /// It also keeps a job from connecting to Unix sockets outside its own folders.
    FilesAndSockets,
}

pub fn secret_places() -> impl Iterator<Item = PathBuf> {
    let home = std::env::home_dir().into_iter();
    let credentials = home.flat_map(|home| {
        CREDENTIALS
            .split_whitespace()
            .map(move |path| home.join(path))
    });
    credentials.chain(
        RUNNER_PATHS
            .iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from),
    )
}

/// Landlock only grants. So to hide something, all that lies beside it and beside its ancestors is granted. Of a
/// folder that cannot be listed, that is what leads to a `known` path.
fn everything_but(folder: &Path, hidden: &[PathBuf], known: &[PathBuf], found: &mut Vec<PathBuf>) {
    if !hidden.iter().any(|path| path.starts_with(folder)) {
        found.push(folder.to_owned());
    } else if !hidden.iter().any(|path| path == folder) {
        // A link's target has a rule of its own, or is meant to have none.
        let listed = folder.read_dir().into_iter().flatten().flatten();
        let listed = listed
            .filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink()))
            .map(|it| it.path());
        let leads = known
            .iter()
            .filter_map(|path| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?)));
        for entry in listed.chain(leads).collect::<BTreeSet<_>>() {
            everything_but(&entry, hidden, known, found);
        }
    }
}

#[cfg(target_os = "linux")]
impl FileLimits {
    /// Confines this thread and what it starts.
    pub fn apply(&self) -> anyhow::Result<Support> {
        use landlock::{
            ABI, Access, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
            path_beneath_rules,
        };
        const KNOWN: ABI = ABI::V9;

        let real = |paths: &[PathBuf]| {
            paths
                .iter()
                .filter_map(|path| path.canonicalize().ok())
                .collect::<Vec<_>>()
        };
        let (hidden, needed) = (real(&self.hidden), real(&self.needed));
        // A folder that a hidden one lies in would give that away.
        let spares_hidden = |path: &&PathBuf| !hidden.iter().any(|hidden| hidden.starts_with(path));
        let mut readable: Vec<_> = needed.iter().filter(spares_hidden).cloned().collect();
        everything_but(Path::new("/"), &hidden, &needed, &mut readable);
        let writes = AccessFs::from_write(KNOWN);
        let status = Ruleset::default()
            .handle_access(writes | AccessFs::ReadFile)?
            .scope(Scope::from_all(KNOWN))?
            .create()?
            .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
            // Terminals, /dev/null and a process's own settings. Their modes still apply.
            .add_rules(path_beneath_rules(
                ["/dev", "/proc"],
                AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev,
            ))?
            .add_rules(path_beneath_rules(
                &self.writable,
                writes | AccessFs::ReadFile,
            ))?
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
}

#[cfg(not(target_os = "linux"))]
impl FileLimits {
    pub fn apply(&self) -> anyhow::Result<Support> {
        Ok(Support::None)
    }
}

/// Tried in a thread that then ends, since a limit cannot be lifted.
pub fn support() -> Support {
    let trial = std::thread::spawn(|| FileLimits::default().apply());
    trial
        .join()
        .ok()
        .and_then(Result::ok)
        .unwrap_or(Support::None)
}
