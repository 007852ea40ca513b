//! Looks for tests that give proof by the rules, and whose assertions still say nothing. Each needs a waiver.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::named_tests::TestId;
use super::on_base::BaseExperiment;
use crate::gates::change::ChangedFile;
use crate::gates::leads::LeadList;
use crate::gates::runner::CheckRunner;
use crate::lang::{
    GuardedAssertion, TrippedFile, checks_only_existence, shallow_ending, trip_guarded_assertions,
};
use crate::task::{LeadKind, TreeRole};

/// If each of a criterion's `proving_tests` only checks that something new is there, this points at the first.
/// A criterion's only test is pointed out too if it ends in that way, as the check that matters comes last.
pub fn find_shallow_proof<'a>(
    experiment: &BaseExperiment<'a>,
    proving_tests: &[&TestId],
    leads: &mut LeadList<'a>,
) {
    let new_tests = experiment.new_tests;
    let is_shallow = proving_tests.iter().all(|test| {
        new_tests.about(&test.name).uses_the_change
            && checks_only_existence(&new_tests.code_of(&test.name))
    });
    let Some(TestId { name, .. }) = proving_tests.first() else {
        return;
    };
    let Some(file) = new_tests.file_of(name) else {
        return;
    };
    if is_shallow {
        leads.add(file, LeadKind::ShallowTest, None, &name.to_string());
    } else if proving_tests.len() == 1
        && let Some(ending) = shallow_ending(&new_tests.code_of(name))
    {
        leads.add(
            file,
            LeadKind::ShallowEnding,
            None,
            &format!("{name}: {ending}"),
        );
    }
}

/// Puts a failure in front of each new assertion that a test may never get to, and points at those that fail no test.
pub async fn find_unreached_assertions<'a>(
    runner: &mut CheckRunner<'_>,
    experiment: &BaseExperiment<'a>,
    offered_tests: &BTreeSet<TestId>,
    leads: &mut LeadList<'a>,
) -> Result<()> {
    let tripped = trip_test_files(experiment).await?;
    if tripped.is_empty() {
        return Ok(());
    }
    let code_by_test = code_of_passing_tests(experiment);
    let mut suspects = Vec::new();
    let mut edits = Vec::new();
    for (file, tripped) in &tripped {
        edits.push(file.rewritten(runner.repository(), &tripped.text).await?);
        for assertion in &tripped.assertions {
            let tests = tests_with(assertion, file, &code_by_test);
            if tests.iter().any(|test| offered_tests.contains(test)) {
                suspects.push((*file, assertion, tests));
            }
        }
    }
    if suspects.is_empty() {
        return Ok(());
    }

    let repository = runner.repository();
    let tree = repository.splice(&experiment.change.tree, &edits).await?;
    let asked = suspects.iter().flat_map(|(.., tests)| tests).copied();
    let asked: BTreeSet<_> = asked.collect();
    let passing = experiment.passing_on(runner, &tree, TreeRole::Tripped, &asked);
    let passing = BTreeSet::from_iter(passing.await?);
    for (file, assertion, tests) in suspects {
        if tests.iter().all(|test| passing.contains(test)) {
            let line = Some(assertion.line);
            leads.add(file, LeadKind::UnreachedAssertion, line, &assertion.text);
        }
    }
    Ok(())
}

async fn trip_test_files<'a>(
    experiment: &BaseExperiment<'a>,
) -> Result<Vec<(&'a ChangedFile, TrippedFile)>> {
    let change = experiment.change;
    let mut files = Vec::new();
    for file in change.test_files() {
        let Some(text) = change.test_code.get(file.path()).cloned() else {
            continue;
        };
        let path = file.path().to_owned();
        let added = file.added_lines().filter(|line| line.in_test);
        let lines = added.map(|line| line.number).collect();
        let tripped = spawn_blocking(move || trip_guarded_assertions(&path, &text, &lines)).await?;
        files.extend(tripped.map(|tripped| (file, tripped)));
    }
    Ok(files)
}

/// The tests that pass now, by their code with its helpers. The cases of one test share it.
fn code_of_passing_tests(experiment: &BaseExperiment) -> Vec<(String, Vec<TestId>)> {
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    for (check, runs) in experiment.checks.iter().enumerate() {
        for name in runs.passing_tests() {
            let test = TestId::new(check, name);
            cases
                .entry((name.file(), name.own()))
                .or_default()
                .push(test);
        }
    }
    let code_of = |cases: &[TestId]| experiment.new_tests.code_of(&cases[0].name);
    let with_code = cases.into_values().map(|cases| (code_of(&cases), cases));
    with_code.collect()
}

/// A test in another file may have an assertion that reads alike.
fn tests_with<'t>(
    assertion: &GuardedAssertion,
    file: &ChangedFile,
    code_by_test: &'t [(String, Vec<TestId>)],
) -> Vec<&'t TestId> {
    let holders = code_by_test
        .iter()
        .filter(|(code, _)| code.contains(&assertion.text));
    let tests = holders.flat_map(|(_, tests)| tests);
    tests
        .filter(|test| test.name.may_be_in(file.path()))
        .collect()
}
