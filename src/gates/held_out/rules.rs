//! Which of a commit's tests tell right work from wrong.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::gates::runner::CheckRun;
use crate::lang::{TestName, TestStatus};
use crate::task::Seen;

/// Tests' names, by the id of their check.
pub type TestsByCheck = BTreeMap<String, BTreeSet<String>>;

/// Work is right if it passes every test that the commit passes, but for those that are `ignored`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct HeldOutTests {
    /// Tests that fail before the commit and pass after it.
    pub proving: TestsByCheck,
    pub ignored: TestsByCheck,
}

/// Why a commit makes no case.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("it changes no file under `test_paths`")]
    NoTests,
    #[error("it changes only tests")]
    OnlyTests,
    #[error("it changes more than {0} files")]
    TooLarge(usize),
    #[error("no check reports a test that passes after it")]
    NothingPasses,
    #[error("no test fails before it and passes after it")]
    NothingProves,
    #[error("the tests that fail before it are flaky")]
    Flaky,
}

/// The runs of one check. A single run on each side is a first look, and a second shows what is flaky.
pub struct Runs<'a> {
    pub base: &'a CheckRun,
    /// On the base with the commit's tests.
    pub before: Vec<&'a CheckRun>,
    pub after: Vec<&'a CheckRun>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Use {
    Proves,
    /// It passes on the base, and a file of the commit's tests keeps it from loading there.
    FailsWithOthers,
    /// It shows nothing about the task, but right work passes it.
    Guards,
    Flaky,
    /// The commit's source brings it along, as it does an example in documentation. Other work need not have it.
    ComesWithSource,
}

impl Runs<'_> {
    /// What `test`, which passed in some run after the commit, is good for.
    pub fn use_of(&self, test: &TestName, is_in_source: bool) -> Use {
        let passes_before = self.before.iter().filter(|run| run.passes(test)).count();
        let is_steady_after = self.after.iter().all(|run| run.seen(test) == Seen::Passes);
        if !is_steady_after || (1..self.before.len()).contains(&passes_before) {
            return Use::Flaky;
        }
        let before = self.before[0];
        match before.status(test) {
            Some(TestStatus::Passed | TestStatus::Skipped) => Use::Guards,
            Some(TestStatus::Failed) => Use::Proves,
            _ if !has_broken_down(before, test) => Use::ComesWithSource,
            _ if self.base.passes(test) => Use::FailsWithOthers,
            _ if is_in_source => Use::ComesWithSource,
            _ => Use::Proves,
        }
    }

    /// The tests that pass in some run after the commit. One whose name is new in each run is not among them.
    pub fn candidates(&self) -> BTreeSet<&TestName> {
        let mut names = BTreeSet::new();
        for run in self.after.iter().filter(|run| run.has_report()) {
            names.extend(run.passing_tests());
        }
        names.retain(|test| self.after.iter().all(|run| run.status(test).is_some()));
        names
    }
}

/// Whether `run` failed before it came to `test`.
fn has_broken_down(run: &CheckRun, test: &TestName) -> bool {
    let is_unloaded = run
        .suite()
        .is_some_and(|suite| suite.load_failures().explaining(test).is_some());
    is_unloaded || run.fault().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn use_of(base: &str, before: [&str; 2], after: [&str; 2]) -> Use {
        let before = before.map(CheckRun::of);
        let after = after.map(CheckRun::of);
        let runs = Runs {
            base: &CheckRun::of(base),
            before: before.iter().collect(),
            after: after.iter().collect(),
        };
        runs.use_of(&TestName::from_flat("t"), false)
    }

    #[test]
    fn only_a_test_that_always_fails_before_and_always_passes_after_proves() {
        assert_eq!(use_of("+o", ["-t"; 2], ["+t"; 2]), Use::Proves);
        assert_eq!(use_of("+o", ["!file"; 2], ["+t"; 2]), Use::Proves);
        assert_eq!(use_of("+o", ["-t", "+t"], ["+t"; 2]), Use::Flaky);
        assert_eq!(use_of("+o", ["-t"; 2], ["+t", "-t"]), Use::Flaky);
        assert_eq!(use_of("+o", ["+t"; 2], ["+t"; 2]), Use::Guards);
        assert_eq!(use_of("+t", ["!file"; 2], ["+t"; 2]), Use::FailsWithOthers);
        assert_eq!(use_of("+o", ["+o"; 2], ["+t"; 2]), Use::ComesWithSource);
    }
}
