//! Runs a task: claims it, asks [`next`](crate::task::next) for a step, carries it out, saves, and publishes.

mod attach;
mod attend;
mod commit;
mod conduct;
mod execute;
mod gate;
mod groundwork;
mod intake;
mod interrupt;
mod keeper;
pub mod page;
mod plan;
mod reconcile;
mod review;
mod shift;
mod skeleton;
mod stage;
mod steps;
mod sync;

use anyhow::Result;
use tokio::time::Instant;

pub use interrupt::{Interrupt, ending_of};
pub(crate) use keeper::is_held;
pub(crate) use shift::serve;
pub use shift::{Finished, Subject};
pub use stage::Stage;
use steps::Engine;

use crate::agent::{AgentContext, Credentials};
use crate::contract::{McpServer, Standards};
use crate::evidence::Evidence;
use crate::report::Links;
use crate::sandbox::Sandbox;
use crate::task::Outcome;
use crate::workspace::{Author, Workspace};

/// What a run is given, besides its task.
#[derive(Clone)]
pub struct RunContext {
    pub credentials: Credentials,
    pub http: reqwest::Client,
    pub evidence: Evidence,
    pub author: Author,
    pub interrupt: Interrupt,
    pub links: Links,
    /// The id and attempt of the workflow run, or the id of the local process.
    pub run: (u64, u64),
    /// Whether to refuse to work unless every guard of the sandbox holds.
    pub needs_isolation: bool,
    /// `limits.run_minutes` counts from here.
    pub started: Instant,
}

impl RunContext {
    pub fn agency(&self, sandbox: Sandbox) -> AgentContext {
        let (credentials, secrets) = (self.credentials.clone(), self.evidence.secrets().clone());
        AgentContext {
            sandbox,
            credentials,
            secrets,
            http: self.http.clone(),
        }
    }
}

/// Readies `workspace` for the repository's checks, and makes the sandbox that they and agents run in.
pub fn sandbox_for(
    workspace: &Workspace,
    standards: &Standards,
    interrupt: &Interrupt,
) -> Result<Sandbox> {
    workspace.exclude(
        standards
            .quality
            .checks
            .iter()
            .filter_map(|it| it.report.as_ref()?.path.as_deref()),
    )?;
    let mut profile = standards.environment.clone();
    let servers = [&profile.executor, &profile.supervisor]
        .into_iter()
        .flat_map(|agent| agent.mcp_servers.values());
    let hosts: Vec<_> = servers.filter_map(McpServer::host).collect();
    profile.network.allow.extend(hosts);
    Sandbox::new(
        workspace.account().cloned(),
        &workspace.places(),
        &profile,
        interrupt.token(),
    )
}

/// Eight characters that differ from call to call.
pub fn nonce() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()
}

/// Tries the sandbox. What does not hold ends the run if `is_needed`, and is otherwise told.
pub async fn probe(sandbox: &Sandbox, is_needed: bool) -> Result<()> {
    let gaps = sandbox.gaps().await?.join(", ");
    if !gaps.is_empty() && is_needed {
        let fix = "Galley needs root or passwordless sudo, and Linux 5.19 or later with Landlock";
        let way_out = "To run without that, set the input `isolation: best_effort`";
        return Err(Outcome::Failed
            .because(format!(
                "Agents and checks would not be isolated here: they {gaps}. {fix}. {way_out}."
            ))
            .into());
    } else if !gaps.is_empty() {
        tracing::warn!("On this machine, agents and checks {gaps}");
    }
    Ok(())
}
