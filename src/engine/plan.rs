//! The planner turns prose into criteria, or asks.

use anyhow::Result;
use tracing::info;

use super::Engine;
use crate::agent::Role;
use crate::contract::{Plan, PlanStatus};
use crate::task::Outcome;

impl Engine<'_> {
    pub(super) async fn plan(&mut self) -> Result<()> {
        info!("The planner is drafting acceptance criteria");
        let base = &self.record.origin.base;
        self.workspace.check_out(base, &base.tree).await?;
        let (prompt, mut planner) = (
            self.prompts.planner(&self.record)?,
            self.hire(Role::Planner)?,
        );
        let plan = planner
            .ask::<Plan>(&prompt, &self.evidence.folder("plan"), |_| None)
            .await;
        self.record.planning += planner.meter().take_usage();
        let plan = plan?.map_err(|stop| stop.ending())?;
        if plan.status == PlanStatus::NeedsInput {
            let reason = "The issue leaves too much open to start on.";
            return Err(Outcome::NeedsInput
                .because(reason)
                .with(plan.questions)
                .into());
        }
        let task = &mut self.record.contract.task;
        task.plan(
            &plan.goal,
            plan.criteria.into_iter().map(|it| (it.text, it.evidence)),
        );
        task.criteria
            .iter()
            .for_each(|it| info!("  {}: {}", it.id, it.text));
        Ok(())
    }
}
