//! An agent writes the skeleton of the acceptance tests before the executor starts.

use anyhow::{Result, bail};
use tracing::info;

use super::base::run_base;
use super::tools::Tools;
use crate::agent::Role;
use crate::evidence::Evidence;
use crate::gates::{self, ScreeningRules};
use crate::ids::TreeId;
use crate::input::InvalidInput;
use crate::report::Audience;
use crate::task::{Event, Outcome, Outline, Record, Skeleton};
use crate::workspace::Workspace;

const TRIES: usize = 3;

pub async fn skeleton(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    let checks = &record.contract.standards.quality.checks;
    if checks.iter().all(|check| check.report.is_none()) {
        bail!(InvalidInput(
            "A skeleton needs results for each test, and no check gives any. Give a check a `report` in \
             `.galley/quality.yaml`, or turn the skeleton off."
                .into()
        ));
    }
    run_base(record, workspace, tools).await?;
    let mut agent = tools.new_agent(Role::Skeleton, record, workspace)?;
    let evidence = tools.context.evidence.folder("skeleton");

    let mut tree = record.origin.start().tree.clone();
    let mut faults = Vec::new();
    for _ in 0..TRIES {
        info!("The skeleton of the acceptance tests is being written");
        tools
            .check_runner(record, workspace)?
            .prepare(&tree)
            .await?;
        let prompt = tools.prompts.skeleton(record, &faults)?;
        let mut outline = match tools
            .ask(&mut agent, record, &prompt, &evidence, |_| None)
            .await?
        {
            Ok(outline) => outline,
            Err(stop) => return Ok(Event::Halted(stop.ending())),
        };
        tree = workspace.capture().await?.tree;
        faults = find_faults(record, workspace, tools, &tree, &mut outline, &evidence).await?;
        match faults.first() {
            Some(fault) => info!("  ✗ {fault}"),
            None => return Ok(Event::SkeletonWritten(Skeleton { tree, outline })),
        }
    }
    let ending =
        Outcome::NeedsHuman.because("No usable skeleton of the acceptance tests was written.");
    Ok(Event::Halted(ending.with(faults)))
}

/// What is wrong with the skeleton in `tree`, in words for the agent that wrote it.
async fn find_faults(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
    tree: &TreeId,
    outline: &mut Outline,
    evidence: &Evidence,
) -> Result<Vec<String>> {
    let start = &record.origin.start().tree;
    if tree != start {
        let rules = ScreeningRules::new(&record.contract, &record.origin);
        let screening = gates::screen(
            &workspace.repository,
            tree,
            &rules,
            evidence.secrets(),
            Audience::Agent,
        );
        let failures = screening.await?.failures;
        if !failures.is_empty() {
            return Ok(failures
                .into_iter()
                .map(|failure| failure.message)
                .collect());
        }
    }
    let mut runner = tools
        .check_runner(record, workspace)?
        .logging_to(evidence.clone());
    let faults =
        gates::skeleton_faults(&mut runner, &record.contract.task, start, tree, outline).await?;
    Ok(faults.iter().map(ToString::to_string).collect())
}
