//! What all the agents of a run share.

use tokio_util::sync::CancellationToken;

use super::installer::start_installing;
use super::provider::Credentials;
use super::role::Role;
use super::stop::Stop;
use crate::contract::Contract;
use crate::sandbox::Sandbox;
use crate::secrets::Secrets;

#[derive(Clone)]
pub struct AgentContext {
    pub sandbox: Sandbox,
    pub credentials: Credentials,
    pub secrets: Secrets,
    pub http: reqwest::Client,
    /// A token that is cancelled when the run has to end.
    pub interrupt: CancellationToken,
}

impl AgentContext {
    /// Says, before anything is spent, what would keep the contract's agents from running.
    pub fn preflight(&self, contract: &Contract) -> Result<(), Stop> {
        for role in [Role::Executor, Role::Supervisor] {
            self.credentials
                .ensure_usable(role, role.settings(contract))?;
        }
        self.credentials.warn_of_mistakes(contract);
        Ok(())
    }

    /// Starts to install the program of `role`, so that it is there by the role's first turn.
    pub fn prepare(&self, role: Role, contract: &Contract) {
        let settings = role.settings(contract);
        if self.credentials.lack(settings).is_none() {
            start_installing(settings.cli);
        }
    }
}
