//! What `checks` hands on to the later gates.

use std::rc::Rc;

use crate::contract::Check;
use crate::gates::change::ChangeAnalysis;
use crate::gates::runner::{CheckRun, ConfirmedRun, Reference};
use crate::lang::TestName;
use crate::task::{Seen, TreeRole};

/// A check that gives evidence about tests, with its full runs.
pub struct CheckRuns {
    pub check: Check,
    /// A check without a report runs on the base only when it fails on the change.
    pub base: Option<Rc<CheckRun>>,
    pub change: ConfirmedRun,
}

impl CheckRuns {
    pub fn has_report(&self) -> bool {
        self.change.run.has_report()
    }

    /// The tests that pass with the change.
    pub fn passing_tests(&self) -> impl Iterator<Item = &TestName> {
        self.change.run.passing_tests()
    }

    /// What a test did on the base as it is.
    pub fn seen_on_base(&self, test: &TestName) -> Seen {
        match &self.base {
            Some(run) if run.suite().is_some() => run.seen(test),
            _ => Seen::NotRun,
        }
    }

    /// Whether a test passed on the base, or is a case that only took another's place, as one named after the time does.
    pub fn is_old(&self, test: &TestName) -> bool {
        let cases_in = |run: &CheckRun| run.suite().map_or(0, |suite| suite.count_cases_like(test));
        match (self.seen_on_base(test), &self.base) {
            (Seen::NotRun, Some(base)) => {
                (1..=cases_in(base)).contains(&cases_in(&self.change.run))
            }
            (seen, _) => seen == Seen::Passes,
        }
    }

    /// The run on the change, as the reference for a query about the change's tests.
    pub fn change_as_reference<'a>(&'a self, change: &'a ChangeAnalysis) -> Reference<'a> {
        Reference {
            tree: &change.tree,
            role: TreeRole::Change,
            run: &self.change.run,
        }
    }
}
