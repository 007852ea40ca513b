//! Covers a folder in a job's [view](super::view), and mounts back what the job is given.
//!
//! A mask lets another user reach toolchains and a checkout that lie under a closed folder, such as a home of mode
//! 700. In a mount namespace of its own, the warden covers the closed folder with an empty one and mounts back only
//! what is given. Nothing changes on disk, and the rest of the folder stays out of sight.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::account::Account;

/// What shows through one closed folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MountMask {
    pub closed: PathBuf,
    /// The files and folders that are mounted back.
    shown: Vec<PathBuf>,
    /// The links on the way to what is given, with their targets.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl MountMask {
    /// The masks that let `account` reach the `given` paths, which have no links in them, through these `links`.
    pub fn plan(
        account: &Account,
        given: &BTreeSet<PathBuf>,
        links: &BTreeMap<PathBuf, PathBuf>,
    ) -> Vec<Self> {
        let paths = given.iter().chain(links.keys());
        let closed: BTreeSet<_> = paths
            .filter_map(|path| outermost_closed(account, path))
            .collect();
        Self::over(closed, given, links)
    }

    /// `masks`, and more that cover the `hidden` folders, so that not even the names in them can be listed.
    pub fn hiding(
        masks: &[Self],
        hidden: &BTreeSet<PathBuf>,
        given: &BTreeSet<PathBuf>,
        links: &BTreeMap<PathBuf, PathBuf>,
    ) -> Vec<Self> {
        let folders = hidden
            .iter()
            .filter(|path| path.is_dir() && !given.contains(*path));
        let closed = masks.iter().map(|mask| &mask.closed).chain(folders);
        Self::over(closed.map(PathBuf::as_path).collect(), given, links)
    }

    /// A mask for each of the `closed` folders that lies in no other.
    fn over(
        closed: BTreeSet<&Path>,
        given: &BTreeSet<PathBuf>,
        links: &BTreeMap<PathBuf, PathBuf>,
    ) -> Vec<Self> {
        let mut masks: Vec<Self> = Vec::new();
        // A folder sorts before what lies in it.
        for folder in closed {
            if masks.iter().any(|outer| folder.starts_with(&outer.closed)) {
                continue;
            }
            let mut mask = Self {
                closed: folder.to_owned(),
                ..Self::default()
            };
            let is_inside = |path: &Path| path != folder && path.starts_with(folder);
            for path in given {
                if is_inside(path) && !mask.shows(path) {
                    mask.shown.push(path.clone());
                }
            }
            for (link, target) in links {
                if is_inside(link) && !mask.shows(link) {
                    mask.links.insert(link.clone(), target.clone());
                }
            }
            masks.push(mask);
        }
        masks
    }

    fn shows(&self, path: &Path) -> bool {
        self.shown.iter().any(|outer| path.starts_with(outer))
    }
}

fn outermost_closed<'a>(account: &Account, path: &'a Path) -> Option<&'a Path> {
    let above = path.ancestors().skip(1);
    above.filter(|folder| !can_enter(account, folder)).last()
}

fn can_enter(account: &Account, folder: &Path) -> bool {
    let Ok(metadata) = folder.metadata() else {
        return false;
    };
    let search_bit = if metadata.uid() == account.uid {
        0o100
    } else if metadata.gid() == account.gid {
        0o010
    } else {
        0o001
    };
    metadata.mode() & search_bit != 0
}

/// Every link that is followed in resolving `routes`, with its target.
pub fn links_along(routes: &BTreeSet<PathBuf>) -> BTreeMap<PathBuf, PathBuf> {
    let mut links = BTreeMap::new();
    let mut pending: Vec<_> = routes.iter().cloned().collect();
    while let Some(route) = pending.pop() {
        for step in route.ancestors() {
            if let Ok(target) = fs::read_link(step)
                && let Some(Ok(folder)) = step.parent().map(Path::canonicalize)
                && let Some(name) = step.file_name()
                && links.insert(folder.join(name), target.clone()).is_none()
            {
                pending.push(folder.join(target));
            }
        }
    }
    // They travel to the warden as JSON.
    links.retain(|link, target| link.to_str().is_some() && target.to_str().is_some());
    links
}

#[cfg(target_os = "linux")]
pub mod linux {
    use std::collections::BTreeMap;
    use std::fs::{self, File};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{OpenOptionsExt, symlink};
    use std::path::{Path, PathBuf};

