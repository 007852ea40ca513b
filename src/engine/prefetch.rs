//! What can be found out about a task while its claim is on the way.

use anyhow::{Context, Result};

use super::context::RunContext;
use crate::contract::{Environment, Standards, Task};
use crate::forge::Forge;
use crate::ids::Revision;
use crate::sandbox::Sandbox;
use crate::task::{Blocker, Request, RequestKind, TaskText};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Prefetch {
    /// The refusal of a permission that the run will need.
    pub missing_permission: Option<anyhow::Error>,
    /// The default branch's tip, and the standards there.
    pub standards: Option<(Revision, Standards)>,
    pub task: Option<(TaskText, Task)>,
    /// What blocks a task that is being started.
    pub blockers: Option<Vec<Blocker>>,
    /// Whether every guard of the sandbox was seen to hold, under the default profile.
    pub is_isolated: bool,
}

impl Prefetch {
    /// Does one thing after another, so as not to slow the claim. What fails here is tried again when it is needed,
    /// and reported then.
    pub async fn run(
        forge: &impl Forge,
        workspace: &Workspace,
        request: &Request,
        context: &RunContext,
    ) -> Self {
        if request.kind.stops_the_task() || request.kind == RequestKind::Recheck {
            return Self::default();
        }
        let (permissions, blockers) =
            tokio::join!(forge.check_permissions(), read_blockers(forge, request));
        let standards = read_standards(forge, workspace).await.ok();
        // A profile that opens folders gets a probe of its own, so one under the default profile would be wasted.
        let opens_folders = standards
            .as_ref()
            .is_some_and(|(_, standards)| !standards.environment.shared_paths.is_empty());
        Self {
            missing_permission: permissions.err(),
            blockers,
            standards,
            task: parse_task(request).ok(),
            is_isolated: !opens_folders && is_isolated(workspace, context).await.unwrap_or(false),
        }
    }
}

async fn read_blockers(forge: &impl Forge, request: &Request) -> Option<Vec<Blocker>> {
    if request.kind != RequestKind::Start {
        return None;
    }
    forge.blockers().await.ok()
}

async fn read_standards(
    forge: &impl Forge,
    workspace: &Workspace,
) -> Result<(Revision, Standards)> {
    let (_, tip) = forge.default_branch()?;
    let tip = workspace.repository.revision(&tip).await?;
    let standards = workspace.repository.standards(&tip.tree).await?;
    Ok((tip, standards))
}

fn parse_task(request: &Request) -> Result<(TaskText, Task)> {
    let text = request.text.as_ref().context("the request has no text")?;
    Ok((text.clone(), text.task()?))
}

async fn is_isolated(workspace: &Workspace, context: &RunContext) -> Result<bool> {
    let sandbox = Sandbox::new(
        workspace.account().cloned(),
        &workspace.places(),
        &Environment::default(),
        context.interrupt.token(),
    )?;
    Ok(sandbox.gaps().await?.is_empty())
}
