//! Judges a skeleton of the acceptance tests: it touches only tests, and they load but do not pass.

use anyhow::Result;

use super::change::ChangeAnalysis;
use super::proof::NamedTests;
use super::runner::{CheckRunner, RunRequest};
use crate::contract::{EvidenceKind, Task, same_id};
use crate::ids::TreeId;
use crate::lang::{Suite, TestStatus};
use crate::task::{Outline, SkeletonFault, SkeletonTest, TreeRole};

const MAX_FILES_NAMED: usize = 30;

/// What is wrong with the skeleton in `tree`, which was written on top of `start`. A name in `outline` that needs its
/// file to be unique is given it.
pub async fn skeleton_faults(
    runner: &mut CheckRunner<'_>,
    task: &Task,
    start: &TreeId,
    tree: &TreeId,
    outline: &mut Outline,
) -> Result<Vec<SkeletonFault>> {
    let quality = &runner.standards().quality;
    let change = ChangeAnalysis::new(runner.repository(), start, tree, &quality.test_paths).await?;
    let source = change
        .files
        .iter()
        .filter(|file| !file.changes_only_tests())
        .take(MAX_FILES_NAMED);
    let mut faults: Vec<_> = source
        .map(|file| SkeletonFault::ChangesSource(file.path().into()))
        .collect();
    if !faults.is_empty() {
        return Ok(faults);
    }

    let checks: Vec<_> = quality
        .checks
        .iter()
        .filter(|check| check.report.is_some())
        .collect();
    let runs = runner
        .run_each(RunRequest::new(tree, TreeRole::Skeleton), &checks)
        .await?;
    let suites: Vec<_> = runs.iter().map(|run| run.suite()).collect();
    faults = criteria_left_out(task, outline);
    for test in &mut outline.tests {
        if !NamedTests::find(&test.test, &suites).meanings.is_empty() {
            test.test = format!("{}::{}", test.path, test.test);
        }
        if let Some(fault) = fault_of_test(task, test, &suites) {
            faults.push(fault);
        }
    }
    if !faults.is_empty() {
        for run in &runs {
            faults.push(SkeletonFault::CheckOutput {
                command: run.command.clone(),
                output: run.output.clone(),
            });
        }
    }
    Ok(faults)
}

fn criteria_left_out(task: &Task, outline: &Outline) -> Vec<SkeletonFault> {
    let tested = outline.tests.iter().map(|test| &test.criterion);
    let mentioned: Vec<_> = tested
        .chain(outline.declined.iter().map(|declined| &declined.criterion))
        .collect();
    task.criteria
        .iter()
        .filter(|criterion| criterion.evidence == EvidenceKind::NewTest)
        .filter(|criterion| !mentioned.iter().any(|id| same_id(id, &criterion.id)))
        .map(|criterion| SkeletonFault::CriterionLeftOut(criterion.id.clone()))
        .collect()
}

fn fault_of_test(
    task: &Task,
    test: &SkeletonTest,
    suites: &[Option<&Suite>],
) -> Option<SkeletonFault> {
    let name = test.test.clone();
    let found = NamedTests::find(&name, suites).tests;
    let results = found
        .iter()
        .filter_map(|test| suites[test.check]?.get(&test.name));
    let statuses: Vec<_> = results.map(|result| result.status).collect();
    if !task
        .criteria
        .iter()
        .any(|criterion| same_id(&test.criterion, &criterion.id))
    {
        Some(SkeletonFault::UnknownCriterion(name))
    } else if statuses.is_empty() || statuses.contains(&TestStatus::Unloaded) {
        Some(SkeletonFault::TestNotFound(name))
    } else if statuses.iter().all(|status| *status == TestStatus::Passed) {
        Some(SkeletonFault::TestPasses(name))
    } else {
        None
    }
}
