//! Sums up what a check finds around it, so that a later run can tell whether it would find the same.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};

use super::environment;
use super::launcher::Sandbox;
use super::process::Interrupted;
use crate::lang::is_manifest;
use crate::secrets::Secrets;
use crate::text::compiled;

/// Folders whose content differs from one set-up to the next, and changes no result.
const UNSTEADY: [&str; 4] = [".git", ".cache", "__pycache__", "target"];
/// A larger manifest counts by its size, as any other file does.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

impl Sandbox {
    /// A digest of the jobs' variables, of the programs on their `PATH`, and of what is installed in the checkout and
    /// the home. No secret goes into it, and no path that differs from run to run.
    pub async fn describe_surroundings(&self) -> Result<String> {
        let mut digest = Sha256::new();
        let scratch = self.supervision.scratch.to_string_lossy();
        for (name, value) in self.env.iter().filter(|(name, _)| *name != "PATH") {
            let value = value.replace(&*self.checkout.to_string_lossy(), "");
            let value = value.replace(&*scratch, "");
            digest.update(format!("{name}={}\0", Secrets::default().redact(&value)));
        }
        let folders: Vec<_> = environment::search_path(&self.env).collect();
        let checkout = self.checkout.clone();
        let home = self.home.clone();
        let interrupt = self.interrupt().clone();
        tokio::task::spawn_blocking(move || {
            add_programs(&folders, &mut digest);
            add_files(&checkout, &mut digest, &interrupt)?;
            add_releases(&home, &mut digest, &interrupt)?;
            Ok(format!("{:x}", digest.finalize()))
        })
        .await?
    }
}

fn add_programs(folders: &[PathBuf], digest: &mut Sha256) {
    for folder in folders {
        let programs = WalkDir::new(folder).min_depth(1).max_depth(1);
        for program in programs.sort_by_file_name().into_iter().flatten() {
            let size = fs::metadata(program.path()).map_or(0, |file| file.len());
            digest.update(format!("{:?} {size}\0", program.file_name()));
        }
    }
}

/// Files count by name and size, since many hold a time or a path. Manifests, which hold versions, count by content.
fn add_files(checkout: &Path, digest: &mut Sha256, interrupt: &CancellationToken) -> Result<()> {
    let is_steady = |entry: &DirEntry| {
        entry.depth() == 0 || !UNSTEADY.iter().any(|name| entry.file_name() == *name)
    };
    let entries = WalkDir::new(checkout).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(is_steady).flatten() {
        if interrupt.is_cancelled() {
            return Err(Interrupted.into());
        }
        let Some(file) = entry.metadata().ok().filter(|found| found.is_file()) else {
            continue;
        };
        let path = entry.path().strip_prefix(checkout)?.to_string_lossy();
        digest.update(format!("{path} {}\0", file.len()));
        let name = entry.file_name().to_string_lossy();
        if file.len() <= MAX_MANIFEST_BYTES && is_manifest(&name) {
            digest.update(fs::read(entry.path()).unwrap_or_default());
        }
    }
    Ok(())
}

/// The home is full of logs and random names, so only its folders with a version in their name count.
fn add_releases(home: &Path, digest: &mut Sha256, interrupt: &CancellationToken) -> Result<()> {
    let mut names = BTreeSet::new();
    let entries = WalkDir::new(home).into_iter();
    for folder in entries
        .filter_entry(|entry| entry.file_type().is_dir())
        .flatten()
    {
        if interrupt.is_cancelled() {
            return Err(Interrupted.into());
        }
        let name = folder.file_name().to_string_lossy();
        if compiled!(r"[0-9]\.[0-9]").is_match(&name) {
            names.insert(name.into_owned());
        }
    }
    digest.update(format!("{names:?}"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The digest of a new folder with these files, as both checkout and home.
    fn digest_of(files: &[(&str, &str)]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let mut digest = Sha256::new();
        add_files(folder.path(), &mut digest, &CancellationToken::new()).unwrap();
        add_releases(folder.path(), &mut digest, &CancellationToken::new()).unwrap();
        digest.finalize().to_vec()
    }

    #[test]
    fn another_release_of_a_package_shows_and_another_time_does_not() {
        let is_alike = |one, other| digest_of(&[one]) == digest_of(&[other]);
        let manifest = "node_modules/a/package.json";
        assert!(!is_alike((manifest, "1.0.1"), (manifest, "1.0.2")));
        assert!(!is_alike((".cache/a-1.0/b", ""), (".cache/a-1.1/b", "")));
        assert!(is_alike(("deps/stamp", "10:01"), ("deps/stamp", "10:02")));
        assert!(is_alike((".cache/x7f/b", ""), (".cache/k2c/b", "")));
    }
}
