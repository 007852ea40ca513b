//! Tells which folders are still exactly as Galley left them, without listing any or reading a file.
//!
//! Every file's change time is asked for, since no program can set it, and any write moves it. Watching folders
//! would be quicker, but misses a write through a hard link.

use std::collections::{HashMap, HashSet};
use std::ffi::{CString, OsStr, OsString};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use tokio_util::sync::CancellationToken;

use super::disk;

/// A further thread pays only if it has this many folders to look at.
const FOLDERS_FOR_A_THREAD: usize = 100;
/// The clock of files ticks at least every 10 ms, unless the file system keeps only seconds.
const MAX_TICK_MILLISECONDS: usize = 20;

/// What tells whether a file is still as it was. A folder's changes when an entry comes or goes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    pub mode: u32,
    inode: u64,
    pub size: u64,
    /// In nanoseconds.
    change_time: i64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            mode: metadata.mode(),
            inode: metadata.ino(),
            size: metadata.len(),
            change_time: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// The stamp of `path`, which is not followed if it is a link.
    pub fn at(path: &Path) -> std::io::Result<Self> {
        Ok(Self::of(&path.symlink_metadata()?))
    }

    #[allow(clippy::unnecessary_cast, reason = "the types differ by system")]
    fn of_stat(stat: Stat) -> Self {
        Self {
            mode: stat.st_mode as u32,
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            change_time: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }
}

fn nanoseconds(seconds: i64, rest: i64) -> i64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(rest)
}

/// The stamps of a folder and of all below it, from a moment when it held just its `contents`.
pub struct Stamps<Contents> {
    pub contents: Contents,
    pub own: Stamp,
    pub folders: HashMap<OsString, Stamps<Contents>>,
    /// In the order of their names.
    files: Vec<StampedFile>,
    /// Whether a look has found a change in it or below it.
    is_disturbed: bool,
}

/// An entry that is no folder.
pub struct StampedFile {
    name: CString,
    stamp: Stamp,
    is_tracked: bool,
}

impl StampedFile {
    pub fn new(name: &OsStr, stamp: Stamp, is_tracked: bool) -> Self {
        Self {
            name: CString::new(name.as_bytes()).expect("no file's name holds a zero byte"),
            stamp,
            is_tracked,
        }
    }
}

/// How a folder differs from its stamps.
#[derive(Clone, Copy, PartialEq)]
enum Difference {
    /// In nothing that git looks after.
    Untracked,
    Tracked,
    /// It is gone or closed, or something else has its name. What lies below it may have been seen through a link.
    Replaced,
}

