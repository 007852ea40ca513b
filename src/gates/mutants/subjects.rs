//! The changed files that get mutants, and the tree that holds them.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::runner::CheckRunner;
use crate::ids::TreeId;
use crate::lang::{MAX_SOURCE_BYTES, MutableFile, find_mutants, has_grammar, with_switches};
use crate::workspace::Repository;

/// No budget would reach the mutants of further files.
const MAX_FILES: usize = 100;

/// The mutants of each changed file of the product that a grammar reads. A file may have none.
pub async fn find(runner: &CheckRunner<'_>, change: &ChangeAnalysis) -> Result<Vec<MutableFile>> {
    let mut wanted = Vec::new();
    for file in change.source_files().filter(|file| file.is_product_code()) {
        let lines = changed_code_lines(file);
        if has_grammar(file.path()) && !lines.is_empty() && wanted.len() < MAX_FILES {
            wanted.push((file.path().to_owned(), lines));
        }
    }
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let paths = wanted.iter().map(|(path, _)| path.as_str());
    let repository = runner.repository();
    let mut texts = repository
        .read(&change.tree, paths, MAX_SOURCE_BYTES)
        .await?;
    let folder = runner.switch_folder().to_string_lossy().into_owned();
    let finding = spawn_blocking(move || {
        let mut files = Vec::new();
        for (index, (path, lines)) in wanted.iter().enumerate() {
            let text = texts.remove(path).unwrap_or_default();
            files.extend(find_mutants(path, text, lines, index, &folder));
        }
        files
    });
    Ok(finding.await?)
}

fn changed_code_lines(file: &ChangedFile) -> BTreeSet<u32> {
    let added = file.added_lines();
    added
        .filter(|line| !line.in_test && !line.is_blank() && !line.is_comment())
        .map(|line| line.number)
        .collect()
}

/// The change with every mutant in it, switched off.
pub async fn switched_tree(
    repository: &Repository,
    change: &ChangeAnalysis,
    files: &[MutableFile],
) -> Result<TreeId> {
    let mut edits = Vec::new();
    for changed in change.source_files() {
        let Some(file) = files.iter().find(|file| file.path == changed.path()) else {
            continue;
        };
        if !file.mutants.is_empty() {
            edits.push(changed.rewritten(repository, &with_switches(file)).await?);
        }
    }
    repository.splice(&change.tree, &edits).await
}
