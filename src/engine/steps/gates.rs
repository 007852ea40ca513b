//! Runs the gates on an attempt that passed the screening.

use anyhow::{Context, Result};
use tracing::info;

use super::tools::{Tools, last_attempt};
use crate::engine::journal::attempt_folder;
use crate::gates::{Bench, Case};
use crate::review::proof::Demand;
use crate::task::{Event, GateReport, Record};
use crate::workspace::Workspace;

pub async fn run_gates(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    if !record.conduct.failures.is_empty() {
        let failures = record.conduct.failures.clone();
        return Ok(Event::GatesRan(GateReport {
            failures,
            ..GateReport::default()
        }));
    }
    let number = record.attempts.len();
    info!("Attempt {number}: the gates are running");
    let attempt = last_attempt(record);
    let claim = attempt.claim.as_ref().context("the attempt has no claim")?;
    let case = Case {
        tree: &attempt.tree,
        demands: Demand::of(&record.contract.task, claim, record.skeleton_tests()),
        changed_tests: &claim.changed_tests,
    };
    let evidence = attempt_folder(&tools.context.evidence, number).folder("checks");
    let lab = tools.check_runner(record, workspace).await?;
    let mut bench = Bench {
        lab,
        workspace,
        evidence: &evidence,
    };
    Ok(Event::GatesRan(bench.trial(case).await?))
}
