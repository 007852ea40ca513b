//! The steps of the `proof` gate, in order. The module's own page has a worked example.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::doubts::{find_shallow_proof, find_unreached_assertions};
use super::hollow::hollow_tests;
use super::named_tests::{NamedTests, TestId};
use super::new_tests::NewTests;
use super::on_base::{BaseExperiment, SeenOnBase};
use super::requirement::{EarlierWork, ProofRequirement, TestChoice};
use super::rules::{Sides, judge};
use crate::contract::EvidenceKind;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::checks::CheckRuns;
use crate::gates::leads::LeadList;
use crate::gates::results::GateResults;
use crate::gates::runner::CheckRunner;
use crate::lang::{TestName, is_code, written_in};
use crate::task::Seen;

/// A requirement, with the tests that may meet it.
struct Criterion {
    requirement: ProofRequirement,
    named: Vec<NamedTests>,
}

/// Judges each requirement, and returns the tests that prove something.
pub async fn run(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    requirements: &[ProofRequirement],
    results: &mut GateResults,
) -> Result<Vec<TestId>> {
    let mut proving_tests = Vec::new();
    for group in requirements.chunk_by(|one, next| one.since == next.since) {
        let Some(since) = &group[0].since else {
            proving_tests.extend(prove(runner, change, checks, group, results).await?);
            continue;
        };
        let Some(later_work) = work_since(runner, change, since).await? else {
            continue;
        };
        proving_tests.extend(prove(runner, &later_work, checks, group, results).await?);
    }
    Ok(proving_tests)
}

/// The work that was done after `since`, if Galley's own part of that alters source and so may alter behaviour.
async fn work_since(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
    since: &EarlierWork,
) -> Result<Option<ChangeAnalysis>> {
    let repository = runner.repository();
    // A branch that was rewritten no longer has the earlier work.
    let earlier = if repository.has_tree(&since.tree).await? {
        &since.tree
    } else {
        &change.base
    };
    let test_paths = &runner.standards().quality.test_paths;
    let later_work = ChangeAnalysis::new(repository, earlier, &change.tree, test_paths).await?;
    let own_changes = repository.changes(&since.of_others, &change.tree).await?;
    let own_paths: BTreeSet<_> = own_changes.iter().map(|own| own.path.as_str()).collect();
    let alters_source = later_work
        .source_files()
        .filter(|file| own_paths.contains(file.path()))
        .any(ChangedFile::changes_logic);
    Ok(alters_source.then_some(later_work))
}

/// Judges requirements whose tests have to fail on the base of `change`.
async fn prove(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    requirements: &[ProofRequirement],
    results: &mut GateResults,
) -> Result<Vec<TestId>> {
    let mut criteria = Vec::new();
    for requirement in requirements {
        let named = find_named_tests(requirement, change, checks);
        criteria.push(Criterion {
            requirement: requirement.clone(),
            named,
        });
    }

    let new_tests = NewTests::read(runner.repository(), change).await?;
    let experiment = BaseExperiment {
        change,
        checks,
        new_tests: &new_tests,
    };
    let mut on_base = experiment
        .run(runner, &pick_candidates(&criteria, checks))
        .await?;

    // Any test may read changed data or helpers. Asking about them all costs a full run, so it comes last.
    if let [only] = criteria.as_mut_slice()
        && !only.requirement.has_named_tests()
        && !on_base.values().any(|seen| seen.can_prove())
        && change.changes_source()
        && changes_data_or_helpers(change, checks)
    {
        only.named
            .extend(all_passing_tests(checks).map(NamedTests::exactly));
        on_base = experiment
            .run(runner, &pick_candidates(&criteria, checks))
            .await?;
    }

    for (test, seen) in &mut on_base {
        if seen.can_prove() && new_tests.swallows_its_assertions(&test.name) {
            *seen = Seen::Swallowed;
        }
    }
    let seeming_proof = on_base.iter().filter(|(_, seen)| seen.can_prove());
    let seeming_proof = seeming_proof.map(|(test, _)| test.clone()).collect();
    for test in hollow_tests(runner, &experiment, seeming_proof).await? {
        on_base.insert(test, Seen::Hollow);
    }

    point_at_doubtful_proof(runner, &experiment, &criteria, &on_base, results).await?;

    for Criterion {
        mut requirement,
        mut named,
    } in criteria
    {
        if !requirement.has_named_tests() {
            named.retain(|named| !is_bystander(named, &experiment, &on_base));
        }
        if requirement.tests == TestChoice::AnyIfAdded && !offers_a_test(change, checks) {
            requirement.evidence = EvidenceKind::Review;
        }
        let any_check_ran = !checks.is_empty();
        judge(
            &requirement,
            &named,
            |test| sides_of(test, &on_base, checks),
            any_check_ran,
            results,
        );
    }
    on_base.retain(|_, seen| seen.can_prove());
    Ok(on_base.into_keys().collect())
}

