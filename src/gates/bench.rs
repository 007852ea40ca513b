//! Answers one question about some tests on some tree, with as little of the suite as will do.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;

use super::lab::{Lab, Subject};
use crate::contract::{Check, PathSet};
use crate::evidence::Evidence;
use crate::review::names::{bare, file_of, has_word, is_test_module};
use crate::review::suite::Status;
use crate::review::{CheckRun, Confirmed};
use crate::state::TreeId;
use crate::workspace::{Repository, Workspace};

/// More would not fit a command line, and would save little.
const MAX_SELECTED: usize = 200;

/// The lab at work on one attempt.
pub struct Bench<'a> {
    pub lab: &'a mut Lab,
    pub workspace: &'a mut Workspace,
    pub evidence: &'a Evidence,
}

#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub check: &'a Check,
    pub tree: &'a TreeId,
    pub label: &'a str,
    /// The tests asked about. With none, the whole check runs.
    pub tests: &'a [&'a str],
    /// Files that hold those of them whose names do not say.
    pub files: &'a [&'a str],
    /// A full run of the check, which shows the files that hold other tests.
    pub listing: &'a CheckRun,
}

/// A tree and a selection that run fewer tests.
pub(super) struct Narrowing {
    pub tree: TreeId,
    pub selection: Option<String>,
    /// The names, without folder or extension, of the test files that were taken out of the tree.
    pruned: Vec<String>,
}

impl Bench<'_> {
    pub(super) fn repository(&self) -> Repository {
        self.workspace.repository.clone()
    }

    pub(super) async fn run(&mut self, subject: Subject<'_>, checks: &[&Check]) -> Result<Vec<Rc<CheckRun>>> {
        self.lab.run(self.workspace, subject, checks, self.evidence).await
    }

    pub(super) async fn run_one(&mut self, subject: Subject<'_>, check: &Check) -> Result<Rc<CheckRun>> {
        Ok(self.run(subject, &[check]).await?.remove(0))
    }

    /// Runs the tests, and runs those that fail once more to tell a failure from a flake.
    pub(super) async fn confirm(&mut self, question: Question<'_>) -> Result<Confirmed> {
        let run = self.ask(question, false).await?;
        let is_asked = |name: &&str| question.tests.is_empty() || question.tests.binary_search(name).is_ok();
        let failed = run.tests().filter(|test| test.status == Status::Failed).map(|test| test.name.as_str());
        let is_news =
            |name: &&str| !question.tests.is_empty() || question.listing.status(name) == Some(Status::Passed);
        let failed: Vec<_> = failed.filter(is_asked).filter(is_news).collect();
        let rerun = match failed[..] {
            [] => None,
            _ => Some(self.ask(Question { tests: &failed, ..question }, true).await?),
        };
        Ok(Confirmed { run, rerun })
    }

    /// A narrow run counts only if it really ran the tests. A mistake in `select` must not read as "fails on the base".
    pub(super) async fn ask(&mut self, question: Question<'_>, is_rerun: bool) -> Result<Rc<CheckRun>> {
        let whole = Subject { is_rerun, ..Subject::new(question.tree, question.label) };
        if !self.lab.knows(whole, question.check)
            && let Some(narrowing) = self.narrow(question).await?
        {
            let subject =
                Subject { tree: &narrowing.tree, selection: narrowing.selection.as_deref(), ..whole };
            let run = self.run_one(subject, question.check).await?;
            if narrowing.answers(&run, question.tests) {
                return Ok(run);
            }
        }
        self.run_one(whole, question.check).await
    }

    /// With the check's `select` if it has one. Otherwise other test files are left out of the tree, which works
    /// with any runner that finds its tests by itself.
    pub(super) async fn narrow(&self, question: Question<'_>) -> Result<Option<Narrowing>> {
        let Question { check, tree, tests, files, listing, .. } = question;
        let repository = self.repository();
        let names: BTreeSet<_> = tests.iter().map(|test| bare(test)).collect();
        let mut wanted: BTreeSet<_> = tests.iter().filter_map(|test| file_of(test)).collect();
        let is_placed = tests.iter().all(|test| file_of(test).is_some());
        wanted.extend(files.iter().filter(|_| !is_placed));
        let test_paths = PathSet::new(&self.lab.standards.quality.test_paths);
        let by_files =
            (is_placed || !files.is_empty()) && wanted.iter().all(|path| test_paths.contains(path));
        let select = check.selector();
        let needs_files = select.as_ref().is_none_or(|select| select.contains("{files}"));
        let size = if needs_files { wanted.len() } else { names.len() };
        if tests.is_empty() || check.report.is_none() || size > MAX_SELECTED || (needs_files && !by_files) {
            return Ok(None);
        }
        if let Some(select) = select {
            let files = repository.read(tree, wanted.into_iter(), 0).await?;
            let selection = fill(&select, files.keys().map(String::as_str), names.into_iter());
            let narrowing = Narrowing { tree: tree.clone(), selection: Some(selection), pruned: Vec::new() };
            return Ok((!needs_files || !files.is_empty()).then_some(narrowing));
        }
        let all = if is_placed { BTreeSet::new() } else { repository.paths(tree).await? };
        let by_convention =
            all.iter().map(String::as_str).filter(|path| is_test_module(path) && !path.ends_with(".go"));
        let others: BTreeSet<_> =
            listing.tests().filter_map(|test| file_of(&test.name)).chain(by_convention).collect();
        let others: Vec<_> =
            others.into_iter().filter(|path| !wanted.contains(path) && test_paths.contains(path)).collect();
        let pruned = repository
            .splice(tree, &others.iter().map(|path| (path.to_string(), None)).collect::<Vec<_>>())
            .await?;
        let stem = |path: &&str| path.rsplit('/').next()?.rsplit_once('.').map(|(stem, _)| stem.to_owned());
        Ok((pruned != *tree).then(|| Narrowing {
            tree: pruned,
            selection: None,
            pruned: others.iter().filter_map(stem).collect(),
        }))
    }
}

/// Puts quoted words in place of `{files}` and `{tests}`, in one pass, so that no name is read as a placeholder.
fn fill<'a>(
    select: &str,
    files: impl Iterator<Item = &'a str>,
    tests: impl Iterator<Item = &'a str>,
) -> String {
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let files =
        files.map(|path| quote(&if path.starts_with('-') { format!("./{path}") } else { path.into() }));
    let tests = tests.map(|name| quote(name.trim_start_matches('-')));
    let (files, tests) = (files.collect::<Vec<_>>().join(" "), tests.collect::<Vec<_>>().join(" "));
    select.split("{files}").map(|part| part.replace("{tests}", &tests)).collect::<Vec<_>>().join(&files)
}

impl Narrowing {
    fn answers(&self, run: &CheckRun, tests: &[&str]) -> bool {
        let Some(suite) = run.suite() else { return false };
        let essentials = suite.essentials();
        let misses_a_file = |message: &String| self.pruned.iter().any(|stem| has_word(message, stem));
        tests.iter().all(|name| match suite.get(name).or_else(|| essentials.unloaded_for(name)) {
            Some(test) => !test.message.as_ref().is_some_and(misses_a_file),
            None => false,
        })
    }
}
