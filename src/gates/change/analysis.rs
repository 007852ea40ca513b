//! Sorts a change into tests and source, and makes the two trees that mix its sides.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::file::ChangedFile;
use super::hunk::Line;
use super::line_budget::read_hunks;
use super::reading::parse_files;
use crate::change::{Change, ChangeKind};
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::lang::{MAX_SOURCE_BYTES, is_code, split_path, unit_started_by};
use crate::workspace::{Edit, Repository};

pub struct ChangeAnalysis {
    pub base: TreeId,
    pub tree: TreeId,
    pub files: Vec<ChangedFile>,
    /// The change's text of each changed file of test code that it keeps.
    pub test_code: BTreeMap<String, String>,
    /// The tree that `proof` runs.
    pub base_with_new_tests: TreeId,
    /// The tree that `inventory` runs.
    pub change_with_old_tests: TreeId,
}

impl ChangeAnalysis {
    pub async fn new(
        repository: &Repository,
        base: &TreeId,
        tree: &TreeId,
        test_paths: &[String],
    ) -> Result<Self> {
        let test_paths = PathSet::new(test_paths);
        Self::sorted(repository, base, tree, |path| test_paths.contains(path)).await
    }

    /// The same change, with the files at `paths` among its tests.
    pub async fn with_tests(
        self,
        repository: &Repository,
        mut paths: BTreeSet<String>,
    ) -> Result<Self> {
        if paths.is_empty() {
            return Ok(self);
        }
        let known = self.files.iter().filter(|file| file.is_test);
        paths.extend(known.map(|file| file.path().to_owned()));
        Self::sorted(repository, &self.base, &self.tree, |path| {
            paths.contains(path)
        })
        .await
    }

    async fn sorted(
        repository: &Repository,
        base: &TreeId,
        tree: &TreeId,
        is_test: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let changes = repository.changes(base, tree).await?;
        let mut files = classify(changes, is_test);
        read_hunks(repository, base, tree, &mut files).await?;
        let files = parse_files(repository, base, tree, files).await?;

        let test_code = files
            .iter()
            .filter(|file| file.changes_tests() && !file.is_deleted());
        let test_code = test_code
            .map(ChangedFile::path)
            .filter(|path| is_code(path));
        let swaps = TestSwaps::of(repository, &files).await?;
        Ok(Self {
            test_code: repository.read(tree, test_code, MAX_SOURCE_BYTES).await?,
            base_with_new_tests: repository.splice(base, &swaps.new_tests).await?,
            change_with_old_tests: repository.splice(tree, &swaps.old_tests).await?,
            base: base.clone(),
            tree: tree.clone(),
            files,
        })
    }

    /// The changed files that hold tests, or their data, on either side.
    pub fn test_files(&self) -> impl Iterator<Item = &ChangedFile> {
        self.files.iter().filter(|file| file.changes_tests())
    }

    /// The paths of those of them that a runner could be pointed at.
    pub fn test_code_paths(&self) -> Vec<&str> {
        self.test_code.keys().map(String::as_str).collect()
    }

    /// The changed files of code that is not tests, or not only.
    pub fn source_files(&self) -> impl Iterator<Item = &ChangedFile> {
        self.files
            .iter()
            .filter(|file| !file.is_test && is_code(file.path()))
    }

    pub fn changes_source(&self) -> bool {
        self.source_files().any(ChangedFile::changes_logic)
    }

    /// The names that the change's source declares, or declares anew: functions, types, constants and modules.
    pub fn new_names(&self) -> BTreeSet<&str> {
        let added = self.source_files().flat_map(ChangedFile::added_lines);
        let declared = added
            .filter(|line| !line.in_test)
            .flat_map(Line::declared_names);
        let new_files = self.source_files().filter(|file| file.is_added());
        let modules = new_files.filter_map(|file| split_path(file.path()).1.split('.').next());
        declared.map(String::as_str).chain(modules).collect()
    }
}

/// The edits that put each side's tests on the other side.
#[derive(Default)]
struct TestSwaps {
    new_tests: Vec<Edit>,
    old_tests: Vec<Edit>,
}

impl TestSwaps {
    async fn of(repository: &Repository, files: &[ChangedFile]) -> Result<Self> {
        let mut swaps = Self::default();
        for file in files.iter().filter(|file| file.changes_tests()) {
            let Change {
                path,
                before,
                after,
                kind,
                ..
            } = &file.change;
            match &file.inline_tests {
                None => {
                    if !file.is_in_new_unit {
                        swaps.new_tests.push((path.clone(), after.clone()));
                    }
                    swaps.old_tests.push((path.clone(), before.clone()));
                }
                Some(tests) if *kind == ChangeKind::Modified => {
                    swaps.new_tests.push(
                        repository
                            .edit(path, &tests.old_code_with_new_tests())
                            .await?,
                    );
                    swaps.old_tests.push(
                        repository
                            .edit(path, &tests.new_code_with_old_tests())
                            .await?,
                    );
                }
                // The other side has no code to put these tests beside.
                Some(_) => {}
            }
        }
        Ok(swaps)
    }
}

fn classify(changes: Vec<Change>, is_test: impl Fn(&str) -> bool) -> Vec<ChangedFile> {
    let mut files = Vec::new();
    for change in changes {
        let is_test = is_test(&change.path);
        files.push(ChangedFile::new(change, is_test));
    }
    let new_source = files.iter().filter(|file| file.is_added() && !file.is_test);
    let new_units: BTreeSet<String> = new_source
        .filter_map(|file| unit_started_by(file.path()))
        .map(String::from)
        .collect();
    for file in files.iter_mut().filter(|file| file.is_added()) {
        let path = &file.change.path;
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        file.is_in_new_unit = !file.is_test || folders.any(|folder| new_units.contains(folder));
    }
    files
}
