//! Sees which of some files a job opens, and which folders it lists.
//!
//! Linux tells through inotify, which needs no privilege. Elsewhere, or when its watches are used up, access times
//! tell. Each way is tried on one folder first, since some file systems support neither. Neither sees a job that only
//! asks whether a file exists.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use super::disk::finish_in_background;
#[cfg(target_os = "linux")]
use super::inotify::Inotify;

/// Some files and folders, by their whole paths: those to watch, or those that were read.
#[derive(Debug, Default)]
pub struct Entries {
    pub files: HashSet<PathBuf>,
    /// Those to watch include the folder of each file.
    pub folders: BTreeSet<PathBuf>,
}

impl Entries {
    /// Adds `file`, and its folders up to `top`.
    pub fn add(&mut self, file: PathBuf, top: &Path) {
        for folder in file.ancestors().skip(1) {
            if !folder.starts_with(top) || self.folders.contains(folder) {
                break;
            }
            self.folders.insert(folder.to_owned());
        }
        self.files.insert(file);
    }

    /// Awaits `job`, and also returns those of the entries that it read, or `None` if that cannot be seen.
    pub async fn read_during<T>(self, job: impl Future<Output = T>) -> Result<(T, Option<Self>)> {
        let watched = Arc::new(self);
        let linked_before = in_background(&watched, with_other_names).await?;
        let (result, mut read) = read_by_any_means(&watched, job).await?;
        if let Some(read) = &mut read {
            let linked = in_background(&watched, with_other_names).await?;
            read.files
                .extend(linked.difference(&linked_before).cloned());
        }
        Ok((result, read))
    }
}

async fn read_by_any_means<T>(
    watched: &Arc<Entries>,
    job: impl Future<Output = T>,
) -> Result<(T, Option<Entries>)> {
    #[cfg(target_os = "linux")]
    if let Some(inotify) = in_background(watched, |all| Inotify::watch(&all.folders)).await? {
        let (result, heard) = inotify.during(job).await;
        let read = heard.map(|(mut files, folders)| {
            files.retain(|file| watched.files.contains(file));
            Entries { files, folders }
        });
        return Ok((result, read));
    }
    read_by_access_times(watched, job).await
}

async fn read_by_access_times<T>(
    watched: &Arc<Entries>,
    job: impl Future<Output = T>,
) -> Result<(T, Option<Entries>)> {
    let is_armed = in_background(watched, clear_access_times).await?;
    let result = job.await;
    if !is_armed {
        return Ok((result, None));
    }
    Ok((result, Some(in_background(watched, accessed).await?)))
}

async fn in_background<T: Send + 'static>(
    watched: &Arc<Entries>,
    work: impl FnOnce(&Entries) -> T + Send + 'static,
) -> Result<T> {
    let watched = watched.clone();
    finish_in_background(move || Ok(work(&watched))).await
}

/// The files that have a hard link elsewhere. Making one hands a file on without opening it.
fn with_other_names(watched: &Entries) -> HashSet<PathBuf> {
    let linked = watched.files.iter().filter(|file| {
        let metadata = file.symlink_metadata();
        metadata.is_ok_and(|metadata| metadata.is_file() && metadata.nlink() > 1)
    });
    linked.cloned().collect()
}

/// False if the file system keeps no access times. Most note a read only if the last was before the last write.
fn clear_access_times(watched: &Entries) -> bool {
    let Some(sample) = watched.folders.first() else {
        return true;
    };
    clear_access_time(sample);
    let _ = fs::read_dir(sample).map(Iterator::count);
    if !was_accessed(sample) {
        return false;
    }
    for path in watched.files.iter().chain(&watched.folders) {
        clear_access_time(path);
    }
    true
}

/// Where this fails, the file counts as read.
fn clear_access_time(path: &Path) {
    let never = TimeSpec::new(0, 0);
    let flag = UtimensatFlags::NoFollowSymlink;
    let _ = utimensat(AT_FDCWD, path, &never, &TimeSpec::UTIME_OMIT, flag);
}

fn accessed(watched: &Entries) -> Entries {
    let files = watched.files.iter().filter(|file| was_accessed(file));
    let folders = watched.folders.iter().filter(|folder| was_accessed(folder));
    Entries {
        files: files.cloned().collect(),
        folders: folders.cloned().collect(),
    }
}

/// A program may learn all about an empty file without reading it.
fn was_accessed(path: &Path) -> bool {
    let metadata = path.symlink_metadata();
    !metadata.is_ok_and(|found| found.atime() == 0 && (found.is_dir() || found.len() > 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files_in(top: &Path) -> Entries {
        let mut entries = Entries::default();
        for file in ["a/read", "a/idle", "listed/idle"].map(|name| top.join(name)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, "text").unwrap();
            entries.add(file, top);
        }
        entries
    }

    async fn job(top: &Path) {
        fs::read(top.join("a/read")).unwrap();
        assert_eq!(fs::read_dir(top.join("listed")).unwrap().count(), 1);
    }

    fn assert_is_what_the_job_read(read: Entries, top: &Path) {
        assert_eq!(read.files, HashSet::from([top.join("a/read")]));
        assert_eq!(read.folders, BTreeSet::from([top.join("listed")]));
    }

    #[tokio::test]
    async fn opened_files_and_listed_folders_are_seen_and_no_others() {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path();
        let ((), read) = files_in(top).read_during(job(top)).await.unwrap();
        assert_is_what_the_job_read(read.unwrap(), top);
    }

    #[tokio::test]
    async fn a_new_hard_link_counts_as_a_read() {
        let temp = tempfile::tempdir().unwrap();
        let file = temp.path().join("a/idle");
        let link = async { fs::hard_link(&file, temp.path().join("link")).unwrap() };
        let ((), read) = files_in(temp.path()).read_during(link).await.unwrap();
        assert!(read.unwrap().files.contains(&file));
    }

    #[tokio::test]
    async fn access_times_show_the_same_or_are_known_not_to_be_kept() {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path();
        let watched = Arc::new(files_in(top));
        let ((), read) = read_by_access_times(&watched, job(top)).await.unwrap();
        match read {
            Some(read) => assert_is_what_the_job_read(read, top),
            None => assert_eq!(top.metadata().unwrap().atime(), 0),
        }
    }
}
