//! The old tests that a change skips or deletes, as far as its full runs show that while other tests fail.

use std::collections::HashSet;

use super::declarations::Declarations;
use super::rules::{self, Observations};
use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::gates::results::GateResults;
use crate::lang::{RandomNames, Suite};
use crate::task::{Fate, Loss};

/// Adds the losses that need no further run.
pub fn add_dropped_tests(change: &ChangeAnalysis, checks: &[CheckRuns], results: &mut GateResults) {
    let mut removed = Vec::new();
    let mut added = Vec::new();
    for file in change.test_files() {
        // Some runners name a test after its file.
        removed.extend(file.is_deleted().then(|| file.path()));
        removed.extend(file.removed_lines().map(|line| &*line.text));
        added.extend(file.added_lines().map(|line| &*line.text));
    }
    let (removed, added) = (removed.join("\n"), added.join("\n"));

    let mut losses = Vec::new();
    for runs in checks.iter().filter(|runs| runs.check.required) {
        let on_base = runs.base.as_deref().and_then(|base| base.suite());
        if let (Some(on_base), Some(now)) = (on_base, runs.change.run.suite()) {
            losses.extend(dropped(on_base, now, &removed, &added));
        }
    }
    Declarations::new(&[], Vec::new()).finish(losses, results);
}

/// A run that fails may stop early, so a test that it lacks counts only if the diff takes its name away.
fn dropped(base: &Suite, change: &Suite, removed: &str, added: &str) -> Vec<Loss> {
    let mut losses = rules::losses(&Observations {
        base,
        change,
        old_form: None,
        rewritten: &HashSet::new(),
        random: &RandomNames::default(),
    });
    losses.retain(|loss| {
        let test = &loss.subject;
        loss.fate == Fate::Skipped
            || (test.is_mentioned_in(removed) && !test.is_mentioned_in(added))
    });
    losses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gates::runner::CheckRun;

    #[test]
    fn a_skipped_or_deleted_test_is_named_and_one_that_was_not_reached_is_not() {
        let base =
            CheckRun::of("+a.py::skipped +a.py::broken +a.py::gone +a.py::edited +b.py::later");
        let change = CheckRun::of("~a.py::skipped -a.py::broken");
        let losses = dropped(
            base.suite().unwrap(),
            change.suite().unwrap(),
            "def gone():\ndef edited():",
            "def edited(tmp_path):",
        );
        let mut names: Vec<_> = losses.iter().map(|loss| loss.subject.to_string()).collect();
        names.sort();
        assert_eq!(names, ["a.py::gone", "a.py::skipped"]);
    }
}
