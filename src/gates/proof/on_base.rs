//! Finds out what the change's tests do on the base.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::named_tests::TestId;
use super::new_tests::NewTests;
use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::gates::runner::{CheckRun, CheckRunner, ConfirmedRun, TestQuery};
use crate::ids::TreeId;
use crate::lang::{Suite, TestName};
use crate::task::{Seen, TreeRole};

/// The most runs that are spent on getting past tests which crash their runner.
const MAX_CRASHES: usize = 5;

pub type SeenOnBase = BTreeMap<TestId, Seen>;

pub struct BaseExperiment<'a> {
    pub change: &'a ChangeAnalysis,
    pub checks: &'a [CheckRuns],
    pub new_tests: &'a NewTests<'a>,
}

impl BaseExperiment<'_> {
    /// What each of the `candidates`, which are given for each criterion, does on the base.
    pub async fn run(
        &self,
        runner: &mut CheckRunner<'_>,
        candidates: &[BTreeSet<TestId>],
    ) -> Result<SeenOnBase> {
        let all: BTreeSet<_> = candidates.iter().flatten().collect();
        let mut seen = self.run_together(runner, &all).await?;

        for (test, result) in &mut seen {
            if *result == Seen::DoesNotLoad
                && self.checks[test.check].is_old(&test.name)
                && self.new_tests.is_untouched(&test.name)
            {
                *result = Seen::Passes;
            }
        }

        let collateral_load_failures = self.collateral_load_failures(&seen);
        let mut in_doubt = Vec::new();
        for tests in candidates {
            let has_sound_proof = tests
                .iter()
                .any(|test| seen[test].can_prove() && !collateral_load_failures.contains(test));
            if !has_sound_proof {
                in_doubt.push(BTreeSet::from_iter(
                    tests.intersection(&collateral_load_failures),
                ));
            }
        }
        // Where other tests give the proof, such a test is not worth a run. An old one is shown as it was.
        for test in &collateral_load_failures {
            let is_in_doubt = in_doubt.iter().any(|tests| tests.contains(test));
            if !is_in_doubt && self.checks[test.check].seen_on_base(&test.name) == Seen::Passes {
                seen.insert(test.clone(), Seen::Passes);
            }
        }
        for tests in &in_doubt {
            for test in self.passing_alone(runner, tests).await? {
                seen.insert(test, Seen::Passes);
            }
        }
        Ok(seen)
    }

    /// The tests that do not load although they use nothing new. They share a file or a compiler run with one that does.
    fn collateral_load_failures(&self, seen: &SeenOnBase) -> BTreeSet<TestId> {
        let unloaded = seen.keys().filter(|test| seen[*test] == Seen::DoesNotLoad);
        unloaded
            .filter(|test| !self.new_tests.about(&test.name).uses_the_change)
            .cloned()
            .collect()
    }

    /// What `tests` do when all of the change's tests are put on the base.
    async fn run_together(
        &self,
        runner: &mut CheckRunner<'_>,
        tests: &BTreeSet<&TestId>,
    ) -> Result<SeenOnBase> {
        let mut seen = SeenOnBase::new();
        for (check, runs) in self.checks.iter().enumerate() {
            let names = names_in_check(tests, check);
            let mut runnable = names.clone();
            runnable.retain(|name| !self.exists_only_in_the_change(runs, name));
            let reported = self.run_past_crashes(runner, runs, runnable).await?;
            for name in names {
                let result = reported
                    .get(name)
                    .copied()
                    .unwrap_or_else(|| self.seen_if_absent(name));
                seen.insert(TestId::new(check, name), result);
            }
        }
        Ok(seen)
    }

    fn exists_only_in_the_change(&self, runs: &CheckRuns, test: &TestName) -> bool {
        runs.has_report()
            && runs.seen_on_base(test) == Seen::NotRun
            && self.new_tests.about(test).is_in_new_unit
    }

    /// A test that cannot be run on the base at all counts only if it uses what the change adds.
    fn seen_if_absent(&self, test: &TestName) -> Seen {
        if self.new_tests.about(test).uses_the_change {
            Seen::DoesNotLoad
        } else {
            Seen::NotRun
        }
    }

    /// A test that crashes its runner hides the later ones, so after a failure the absent tests are asked about again.
    async fn run_past_crashes<'t>(
        &self,
        runner: &mut CheckRunner<'_>,
        runs: &CheckRuns,
        mut absent: Vec<&'t TestName>,
    ) -> Result<BTreeMap<&'t TestName, Seen>> {
        let files = self.change.test_code_paths();
        let mut seen = BTreeMap::new();
        for _ in 0..MAX_CRASHES {
            if absent.is_empty() {
                break;
            }
            let query = self.query(
                runs,
                &self.change.base_with_new_tests,
                TreeRole::BaseWithNewTests,
                &absent,
                &files,
            );
            let confirmed = query.run_and_confirm(runner, |_| true).await?;
            if stops_before_its_tests(runs, &confirmed) {
                seen.extend(absent.iter().map(|&test| (test, Seen::Unreported)));
                break;
            }
            let results = accounted_for(&confirmed, &absent);
            let any_failed = results.values().any(|result| *result == Seen::Fails);
            absent.retain(|test| !results.contains_key(test));
            seen.extend(results);
            if !any_failed {
                break;
            }
        }
        Ok(seen)
    }

    /// Those of `tests` that pass on the base once the change's other tests are out of the way.
    async fn passing_alone(
        &self,
        runner: &mut CheckRunner<'_>,
        tests: &BTreeSet<&TestId>,
    ) -> Result<Vec<TestId>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let names: Vec<_> = tests.iter().map(|test| &test.name).collect();
        let tree = self
            .new_tests
            .alone_on_base(runner.repository(), &names)
            .await?;
        self.passing_on(runner, &tree, TreeRole::BaseWithOneCriterion, tests)
            .await
    }

    /// Those of `tests` that pass on `tree`.
    pub async fn passing_on(
        &self,
        runner: &mut CheckRunner<'_>,
        tree: &TreeId,
        role: TreeRole,
        tests: &BTreeSet<&TestId>,
    ) -> Result<Vec<TestId>> {
        let files = self.change.test_code_paths();
        let mut passing = Vec::new();
        for (check, runs) in self.checks.iter().enumerate() {
            let names = names_in_check(tests, check);
            if names.is_empty() {
                continue;
            }
            let run = self
                .query(runs, tree, role, &names, &files)
                .run(runner)
                .await?;
            let passed = names.into_iter().filter(|name| run.passes(name));
            passing.extend(passed.map(|name| TestId::new(check, name)));
        }
        Ok(passing)
    }

    fn query<'q>(
        &'q self,
        runs: &'q CheckRuns,
        tree: &'q TreeId,
        role: TreeRole,
        tests: &'q [&'q TestName],
        files: &'q [&'q str],
    ) -> TestQuery<'q> {
        TestQuery {
            check: &runs.check,
            tree,
            role,
            tests,
            files,
            reference: runs.change_as_reference(self.change),
        }
    }
}

