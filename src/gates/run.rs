//! Takes a tree through the gates, the cheapest first.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;
use tracing::info;

use super::change::ChangeAnalysis;
use super::proof::{ProofRequirement, Proved};
use super::results::{GateResults, WaiverPolicy};
use super::runner::CheckRunner;
use super::screening::{ScreeningRules, screen};
use super::{
    bulk, checks, contribution, dependencies, flakes, inventory, leads, mutants, probe, proof,
    rescues,
};
use crate::contract::ChangedTest;
use crate::ids::TreeId;
use crate::report::Audience;
use crate::task::{Failure, GateReport};

/// What is asked of a tree, and what its author declares.
pub struct Requirements<'a> {
    /// The rules of `scope` and `secrets`, or `None` for a tree that has passed [`screen`] already.
    pub screening: Option<ScreeningRules<'a>>,
    /// The failures of `behaviors`, which is judged at the end of the executor's turn since traces are not saved.
    pub broken_behaviors: &'a [Failure],
    /// The words in which the change was asked for. What they name is meant for users, and not for tests alone.
    pub asked: &'a str,
    pub proofs: Vec<ProofRequirement>,
    pub changed_tests: &'a [ChangedTest],
    pub waivers: WaiverPolicy<'a>,
    pub audience: Audience,
    /// If the change is somebody else's, their own files. `contribution.rs` has what differs then.
    pub contributed: Option<&'a TreeId>,
}

/// Runs the gates on `tree`. Nothing of the repository's is run, not even its set-up, until the first three have passed.
pub async fn run(
    runner: &mut CheckRunner<'_>,
    tree: &TreeId,
    requirements: &Requirements<'_>,
) -> Result<GateReport> {
    let mut failures = Vec::new();
    if let Some(rules) = &requirements.screening {
        let screening = screen(
            runner.repository(),
            tree,
            rules,
            runner.secrets(),
            requirements.audience,
        );
        failures = screening.await?.failures;
    }
    if failures.is_empty() {
        failures = requirements.broken_behaviors.to_vec();
    }
    if !failures.is_empty() {
        return Ok(GateReport {
            failures,
            ..GateReport::default()
        });
    }
    let mut results = run_the_code(runner, tree, requirements).await?;
    // What is held against somebody else's change comes as a waiver.
    let finds_fault = !results.failures.is_empty()
        || (requirements.contributed.is_some() && !results.waivers.is_empty());
    if finds_fault && runner.doubt_recalled_runs() {
        info!("  no failure may rest on an earlier run of the base, so that runs again");
        results = Box::pin(run_the_code(runner, tree, requirements)).await?;
    }
    if let Some(contributed) = requirements.contributed {
        contribution::run(runner, contributed, tree, &mut results).await?;
    }
    let report = results.into_report(requirements.waivers, requirements.audience);
    Ok(runner.secrets().scrub(&report)?)
}

async fn run_the_code(
    runner: &mut CheckRunner<'_>,
    tree: &TreeId,
    requirements: &Requirements<'_>,
) -> Result<GateResults> {
    let quality = &runner.standards().quality;
    let base = &runner.base().tree;
    let change = ChangeAnalysis::new(runner.repository(), base, tree, &quality.test_paths).await?;
    runner.forget_runs_except_on(&[
        tree,
        &change.base_with_new_tests,
        &change.change_with_old_tests,
    ]);

    let mut results = GateResults {
        new_dependencies: dependencies::added(runner.repository(), &change).await?,
        ..GateResults::default()
    };
    let runs = checks::run(runner, &change, &mut results).await?;
    if results.failures.is_empty() {
        flakes::run(runner, &change, &runs, &mut results).await?;
    }
    let is_contribution = requirements.contributed.is_some();
    let goes_on = is_contribution && contribution::are_tests_sound(&runs, &results);
    if !results.failures.is_empty() && !goes_on {
        // An executor gets a further attempt, but the author's commit gets only this review.
        if requirements.contributed == Some(tree) {
            inventory::add_dropped_tests(&change, &runs, &mut results);
            contribution::leave_to_supervisor(&mut results);
        }
        return Ok(results);
    }
    let failed_checks = results.failures.len();
    let collected = inventory::collected_files(runner, &change, &runs).await?;
    let change = change.with_tests(runner.repository(), collected).await?;

    // These three are reported together, so that one attempt can mend them all.
    inventory::run(
        runner,
        &change,
        &runs,
        requirements.changed_tests,
        &mut results,
    )
    .await?;
    let proving_tests =
        proof::run(runner, &change, &runs, &requirements.proofs, &mut results).await?;
    leads::run(runner, &change, &runs, requirements.asked, &mut results).await?;
    if is_contribution {
        contribution::leave_to_supervisor(&mut results);
    }
    if results.failures.len() > failed_checks {
        return Ok(results);
    }

    bulk::run(runner, &change, requirements.waivers, &mut results).await?;
    let declared = requirements.changed_tests;
    rescues::run(runner, &change, &runs, declared, &mut results).await?;

    let budget = Duration::from_secs(runner.standards().environment.limits.probe_seconds);
    if !budget.is_zero() {
        let proved = Proved {
            change: &change,
            checks: &runs,
            proving_tests: &proving_tests,
        };
        let deadline = Instant::now() + budget;
        let mutated =
            mutants::run(runner, proved, requirements.waivers, deadline, &mut results).await?;
        probe::run(runner, proved, &mutated, deadline, &mut results).await?;
    }
    Ok(results)
}
