//! Runs the gates on an attempt that passed the screening.

use anyhow::{Context, Result};
use tracing::info;

use super::tools::{Tools, last_attempt};
use super::trim::gate_without_output;
use crate::engine::journal::attempt_folder;
use crate::gates::{self, ProofRequirement, Requirements, WaiverPolicy};
use crate::report::Audience;
use crate::task::{Event, Record};
use crate::workspace::Workspace;

pub async fn run_gates(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    let number = record.attempts.len();
    info!("Attempt {number}: the gates are running");
    let attempt = last_attempt(record);
    let claim = attempt.claim.as_ref().context("the attempt has no claim")?;
    let requirements = Requirements {
        screening: None,
        broken_behaviors: &record.behaviors.failures,
        proofs: ProofRequirement::for_task(record, claim),
        changed_tests: &claim.changed_tests,
        waivers: WaiverPolicy::LeftToSupervisor,
        audience: Audience::Agent,
        is_contribution: record.contribution.is_some(),
    };
    let evidence = attempt_folder(&tools.context.evidence, number);
    if let Some(base) = &attempt.contributed_on {
        let repository = &workspace.repository;
        repository
            .write_patch(&base.tree, &attempt.tree, &evidence)
            .await;
    }
    let evidence = evidence.folder("checks");
    gate_without_output(record, workspace, async |workspace, tree| {
        let runner = tools.check_runner(record, workspace)?;
        gates::run(
            &mut runner.logging_to(evidence.clone()),
            tree,
            &requirements,
        )
        .await
    })
    .await
}