fn names_in_check<'a>(tests: &BTreeSet<&'a TestId>, check: usize) -> Vec<&'a TestName> {
    tests
        .iter()
        .filter(|test| test.check == check)
        .map(|test| &test.name)
        .collect()
}

/// Whether a check reports no test on the base, with the change's tests or without, as when a linter stops it first.
/// What the change mends is then not what its tests are about.
fn stops_before_its_tests(runs: &CheckRuns, with_new_tests: &ConfirmedRun) -> bool {
    let is_silent = |run: &CheckRun| run.reported_tests().next().is_none();
    runs.has_report()
        && is_silent(&with_new_tests.run)
        && runs.base.as_deref().is_some_and(is_silent)
}

/// Those of `tests` that a run has a result for, or whose absence it explains.
fn accounted_for<'a>(
    confirmed: &ConfirmedRun,
    tests: &[&'a TestName],
) -> BTreeMap<&'a TestName, Seen> {
    let suite = confirmed.run.suite();
    let load_failures = suite.map(Suite::load_failures).unwrap_or_default();
    let mut results = BTreeMap::new();
    for &test in tests {
        let seen = confirmed.seen(test);
        // A parametrised test may get some of its cases from the change's source.
        let is_case_of_the_change = suite.is_some_and(|suite| suite.count_cases_like(test) > 0);
        if seen != Seen::NotRun {
            results.insert(test, seen);
        } else if load_failures.explaining(test).is_some() || is_case_of_the_change {
            results.insert(test, Seen::DoesNotLoad);
        }
    }
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(run: &str, test: &str) -> Option<Seen> {
        let confirmed = ConfirmedRun {
            run: CheckRun::of(run).into(),
            rerun: None,
        };
        let test = TestName::from_flat(test);
        accounted_for(&confirmed, &[&test]).get(&test).copied()
    }

    #[test]
    fn an_absent_test_does_not_load_only_if_the_run_explains_why() {
        assert_eq!(seen("!a.py +b.py::u", "a.py::t"), Some(Seen::DoesNotLoad));
        assert_eq!(
            seen("+a.py::t[old]", "a.py::t[new]"),
            Some(Seen::DoesNotLoad)
        );
        assert_eq!(seen("!c.py +b.py::u", "a.py::t"), None);
    }
}
