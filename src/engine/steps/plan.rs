//! The planner turns prose into criteria or into a series of tasks, or asks.

use anyhow::Result;
use tracing::info;

use super::base::run_base;
use super::tools::Tools;
use crate::agent::{Agent, Prompt, Role, Stop};
use crate::contract::Plan;
use crate::gates;
use crate::task::{Event, Outcome, PlanStage, Record};
use crate::workspace::Workspace;

pub async fn plan(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    let prompt = tools.prompts.planner(record)?;
    let mut answer = None;
    // A plan that was asked for builds nothing. The base runs once it is approved.
    if record.proposal.stage != PlanStage::Due {
        answer = plan_beside_base(record, workspace, tools, &prompt).await?;
        if answer.is_none() {
            run_base(record, workspace, tools).await?;
        }
    }
    let answer = match answer {
        Some(answer) => answer,
        None => {
            let base = &record.origin.base;
            workspace.check_out_clean(base, &base.tree).await?;
            let mut planner = tools.new_agent(Role::Planner, record, workspace)?;
            ask(&mut planner, record, tools, &prompt).await?
        }
    };
    let plan = match answer {
        Ok(plan) => plan,
        Err(stop) => return Ok(Event::Halted(stop.ending())),
    };
    Ok(match fault(&plan, record) {
        Some(fault) => {
            let reason = format!("The planner gave no plan that can be used: {fault}.");
            Event::Halted(Outcome::NeedsHuman.because(reason))
        }
        None => Event::Planned(plan),
    })
}

/// Runs the base's checks, and asks the planner meanwhile. `None` if it was not asked, since no test was seen to run
/// before they ended, or there was none to run.
async fn plan_beside_base(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
    prompt: &Prompt,
) -> Result<Option<Result<Plan, Stop>>> {
    let mut runner = tools.check_runner(record, workspace)?;
    runner.set_up().await?;
    if !gates::has_base_to_test(&runner) {
        return Ok(None);
    }
    let Some(copy) = workspace.copy_for_reading(&record.origin.base).await? else {
        return Ok(None);
    };
    let mut planner = tools.new_reader(Role::Planner, record, workspace, copy)?;

    // The planner's turn borrows all the other tools.
    let mut cache = std::mem::take(&mut tools.run_cache);
    let mut runner = tools.check_runner_with(record, workspace, &mut cache)?;
    let asking = ask(&mut planner, record, tools, prompt);
    let (answer, ran) = Box::pin(gates::run_base_beside(&mut runner, asking)).await;
    tools.run_cache = cache;
    match (answer, ran) {
        (None, Err(error)) => Err(error),
        // A plan is worth keeping. The base runs again before the executor, and any error comes back then.
        (answer, _) => answer.transpose(),
    }
}

async fn ask(
    planner: &mut Agent,
    record: &Record,
    tools: &Tools<'_>,
    prompt: &Prompt,
) -> Result<Result<Plan, Stop>> {
    info!("The planner is drafting acceptance criteria");
    let evidence = tools.context.evidence.folder("plan");
    let gaps = |plan: &Plan| fault(plan, record);
    tools.ask(planner, record, prompt, &evidence, gaps).await
}

fn fault(plan: &Plan, record: &Record) -> Option<String> {
    if plan.tasks.len() > 1 && record.clearance.membership.is_some() {
        return Some("this task is a part of a series already, so leave `tasks` empty".into());
    }
    plan.fault()
}
