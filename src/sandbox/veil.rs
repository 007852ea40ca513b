//! Lets another user reach toolchains and a checkout that lie under a closed folder, such as a home of mode 700.
//!
//! In a mount namespace of its own, the warden covers the closed folder with an empty one and mounts back only
//! what is needed. Nothing changes on disk, and the rest of the folder stays out of sight.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Account;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Veil {
    pub closed: PathBuf,
    pub shown: Vec<PathBuf>,
}

pub fn plan(account: &Account, needed: impl Iterator<Item = PathBuf>) -> Vec<Veil> {
    let needed: BTreeSet<_> = needed.filter_map(|path| path.canonicalize().ok()).collect();
    let mut veils = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for path in needed.into_iter().filter(|path| path.is_dir()) {
        let Some(closed) = path
            .ancestors()
            .skip(1)
            .filter(|it| !can_enter(account, it))
            .last()
        else {
            continue;
        };
        let shown = veils.entry(closed.to_owned()).or_default();
        if !shown.iter().any(|outer| path.starts_with(outer)) {
            shown.push(path);
        }
    }
    veils
        .into_iter()
        .map(|(closed, shown)| Veil { closed, shown })
        .collect()
}

fn can_enter(account: &Account, folder: &Path) -> bool {
    folder.metadata().is_ok_and(|it| {
        let search = match (it.uid() == account.uid, it.gid() == account.gid) {
            (true, _) => 0o100,
            (false, true) => 0o010,
            (false, false) => 0o001,
        };
        it.mode() & search != 0
    })
}

/// Tried in a thread that then ends, and takes its namespace with it.
pub fn can_veil() -> bool {
    std::thread::spawn(|| draw(&[], None).is_ok())
        .join()
        .unwrap_or(false)
}

/// Applies the veils to this process and its children, and gives them a `/dev/shm` of their own, and `temp` as
/// their `/tmp`. It needs CAP_SYS_ADMIN, which a default container lacks.
#[cfg(target_os = "linux")]
pub fn draw(veils: &[Veil], temp: Option<&Path>) -> anyhow::Result<()> {
    use std::fs::{File, create_dir_all};
    use std::os::fd::AsRawFd;

    use nix::mount::{MsFlags, mount};
    use nix::sched::{CloneFlags, unshare};

    const NONE: Option<&str> = None;
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
    for veil in veils {
        let handles = veil
            .shown
            .iter()
            .map(File::open)
            .collect::<Result<Vec<_>, _>>()?;
        mount(
            Some("tmpfs"),
            &veil.closed,
            Some("tmpfs"),
            MsFlags::MS_NOSUID,
            Some("mode=755"),
        )?;
        for (path, handle) in veil.shown.iter().zip(&handles) {
            create_dir_all(path)?;
            let source = format!("/proc/self/fd/{}", handle.as_raw_fd());
            mount(
                Some(source.as_str()),
                path,
                NONE,
                MsFlags::MS_BIND | MsFlags::MS_REC,
                NONE,
            )?;
        }
    }
    mount(
        Some("tmpfs"),
        "/dev/shm",
        Some("tmpfs"),
        MsFlags::MS_NOSUID | MsFlags::MS_NODEV,
        NONE,
    )?;
    Ok(temp.map_or(Ok(()), |temp| {
        mount(Some(temp), "/tmp", NONE, MsFlags::MS_BIND, NONE)
    })?)
}

#[cfg(not(target_os = "linux"))]
pub fn draw(_: &[Veil], _: Option<&Path>) -> anyhow::Result<()> {
    anyhow::bail!("only Linux has mount namespaces")
}

#[cfg(test)]
mod tests {
    use std::fs::{Permissions, create_dir_all, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_what_is_needed_shows_through_a_closed_home() {
        // `TMPDIR` may lie in a closed folder itself. In Galley's own sandbox it is all that can be written.
        let open = |parent| {
            tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o755))
                .tempdir_in(parent)
        };
        let temp = open("/tmp".into())
            .or_else(|_| open(std::env::temp_dir()))
            .unwrap();
        let root = temp.path().canonicalize().unwrap();
        let needed =
            ["home", "home/.pyenv", "home/.pyenv/bin", "opt/go"].map(|path| root.join(path));
        needed.iter().for_each(|path| create_dir_all(path).unwrap());
        set_permissions(root.join("home"), Permissions::from_mode(0o700)).unwrap();
        let stranger = Account {
            name: "stranger".into(),
            uid: 61234,
            gid: 61234,
        };
        assert_eq!(
            plan(&stranger, needed.into_iter()),
            [Veil {
                closed: root.join("home"),
                shown: vec![root.join("home/.pyenv")]
            }]
        );
    }
}
