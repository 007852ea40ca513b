//! Sorts a change into tests and source, and makes the two trees that mix its sides.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::graft::{graft, test_lines, without_tests};
use crate::contract::{PathSet, is_manifest};
use crate::review::leads::{FileChange, Line};
use crate::review::names::{bare, file_of, has_word, is_code};
use crate::review::{Change, ChangeKind};
use crate::state::TreeId;
use crate::workspace::{Edit, Repository, Side, View};

/// A larger file is generated or data, so it is not parsed, and its lines give no leads.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Of the changed lines of all files together.
const MAX_LINES_BYTES: usize = 8 << 20;

pub struct Survey {
    pub files: Vec<File>,
    /// The base with the change's tests: what `proof` runs.
    pub new_tests_on_base: TreeId,
    /// The change with the base's tests: what `inventory` runs.
    pub old_tests_on_change: TreeId,
}

pub struct File {
    pub change: Change,
    pub is_test: bool,
    /// It is Rust source, and its inline tests differ from the base's.
    pub changes_inline_tests: bool,
    pub hunks: Vec<Hunk>,
}

pub struct Hunk {
    /// Where the added lines start, or else the line that the removed ones followed.
    pub start: u32,
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
}

/// The lines of inline tests in a file's old and new form.
type InlineTests = [Vec<RangeInclusive<usize>>; 2];

impl Survey {
    pub async fn take(
        repository: &Repository,
        base: &TreeId,
        tree: &TreeId,
        test_paths: &[String],
    ) -> Result<Self> {
        let test_paths = PathSet::new(test_paths);
        let (mut files, mut inline) = (Vec::new(), BTreeMap::<String, InlineTests>::new());
        let (mut forward, mut backward): (Vec<Edit>, Vec<Edit>) = Default::default();
        for change in repository.changes(base, tree).await? {
            let (path, is_test) = (change.path.clone(), test_paths.contains(&change.path));
            let mut changes_inline_tests = false;
            if is_test {
                forward.push((path.clone(), change.after.clone()));
                backward.push((path, change.before.clone()));
            } else if path.ends_with(".rs") && change.bytes <= MAX_SOURCE_BYTES as u64 {
                let (old, new) =
                    tokio::try_join!(source(repository, base, &path), source(repository, tree, &path))?;
                if change.kind == ChangeKind::Modified {
                    for (edits, grafted) in
                        [(&mut forward, graft(&old, &new)), (&mut backward, graft(&new, &old))]
                    {
                        if let Some(text) = grafted {
                            edits.push((path.clone(), Some(repository.store(&text).await?)));
                            changes_inline_tests = true;
                        }
                    }
                }
                inline.insert(path, [test_lines(&old), test_lines(&new)]);
            }
            files.push(File { change, is_test, changes_inline_tests, hunks: Vec::new() });
        }
        read_hunks(repository, base, tree, &mut files, &inline).await?;
        Ok(Self {
            files,
            new_tests_on_base: repository.splice(base, &forward).await?,
            old_tests_on_change: repository.splice(tree, &backward).await?,
        })
    }

