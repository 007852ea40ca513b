//! A job's own view of the file system: its own `/tmp`, `/dev/shm`, `/proc` and entry in `/etc/passwd`.
//!
//! It needs a mount namespace. Root makes one unless it is in a default container, and another user makes one inside
//! a user namespace, where the system allows those.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;

use anyhow::Result;
use nix::unistd::{Gid, Uid, User};
use serde::{Deserialize, Serialize};

use super::access::limits::FileLimits;
use super::mounts::MountMask;
use super::own_program::warden_command;
use super::places::{SHARED_MEMORY, SYSTEM_TEMP};

const PASSWD: &str = "/etc/passwd";

/// What a warden mounts for its job.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct View {
    pub masks: Vec<MountMask>,
    /// The links on the way to what is given, with their targets.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The file that stands in for `/etc/passwd`.
    pub passwd: Option<PathBuf>,
    pub system_temp: SystemTemp,
}

/// What a job finds at `/tmp`. Many programs go there whatever `TMPDIR` says.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum SystemTemp {
    #[default]
    Real,
    /// The jobs' temporary folder.
    Folder(PathBuf),
    /// A new folder, in which only what the job is given shows through.
    Fresh,
}

impl SystemTemp {
    /// The stand-in for a job that writes, and whose temporary folder is `temp`.
    pub fn stand_in(files: &FileLimits, temp: &Path) -> Self {
        let real = Path::new(SYSTEM_TEMP);
        if files.allows_reading(real) {
            Self::Real
        } else if !files.gives_anything_in(real) {
            Self::Folder(temp.to_owned())
        } else if files.writes_anywhere {
            // Its read-only mounts would be a limit on writes.
            Self::Real
        } else {
            Self::Fresh
        }
    }
}

/// Whether wardens can give jobs a view of their own here.
pub fn can_have_own_view() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        if Uid::effective().is_root() {
            // The thread takes its namespace with it when it ends.
            let trial = std::thread::spawn(|| try_own_view().is_ok());
            return trial.join().unwrap_or(false);
        }
        // A user namespace takes a whole process, and some systems let one be entered but not used.
        let trial = warden_command().and_then(|mut warden| {
            warden.arg("--try-view");
            warden.stdout(Stdio::null()).stderr(Stdio::null()).status()
        });
        trial.is_ok_and(|status| status.success())
    })
}

pub fn try_own_view() -> Result<()> {
    View::default().enter(&FileLimits::default())
}

/// Writes to `file` the machine's users, with `home` as that of `uid`. Java and OpenSSH look there, and not at `HOME`.
pub fn write_passwd(file: &Path, uid: Uid, home: &Path) -> io::Result<()> {
    // A container may be started with an id that has no entry.
    let (name, gid, shell) = match User::from_uid(uid)? {
        Some(user) => (user.name, user.gid, user.shell),
        None => ("galley".into(), Gid::effective(), "/bin/sh".into()),
    };
    let mut text = format!(
        "{name}:x:{uid}:{gid}::{}:{}\n",
        home.display(),
        shell.display()
    );
    let uid = uid.to_string();
    for line in fs::read_to_string(PASSWD)?.split_inclusive('\n') {
        if line.split(':').nth(2) != Some(&uid) {
            text += line;
        }
    }
    // A job that is running keeps the file that it has.
    let new = file.with_extension("new");
    fs::write(&new, text)?;
    fs::rename(new, file)
}

#[cfg(not(target_os = "linux"))]
impl View {
    pub fn enter(&self, _: &FileLimits) -> Result<()> {
        anyhow::bail!("only Linux has mount namespaces")
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use nix::mount::{MsFlags, mount};
    use nix::sched::{CloneFlags, unshare};

    use super::*;
    use crate::sandbox::mounts::linux::{Access, NONE, bind, cover, mount_new};

    impl View {
        /// Makes this the view of this thread and its children, for a job that is given `files`.
        pub fn enter(&self, files: &FileLimits) -> Result<()> {
            if !Uid::effective().is_root() {
                enter_user_namespace()?;
            }
            unshare(CloneFlags::CLONE_NEWNS)?;
            mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
            if let Some(passwd) = &self.passwd {
                bind(passwd, Path::new(PASSWD), Access::ReadOnly)?;
            }
            for mask in &self.masks {
                let is_covered_anyway =
                    self.system_temp == SystemTemp::Fresh && mask.closed.starts_with(SYSTEM_TEMP);
                if !is_covered_anyway {
                    mask.apply()?;
                }
            }
            if !files.gives_anything_in(Path::new(SHARED_MEMORY)) {
                mount_new("tmpfs", Path::new(SHARED_MEMORY), "mode=1777")?;
            }
            // Anybody can read a process's arguments, and a runner's may hold its key. Only root can hide them, from
            // Linux 5.8.
            let _ = mount_new("proc", Path::new("/proc"), "hidepid=invisible");
            match &self.system_temp {
                SystemTemp::Real => Ok(()),
                SystemTemp::Folder(temp) => bind(temp, Path::new(SYSTEM_TEMP), Access::AsItIs),
                SystemTemp::Fresh => self.renew_system_temp(files),
            }
        }

        /// Landlock's rule for `/tmp` covers all that is mounted below it. So the mounts have to keep the job's limits:
        /// what is withheld is left out, and what is only readable is read-only.
        fn renew_system_temp(&self, files: &FileLimits) -> Result<()> {
            let readable = files.readable_parts();
            let mut shown = BTreeMap::new();
            for path in readable.whole {
                if !files.allows_writing(&path) {
                    shown.insert(path, Access::ReadOnly);
                }
            }
            for path in &files.writable {
                shown.insert(path.clone(), Access::AsItIs);
            }
            shown.retain(|path, _| path.starts_with(SYSTEM_TEMP));

            let mut links = self.links.clone();
            for link in readable.links {
                if let Ok(target) = fs::read_link(&link) {
                    links.insert(link, target);
                }
            }
            links.retain(|link, _| link.starts_with(SYSTEM_TEMP));
            cover(Path::new(SYSTEM_TEMP), "mode=1777", &shown, &links)
        }
    }

    /// Lets this process mount, as the user that it is. A job loses that power when its program starts.
    fn enter_user_namespace() -> Result<()> {
        let uid = Uid::effective();
        let gid = Gid::effective();
        unshare(CloneFlags::CLONE_NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{uid} {uid} 1"))?;
        fs::write("/proc/self/gid_map", format!("{gid} {gid} 1"))?;
        Ok(())
    }
}
