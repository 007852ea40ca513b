//! Runs the gates on an attempt that passed the screening.

use anyhow::{Context, Result};
use tracing::info;

use super::tools::{Tools, last_attempt};
use super::trim::gate_without_output;
use crate::engine::journal::attempt_folder;
use crate::gates::{self, ProofRequirement, Requirements, WaiverPolicy};
use crate::report::{self, Audience};
use crate::task::{Event, Failure, FailureCause, Record, ScopeFault};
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
        asked: &all_that_was_asked(record),
        proofs: ProofRequirement::for_task(record, claim),
        changed_tests: &claim.changed_tests,
        waivers: WaiverPolicy::LeftToSupervisor,
        audience: Audience::Agent,
        contributed: record
            .contribution
            .as_ref()
            .map(|_| &record.origin.start().tree),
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
        let mut runner = runner.logging_to(evidence.clone());
        let mut report = gates::run(&mut runner, tree, &requirements).await?;
        report.failures.splice(..0, outsiders_trespasses(record));
        Ok(report)
    })
    .await
}

/// A protected file may be a script that the gates or the supervisor run, so an outsider's edit of one never passes.
fn outsiders_trespasses(record: &Record) -> Vec<Failure> {
    let contribution = record.contribution.iter();
    let of_outsider = contribution.filter(|_| record.is_outsiders() && record.only_reviews());
    let scope = record.contract.scope();
    let mut failures = Vec::new();
    for path in of_outsider.flat_map(|contribution| &contribution.protected) {
        if let Some(trespass) = scope.trespass(path) {
            let cause = FailureCause::OutOfScope {
                path: path.clone(),
                fault: ScopeFault::Trespass(trespass),
                inherited: None,
            };
            failures.push(report::failure(&cause, Audience::Person));
        }
    }
    failures
}

fn all_that_was_asked(record: &Record) -> String {
    let task = &record.contract.task;
    let mut texts = vec![task.title.as_str(), &task.goal, &task.background];
    texts.extend(
        task.criteria
            .iter()
            .map(|criterion| criterion.text.as_str()),
    );
    texts.join("\n")
}
