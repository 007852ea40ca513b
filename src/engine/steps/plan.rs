//! The planner turns prose into criteria, or asks.

use anyhow::Result;
use tracing::info;

use super::base::run_base;
use super::tools::Tools;
use crate::agent::Role;
use crate::task::{Event, Record};
use crate::workspace::Workspace;

pub async fn plan(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    run_base(record, workspace, tools).await?;
    info!("The planner is drafting acceptance criteria");
    let base = &record.origin.base;
    workspace.check_out_clean(base, &base.tree).await?;
    let prompt = tools.prompts.planner(record)?;
    let mut planner = tools.new_agent(Role::Planner, record, workspace)?;
    let evidence = tools.context.evidence.folder("plan");
    Ok(
        match tools
            .ask(&mut planner, record, &prompt, &evidence, |_| None)
            .await?
        {
            Ok(plan) => Event::Planned(plan),
            Err(stop) => Event::Halted(stop.ending()),
        },
    )
}