    use anyhow::{Context, Result};
    use nix::mount::{MsFlags, mount};
    use nix::sys::statvfs::{FsFlags, statvfs};

    use super::MountMask;

    pub const NONE: Option<&str> = None;

    /// What a mount allows.
    #[derive(Clone, Copy, PartialEq)]
    pub enum Access {
        AsItIs,
        ReadOnly,
    }

    impl MountMask {
        pub fn apply(&self) -> Result<()> {
            let shown = self.shown.iter().map(|path| (path.clone(), Access::AsItIs));
            cover(&self.closed, "mode=755", &shown.collect(), &self.links)
        }
    }

    /// Puts an empty folder on `folder`, and in it the paths that are `shown` and the `links`.
    pub fn cover(
        folder: &Path,
        options: &str,
        shown: &BTreeMap<PathBuf, Access>,
        links: &BTreeMap<PathBuf, PathBuf>,
    ) -> Result<()> {
        // They are opened first, since the cover hides them. One that has gone meanwhile is left out.
        let mut opened = Vec::new();
        for (path, access) in shown {
            let nearest = path.ancestors().skip(1).find_map(|above| shown.get(above));
            if nearest != Some(access)
                && let Ok(handle) = open_place(path)
            {
                opened.push((path, handle, *access));
            }
        }
        mount_new("tmpfs", folder, options)?;
        for (path, handle, access) in opened {
            if handle.metadata()?.is_dir() {
                fs::create_dir_all(path)?;
            } else if !path.exists() {
                make_parents(path)?;
                File::create(path)?;
            }
            let source = format!("/proc/self/fd/{}", handle.as_raw_fd());
            bind(Path::new(&source), path, access)?;
        }
        for (link, target) in links {
            if !link.ancestors().any(|above| shown.contains_key(above)) {
                make_parents(link)?;
                symlink(target, link)?;
            }
        }
        Ok(())
    }

    /// Mounts `source` at `target`. A read-only mount is without those below it, which would stay writable.
    pub fn bind(source: &Path, target: &Path, access: Access) -> Result<()> {
        let mut flags = MsFlags::MS_BIND;
        flags.set(MsFlags::MS_REC, access == Access::AsItIs);
        mount(Some(source), target, NONE, flags, NONE)
            .with_context(|| format!("cannot mount {}", target.display()))?;
        if access == Access::ReadOnly {
            flags |= MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY;
            // In a user namespace, a mount may not lose any of these three.
            flags |= MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
            let runs_nothing = statvfs(target)?.flags().contains(FsFlags::ST_NOEXEC);
            flags.set(MsFlags::MS_NOEXEC, runs_nothing);
            mount(NONE, target, NONE, flags, NONE)?;
        }
        Ok(())
    }

    pub fn mount_new(kind: &str, folder: &Path, options: &str) -> nix::Result<()> {
        let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
        mount(Some(kind), folder, Some(kind), flags, Some(options))
    }

    fn open_place(path: &Path) -> std::io::Result<File> {
        let mut options = File::options();
        options
            .read(true)
            .custom_flags(nix::libc::O_PATH)
            .open(path)
    }

    fn make_parents(path: &Path) -> std::io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    /// `TMPDIR` may lie in a closed folder itself. In Galley's own sandbox it is all that can be written.
    fn open_folder() -> tempfile::TempDir {
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(0o755));
        let in_tmp = builder.tempdir_in("/tmp");
        in_tmp.or_else(|_| builder.tempdir()).unwrap()
    }

    #[test]
    fn only_what_is_given_and_the_links_to_it_show_through_a_closed_home() {
        let temp = open_folder();
        let root = temp.path().canonicalize().unwrap();
        let given =
            ["home", "home/.pyenv", "home/.pyenv/bin", "opt/go"].map(|path| root.join(path));
        for folder in &given {
            fs::create_dir_all(folder).unwrap();
        }
        symlink(".pyenv", root.join("home/current")).unwrap();
        fs::set_permissions(root.join("home"), Permissions::from_mode(0o700)).unwrap();
        let stranger = Account {
            name: "stranger".into(),
            uid: 61234,
            gid: 61234,
        };
        let routes = [root.join("home/current/bin")];
        assert_eq!(
            MountMask::plan(&stranger, &given.into(), &links_along(&routes.into())),
            [MountMask {
                closed: root.join("home"),
                shown: vec![root.join("home/.pyenv")],
                links: [(root.join("home/current"), ".pyenv".into())].into(),
            }]
        );
    }
}
