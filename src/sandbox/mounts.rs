//! A job's own view of the file system, where Galley is root and may mount.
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
    /// The masks that let `account` reach the `given` paths, which have no links in them, by these `routes`.
    pub fn plan(
        account: &Account,
        given: &BTreeSet<PathBuf>,
        routes: &BTreeSet<PathBuf>,
    ) -> Vec<Self> {
        let mut masks = BTreeMap::<&Path, Self>::new();
        // A folder sorts before what lies in it.
        for path in given {
            if let Some(closed) = outermost_closed(account, path) {
                let mask = masks.entry(closed).or_default();
                if !mask.shows(path) {
                    mask.shown.push(path.clone());
                }
            }
        }
        let links = links_along(routes);
        for (link, target) in &links {
            if let Some(closed) = outermost_closed(account, link) {
                let mask = masks.entry(closed).or_default();
                if !mask.shows(link) {
                    mask.links.insert(link.clone(), target.clone());
                }
            }
        }
        masks
            .into_iter()
            .map(|(closed, mask)| Self {
                closed: closed.to_owned(),
                ..mask
            })
            .collect()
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
fn links_along(routes: &BTreeSet<PathBuf>) -> BTreeMap<PathBuf, PathBuf> {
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

/// Whether masks can be applied here. It is tried in a thread that then ends, and takes its namespace with it.
pub fn can_mask_folders() -> bool {
    let trial = std::thread::spawn(|| enter_own_view(&[], None).is_ok());
    trial.join().unwrap_or(false)
}

#[cfg(target_os = "linux")]
pub use linux::enter_own_view;

#[cfg(not(target_os = "linux"))]
pub fn enter_own_view(_: &[MountMask], _: Option<&Path>) -> anyhow::Result<()> {
    anyhow::bail!("only Linux has mount namespaces")
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::{self, File};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{OpenOptionsExt, symlink};
    use std::path::Path;

    use anyhow::Result;
    use nix::mount::{MsFlags, mount};
    use nix::sched::{CloneFlags, unshare};

    use super::MountMask;

    const NONE: Option<&str> = None;

    /// Applies `masks` to this thread and its children. They also get a `/dev/shm` of their own, a `/proc` that shows
    /// only their own processes, and `temp` as `/tmp`. It needs CAP_SYS_ADMIN, which a default container lacks.
    pub fn enter_own_view(masks: &[MountMask], temp: Option<&Path>) -> Result<()> {
        unshare(CloneFlags::CLONE_NEWNS)?;
        mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
        for mask in masks {
            apply(mask)?;
        }
        mount_new("tmpfs", Path::new("/dev/shm"), "mode=1777")?;
        // Anybody can read a process's arguments, and a runner's may hold its key. Linux before 5.8 refuses this.
        let _ = mount_new("proc", Path::new("/proc"), "hidepid=invisible");
        if let Some(temp) = temp {
            mount(Some(temp), "/tmp", NONE, MsFlags::MS_BIND, NONE)?;
        }
        Ok(())
    }

    fn apply(mask: &MountMask) -> Result<()> {
        // They are opened first, since the mask hides them. One that has gone meanwhile is left out.
        let mut shown = Vec::new();
        for path in &mask.shown {
            let mut options = File::options();
            if let Ok(handle) = options
                .read(true)
                .custom_flags(nix::libc::O_PATH)
                .open(path)
            {
                shown.push((path, handle));
            }
        }
        mount_new("tmpfs", &mask.closed, "mode=755")?;
        for (path, handle) in shown {
            make_parents(path)?;
            if handle.metadata()?.is_dir() {
                fs::create_dir(path)?;
            } else {
                File::create(path)?;
            }
            let source = format!("/proc/self/fd/{}", handle.as_raw_fd());
            let flags = MsFlags::MS_BIND | MsFlags::MS_REC;
            mount(Some(source.as_str()), path, NONE, flags, NONE)?;
        }
        for (link, target) in &mask.links {
            make_parents(link)?;
            symlink(target, link)?;
        }
        Ok(())
    }

    fn make_parents(path: &Path) -> std::io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)
    }

    fn mount_new(kind: &str, folder: &Path, options: &str) -> nix::Result<()> {
        let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
        mount(Some(kind), folder, Some(kind), flags, Some(options))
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
            MountMask::plan(&stranger, &given.into(), &routes.into()),
            [MountMask {
                closed: root.join("home"),
                shown: vec![root.join("home/.pyenv")],
                links: [(root.join("home/current"), ".pyenv".into())].into(),
            }]
        );
    }
}
