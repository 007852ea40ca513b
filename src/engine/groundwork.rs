//! What can be found out about a task while its claim is on the way.

use anyhow::{Context, Result};

use super::RunContext;
use crate::contract::{Environment, Standards, Task};
use crate::forge::Forge;
use crate::ids::Revision;
use crate::sandbox::Sandbox;
use crate::task::{Request, TaskText};
use crate::workspace::Workspace;

#[derive(Default)]
pub(super) struct Groundwork {
    /// A permission that the token is known to lack.
    pub refusal: Option<anyhow::Error>,
    /// The default branch's tip, and the standards there.
    pub standards: Option<(Revision, Standards)>,
    pub task: Option<(TaskText, Task)>,
    /// Whether every guard of the sandbox was seen to hold, under the default profile.
    pub is_isolated: bool,
}

impl Groundwork {
    /// One thing after another, so as not to slow the claim. What fails is tried again when it is needed, and
    /// reported then.
    pub async fn lay(
        forge: &impl Forge,
        workspace: &Workspace,
        order: &Request,
        means: &RunContext,
    ) -> Self {
        Self {
            refusal: forge.check_permissions().await.err(),
            standards: standards(forge, workspace).await.ok(),
            task: task(order).ok(),
            is_isolated: gaps(workspace, means)
                .await
                .is_ok_and(|gaps| gaps.is_empty()),
        }
    }
}

async fn standards(forge: &impl Forge, workspace: &Workspace) -> Result<(Revision, Standards)> {
    let tip = workspace
        .repository
        .revision(&forge.default_branch()?.1)
        .await?;
    let standards = workspace.repository.standards(&tip.tree).await?;
    Ok((tip, standards))
}

fn task(order: &Request) -> Result<(TaskText, Task)> {
    let brief = order.brief.as_ref().context("the order has no text")?;
    Ok((brief.clone(), brief.task()?))
}

async fn gaps(workspace: &Workspace, means: &RunContext) -> Result<Vec<String>> {
    let (account, profile) = (workspace.account().cloned(), Environment::default());
    Sandbox::new(
        account,
        &workspace.places(),
        &profile,
        means.interrupt.token(),
    )?
    .gaps()
    .await
}