/// Adds a lead for each test that is offered as proof and whose assertions may still say nothing.
async fn point_at_doubtful_proof(
    runner: &mut CheckRunner<'_>,
    experiment: &BaseExperiment<'_>,
    criteria: &[Criterion],
    on_base: &SeenOnBase,
    results: &mut GateResults,
) -> Result<()> {
    let secrets = runner.secrets().clone();
    let mut leads = LeadList::new(&secrets);
    let mut offered_tests = BTreeSet::new();
    for mut tests in pick_candidates(criteria, experiment.checks) {
        offered_tests.extend(tests.iter().cloned());
        tests.retain(|test| on_base.get(test).is_some_and(|seen| seen.can_prove()));
        find_shallow_proof(experiment, &Vec::from_iter(&tests), &mut leads);
    }
    if on_base.values().any(|seen| seen.can_prove()) {
        find_unreached_assertions(runner, experiment, &offered_tests, &mut leads).await?;
    }
    results.leads.extend(leads.finish());
    Ok(())
}

/// Whether these are old tests that prove nothing, and only share a file with the change's own.
fn is_bystander(named: &NamedTests, experiment: &BaseExperiment, on_base: &SeenOnBase) -> bool {
    named.tests.iter().all(|test| {
        experiment.checks[test.check].is_old(&test.name)
            && on_base.get(test).is_none_or(|seen| *seen == Seen::Passes)
            && experiment.new_tests.is_untouched(&test.name)
    })
}

/// The tests that a requirement names, or else those that could serve.
fn find_named_tests(
    requirement: &ProofRequirement,
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
) -> Vec<NamedTests> {
    let mut names: BTreeSet<_> = requirement.skeleton.iter().collect();
    if let TestChoice::Named(claimed) = &requirement.tests {
        if requirement.evidence != EvidenceKind::Review {
            names.extend(claimed);
        }
        if names.is_empty() {
            return Vec::new();
        }
    }
    if !checks.iter().any(CheckRuns::has_report) {
        return whole_checks(checks);
    }
    if !requirement.has_named_tests() {
        return added_or_edited_tests(change, checks);
    }
    let suites: Vec<_> = checks.iter().map(|runs| runs.change.run.suite()).collect();
    names
        .into_iter()
        .map(|name| NamedTests::find(name, &suites))
        .collect()
}

/// Without reports no name can be looked up, so each whole check stands in as one test.
fn whole_checks(checks: &[CheckRuns]) -> Vec<NamedTests> {
    let names = checks
        .iter()
        .map(|runs| TestName::from_flat(&runs.check.id));
    names
        .enumerate()
        .map(|(check, name)| NamedTests::exactly(TestId { check, name }))
        .collect()
}

/// The new tests come first, since only the first few are shown when none proves anything.
fn added_or_edited_tests(change: &ChangeAnalysis, checks: &[CheckRuns]) -> Vec<NamedTests> {
    let mut named = Vec::new();
    for (check, runs) in checks.iter().enumerate() {
        let (old, new): (Vec<_>, Vec<_>) = runs.passing_tests().partition(|test| runs.is_old(test));
        let tests = new.into_iter().chain(written_in(old, &change.test_code));
        named.extend(tests.map(|name| NamedTests::exactly(TestId::new(check, name))));
    }
    named
}

fn all_passing_tests(checks: &[CheckRuns]) -> impl Iterator<Item = TestId> {
    let numbered = checks.iter().enumerate();
    numbered.flat_map(|(check, runs)| {
        runs.passing_tests()
            .map(move |name| TestId::new(check, name))
    })
}

/// For each criterion that needs a new test, the tests that pass now, and so prove it if they fail on the base.
fn pick_candidates(criteria: &[Criterion], checks: &[CheckRuns]) -> Vec<BTreeSet<TestId>> {
    let mut candidates = Vec::new();
    for criterion in criteria {
        if criterion.requirement.evidence == EvidenceKind::NewTest {
            let tests = criterion.named.iter().flat_map(|named| &named.tests);
            let passing =
                tests.filter(|test| checks[test.check].change.seen(&test.name) == Seen::Passes);
            candidates.push(passing.cloned().collect());
        }
    }
    candidates
}

/// Whether a changed file under `test_paths` holds no test of its own.
fn changes_data_or_helpers(change: &ChangeAnalysis, checks: &[CheckRuns]) -> bool {
    change.test_files().any(|file| !is_code(file.path()))
        || change.test_code.iter().any(|(path, text)| {
            let file = BTreeMap::from([(path.clone(), text.clone())]);
            checks
                .iter()
                .all(|runs| written_in(runs.passing_tests(), &file).is_empty())
        })
}

/// Whether the change alters source and adds a test. An example in documentation is there to be read, so it is none.
fn offers_a_test(change: &ChangeAnalysis, checks: &[CheckRuns]) -> bool {
    change.changes_source()
        && checks.iter().any(|runs| {
            let Some(base) = &runs.base else {
                return false;
            };
            let old: BTreeSet<_> = base.tests().map(|test| test.name.without_place()).collect();
            runs.passing_tests()
                .filter(|test| !old.contains(&test.without_place()))
                .any(|test| !runs.is_old(test) && !is_example(test, change))
        })
}

fn is_example(test: &TestName, change: &ChangeAnalysis) -> bool {
    test.file().is_some()
        && change
            .source_files()
            .any(|file| test.may_be_in(file.path()))
}

/// A test that was not run with the change's tests on the base is shown as the base's own run had it.
fn sides_of(test: &TestId, on_base: &SeenOnBase, checks: &[CheckRuns]) -> Sides {
    let runs = &checks[test.check];
    Sides {
        base: on_base
            .get(test)
            .copied()
            .unwrap_or_else(|| runs.seen_on_base(&test.name)),
        now: runs.change.seen(&test.name),
    }
}