    /// The changed files that hold tests, or their data.
    pub fn test_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.is_test || file.changes_inline_tests)
    }

    /// Those of them that a runner could be pointed at.
    pub fn test_modules(&self) -> Vec<&str> {
        let files = self.test_files().filter(|file| file.change.kind != ChangeKind::Deleted);
        files.map(|file| file.change.path.as_str()).filter(|path| is_code(path)).collect()
    }

    pub fn changes_source(&self) -> bool {
        self.files
            .iter()
            .any(|file| !file.is_test && is_code(&file.change.path) && file.hunks.iter().any(Hunk::is_logic))
    }

    /// Whether `test` lives in code that only the change has, so that it cannot even be listed on the base.
    pub fn brings_the_home_of(&self, test: &str) -> bool {
        let added = || self.files.iter().filter(|file| file.change.kind == ChangeKind::Added);
        let mentions = |lines: &[Line], is_test| {
            lines.iter().any(|it| it.in_test == is_test && has_word(&it.text, bare(test)))
        };
        let in_new_package = |path: &str| {
            let mut folders = added()
                .filter(|it| is_manifest(&it.change.path))
                .filter_map(|it| it.change.path.rsplit_once('/'));
            folders.any(|(folder, _)| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
        };
        let has_new_module = added().any(|file| {
            !file.is_test && file.change.path.ends_with(".rs") && file.hunks.iter().any(Hunk::is_logic)
        });
        self.files.iter().any(|file| {
            let (path, hunks) = (&file.change.path, || file.hunks.iter());
            let is_written_here = hunks().any(|hunk| mentions(&hunk.added, true));
            // A documentation test is named after its item, which has to be new.
            let documents_new_item = !file.is_test
                && file_of(test).is_some_and(|its| path.ends_with(its))
                && hunks().any(|hunk| hunk.added.iter().any(|line| defines(&line.text, bare(test))))
                && !hunks().any(|hunk| mentions(&hunk.removed, false));
            documents_new_item
                || (is_written_here && (in_new_package(path) || (has_new_module && path.ends_with(".rs"))))
        })
    }

    /// Whether the change is to tests alone, inline ones included. If not, the paths that are not.
    pub async fn source_paths(
        &self,
        repository: &Repository,
        base: &TreeId,
        tree: &TreeId,
    ) -> Result<Vec<&str>> {
        let code = |text: String| without_tests(&text).unwrap_or(text).split_whitespace().collect::<String>();
        let mut paths = Vec::new();
        for File { change: Change { path, .. }, changes_inline_tests, .. } in
            self.files.iter().filter(|it| !it.is_test)
        {
            if !changes_inline_tests
                || code(source(repository, base, path).await?) != code(source(repository, tree, path).await?)
            {
                paths.push(path.as_str());
            }
        }
        Ok(paths)
    }

    pub fn changed_lines(&self) -> Vec<FileChange> {
        let lines =
            |file: &File, side: fn(&Hunk) -> &Vec<Line>| file.hunks.iter().flat_map(side).cloned().collect();
        let describe = |file: &File| FileChange {
            path: file.change.path.clone(),
            added: lines(file, |hunk| &hunk.added),
            removed: lines(file, |hunk| &hunk.removed),
        };
        self.files.iter().map(describe).collect()
    }
}

impl Hunk {
    /// Whether it changes more than tests, comments and blank lines.
    pub fn is_logic(&self) -> bool {
        self.added
            .iter()
            .chain(&self.removed)
            .any(|line| !line.in_test && !line.text.trim().is_empty() && !line.is_comment())
    }
}

fn defines(line: &str, item: &str) -> bool {
    let keywords = ["fn", "struct", "enum", "trait", "type", "const", "macro_rules!", "def", "class"];
    keywords
        .iter()
        .any(|keyword| has_word(line, &format!("{keyword} {}", item.rsplit('.').next().unwrap_or(item))))
}

/// A file's text, or nothing if it is absent or too large.
pub async fn source(repository: &Repository, tree: &TreeId, path: &str) -> Result<String> {
    let mut files = repository.read(tree, std::iter::once(path), MAX_SOURCE_BYTES + 1).await?;
    Ok(files.remove(path).filter(|text| text.len() <= MAX_SOURCE_BYTES).unwrap_or_default())
}

async fn read_hunks(
    repository: &Repository,
    base: &TreeId,
    tree: &TreeId,
    files: &mut [File],
    inline: &BTreeMap<String, InlineTests>,
) -> Result<()> {
    let mut files: BTreeMap<_, _> = files.iter_mut().map(|file| (file.change.path.clone(), file)).collect();
    let mut bytes = 0;
    let each = repository.diff(base, tree, View::Content, |line| {
        let file = files.get_mut(line.path).filter(|file| file.change.bytes <= MAX_SOURCE_BYTES as u64);
        let Some(file) = file.filter(|_| bytes < MAX_LINES_BYTES && !line.text.contains('\0')) else {
            return;
        };
        bytes += line.text.len() + size_of::<Line>();
        let is_test = file.is_test;
        let read = |side: usize, number: u32| {
            let is_inline = inline
                .get(line.path)
                .is_some_and(|it| it[side].iter().any(|it| it.contains(&(number as usize))));
            Line { number, text: line.text[1..].into(), in_test: is_test || is_inline }
        };
        match (line.side, file.hunks.last_mut()) {
            (Side::Hunk(start), _) => file.hunks.push(Hunk { start, added: Vec::new(), removed: Vec::new() }),
            (Side::Removed(number), Some(hunk)) => hunk.removed.push(read(0, number)),
            (Side::Added(number), Some(hunk)) => hunk.added.push(read(1, number)),
            _ => {}
        }
    });
    each.await
}