impl<Contents: Sync> Stamps<Contents> {
    pub fn new(
        contents: Contents,
        own: Stamp,
        mut files: Vec<StampedFile>,
        folders: HashMap<OsString, Self>,
    ) -> Self {
        files.shrink_to_fit();
        files.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Self {
            contents,
            own,
            folders,
            files,
            is_disturbed: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.folders.is_empty()
    }

    /// Whether [`Self::look`] found it and all below it unchanged.
    pub fn is_intact(&self) -> bool {
        !self.is_disturbed
    }

    /// Compares the folder `root` with its stamps, and notes what is disturbed. True if no tracked file is.
    pub fn look(&mut self, root: &Path, interrupt: &CancellationToken) -> Result<bool> {
        let mut are_tracked_intact = true;
        let differences = differences(root, &self.flatten(PathBuf::new()), interrupt)?;
        for (path, difference) in differences {
            let mut folder = &mut *self;
            folder.is_disturbed = true;
            let mut names = path.iter();
            while let Some(name) = names
                .next()
                .filter(|name| folder.folders.contains_key(*name))
            {
                folder = folder.folders.get_mut(name).expect("it was just seen");
                folder.is_disturbed = true;
            }
            are_tracked_intact &= match difference {
                Difference::Untracked => true,
                Difference::Tracked => false,
                Difference::Replaced => !folder.has_tracked_files(),
            };
            if difference == Difference::Replaced {
                folder.folders.clear();
            }
        }
        Ok(are_tracked_intact)
    }

    /// The folders at or below `tops` in which nothing has changed, at any depth. All are relative to `root`.
    pub fn intact_folders(&self, root: &Path, tops: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        let mut folders = Vec::new();
        for top in tops {
            let stamps = top.iter().try_fold(self, |at, name| at.folders.get(name));
            folders.extend(stamps.map_or(Vec::new(), |stamps| stamps.flatten(top.clone())));
        }
        let differences = differences(root, &folders, &CancellationToken::new())?;
        let mut intact: HashSet<_> = folders.into_iter().map(|(path, _)| path).collect();
        for folder in differences.iter().flat_map(|(path, _)| path.ancestors()) {
            intact.remove(folder);
        }
        Ok(intact)
    }

    /// Takes `after` as the stamp of the file at `path`, if it had `before`. That is for a change which keeps the content.
    pub fn renew(&mut self, path: &Path, before: Stamp, after: Stamp) -> Option<()> {
        let mut names = path.iter();
        let name = names.next_back()?.as_bytes();
        let folder = names.try_fold(self, |folder, name| folder.folders.get_mut(name))?;
        let files = &mut folder.files;
        let index = files.binary_search_by(|file| file.name.as_bytes().cmp(name));
        let stamp = &mut files[index.ok()?].stamp;
        (*stamp == before).then(|| *stamp = after)
    }

    fn has_tracked_files(&self) -> bool {
        self.files.iter().any(|file| file.is_tracked)
            || self.folders.values().any(Self::has_tracked_files)
    }

    /// This folder, which is at `path`, and all those below it.
    fn flatten(&self, path: PathBuf) -> Vec<(PathBuf, &Self)> {
        let mut all = vec![(path, self)];
        let mut next = 0;
        while let Some((path, stamps)) = all.get(next).cloned() {
            let inner = stamps.folders.iter();
            all.extend(inner.map(|(name, stamps)| (path.join(name), stamps)));
            next += 1;
        }
        all
    }

    /// How the folder at `path` differs, without what is in its folders.
    fn difference(&self, path: &Path) -> Option<Difference> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(folder) = rustix::fs::open(path, flags, Mode::empty()) else {
            return Some(Difference::Replaced);
        };
        let own = rustix::fs::fstat(&folder).map(Stamp::of_stat);
        let mut difference = match own {
            Ok(own) if own == self.own => None,
            Ok(own) if own.inode == self.own.inode => Some(Difference::Untracked),
            _ => return Some(Difference::Replaced),
        };
        for file in &self.files {
            let stat = rustix::fs::statat(&folder, &*file.name, AtFlags::SYMLINK_NOFOLLOW);
            if stat.map(Stamp::of_stat) != Ok(file.stamp) {
                if file.is_tracked {
                    return Some(Difference::Tracked);
                }
                difference = Some(Difference::Untracked);
            }
        }
        difference
    }
}

/// Those of `folders` that differ from their stamps. All the machine's cores share the work.
fn differences<Contents: Sync>(
    root: &Path,
    folders: &[(PathBuf, &Stamps<Contents>)],
    interrupt: &CancellationToken,
) -> Result<Vec<(PathBuf, Difference)>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut found = Vec::new();
        while !interrupt.is_cancelled()
            && let Some((path, stamps)) = folders.get(next.fetch_add(1, Ordering::Relaxed))
        {
            let difference = stamps.difference(&root.join(path));
            found.extend(difference.map(|difference| (path.clone(), difference)));
        }
        found
    };
    let mut helpers = folders.len() / FOLDERS_FOR_A_THREAD;
    if helpers > 0 {
        helpers = helpers.min(thread::available_parallelism().map_or(1, usize::from) - 1);
    }
    let found = thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(work)).collect();
        let mut found = work();
        for helper in helpers {
            found.extend(helper.join().expect("a look does not panic"));
        }
        found
    });
    disk::check(interrupt)?;
    Ok(found)
}

/// Waits for the clock of the files in `folder` to tick. A write in the same tick as the one before would leave a
/// stamp as it is. False if that clock is too slow to wait for, and stamps cannot be trusted there.
pub fn wait_for_tick(folder: &Path) -> bool {
    let read_clock = || {
        let now = TimeSpec::UTIME_NOW;
        utimensat(AT_FDCWD, folder, &now, &now, UtimensatFlags::FollowSymlink).ok()?;
        Some(Stamp::at(folder).ok()?.change_time)
    };
    let Some(start) = read_clock() else {
        return false;
    };
    for _ in 0..MAX_TICK_MILLISECONDS {
        if read_clock() > Some(start) {
            return true;
        }
        thread::sleep(Duration::from_millis(1));
    }
    false
}
