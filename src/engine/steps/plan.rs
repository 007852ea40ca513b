//! The planner turns prose into criteria or into a series of tasks, or asks.

use anyhow::Result;
use tracing::info;

use super::base::run_base;
use super::tools::Tools;
use crate::agent::Role;
use crate::contract::Plan;
use crate::task::{Event, Outcome, PlanStage, Record};
use crate::workspace::Workspace;

pub async fn plan(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    // A plan that was asked for builds nothing. The base runs once it is approved.
    if record.proposal.stage != PlanStage::Due {
        run_base(record, workspace, tools).await?;
    }
    info!("The planner is drafting acceptance criteria");
    let base = &record.origin.base;
    workspace.check_out_clean(base, &base.tree).await?;
    let prompt = tools.prompts.planner(record)?;
    let mut planner = tools.new_agent(Role::Planner, record, workspace)?;
    let evidence = tools.context.evidence.folder("plan");
    let answer = tools.ask(&mut planner, record, &prompt, &evidence, |plan| {
        fault(plan, record)
    });
    let plan = match answer.await? {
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

fn fault(plan: &Plan, record: &Record) -> Option<String> {
    if plan.tasks.len() > 1 && record.clearance.membership.is_some() {
        return Some("this task is a part of a series already, so leave `tasks` empty".into());
    }
    plan.fault()
}
