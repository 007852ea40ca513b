//! Finds the tests that fail on the base only because a name or a parameter is missing there.
//!
//! Such a test passes on the *hollow tree*: the base with the change's declarations, and none of their behaviour.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::named_tests::TestId;
use super::on_base::BaseExperiment;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::runner::CheckRunner;
use crate::ids::TreeId;
use crate::lang::{
    Filler, HollowFile, MAX_SOURCE_BYTES, code_regex, has_grammar, has_word, hollow, is_code,
    is_manifest, split_path,
};
use crate::task::TreeRole;
use crate::workspace::Repository;

/// The most source files that are hollowed. The others stay as the base has them.
const MAX_FILES: usize = 200;

/// The change's source files, hollowed with one filler.
struct Hollowing<'a> {
    files: Vec<(&'a ChangedFile, HollowFile)>,
}

/// Those of `tests`, which all seem to prove something, that pass on the hollow tree whatever its functions return.
pub async fn hollow_tests(
    runner: &mut CheckRunner<'_>,
    experiment: &BaseExperiment<'_>,
    mut tests: BTreeSet<TestId>,
) -> Result<BTreeSet<TestId>> {
    let change = experiment.change;
    let mut last_tree = None;
    for filler in [Filler::Zero, Filler::Other] {
        if tests.is_empty() {
            break;
        }
        let hollowing = Hollowing::new(runner.repository(), change, filler).await?;
        // A test of a new constant or type rightly passes there, since the declaration is all that it is about.
        tests.retain(|test| hollowing.is_subject_of(&experiment.new_tests.code_of(&test.name)));
        if tests.is_empty() {
            break;
        }
        let tree = hollowing.tree(runner.repository(), change).await?;
        if last_tree.as_ref() != Some(&tree) {
            let asked = tests.iter().collect();
            let passing = experiment.passing_on(runner, &tree, TreeRole::Hollow, &asked);
            tests = passing.await?.into_iter().collect();
        }
        last_tree = Some(tree);
    }
    Ok(tests)
}

impl<'a> Hollowing<'a> {
    async fn new(
        repository: &Repository,
        change: &'a ChangeAnalysis,
        filler: Filler,
    ) -> Result<Self> {
        let changed: Vec<_> = change
            .source_files()
            .filter(|file| has_grammar(file.path()) && !file.is_deleted())
            .take(MAX_FILES)
            .collect();
        if changed.is_empty() {
            return Ok(Self { files: Vec::new() });
        }
        let paths: Vec<_> = changed.iter().map(|file| file.path().to_owned()).collect();
        let names = || paths.iter().map(String::as_str);
        let (old, new) = tokio::try_join!(
            repository.read(&change.base_with_new_tests, names(), MAX_SOURCE_BYTES),
            repository.read(&change.tree, names(), MAX_SOURCE_BYTES)
        )?;
        let hollowing = spawn_blocking(move || {
            let hollowed = paths.iter().map(|path| {
                let old = old.get(path).map_or("", String::as_str);
                hollow(path, old, new.get(path)?, filler)
            });
            hollowed.collect::<Vec<_>>()
        });
        let pairs = changed.into_iter().zip(hollowing.await?);
        let files = pairs.filter_map(|(file, hollowed)| Some((file, hollowed?)));
        Ok(Self {
            files: files.collect(),
        })
    }

    /// Whether a test's `code` names a hollowed function, or may read a changed file as text.
    fn is_subject_of(&self, code: &str) -> bool {
        let inspects_source = code_regex!(r"\bgetsource|\.__file__\b").is_match(code);
        let reads_files = code_regex!(r"(?i)read|\bopen\b|\binclude_str\b").is_match(code);
        self.files.iter().any(|(file, hollowed)| {
            let (_, file_name) = split_path(file.path());
            let reads_source = inspects_source || (reads_files && code.contains(file_name));
            reads_source || hollowed.hollowed.iter().any(|name| has_word(code, name))
        })
    }

    /// New files and dependencies come along, so that the new declarations load.
    async fn tree(&self, repository: &Repository, change: &ChangeAnalysis) -> Result<TreeId> {
        let mut edits = Vec::new();
        for file in &change.files {
            let is_support = file.is_added() && (file.is_test || !is_code(file.path()));
            if is_support || is_manifest(file.path()) {
                edits.push((file.path().to_owned(), file.change.after.clone()));
            }
        }
        for (file, hollowed) in &self.files {
            edits.push(file.rewritten(repository, &hollowed.text).await?);
        }
        repository.splice(&change.base_with_new_tests, &edits).await
    }
}
