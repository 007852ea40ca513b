//! Runs a task: claims it, asks [`next`](crate::state::next) for a step, carries it out, saves, and publishes.

mod commit;
mod execute;
mod gate;
mod intake;
mod interrupt;
mod keeper;
mod plan;
mod reconcile;
mod review;
mod shift;
mod skeleton;
mod steps;
mod sync;

use anyhow::Result;
use tokio::time::Instant;

pub use interrupt::{Interrupt, ending_of};
pub(crate) use keeper::is_held;
pub(crate) use shift::serve;
pub use shift::{Finished, Subject};
use steps::Engine;

use crate::agent::Credentials;
use crate::contract::Standards;
use crate::evidence::Evidence;
use crate::report::Links;
use crate::sandbox::Sandbox;
use crate::workspace::{Author, Workspace};

/// What a run is given, besides its task.
#[derive(Clone)]
pub struct Means {
    pub credentials: Credentials,
    pub http: reqwest::Client,
    pub evidence: Evidence,
    pub author: Author,
    pub interrupt: Interrupt,
    pub links: Links,
    /// The id and attempt of the workflow run, or the id of the local process.
    pub run: (u64, u64),
    /// `limits.run_minutes` counts from here.
    pub started: Instant,
}

/// Readies `workspace` for the repository's checks, and makes the sandbox that they and agents run in.
pub fn sandbox_for(workspace: &Workspace, standards: &Standards, interrupt: &Interrupt) -> Result<Sandbox> {
    workspace
        .exclude(standards.quality.checks.iter().filter_map(|it| it.report.as_ref()?.path.as_deref()))?;
    Ok(Sandbox::new(
        workspace.account().cloned(),
        &workspace.places(),
        &standards.environment.pass_env,
        interrupt.token(),
    ))
}

/// Eight characters that differ from call to call.
pub fn nonce() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()
}
