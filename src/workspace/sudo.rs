//! Gives back what Galley, run with `sudo`, wrote into the user's git directory.

use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use nix::unistd::Uid;
use tracing::warn;
use walkdir::WalkDir;

use super::git::Git;

/// Makes the owner of the repository at `folder` own all that is root's in its git directory. Root's objects, refs and
/// evidence would keep them from committing and from running Galley again.
pub async fn undo_sudo(folder: &Path) {
    if !Uid::effective().is_root() {
        return;
    }
    let Ok(directory) = Git::directory_of(folder).await else {
        return;
    };
    let given = tokio::task::spawn_blocking(move || give_to_owner(&directory)).await;
    if let Ok(Err(error)) = given {
        warn!(
            "Some files in .git still belong to root: {error}. Mend that with `sudo chown -R $USER .git`"
        );
    }
}

fn give_to_owner(directory: &Path) -> io::Result<()> {
    let top = directory.metadata()?;
    if top.uid() == 0 {
        return Ok(());
    }
    // Git may remove a file while the walk goes on.
    for entry in WalkDir::new(directory)
        .same_file_system(true)
        .into_iter()
        .flatten()
    {
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        // A file with a second name may be part of another repository, which this one was cloned from.
        let is_shared = metadata.is_file() && metadata.nlink() > 1;
        if metadata.uid() == 0
            && !is_shared
            && let Err(error) = lchown(entry.path(), Some(top.uid()), Some(top.gid()))
            && error.kind() != io::ErrorKind::NotFound
        {
            return Err(error);
        }
    }
    Ok(())
}
