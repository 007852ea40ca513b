//! What `proof` hands on to the search for code that no test notices.

use std::collections::BTreeSet;

use anyhow::Result;

use super::named_tests::TestId;
use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::gates::runner::{CheckRunner, Narrowing, TestQuery};
use crate::lang::{TestName, written_in};
use crate::task::TreeRole;

/// A change that has passed the gates, with its runs and the tests that prove something.
#[derive(Clone, Copy)]
pub struct Proved<'a> {
    pub change: &'a ChangeAnalysis,
    pub checks: &'a [CheckRuns],
    pub proving_tests: &'a [TestId],
}

impl<'a> Proved<'a> {
    /// Those tests of the `check`th check that are in the changed files, or that gave proof.
    pub fn own_tests(&self, check: usize) -> Vec<&'a TestName> {
        let passing = self.checks[check].passing_tests();
        let mut tests = BTreeSet::from_iter(written_in(passing, &self.change.test_code));
        let proving = self.proving_tests.iter().filter(|test| test.check == check);
        tests.extend(proving.map(|test| &test.name));
        tests.into_iter().collect()
    }

    /// The best way to run only [`Self::own_tests`], if there is one.
    pub async fn narrowing_to_own_tests(
        &self,
        runner: &CheckRunner<'_>,
        check: usize,
    ) -> Result<Option<Narrowing>> {
        let runs = &self.checks[check];
        let query = TestQuery {
            check: &runs.check,
            tree: &self.change.tree,
            role: TreeRole::Change,
            tests: &self.own_tests(check),
            files: &self.change.test_code_paths(),
            reference: runs.change_as_reference(self.change),
        };
        Ok(query.narrowings(runner).await?.into_iter().next())
    }
}
