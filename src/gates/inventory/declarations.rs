//! Which entry of `changed_tests` covers which loss.

use std::collections::BTreeMap;

use crate::contract::ChangedTest;
use crate::gates::results::GateResults;
use crate::lang::{NamePattern, Suite, TestName};
use crate::task::{FailureCause, Fate, Loss, LostTests, WaiverCause};

/// A changed file of tests or of their data.
pub struct OldFile<'a> {
    pub path: &'a str,
    /// What the base has in it, if it is code.
    pub text: String,
    /// The lines of that which the change removes.
    pub removed: String,
}

/// The entries of `changed_tests`, each with the losses that it has been found to cover.
pub struct Declarations<'a> {
    entries: Vec<Entry<'a>>,
    files: Vec<OldFile<'a>>,
}

struct Entry<'a> {
    declared: &'a ChangedTest,
    pattern: NamePattern,
    /// The paths of the changed files that it names.
    paths: Vec<&'a str>,
    losses: Vec<Loss>,
}

impl<'a> Declarations<'a> {
    pub fn new(declared: &'a [ChangedTest], files: Vec<OldFile<'a>>) -> Self {
        let mut entries = Vec::new();
        for declared in declared {
            let pattern = NamePattern::new(&declared.test);
            let paths = files.iter().map(|file| file.path);
            entries.push(Entry {
                declared,
                paths: paths.filter(|path| pattern.covers_file(path)).collect(),
                pattern,
                losses: Vec::new(),
            });
        }
        Self { entries, files }
    }

    pub fn names_file(&self, path: &str) -> bool {
        self.entries.iter().any(|entry| entry.paths.contains(&path))
    }

    /// Whether each of `tests` has an entry that spells its name.
    pub fn name_all(&self, tests: &[&TestName]) -> bool {
        tests
            .iter()
            .all(|test| self.entries.iter().any(|entry| entry.pattern.covers(test)))
    }

    /// Gives each loss to the first entry that names it or its file, and returns those that none does.
    pub fn cover_by_name(&mut self, losses: Vec<Loss>, base: &Suite) -> Vec<Loss> {
        let mut tests_by_title = BTreeMap::<&str, usize>::new();
        for test in base.iter() {
            *tests_by_title.entry(test.name.own()).or_default() += 1;
        }
        let mut undeclared = Vec::new();
        for loss in losses {
            let is_title_shared = tests_by_title.get(loss.subject.own()) > Some(&1);
            let homes = self.declared_homes(&loss, is_title_shared);
            let mut entries = self.entries.iter_mut();
            match entries.find(|entry| entry.covers(&loss, &homes)) {
                Some(entry) => entry.losses.push(loss),
                None => undeclared.push(loss),
            }
        }
        undeclared
    }

    /// Records a loss that the declared files together were seen to account for. Where an entry names a file that holds
    /// no lost test, such as a snapshot, the loss is that entry's.
    pub fn cover_by_files(&mut self, loss: &Loss) {
        let mut entries: Vec<_> = self.entries.iter_mut().collect();
        entries.retain(|entry| !entry.paths.is_empty());
        if entries.iter().any(|entry| !entry.names_its_losses()) {
            entries.retain(|entry| !entry.names_its_losses());
        }
        for entry in entries {
            entry.losses.push(loss.clone());
        }
    }

    /// Makes a waiver of each entry that covers some losses, and failures of the `undeclared` ones.
    pub fn finish(self, undeclared: Vec<Loss>, results: &mut GateResults) {
        for entry in self.entries {
            if !entry.losses.is_empty() {
                results.waivers.push(WaiverCause::ChangedTests {
                    declared: entry.declared.clone(),
                    losses: by_fate(entry.losses),
                });
            }
        }
        let failures = by_fate(undeclared).into_iter().map(FailureCause::TestsLost);
        results.failures.extend(failures);
    }

    /// The files that may hold a lost test whose runner names no file. There are none if one of them is not declared and
    /// the title is not the test's alone.
    fn declared_homes(&self, loss: &Loss, is_title_shared: bool) -> Vec<&'a str> {
        let test = &loss.subject;
        // A test may fail through any file, so only a run can tell which of several with its title is to blame.
        if test.file().is_some() || (is_title_shared && loss.fate == Fate::Fails) {
            return Vec::new();
        }
        let mut homes: Vec<_> = self.files.iter().collect();
        homes.retain(|file| test.is_mentioned_in(&file.text));
        if homes.iter().any(|file| test.is_mentioned_in(&file.removed)) {
            homes.retain(|file| test.is_mentioned_in(&file.removed));
        }
        if is_title_shared && !homes.iter().all(|file| self.names_file(file.path)) {
            return Vec::new();
        }
        homes.iter().map(|file| file.path).collect()
    }
}

impl Entry<'_> {
    fn covers(&self, loss: &Loss, homes: &[&str]) -> bool {
        // The file that keeps a package from compiling need not be the one that the report names.
        let may_be_the_broken_file = loss.fate == Fate::DoesNotLoad
            && loss.subject.is_compiled_with_others()
            && !self.paths.is_empty();
        may_be_the_broken_file
            || homes.iter().any(|home| self.paths.contains(home))
            || self.pattern.covers(&loss.subject)
            || loss.tests.iter().any(|test| self.pattern.covers(test))
    }

    fn names_its_losses(&self) -> bool {
        let mut subjects = self.losses.iter().map(|loss| &loss.subject);
        subjects.any(|subject| self.pattern.covers(subject))
    }
}

/// The first of `declared` that names all of `paths`, or else all of `tests`. Its reason then speaks for them.
pub fn declaration_for(
    declared: &[ChangedTest],
    paths: &[String],
    tests: &[&TestName],
) -> Option<ChangedTest> {
    let found = declared.iter().find(|entry| {
        let pattern = NamePattern::new(&entry.test);
        paths.iter().all(|path| pattern.covers_file(path))
            || (!tests.is_empty() && tests.iter().all(|test| pattern.covers(test)))
    });
    found.cloned()
}

fn by_fate(losses: Vec<Loss>) -> Vec<LostTests> {
    let mut groups = BTreeMap::<Fate, Vec<Loss>>::new();
    for loss in losses {
        groups.entry(loss.fate).or_default().push(loss);
    }
    groups
        .into_iter()
        .map(|(fate, losses)| LostTests { fate, losses })
        .collect()
}
