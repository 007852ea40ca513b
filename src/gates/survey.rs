//! Sorts a change into tests and source, and makes the two trees that mix its sides.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::hunk::Hunk;
use super::inline::Sides;
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::review::excerpt::defined;
use crate::review::leads::{FileChange, Line};
use crate::review::names::is_code;
use crate::review::{Change, ChangeKind};
use crate::workspace::{Edit, Repository, Side, View};

/// A larger file is generated or data, so it is not parsed, and its lines give no leads.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Of the changed lines of all files together.
const MAX_LINES_BYTES: usize = 8 << 20;
const PACKAGE_MANIFESTS: [&str; 5] = [
    "/Cargo.toml",
    "/go.mod",
    "/package.json",
    "/pyproject.toml",
    "/pom.xml",
];

pub struct Survey {
    pub base: TreeId,
    pub tree: TreeId,
    pub files: Vec<File>,
    /// The base with the change's tests: what `proof` runs.
    pub new_tests_on_base: TreeId,
    /// The change with the base's tests: what `inventory` runs.
    pub old_tests_on_change: TreeId,
}

pub struct File {
    pub change: Change,
    pub is_test: bool,
    /// It is part of a module or package that only the change has, so its tests cannot run on the base.
    pub is_in_new_unit: bool,
    pub hunks: Vec<Hunk>,
    /// For Rust source, which may hold tests too.
    pub inline: Option<Sides>,
}

impl Survey {
    pub async fn take(
        repository: &Repository,
        base: &TreeId,
        tree: &TreeId,
        test_paths: &[String],
    ) -> Result<Self> {
        let mut files = classify(
            repository.changes(base, tree).await?,
            &PathSet::new(test_paths),
        );
        read_hunks(repository, base, tree, &mut files).await?;
        let (mut forward, mut backward): (Vec<Edit>, Vec<Edit>) = Default::default();
        for file in &mut files {
            let Change {
                path,
                before,
                after,
                kind,
                bytes,
            } = &file.change;
            if file.is_test {
                forward.extend((!file.is_in_new_unit).then(|| (path.clone(), after.clone())));
                backward.push((path.clone(), before.clone()));
            } else if path.ends_with(".rs") && *bytes <= MAX_SOURCE_BYTES as u64 {
                let (old, new) = tokio::try_join!(
                    source(repository, base, path),
                    source(repository, tree, path)
                )?;
                let sides = file.inline.insert(Sides::new(old, new, &mut file.hunks));
                if *kind == ChangeKind::Modified && sides.differ() {
                    forward.push(
                        repository
                            .edit(path, &sides.old_with(&sides.new.text))
                            .await?,
                    );
                    backward.push(repository.edit(path, &sides.new_with_old_tests()).await?);
                }
            }
        }
        Ok(Self {
            new_tests_on_base: repository.splice(base, &forward).await?,
            old_tests_on_change: repository.splice(tree, &backward).await?,
            base: base.clone(),
            tree: tree.clone(),
            files,
        })
    }

    /// The changed files that hold tests, or their data, on either side.
    pub fn test_files(&self) -> impl Iterator<Item = &File> {
        self.files
            .iter()
            .filter(|file| file.is_test || file.inline.as_ref().is_some_and(Sides::differ))
    }

    /// Those of them that the change keeps, and that a runner could be pointed at.
    pub fn test_modules(&self) -> Vec<&str> {
        let files = self
            .test_files()
            .filter(|file| file.change.kind != ChangeKind::Deleted);
        files.map(File::path).filter(|path| is_code(path)).collect()
    }

    /// The changed files of code that is not tests, or not only.
    pub fn source_files(&self) -> impl Iterator<Item = &File> {
        self.files
            .iter()
            .filter(|file| !file.is_test && is_code(file.path()))
    }

    pub fn changes_source(&self) -> bool {
        self.source_files()
            .flat_map(|file| &file.hunks)
            .any(Hunk::is_logic)
    }

