//! Finds the files that a job has written, wherever it may write.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use walkdir::DirEntry;

use super::baseline::{CARGO_MARK, HOME_CACHES};
use super::check_output::BaseOutput;
use super::disk;
use super::run_files::Workspace;
use crate::contract::REPORTS;

/// Where interpreters keep compiled code, which they check against its source at every use.
const BYTECODE: [&str; 2] = ["__pycache__", "node-compile-cache"];

/// A file, a link or a folder that a job has made or rewritten.
#[derive(Debug, Clone, Default)]
pub struct Written {
    pub path: PathBuf,
    /// Its path in a form that is the same in every run. A temporary file has none.
    pub lasting_name: Option<PathBuf>,
    pub is_in_checkout: bool,
    /// The tool's cache that it seems to be part of, by its name.
    pub cache: Option<PathBuf>,
}

impl Workspace {
    /// What the checks have been seen to write on the base.
    pub fn output_on_base(&self) -> BaseOutput {
        self.check_output.borrow().on_base.clone()
    }

    /// Takes in what they were seen to write there in an earlier run.
    pub fn recall_output_on_base(&self, output: &BaseOutput) {
        self.check_output.borrow_mut().on_base.include(output);
    }

    /// Whether there is a cache of compiled code or of its packages, which every tree would otherwise fill anew.
    pub fn has_build_caches(&self) -> bool {
        // Every script that npm runs leaves a log there.
        let mut in_home = HOME_CACHES.iter().filter(|cache| **cache != ".npm");
        in_home.any(|cache| self.home.join(cache).exists())
            || self.root().join("target").join(CARGO_MARK).exists()
    }
}

/// The state of every file at one moment.
pub struct Census {
    checkout: PathBuf,
    home: PathBuf,
    temp: PathBuf,
    other_places: Vec<PathBuf>,
    hasher: RandomState,
    /// A hash of each file's path, size and time. The paths themselves would take much more memory.
    states: HashSet<u64>,
    interrupt: CancellationToken,
}

impl Census {
    /// Counts the checkout, the jobs' home and temporary folder, and the profile's `shared_paths`.
    pub async fn take(workspace: &Workspace, shared_paths: &[String]) -> Result<Self> {
        let mut other_places: Vec<_> = shared_paths.iter().map(PathBuf::from).collect();
        other_places.push(workspace.temp.clone());
        let census = Self {
            checkout: workspace.root().to_owned(),
            home: workspace.home.clone(),
            temp: workspace.temp.clone(),
            other_places,
            hasher: RandomState::new(),
            states: HashSet::new(),
            interrupt: workspace.interrupt(),
        };
        Ok(census.recount(|_, _| None).await?.0)
    }

    /// A new census, and what was written since this one.
    pub async fn repeat(self) -> Result<(Self, Vec<Written>)> {
        self.recount(Self::describe).await
    }

    async fn recount(
        mut self,
        describe: fn(&Self, &Path) -> Option<Written>,
    ) -> Result<(Self, Vec<Written>)> {
        disk::in_background(&self.interrupt.clone(), move |interrupt| {
            let mut states = HashSet::new();
            let mut written = Vec::new();
            let places = [&self.checkout, &self.home].into_iter();
            for place in places.chain(&self.other_places) {
                for entry in disk::walk_outside_git(place).flatten() {
                    disk::check(interrupt)?;
                    let state = self.state_of(&entry);
                    if !self.states.contains(&state) {
                        written.extend(describe(&self, entry.path()));
                    }
                    states.insert(state);
                }
            }
            self.states = states;
            Ok((self, written))
        })
        .await
    }

    fn state_of(&self, entry: &DirEntry) -> u64 {
        let metadata = entry.metadata().ok().filter(|found| !found.is_dir());
        let version = metadata.map(|file| (file.ino(), file.len(), file.modified().ok()));
        self.hasher.hash_one((entry.path(), version))
    }

    fn describe(&self, path: &Path) -> Option<Written> {
        let is_bytecode = BYTECODE
            .iter()
            .any(|folder| path.iter().any(|name| name == *folder));
        if is_bytecode || path.starts_with(self.checkout.join(REPORTS)) {
            return None;
        }
        let mut below_the_top = path.ancestors().take_while(|part| !self.is_top(part));
        let cache = below_the_top.find(|part| self.is_cache(part));
        Some(Written {
            path: path.to_owned(),
            lasting_name: self.lasting_name(path),
            is_in_checkout: path.starts_with(&self.checkout),
            cache: cache.map(Path::to_owned),
        })
    }

    fn lasting_name(&self, path: &Path) -> Option<PathBuf> {
        if let Ok(in_home) = path.strip_prefix(&self.home) {
            return Some(Path::new("~").join(in_home));
        }
        let name = path.strip_prefix(&self.checkout).unwrap_or(path);
        (!path.starts_with(&self.temp)).then(|| name.to_owned())
    }

    fn is_top(&self, path: &Path) -> bool {
        let mut places = [&self.checkout, &self.home]
            .into_iter()
            .chain(&self.other_places);
        places.any(|place| place == path)
    }

    fn is_cache(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let in_home = path.strip_prefix(&self.home).ok();
        (name.starts_with('.') && name.contains("cache"))
            || name.ends_with(".tsbuildinfo")
            || HOME_CACHES
                .iter()
                .any(|cache| in_home == Some(Path::new(cache)))
            || (name == "target" && path.join(CARGO_MARK).exists())
    }
}
