//! Keeps from jobs the files that an earlier step of the workflow left in the checkout for its own user only.
//!
//! A step that logs in to a cloud writes its key there, with mode 600. Jobs own the checkout, so a mode cannot
//! stop them: the files are moved out for the run. Dependencies that were installed under a tight umask have such
//! modes too, and stay.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::disk;
use super::tracked::Tracked;
use crate::sandbox::Account;

/// Untracked folders that hold installed packages.
const PACKAGE_FOLDERS: &str = ".deps .nox .pnpm-store .tox .venv Pods __pycache__ __pypackages__ _deps \
    bower_components deps node_modules site-packages third_party vendor venv";
/// Entries that mark a folder of any name as a virtual environment or a cache.
const PACKAGE_MARKS: [&str; 3] = ["CACHEDIR.TAG", "conda-meta", "pyvenv.cfg"];
/// Untracked folders that builds fill. A key may be put there too, so one counts only if it is closed as a whole.
const BUILD_FOLDERS: &str = ".gradle .yarn _build bin build dist lib obj out target";
/// A closed, untracked folder of any name that has this many files is an installation, and no store of keys.
const INSTALLATION_FILES: usize = 100;

const READABLE_BY_ALL: u32 = 0o004;
const SEARCHABLE_BY_ALL: u32 = 0o001;

/// The untracked private files of the checkout at `root`, relative to it.
pub fn find(root: &Path, tracked: &Tracked) -> Vec<PathBuf> {
    let mut files = files_in(root, Path::new(""), tracked, Reach::Open);
    files.sort();
    files
}

fn files_in(root: &Path, folder: &Path, tracked: &Tracked, reach: Reach) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten()
    {
        let path = folder.join(entry.file_name());
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        let tracked = tracked.get(&entry.file_name(), metadata.is_dir());
        if metadata.is_file() && tracked.is_none() {
            if reach == Reach::Closed || metadata.mode() & READABLE_BY_ALL == 0 {
                files.push(path);
            }
        } else if metadata.is_dir() && path != Path::new(".git") {
            let inner_reach = match metadata.mode() & SEARCHABLE_BY_ALL {
                0 => Reach::Closed,
                _ => reach,
            };
            files.extend(match tracked {
                Some(tracked) => files_in(root, &path, tracked, inner_reach),
                None => files_in_untracked(root, &path, inner_reach),
            });
        }
    }
    files
}

fn files_in_untracked(root: &Path, folder: &Path, reach: Reach) -> Vec<PathBuf> {
    let full = root.join(folder);
    let holds_packages = is_named(folder, PACKAGE_FOLDERS)
        || PACKAGE_MARKS.iter().any(|mark| full.join(mark).exists());
    let is_submodule = full.join(".git").is_file();
    let is_closed = reach == Reach::Closed;
    if is_closed && (holds_packages || is_submodule || is_named(folder, BUILD_FOLDERS)) {
        return Vec::new();
    }
    if holds_packages {
        return private_files_at_top(root, folder);
    }
    let files = files_in(root, folder, &Tracked::default(), reach);
    if is_closed && files.len() >= INSTALLATION_FILES {
        return Vec::new();
    }
    files
}

/// In an open folder of packages, a step puts a login at the top. The modes further down are the packages' own.
fn private_files_at_top(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten()
    {
        let metadata = entry.metadata();
        if metadata
            .is_ok_and(|metadata| metadata.is_file() && metadata.mode() & READABLE_BY_ALL == 0)
        {
            files.push(folder.join(entry.file_name()));
        }
    }
    files
}

/// Whether other users can get to a folder's entries.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Open,
    Closed,
}

fn is_named(folder: &Path, names: &str) -> bool {
    names.split_whitespace().any(|name| folder.ends_with(name))
}

/// Private files that are out of the checkout until [`Self::put_back`].
pub struct PrivateFiles {
    root: PathBuf,
    /// A folder that jobs cannot read. Each file has its place in `files` for a name there.
    store: PathBuf,
    files: Vec<PathBuf>,
}

impl PrivateFiles {
    pub fn new(root: &Path, store: PathBuf) -> Self {
        Self {
            root: root.to_owned(),
            store,
            files: Vec::new(),
        }
    }

    pub fn set_aside(&mut self, file: PathBuf) -> Result<()> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.store)?;
        move_file(&self.root.join(&file), &self.stored(self.files.len()))
            .with_context(|| format!("cannot set the private file {} aside", file.display()))?;
        self.files.push(file);
        Ok(())
    }

    /// Gives jobs a copy of each file that `is_wanted`, and returns the others.
    pub fn lend(
        &self,
        is_wanted: impl Fn(&Path) -> bool,
        account: Option<&Account>,
    ) -> Result<Vec<&Path>> {
        let mut withheld = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            if is_wanted(file) {
                let place = self.clear_place(file)?;
                disk::copy(&self.stored(index), &place, &CancellationToken::new())?;
                Account::give(account, &place)?;
            } else {
                withheld.push(file.as_path());
            }
        }
        Ok(withheld)
    }

    /// Moves the files back, over whatever jobs have left in their places.
    pub fn put_back(&mut self) -> Result<()> {
        while let Some(file) = self.files.pop() {
            let place = self.clear_place(&file)?;
            move_file(&self.stored(self.files.len()), &place)?;
        }
        let _ = fs::remove_dir(&self.store);
        Ok(())
    }

    fn stored(&self, index: usize) -> PathBuf {
        self.store.join(index.to_string())
    }

    /// The full path of `file`, with nothing at it and only real folders above it.
    fn clear_place(&self, file: &Path) -> Result<PathBuf> {
        let mut place = self.root.clone();
        for name in file {
            disk::make_real_folder(&place)?;
            place.push(name);
        }
        let _ = disk::remove(&place);
        Ok(place)
    }
}

fn move_file(from: &Path, to: &Path) -> Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            disk::copy(from, to, &CancellationToken::new())?;
            Ok(fs::remove_file(from)?)
        }
        result => Ok(result?),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// The private files of a checkout in which `src/main` is tracked, after `script` has run in it.
    fn private_after(script: &str) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        let script = format!("umask 022; mkdir src; touch src/main; {script}");
        let mut shell = Command::new("sh");
        assert!(
            shell
                .args(["-ec", &script])
                .current_dir(&root)
                .status()
                .unwrap()
                .success()
        );
        let tracked = Tracked::of_one_file("src/main");
        let files = find(root.path(), &tracked);
        files
            .iter()
            .map(|file| file.display().to_string())
            .collect()
    }

    #[test]
    fn a_file_is_private_by_its_own_mode_or_its_folders() {
        let script = "mkdir build; mkdir -m 700 keys; touch open key src/key build/key keys/plain
            chmod 640 key; chmod 600 src/main src/key build/key";
        assert_eq!(
            private_after(script),
            ["build/key", "key", "keys/plain", "src/key"]
        );
    }

    #[test]
    fn a_login_at_the_top_of_a_folder_of_packages_is_private() {
        let script = "mkdir -p env vendor/gem; touch env/pyvenv.cfg
            umask 077; touch env/pip.conf vendor/deploy_key vendor/gem/odd_mode.rb";
        assert_eq!(private_after(script), ["env/pip.conf", "vendor/deploy_key"]);
    }

    #[test]
    fn what_was_installed_under_a_tight_umask_is_not_private() {
        let script = "umask 077; mkdir -p src/node_modules/a env build sdk
            touch src/node_modules/a/index.js env/pyvenv.cfg build/app; cd sdk; touch $(seq 100)";
        assert!(private_after(script).is_empty());
    }
}
