//! Makes the sandbox for a task's agents and checks, and finds out whether it holds.

use anyhow::{Result, bail, ensure};
use tracing::warn;

use super::interrupt::Interrupt;
use crate::contract::Standards;
use crate::sandbox::Sandbox;
use crate::workspace::Workspace;

/// Readies `workspace` for the repository's checks, and makes the sandbox that they and agents run in.
pub fn sandbox_for(
    workspace: &Workspace,
    standards: &Standards,
    interrupt: &Interrupt,
) -> Result<Sandbox> {
    workspace.sandbox(standards, interrupt.token())
}

/// Tries the sandbox. A guard that does not hold is an error if isolation `is_needed`, and otherwise a warning.
pub async fn probe(sandbox: &Sandbox, is_needed: bool) -> Result<()> {
    let gaps = sandbox.gaps().await?.join(", ");
    if gaps.is_empty() {
        return Ok(());
    }
    if is_needed {
        bail!(
            "Agents and checks would not be isolated here: they {gaps}. Galley needs root or passwordless sudo, \
             and Linux 5.19 or later with Landlock. To run without that, set the input `isolation: best_effort`."
        );
    }
    warn!("On this machine, agents and checks {gaps}");
    Ok(())
}

/// Tries the sandbox for an outsider's code. That runs only if every guard holds, whatever the input `isolation` says.
pub async fn demand_isolation(sandbox: &Sandbox) -> Result<()> {
    let gaps = sandbox.gaps().await?.join(", ");
    ensure!(
        gaps.is_empty(),
        "An outsider's code runs only in full isolation, and here checks {gaps}. Galley needs root or passwordless \
         sudo, and Linux 5.19 or later with Landlock."
    );
    Ok(())
}