    /// What the change's source defines, or defines anew: functions, types, constants, modules.
    pub fn new_names(&self) -> BTreeSet<&str> {
        let lines = self
            .source_files()
            .flat_map(|file| &file.hunks)
            .flat_map(|hunk| &hunk.added);
        let added = self
            .source_files()
            .filter(|file| file.change.kind == ChangeKind::Added);
        let modules = added.filter_map(|file| file.path().rsplit('/').next()?.split('.').next());
        lines
            .filter(|line| !line.in_test)
            .filter_map(|line| defined(&line.text))
            .chain(modules)
            .collect()
    }

    pub fn changed_lines(&self) -> Vec<FileChange> {
        let describe = |file: &File| FileChange {
            path: file.path().into(),
            added: file
                .hunks
                .iter()
                .flat_map(|hunk| hunk.added.clone())
                .collect(),
            removed: file
                .hunks
                .iter()
                .flat_map(|hunk| hunk.removed.clone())
                .collect(),
        };
        self.files.iter().map(describe).collect()
    }
}

impl File {
    pub fn path(&self) -> &str {
        &self.change.path
    }

    pub fn changes_only_tests(&self) -> bool {
        self.is_test || self.inline.as_ref().is_some_and(Sides::have_the_same_code)
    }
}

fn classify(changes: Vec<Change>, test_paths: &PathSet) -> Vec<File> {
    let is_added = |change: &Change| change.kind == ChangeKind::Added;
    // The folder of a new package, or the one in which a new Rust module keeps its own modules.
    let folder = |path: &str| {
        let folder = PACKAGE_MANIFESTS
            .iter()
            .chain(&["/mod.rs", ".rs"])
            .find_map(|end| path.strip_suffix(end))?;
        (!test_paths.contains(path)).then(|| format!("{folder}/"))
    };
    let units: BTreeSet<_> = changes
        .iter()
        .filter(|it| is_added(it))
        .filter_map(|it| folder(&it.path))
        .collect();
    let file = |change: Change| {
        let (path, is_test) = (&change.path, test_paths.contains(&change.path));
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
        let is_in_new_unit =
            is_added(&change) && (!is_test || folders.any(|folder| units.contains(folder)));
        File {
            change,
            is_test,
            is_in_new_unit,
            hunks: Vec::new(),
            inline: None,
        }
    };
    changes.into_iter().map(file).collect()
}

/// A file's text, or nothing if it is absent or too large.
pub async fn source(repository: &Repository, tree: &TreeId, path: &str) -> Result<String> {
    let mut files = repository
        .read(tree, std::iter::once(path), MAX_SOURCE_BYTES + 1)
        .await?;
    Ok(files
        .remove(path)
        .filter(|text| text.len() <= MAX_SOURCE_BYTES)
        .unwrap_or_default())
}

async fn read_hunks(
    repository: &Repository,
    base: &TreeId,
    tree: &TreeId,
    files: &mut [File],
) -> Result<()> {
    let files = files
        .iter_mut()
        .filter(|file| file.change.bytes <= MAX_SOURCE_BYTES as u64);
    let mut files: BTreeMap<_, _> = files.map(|file| (file.change.path.clone(), file)).collect();
    let mut bytes = 0;
    let each = repository.diff(base, tree, View::Content, |line| {
        let file = files
            .get_mut(line.path)
            .filter(|_| bytes < MAX_LINES_BYTES && !line.text.contains('\0'));
        let Some(File { is_test, hunks, .. }) = file else {
            return;
        };
        bytes += line.text.len() + size_of::<Line>();
        let read = |number| Line {
            number,
            text: line.text[1..].into(),
            in_test: *is_test,
        };
        match (line.side, hunks.last_mut()) {
            (Side::Hunk(start), _) => hunks.push(Hunk {
                start,
                added: Vec::new(),
                removed: Vec::new(),
            }),
            (Side::Removed(number), Some(hunk)) => hunk.removed.push(read(number)),
            (Side::Added(number), Some(hunk)) => hunk.added.push(read(number)),
            _ => {}
        }
    });
    each.await
}
