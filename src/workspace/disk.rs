//! Copying, removing and handing over files, in amounts that may take minutes.
//!
//! Galley's one thread has to hear a cancel within seconds, so such work runs [`in_background`], and looks at its
//! interrupt between files.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::Path;

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};

use crate::sandbox::Interrupted;

/// How much of one file is copied between two looks at the interrupt.
const COPY_STEP_BYTES: u64 = 8 << 20;

/// Runs `work` on another thread. Its token is cancelled when `interrupt` is, or when the future is dropped.
pub async fn in_background<T: Send + 'static>(
    interrupt: &CancellationToken,
    work: impl FnOnce(&CancellationToken) -> Result<T> + Send + 'static,
) -> Result<T> {
    let token = interrupt.child_token();
    let _cancel_on_drop = token.clone().drop_guard();
    tokio::task::spawn_blocking(move || work(&token)).await?
}

/// Runs `work` on another thread, to its end.
pub async fn finish_in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

pub fn check(interrupt: &CancellationToken) -> Result<(), Interrupted> {
    if interrupt.is_cancelled() {
        return Err(Interrupted);
    }
    Ok(())
}

/// Copies a file or a link, with its modification time, which build tools go by.
pub fn copy(from: &Path, to: &Path, interrupt: &CancellationToken) -> Result<()> {
    let original = from.symlink_metadata()?;
    if original.is_symlink() {
        return Ok(symlink(fs::read_link(from)?, to)?);
    }
    let source = File::open(from)?;
    let mut copy = File::create_new(to)?;
    while io::copy(&mut (&source).take(COPY_STEP_BYTES), &mut copy)? == COPY_STEP_BYTES {
        check(interrupt)?;
    }
    copy.set_permissions(Permissions::from_mode(original.mode() & 0o777))?;
    Ok(copy.set_modified(original.modified()?)?)
}

/// Whether two files or two links are alike. Large files count as different, since a copy costs little more.
pub fn have_same_content(one: &Path, other: &Path) -> io::Result<bool> {
    let metadata = one.symlink_metadata()?;
    if metadata.is_symlink() {
        return Ok(fs::read_link(one)? == fs::read_link(other)?);
    }
    Ok(metadata.len() <= COPY_STEP_BYTES && fs::read(one)? == fs::read(other)?)
}

/// Removes a file, a link or a whole folder, read-only or not.
pub fn remove(path: &Path) -> Result<()> {
    remove_until(path, &CancellationToken::new())
}

/// Like [`remove`], but it gives up when `interrupt` is cancelled. No job may be running in the folder.
pub fn remove_until(path: &Path, interrupt: &CancellationToken) -> Result<()> {
    check(interrupt)?;
    let metadata = path.symlink_metadata()?;
    if !metadata.is_dir() {
        return Ok(fs::remove_file(path)?);
    }
    if metadata.mode() & 0o700 != 0o700 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    // The listing is closed first, since folders may be nested deeper than files may be open.
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    for entry in entries.collect::<io::Result<Vec<_>>>()? {
        // What cannot be removed by its path, which may be too long, is left to the last step.
        if remove_until(&entry, interrupt).is_err() {
            check(interrupt)?;
        }
    }
    Ok(fs::remove_dir_all(path)?)
}

/// Removes all that is in `folder`.
pub fn empty(folder: &Path, interrupt: &CancellationToken) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        remove_until(&entry?.path(), interrupt)?;
    }
    Ok(())
}

/// Makes sure that `folder` is one. A job may have left a link in its place.
pub fn make_real_folder(folder: &Path) -> io::Result<()> {
    if folder
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_dir())
    {
        fs::remove_file(folder)?;
    }
    fs::create_dir_all(folder)
}

/// `root` and all under it, except its `.git`.
pub fn walk_outside_git(root: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    WalkDir::new(root)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.depth() != 1 || entry.file_name() != ".git")
}

/// Changes the owner of `root` and all under it, except its `.git`.
pub fn change_owner(root: &Path, uid: u32, gid: u32) -> io::Result<()> {
    for entry in walk_outside_git(root) {
        lchown(entry?.path(), Some(uid), Some(gid))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closed_folders_inside_closed_folders_are_removed() {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().join("top");
        fs::create_dir_all(top.join("a/b")).unwrap();
        fs::write(top.join("a/b/file"), "").unwrap();
        for folder in ["a/b", "a"] {
            fs::set_permissions(top.join(folder), Permissions::from_mode(0o000)).unwrap();
        }
        remove(&top).unwrap();
        assert!(!top.exists());
    }

    #[tokio::test]
    async fn work_in_the_background_leaves_the_thread_free_to_cancel_it() {
        let interrupt = CancellationToken::new();
        let endless = in_background::<()>(&interrupt, |token| {
            loop {
                check(token)?;
                std::thread::yield_now();
            }
        });
        let (result, ()) = tokio::join!(endless, async { interrupt.cancel() });
        assert!(result.unwrap_err().is::<Interrupted>());
    }

    #[test]
    fn the_copy_of_one_huge_file_can_be_interrupted() {
        let temp = tempfile::tempdir().unwrap();
        let huge = temp.path().join("huge");
        let copied = temp.path().join("copied");
        let file = File::create(&huge).unwrap();
        file.set_len(3 * COPY_STEP_BYTES).unwrap();
        let interrupt = CancellationToken::new();
        interrupt.cancel();
        assert!(
            copy(&huge, &copied, &interrupt)
                .unwrap_err()
                .is::<Interrupted>()
        );
        assert_eq!(copied.metadata().unwrap().len(), COPY_STEP_BYTES);
    }
}
