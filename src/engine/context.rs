//! What a run is given, besides its task.

use tokio::time::Instant;

use super::interrupt::Interrupt;
use crate::agent::{AgentContext, Credentials, Meter};
use crate::evidence::Evidence;
use crate::report::Links;
use crate::sandbox::Sandbox;
use crate::workspace::Author;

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
    /// The time from which `limits.run_minutes` counts.
    pub started: Instant,
    /// A cap that this run's agents share with those of other runs.
    pub shared_meter: Option<Meter>,
}

impl RunContext {
    pub fn agent_context(&self, sandbox: Sandbox) -> AgentContext {
        AgentContext {
            sandbox,
            credentials: self.credentials.clone(),
            secrets: self.evidence.secrets().clone(),
            http: self.http.clone(),
            interrupt: self.interrupt.token(),
        }
    }
}

/// Eight characters that differ from call to call.
pub fn nonce() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()
}
